"""Tables whose layout would favour one system, if it were not noticed."""

import json

import pytest

from appjudge import InputError, Table, Task, agree, calibrate, plan, rank, render
from appjudge.tasks.families import families
from benchmarks.layouts import LAYOUTS, LayoutCell, layout_results
from tests.helpers import FIXTURES

TABLES = FIXTURES / "misleading-tables"


def rows(system, scores, first=0, **columns):
    return [{"system": system, "task": f"t{at:03}", "score": each, **columns} for at, each in enumerate(scores, first)]


def estimates(ranking):
    return {each.system: pytest.approx(each.estimate) for each in ranking.systems}


def test_a_task_counts_once_however_many_samples_it_has():
    ranking = rank(TABLES / "unequal-samples.csv")
    assert estimates(ranking) == {"A": 0.5, "B": 0.5}
    assert ranking.summary.startswith("A is tied with B")
    assert "tied" in plan(TABLES / "unequal-samples.csv").needs[0].advice


def test_samples_are_averaged_in_a_breakdown_and_in_a_correction():
    scores = rows("a", [1] * 20, sample=0, level="x")
    scores += [row for sample in range(7) for row in rows("a", [0] * 20, 20, sample=sample, level="x")]
    ranking = rank(scores, [row | {"score": 1 - row["score"] / 2} for row in scores], by="level")
    for part in (ranking, ranking.groups["x"]):
        assert (part.systems[0].judge_estimate, part.systems[0].estimate) == pytest.approx((0.5, 0.75))


def test_a_pair_is_compared_on_the_tasks_that_both_have():
    ranking = rank(TABLES / "different-tasks-reversed.csv")
    (pair,) = ranking.pairs
    assert (pair.a, pair.difference, pair.separated) == ("B", pytest.approx(4 / 30), False)
    assert (pair.tasks, pair.unshared_tasks) == (30, 40)
    assert [(each.system, each.missing) for each in ranking.systems] == [("B", 0), ("A", 40)]
    assert ranking.summary.startswith("On the 30 tasks that both have, B leads A by 13.3 points")
    assert not plan(TABLES / "different-tasks-reversed.csv").needs[0].met


def test_a_real_lead_on_the_shared_tasks_decides_the_ranks():
    ranking = rank(rows("a", [1, 0] * 20) + rows("b", [1] * 40 + [0] * 160))
    assert [(each.system, each.rank_low, each.rank_high) for each in ranking.systems] == [("b", 1, 1), ("a", 2, 2)]


def test_missing_items_within_a_task_are_left_out_of_the_pair_but_a_systems_own_items_are_not():
    easy, hard = rows("a", [1] * 30, item="easy") + rows("b", [1] * 30, item="easy"), rows("b", [0] * 30, item="hard")
    (pair,) = rank(easy + hard).pairs
    assert (pair.difference, pair.unshared_items) == (0, 30)
    (pair,) = rank(easy[:30] + hard).pairs
    assert (pair.difference, pair.separated) == (1, True)


def test_systems_with_no_task_in_common_are_not_compared():
    scores = rows("a", [1] * 30) + rows("b", [0] * 30, 30)
    ranking = rank(scores)
    (pair,) = json.loads(render(ranking, "json"))["pairs"]
    assert (pair["difference"], pair["separated"], pair["reason"]) == (None, False, "they have no task in common")
    assert ranking.summary.startswith("a and b cannot be compared, because they have no task in common.")
    assert "not tested" in render(ranking, "markdown", pairs=True)
    assert "no task in common" in plan(scores).needs[0].advice


def test_a_cycle_of_leads_rules_out_no_rank():
    duels = enumerate(("ab", "bc", "ca"))
    ranking = rank([row for at, (a, b) in duels for row in rows(a, [1] * 30, 30 * at) + rows(b, [0] * 30, 30 * at)])
    assert {(each.rank_low, each.rank_high) for each in ranking.systems} == {(1, 3)}


def test_a_corrected_pair_needs_labels_on_the_shared_tasks():
    a, b = rows("a", [1] * 30), rows("b", [0] * 100)
    assert rank(a + b, a + b[15:45]).pairs[0].separated
    ranking = rank(a + b, a + b[25:55])
    assert (ranking.pairs[0].separated, ranking.pairs[0].validated) == (False, False)
    assert "not tested, because each needs 10 human labels on the tasks that both have" in ranking.summary


def test_leniency_is_compared_on_the_tasks_that_both_have():
    scores = rows("a", [1] * 30) + rows("b", [1] * 90)
    (gap,) = agree(scores, rows("a", [1] * 30) + rows("b", [1] * 30 + [0] * 60)).leniency
    assert (gap.difference, gap.separated) == (0, False)


