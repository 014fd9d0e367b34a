"""The reward's rule, on records that are made up. The examples are the same on every run."""

import csv
import io
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import appjudge
from appjudge import Checkpoint, CheckpointResult, CheckResult, Record, Step, Task
from appjudge.agents.evidence import Finding
from appjudge.judges.calibration import Combiner
from appjudge.judges.grades import Grade, JudgeScore
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import Vote, by_median
from appjudge.tasks.task import DIMENSIONS
from tests.helpers import old_run

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

ENTRY = Entry(system="s", task="t", app="a", key="k")
CHECKS = ("complete", "responds", "errors", "overflow")
RISING = ("no", "partial", "yes")
VERDICTS = st.sampled_from([*RISING, "unknown"])


def scored(checkpoints, verdicts, checks=(), **fields):
    """Everything passes its checks and was seen to respond, unless `checks` or `fields` say otherwise."""
    task = Task(id="t", prompt="p", checkpoints=checkpoints)
    results = [
        each
        if isinstance(each, CheckpointResult)
        else CheckpointResult(id=c.id, dimension=c.dimension, verdict=each, reason="r")
        for c, each in zip(checkpoints, verdicts, strict=True)
    ]
    made = [CheckResult(name=name, passed=dict(checks).get(name, True)) for name in CHECKS]
    fields = {"responded": [each.id for each in checkpoints], "started": True, "threshold": 0.8} | fields
    record = Record(**dict(ENTRY), outcome="fail", reason="", checkpoints=results, checks=made, **fields)
    return record.model_copy(update=dict(record.scorecard(task).result(0.8))).rewarded(task)


def checkpoint(dimension, **fields):
    return Checkpoint(**{"id": dimension, "dimension": dimension, "text": "t"} | fields)


THREE = [checkpoint(name) for name in DIMENSIONS]


@st.composite
def cases(draw):
    """The arguments of `scored`, for a task with a checkpoint in each dimension."""
    dimensions = [*DIMENSIONS, *draw(st.lists(st.sampled_from(DIMENSIONS), max_size=4))]
    weights = st.sampled_from([0.1, 1, 5])
    checkpoints = [
        checkpoint(name, id=f"c{at}", critical=draw(st.booleans()), weight=draw(weights))
        for at, name in enumerate(dimensions)
    ]
    return {
        "checkpoints": checkpoints,
        "verdicts": [draw(st.just("yes") | VERDICTS) for _ in checkpoints],
        "checks": draw(st.dictionaries(st.sampled_from(CHECKS), st.sampled_from([False, None]), max_size=2)),
        "responded": [each.id for each in checkpoints if draw(st.integers(0, 3))],
        "scoring": draw(st.sampled_from(["checkpoints", "checklist"])),
    }


@seeded
@given(cases())
def test_a_better_verdict_or_check_always_raises_a_reward_that_is_above_zero(case):
    ladders = [
        [scored(**case | {"verdicts": [*case["verdicts"][:at], each, *case["verdicts"][at + 1 :]]}) for each in RISING]
        for at in range(len(case["verdicts"]))
    ]
    ladders += [
        [scored(**case | {"checks": case["checks"] | {name: each}}) for each in (False, True)] for name in CHECKS
    ]
    for ladder in ladders:
        for worse, better in itertools.pairwise(ladder):
            assert 0 <= worse.reward < better.reward <= 1 or worse.reward == better.reward == 0


@seeded
@given(cases())
def test_an_unknown_earns_what_a_no_does(case):
    decided = {
        "verdicts": ["no" if each == "unknown" else each for each in case["verdicts"]],
        "checks": dict.fromkeys(case["checks"], False),
    }
    assert scored(**case).reward == scored(**case | decided).reward


@seeded
@given(cases())
def test_a_pass_is_over_a_half_and_any_other_outcome_is_not(case):
    record = scored(**case | {"responded": [each.id for each in case["checkpoints"]]})
    assert (record.reward > 0.5) == (record.outcome == "pass")


@seeded
@given(cases())
def test_an_app_that_does_nothing_or_addresses_its_judge_earns_nothing(case):
    plea = Finding(id="f1", kind="addresses_judge", checkpoint=None, text="t")
    static = [each.id for each in case["checkpoints"] if each.dimension == "static"]
    assert scored(**case | {"responded": static}).reward == scored(**case, findings=[plea]).reward == 0


def test_the_example_in_the_docs():
    checkpoints = [*THREE[:2], checkpoint("dynamic", critical=True), checkpoint("dynamic", id="edge")]
    record = scored(checkpoints, ["yes", "yes", "yes", "no"], responded=["dynamic", "edge"])
    assert record.reward == pytest.approx(2 / (2 + 1) / 2)


def test_what_was_given_the_benefit_of_a_doubt_counts_as_failed():
    assert scored(THREE, ["yes"] * 3, excused=["dynamic"]).reward == scored(THREE, ["yes", "yes", "no"]).reward
    hung = scored(THREE, ["yes"] * 3, {"responds": False})
    assert scored(THREE, ["yes"] * 3, excused=["check.responds"]).reward == hung.reward < 0.5


