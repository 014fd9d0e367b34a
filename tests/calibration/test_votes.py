"""Rankings by votes, and agreement on them. Every vote here is scripted."""

import json
import random
from functools import partial

import evalica
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import appjudge
from appjudge import InputError, Table
from appjudge.report.formats import as_csv
from benchmarks.preference_coverage import Cell, simulate
from tests.preferring import run_of, with_preferences

rank, agree = (partial(each, resamples=1000) for each in (appjudge.rank, appjudge.agree))

WINNERS = {"W": "model_a", "L": "model_b", "T": "tie", "?": None}


def votes(a, b, results, task=None, **columns):
    """Each letter of `results` is a win, a loss or a tie for `a`, or is undecided, on a task of its own."""
    return [
        {"task": task or f"{a}{b}{at}", "model_a": a, "model_b": b, "winner": WINNERS[each], **columns}
        for at, each in enumerate(results)
    ]


def arena(strengths, count, seed=0, favour=0):
    """Votes with ties and unequal pairings. One seed gives the same pairs of apps, whatever the `favour` to `a`."""
    rng, rows = np.random.default_rng(seed), []
    chance = np.arange(2, len(strengths) + 2)
    for at in range(count):
        a, b = rng.choice(list(strengths), 2, replace=False, p=chance / chance.sum()).tolist()
        lead = strengths[a] - strengths[b] + rng.logistic() + favour * ((a == "a") - (b == "a"))
        rows += votes(a, b, "T" if abs(lead) < 0.4 else "LW"[int(lead > 0)], task=f"t{at}")
    return rows


def turned(rows):
    """The same votes, in another order and with every second one written the other way round."""
    other = {"model_a": "model_b", "model_b": "model_a"}
    rows = [
        row | {"model_a": row["model_b"], "model_b": row["model_a"], "winner": other.get(row["winner"], row["winner"])}
        if at % 2
        else row
        for at, row in enumerate(rows)
    ]
    return random.Random(0).sample(rows, len(rows))


def by_name(ranking):
    return {each.system: each for each in ranking.systems}


def width(standing):
    return standing.high - standing.low


def test_the_fit_is_evalicas():
    rows = arena({"a": 0, "b": 1, "c": -1, "d": 0.3}, 300)
    outcomes = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    a, b, winners = ([row[name] for row in rows] for name in ("model_a", "model_b", "winner"))
    worth = evalica.bradley_terry(a, b, [outcomes[each] for each in winners], tolerance=1e-12, limit=1000).scores
    ranking = rank(rows)
    assert list(by_name(ranking)) == list(worth.index)
    for name, each in by_name(ranking).items():
        chances = {other: worth[name] / (worth[name] + worth[other]) for other in worth.index if other != name}
        assert each.estimate == pytest.approx(np.mean(list(chances.values())), abs=1e-6)
        assert each.rating == pytest.approx(1000 + 400 * (np.log10(worth[name]) - np.log10(worth).mean()), abs=1e-3)
        assert {other: rate.fitted for other, rate in ranking.win_rates[name].items()} == pytest.approx(chances)
    assert rank(turned(rows)) == ranking != rank(rows, seed=1)


@pytest.mark.parametrize(("wins", "count"), [(14, 20), (19, 20), (2, 3)])
def test_two_systems_get_the_mid_p_binomial_interval(wins, count):
    best = appjudge.rank(votes("a", "b", "W" * wins + "L" * (count - wins)), resamples=20_000).systems[0]
    tails = [stats.binom.sf(wins, count, end) + stats.binom.pmf(wins, count, end) / 2 for end in (best.low, best.high)]
    assert (best.estimate, *tails) == pytest.approx((wins / count, 0.025, 0.975), abs=0.005)


def test_the_win_rates_count_each_kind_of_vote():
    rates = rank(votes("a", "b", "WWWTL?") + votes("c", "b", "WL")).win_rates
    assert rates["b"]["a"].model_dump(exclude={"fitted"}) == pytest.approx(
        {"wins": 1, "ties": 1, "losses": 3, "undecided": 1, "observed": 0.3}
    )
    assert (rates["a"]["c"].observed, rates["a"]["c"].fitted) == (None, pytest.approx(2 / 3))