def test_a_scored_retry_replaces_an_unscored_row():
    ranking = rank(TABLES / "retry-rows.csv")
    assert (ranking.systems[0].estimate, ranking.systems[0].unscored) == (1, 0)
    assert any("Ignored 20 unscored rows, because a retry" in note for note in ranking.notes)
    assert agree(TABLES / "retry-rows.csv", [{"task": "t0", "score": 1}]).overall.n == 1


@pytest.mark.parametrize("column", ["repeat", "rater"])
def test_another_repeat_or_judge_is_no_retry(column):
    (found,) = rank(rows("a", [None], **{column: 0}) + rows("a", [1], **{column: 1})).systems
    assert (found.estimate, found.unscored) == (0.5, 1)


def test_model_is_read_as_the_system_unless_it_is_mapped_to_something_else():
    table = TABLES / "model-column.csv"
    assert estimates(rank(table)) == {"gpt": 1, "llama": 0}
    assert list(agree(table, [{"Model": "llama", "task": "t0", "score": 0}]).systems) == ["gpt", "llama"]
    assert estimates(rank(Table(table, {"rater": "model"}))) == {"system": 0.5}


def test_a_column_that_may_hold_the_systems_is_named():
    arms = [{"arm": arm, "task": task, "score": 1} for arm in "xy" for task in range(5)]
    assert any("differ in 'arm'" in note for note in rank(arms).notes)
    with pytest.raises(InputError, match="row 1: the system is empty"):
        rank([{"model": model, "task": 1, "score": 1} for model in (None, "x", "y")])
    with pytest.raises(InputError, match="'model' or 'agent' could be it"):
        rank([{"model": model, "agent": agent, "task": 1, "score": 1} for model in "xy" for agent in "pq"])


def test_a_tag_called_dimension_drops_no_task():
    ranking = rank(TABLES / "tag-dimension-export.csv", by="dimension")
    assert (estimates(ranking), list(ranking.groups)) == ({"A": 0.5, "B": 0.5}, ["(none)", "2D"])
    assert estimates(rank(rows("a", [1], dimension="") + rows("a", [0], 1, dimension="3D"))) == {"a": 0.5}


def test_a_system_with_no_score_for_the_metric_is_named():
    ranking = rank(TABLES / "mixed-overall.csv")
    assert ranking.summary == "B is left out, because it has no score for this metric, but only for intention, static."
    assert list(json.loads(render(ranking, "json"))["left_out"]) == ["B"]
    assert list(rank(TABLES / "mixed-overall.csv", metric="static").left_out) == ["A"]


def test_a_family_is_linked_at_any_remove_by_variants_and_by_prompts():
    given = {"a": ("A", None), "b": ("B", "a"), "c": ("C", "b"), "d": (" C", None), "e": ("E", "x"), "f": ("F", "x")}
    tasks = [Task(id=id, prompt=prompt, tags={"variant_of": original}) for id, (prompt, original) in given.items()]
    assert families(tasks) == {"a": "a", "b": "a", "c": "a", "d": "a", "e": "e", "f": "e"}
    assert families([Task(id=id, prompt="One prompt.") for id in "ab"]) == {"a": "a", "b": "b"}


def with_copies(table):
    """Three variants of each task, each of the one before."""
    names = ["{}", "{}v1", "{}v2", "{}v3"]
    return [
        row | {"task": name.format(row["task"]), "Variant of": before.format(row["task"])}
        for row in table
        for name, before in zip(names, ["", *names], strict=False)
    ]


def test_copying_tasks_as_variants_narrows_no_interval():
    judge, other, human = (rows("a", [int(at % step > 0) for at in range(40)]) for step in (2, 3, 4))

    def ends(prepare):
        (system,) = rank(prepare(judge), resamples=1000).systems
        agreement = agree(prepare(judge), prepare(human), against=prepare(other), resamples=1000)
        return [
            end for each in (system, agreement.overall.accuracy) for end in (each.low, each.high)
        ], agreement.against

    (once, against_once), (copied, against_copied) = ends(list), ends(with_copies)
    assert copied == pytest.approx(once, abs=0.005)
    assert against_copied.kappa.low == pytest.approx(against_once.kappa.low, abs=0.03)
    (system,) = rank(with_copies(judge)).systems
    assert (system.tasks, system.families) == (160, 40)


def test_calibration_holds_out_a_family_together():
    scores = with_copies(rows("a", [at / 20 for at in range(20)]))
    labels = [row | {"score": int(row["score"] > 0.5)} for row in scores if not row["task"].endswith("v3")]
    for fold in calibrate(scores, labels, resamples=1000).tuning.folds:
        assert len(fold.tasks) == 4 * len({task[:4] for task in fold.tasks}) == 16


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_equal_systems_are_seldom_separated_by_their_layout(layout):
    own, difference, separated = layout_results(LayoutCell(layout, 40, 0.5), replications=60)
    assert min(own, difference) >= 0.85
    assert separated <= 0.12