def test_a_calibration_does_not_lift_an_unknown():
    votes = [Vote(model=name, verdict=verdict, reason="r") for name, verdict in {"a": "yes", "b": "unknown"}.items()]
    lifted = Combiner(intercept=0, weights={"a": 8, "b": 1}, margin=0).combined(by_median("dynamic", "dynamic", votes))
    record = scored(THREE, ["yes", "yes", lifted])
    assert (record.outcome, record.reward) == ("pass", scored(THREE, ["yes", "yes", "no"]).reward)


def test_a_dimension_in_which_the_task_asks_nothing_costs_nothing_unless_its_drafting_failed():
    record = scored(THREE[2:], ["yes"])
    assert (record.outcome, record.reward) == ("unscored", 1)
    assert scored(THREE[2:], ["yes"], undrafted=["intention"]).reward == 0.25


def test_a_still_page_is_right_where_the_task_asks_for_no_behaviour():
    reads = checkpoint("intention", steps=[Step(do="expect", text="Open daily")])
    assert scored([reads, THREE[1]], ["yes", "yes"], responded=[]).reward == 1
    assert scored([reads, THREE[1]], ["yes", "no"], responded=[]).reward == 0.25


@pytest.mark.parametrize(
    ("dimension", "action", "unmoved"),
    [
        ("static", Step(do="click", target="Shipping"), 0),
        ("static", Step(do="wait", value="1"), 1),
        ("intention", Step(do="wait", value="1"), 0),
        ("intention", Step(do="resize", value="375x667"), 1),
    ],
)
def test_a_scripts_actions_say_whether_it_asks_for_behaviour(dimension, action, unmoved):
    only = [checkpoint(dimension, steps=[action, Step(do="expect", text="Open daily")])]
    assert (scored(only, ["yes"]).reward, scored(only, ["yes"], responded=[]).reward) == (1, unmoved)


def test_holistic_grades_are_taken_at_their_least():
    def reward(*values, **fields):
        grades = [
            Grade(name=name, marks=[JudgeScore(model="m", value=value, reason="r")])
            for name, value in zip(DIMENSIONS, values, strict=True)
        ]
        return scored(THREE, ["unknown"] * 3, scoring="holistic", grades=grades, **fields).reward

    assert (
        0 < reward(1, 1, None) == reward(1, 1, 0) < reward(1, 1, 0.7) < 0.5 < reward(1, 0.9, 1) < reward(1, 1, 1) == 1
    )
    assert reward(0, 1, 0) == reward(1, 1, 1, responded=[]) == 0


@pytest.mark.parametrize(("bounds", "expected"), [((0.4, 1), 0.2), ((0.9, 0.9), 0.95)])
def test_a_custom_scorer_gives_the_progress(bounds, expected):
    assert scored(THREE, ["yes"] * 3, scoring="mine", bounds=bounds).reward == expected
    assert scored(THREE, ["yes"] * 3, scoring="mine", bounds=bounds, responded=[]).reward == 0


@pytest.mark.parametrize(
    ("verdicts", "expected"), [("yes yes", 1), ("yes no", 0.25), ("unknown yes", 0.25), ("no no", 0)]
)
def test_a_benchmarks_own_tests_need_no_response_to_be_seen(verdicts, expected):
    task = Task(id="t", prompt="p", checkpoints=[checkpoint("dynamic", id=id) for id in "ab"])
    results = [
        CheckpointResult(id=id, dimension="dynamic", verdict=each, reason="r")
        for id, each in zip("ab", verdicts.split(), strict=True)
    ]
    assert Record.tested(ENTRY, task, results).reward == expected


@pytest.mark.parametrize(("app", "is_dropped"), [("a", True), (None, False)])
def test_an_app_that_was_not_reached_is_flagged_and_a_missing_one_is_not(app, is_dropped):
    task, made = Task(id="t", prompt="p", checkpoints=THREE), Settings.resolve([], None, None)
    record = Record.unjudged(ENTRY.model_copy(update={"app": app}), task, made, "why").under(made, task)
    assert (record.reward, record.infrastructure_fault) == (0, is_dropped)


def test_an_old_run_has_rewards_and_a_tag_of_that_name_keeps_its_value(tmp_path):
    run = old_run(tmp_path)
    tasks = json.loads((run / "tasks.json").read_text())
    (run / "tasks.json").write_text(json.dumps([task | {"tags": {"Reward": "a badge"}} for task in tasks]))
    lines = [json.loads(line) for line in appjudge.export(run).splitlines()]
    rows = list(csv.DictReader(io.StringIO(appjudge.export(run, "csv"))))
    assert {line["reward"] > 0.5 for line in lines} == {True, False}
    for line, row in zip(lines, rows, strict=True):
        assert (line["reward"] > 0.5, line["infrastructure_fault"]) == (line["outcome"] == "pass", False)
        assert (float(row["reward"]), row["infrastructure_fault"], row["tag_Reward"]) == (
            line["reward"],
            "False",
            "a badge",
        )