def test_votes_on_one_task_or_family_are_resampled_together():
    once = votes("a", "b", "WWWL" * 10)
    family = [row | {"task": f"{row['task']}-{at}", "task_family": row["task"]} for row in once for at in range(9)]
    untasked = rank([{name: row[name] for name in ("model_a", "model_b", "winner")} for row in once * 9])
    alone, *together = (width(rank(rows).systems[0]) for rows in (once, once * 9, family))
    assert together == pytest.approx([alone, alone])
    assert width(untasked.systems[0]) == pytest.approx(alone / 3, rel=0.15)
    assert "each vote is taken as a task of its own" in " ".join(untasked.notes)


@pytest.mark.parametrize(("count", "separated"), [(1, False), (3, False), (4, False), (12, True)])
def test_a_system_that_never_lost_has_a_finite_rating_and_needs_enough_votes(count, separated):
    ranking = rank(votes("a", "b", "W" * count))
    best = ranking.systems[0]
    assert 1000 < best.rating < best.rating_high < 3000
    assert best.low < best.estimate < 0.999 < best.high
    assert (ranking.pairs[0].separated, ranking.bounded) == (separated, False)
    assert "never lost" in ranking.summary


def test_one_system_that_never_won_leaves_the_gaps_between_the_others():
    rows = votes("a", "b", "WWWL" * 10)
    found = by_name(rank(rows + votes("b", "c", "WWW")))
    assert found["a"].rating - found["b"].rating == pytest.approx(400 * np.log10(3))


def test_a_thin_link_between_two_groups_separates_nothing_across_it():
    rows = votes("a", "b", "WL" * 200) + votes("c", "d", "WL" * 200)
    for link in (votes("b", "c", "WWW"), votes("b", "c", "W" * 50, task="one")):
        assert {(each.rank_low, each.rank_high) for each in rank(rows + link).systems} == {(1, 4)}
    with pytest.raises(InputError, match=r"No chain of votes connects \(a, b\) with \(c, d\)"):
        rank(rows)


def test_only_ties_give_equal_systems_with_an_interval():
    ranking = rank(votes("a", "b", "TTTT") + votes("b", "c", "TTTT"))
    for each in ranking.systems:
        assert each.low < each.estimate == 0.5 < each.high
        assert (each.rating, each.rank_low, each.rank_high) == (1000, 1, 3)


def test_a_difference_must_survive_the_worst_case_of_the_undecided_votes():
    decided = "W" * 40 + "L" * 10
    assert rank(votes("a", "b", decided)).pairs[0].separated
    ranking, worst, best = (appjudge.rank(votes("a", "b", decided + each * 25)) for each in "?LW")
    found = ranking.systems[0]
    assert (found.estimate, found.n, found.unscored, ranking.pairs[0].separated) == (0.7, 75, 25, False)
    assert (found.low, found.high) == pytest.approx((worst.systems[0].low, best.systems[0].high), abs=0.01)
    assert found.rating_high == pytest.approx(best.systems[0].rating_high, abs=10)


def test_a_few_undecided_votes_among_many_widen_the_interval_as_their_worst_case_does():
    ranking, worst = (appjudge.rank(votes("a", "b", "WWL" * 100 + each * 10)) for each in "?L")
    assert ranking.systems[0].low == pytest.approx(worst.systems[0].low, abs=0.003)


def test_a_breakdown_names_the_group_that_cannot_be_ranked():
    rows = votes("a", "b", "WWL", kind="x") + votes("b", "c", "WL", kind="x")
    ranking = rank([*rows, *votes("a", "b", "L", kind="y"), *votes("c", "d", "T", kind="y")], by="kind")
    assert [each.system for each in ranking.groups["x"].systems] == ["a", "b", "c"]
    assert "There is no ranking where kind is y. No chain" in ranking.notes[-1]
    assert [(row["group"], "rating" in row) for row in ranking.to_records()] == [("", True)] * 4 + [("x", True)] * 3
    assert json.loads(appjudge.render(ranking, "json"))["groups"]["x"]["win_rates"]["a"]["b"]["wins"] == 2


def test_a_published_dump_is_read_as_it_is(tmp_path):
    said = ["model_a", "Model_A", "tie", "tie (bothbad)", "both_bad", "tie (inconsistent)", "model_b"]
    extra = {"judge": "arena_user_1", "conversation_a": [{"role": "user", "content": "x" * 1000}], "score": 7}
    rows = [{"question_id": at // 2, "model_a": "a", "model_b": "b", "winner": each} for at, each in enumerate(said)]
    rows += [{"question_id": 9, "model_a": name, "model_b": name, "winner": "model_a"} for name in "az"]
    (tmp_path / "votes.jsonl").write_text("\n".join(json.dumps(row | extra) for row in rows))
    (tmp_path / "votes.csv").write_text(as_csv(rows).replace("model_a,model_b,winner", "Left,Model B,Choice"))
    ranking = rank(tmp_path / "votes.jsonl")
    assert rank(Table(tmp_path / "votes.csv", {"model_a": "left", "winner": "choice"})) == ranking
    assert (ranking.systems[0].estimate, ranking.systems[0].tasks) == (pytest.approx(4 / 7), 4)
    assert list(ranking.left_out) == ["z"]
    assert "Left out 2 votes between a system and itself." in ranking.notes


def test_a_score_table_with_columns_named_like_votes_stays_one():
    rows = [row | {"system": "s", "score": 1} for row in votes("a", "b", "WL")]
    assert rank(rows).metric == "score"
    assert rank(rows, metric="preference").metric == "preference"


ROWS = votes("a", "b", "WLT")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: rank([ROWS[0], ROWS[1] | {"winner": "b"}]),
            r"row 2: 'b' is not a winner. Use model_a, model_b, tie, ",
        ),
        (lambda: rank([ROWS[0] | {"model_b": ""}]), "row 1: `model_b` is empty"),
        (lambda: rank([{"model_a": "a", "model_b": "b", "choice": "tie"}]), "no column 'winner'"),
        (lambda: rank(votes("a", "a", "WL")), "between a system and itself"),
        (lambda: rank(ROWS, thresholds=True), "Omit `thresholds`"),
        (lambda: rank(ROWS, metric="pass"), "no metric but preference"),
        (lambda: rank(Table(ROWS, scale=(1, 5))), "Votes have no scale"),
        (lambda: rank(ROWS, votes("a", "c", "W")), "row 1: the vote on 'a' against 'c' on task 'ac0' matches no"),
        (lambda: rank(ROWS, [ROWS[0] | {"probability": 0.5}, ROWS[1]]), "row 2: the probability is empty"),
        (lambda: rank(ROWS, [{"model_a": "a", "model_b": "b", "winner": "tie"}]), "needs a `task`"),
        (lambda: rank(ROWS, ROWS), "the same column"),
        (lambda: rank([{"task": "t", "score": 1}], ROWS), "labels: this table holds votes"),
        (lambda: agree(ROWS), "no human votes"),
        (lambda: agree(ROWS, ROWS[:], threshold=0.5), "Omit `threshold`"),
        (lambda: appjudge.plan(ROWS), "Only `rank` and `agree` take votes"),
        (lambda: appjudge.calibrate(ROWS, ROWS[:]), "Only `rank` and `agree` take votes"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.fixture(scope="module")
def biased():
    """A judge that favours `a`, and people's votes on the same pairs."""
    strengths = {"a": -0.5, "b": 0.5, "c": 0}
    return arena(strengths, 900, favour=1.5), arena(strengths, 900)


def test_a_random_sample_of_votes_corrects_a_biased_judge(biased):
    judge, people = biased
    truth, alone, corrected = rank(people), rank(judge), rank(judge, people[::4])
    assert (alone.systems[0].system, alone.pairs[0].validated) == ("a", False)
    assert alone.notes[0].startswith("Not validated")
    assert list(by_name(corrected)) == list(by_name(truth)) == ["b", "c", "a"]
    for each, true in zip(corrected.systems, truth.systems, strict=True):
        assert each.corrected
        assert each.low < true.estimate < each.high
        assert each.judge_estimate == by_name(alone)[each.system].estimate
        assert each.label_gain > 1.1
    assert rank(turned(judge), turned(people[::4])) == corrected


def test_votes_on_every_pair_give_peoples_own_ranking(biased):
    judge, people = biased
    table = [row | {"human": vote["winner"]} for row, vote in zip(judge, people, strict=True)]
    corrected = rank(table, Table(table, {"winner": "human"}))
    assert [each.rating for each in corrected.systems] == pytest.approx([each.rating for each in rank(people).systems])


def test_an_unequal_sample_needs_its_probabilities(biased):
    judge, people = biased
    rng = random.Random(0)
    chances = [0.8 if row.get(row["winner"]) == "a" else 0.15 for row in judge]
    sample = [vote | {"probability": each} for vote, each in zip(people, chances, strict=True) if rng.random() < each]
    found = by_name(rank(judge, sample))["a"]
    assert found.low < by_name(rank(people))["a"].estimate < found.high < found.judge_low
    unweighted = rank(judge, [vote | {"probability": None} for vote in sample])
    assert not any(each.corrected for each in unweighted.systems)
    assert "The labels of a cannot be a random sample" in unweighted.summary


def test_too_few_votes_on_one_system_leave_all_uncorrected():
    judge = votes("a", "b", "WL" * 20) + votes("b", "c", "WL" * 20)
    ranking = rank(judge, judge[:59])
    assert [(each.corrected, each.labels) for each in ranking.systems] == [(False, 40), (False, 59), (False, 19)]
    assert "No correction was made for any system. People voted on 19 pairs with c" in ranking.summary
    assert all(each.corrected for each in rank(judge, judge[:60]).systems)


def test_a_sample_that_favours_some_pairings_is_weighted_by_pairing():
    judge = [row for a, b in ("ab", "bc", "ac") for row in votes(a, b, "WL" * 100)]
    people = votes("a", "b", "WWWL" * 50) + votes("b", "c", "WWWL" * 50) + votes("a", "c", "WLLL" * 5)
    assert [each.estimate for each in rank(judge, people).systems] == pytest.approx([0.5] * 3)
    lacking = rank(judge, people[:400])
    assert not any(pair.separated for pair in lacking.pairs)
    assert "unreliable" in lacking.summary
    assert "Nobody voted on a against c" in lacking.notes[-1]
    assert "pairing" not in " ".join(rank(judge, judge[::3]).notes)


def test_votes_on_pairs_that_the_judge_did_not_compare_are_left_out():
    judge = votes("a", "b", "WWL" * 10) + votes("b", "c", "WL" * 15)
    others = votes("a", "c", "WW", task="ab0")
    ranking = rank(judge, judge + others)
    assert ranking.systems == rank(judge, judge[:]).systems
    assert "Left out 2 of people's 62 votes" in ranking.notes[-1]
    for people in (others, judge + votes("a", "d", "W", task="ab0")):
        with pytest.raises(InputError, match="matches no judged pair"):
            rank(judge, people)


def test_a_system_with_only_undecided_votes_is_said_to_have_no_place():
    rows = votes("a", "b", "WWL?") + votes("a", "c", "??")
    assert "Only undecided votes connect (a, b) with (c)" in rank(rows).summary
    assert "undecided" not in rank(rows + votes("b", "c", "T")).summary


def test_the_number_of_resamples_is_the_one_used():
    rows = [row for other in "bcdef" for row in votes("a", other, "WL" * 30)] + votes("a", "b", "?")
    ranking = appjudge.rank(rows)
    assert (ranking.resamples, rank(rows, resamples=6666)) == (6666, ranking)


def test_peoples_votes_must_connect_the_systems():
    voted = votes("a", "b", "WL" * 10) + votes("c", "d", "WL" * 10)
    assert "No chain of people's votes connects" in rank(voted + votes("b", "c", "WL"), voted).summary


def test_several_raters_give_one_label_and_are_compared_with_each_other():
    said = {"x": "WWLT", "y": "WLLW", "z": "LTLT"}
    people = [row for rater, results in said.items() for row in votes("a", "b", results, judge=rater)]
    found = agree(votes("a", "b", "WTWT"), turned(people + people[:4]))
    assert (found.overall.n, found.overall.accuracy.value) == (3, pytest.approx(2 / 3))
    assert (found.ties, found.with_ties.accuracy.value) == (1, 0.75)
    assert found.humans.accuracy.value == pytest.approx((1 / 3 + 0 + 1 + 1 / 3) / 4)
    assert found.humans.accuracy_without_ties.value == pytest.approx((1 / 3 + 0 + 1) / 3)


def test_agreement_does_not_depend_on_sides_or_names(biased):
    judge, people = (rows[:300] for rows in biased)
    found = agree(judge, people)
    share = {"model_a": 1, "tie": 0, "model_b": -1}
    theirs, ours = (np.array([share[row["winner"]] for row in rows]) for rows in (judge, people))
    assert found.overall.accuracy.value == pytest.approx(np.mean(theirs == ours))
    assert found.without_ties.accuracy.value == pytest.approx(np.mean((theirs == ours)[theirs * ours != 0]))
    assert found.overall.kappa.value == pytest.approx(cohen_kappa_score([*theirs, *-theirs], [*ours, *-ours]))
    assert found.systems["a"].bias.low > 0 > found.systems["b"].bias.high
    assert found.summary.startswith("The judge is more lenient to a")
    assert agree(turned(judge), turned(people[::-1])) == found
    renamed = [
        [row | {side: row[side].replace("a", "z") for side in ("model_a", "model_b")} for row in rows]
        for rows in (judge, people)
    ]
    assert agree(*renamed).overall.confusion == found.overall.confusion


def test_two_judges_are_compared_on_the_same_votes(biased):
    judge, people = (rows[:100] for rows in biased)
    found = agree(turned(people), people, against=[judge[0] | {"winner": None}, *judge[1:]])
    assert (found.against.better, found.against.n, found.against.n_of_all) == (True, 99, 100)
    assert found.against.accuracy.value == pytest.approx(1 - found.against.other.accuracy.value)
    assert "agrees with the labels significantly better" in appjudge.render(found, "markdown")
    assert ",without ties," in "," + appjudge.render(found, "csv").replace("\n", ",")


def test_a_run_is_ranked_by_its_preferences_only_when_asked(tmp_path):
    run = run_of(tmp_path / "run", tasks=12)
    with pytest.raises(InputError, match="has no preferences"):
        rank(run, metric="preference")
    run = with_preferences(run.path)
    ranking = rank(run.path, metric="preference")
    assert (list(by_name(ranking)), rank(run).metric) == (["aster", "birch", "cedar"], "pass")
    with pytest.raises(InputError, match="only `rank` and `agree` take votes"):
        appjudge.plan(run, metric="preference")
    people = [row for task in run.tasks for row in votes("birch", "aster", "L", task=task)]
    assert agree(run, people, metric="preference", against=run).overall.accuracy.value == 1


def test_every_format_shows_the_ratings_and_the_win_rates(tmp_path):
    ranking = rank(votes("a_1", "b", "WWWL"))
    markdown = appjudge.render(ranking, "markdown", pairs=True)
    assert "| 1095 (" in markdown
    assert "| 1 | a\\_1 |  | 75 (4) |" in markdown
    assert "| 3-0-1 | 75.0 |" in markdown
    assert "tab:ranking-preference" in appjudge.render(ranking, "latex")
    assert ",rating,rating_low,rating_high," in appjudge.render(ranking, "csv")
    appjudge.forest_plot(ranking, tmp_path / "plot.svg")
    assert "Mean chance of winning" in (tmp_path / "plot.svg").read_text()


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    "cell",
    [
        Cell(5, 8, "equal", "unequal pairings"),
        Cell(3, 100, "lopsided", "every pair", undecided=0.2),
        Cell(4, 200, "equal", "every pair", 100, oversampling=3),
    ],
)
def test_the_intervals_cover_in_simulation(cell):
    result = simulate(cell, 150)
    assert min(result.chances, result.ratings, result.differences) >= 0.92
    assert result.separated <= 0.05
