import itertools

import pytest

from appjudge import Checkpoint, CheckpointResult, Task
from appjudge.agents.evidence import CheckResult
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.scorers import BUILT_IN
from appjudge.judges.verdicts import median

CRITICAL = ("renders", "complete", "parses", "responds")
COSMETIC = ("resources", "values", "overflow", "accessibility", "errors", "outputs")


def result(intention="yes", static="", dynamic="yes", threshold=0.8, undrafted=(), started=True, **checks):
    """Verdicts are words: `no!` is on a critical checkpoint, and `no*3` has weight 3."""
    checkpoints, results = [], []
    for dimension, words in (("intention", intention), ("static", static), ("dynamic", dynamic)):
        for number, word in enumerate(words.split()):
            verdict, _, weight = word.rstrip("!").partition("*")
            common = {"id": f"{dimension}-{number}", "dimension": dimension}
            checkpoints.append(Checkpoint(**common, text="t", critical=word.endswith("!"), weight=weight or 1))
            results.append(CheckpointResult(**common, verdict=verdict, reason=f"it is {verdict}"))
    names = (*CRITICAL, *COSMETIC) if started else checks
    made = tuple(CheckResult(name=name, passed=checks.get(name, True), detail=f"{name} trouble") for name in names)
    task = Task(id="t", prompt="p", checkpoints=checkpoints)
    return Scorecard(BUILT_IN["checkpoints"], task, results, made, (), undrafted, made[0].passed).result(threshold)


@pytest.mark.parametrize(
    ("verdicts", "expected", "outcome"),
    [
        ("yes yes yes yes no", 0.8, "pass"),
        ("yes yes yes no", 0.75, "fail"),
        ("yes yes yes partial partial", 0.8, "pass"),
        ("yes partial", 0.75, "fail"),
        ("yes*4 no", 0.8, "pass"),
        ("yes*0.7 yes*0.1 no*0.2", 0.8, "pass"),
        ("yes*3.9999 no", pytest.approx(0.799996), "fail"),
        ("yes*9 no!", 0.5, "fail"),
        ("yes no no no!", 0.25, "fail"),
        ("yes*9 partial!", 0.95, "pass"),
        ("yes yes yes yes unknown", 1, "pass"),
        ("yes yes yes unknown", 1, "unscored"),
        ("yes*9 unknown!", 1, "unscored"),
        ("yes yes yes no unknown", 0.75, "unscored"),
        ("yes yes no unknown", pytest.approx(2 / 3), "fail"),
        ("unknown*9 no!", 0, "fail"),
        ("unknown", None, "unscored"),
    ],
)
@pytest.mark.parametrize("dimension", ["intention", "static", "dynamic"])
def test_a_dimension_is_the_weighted_mean_and_unknowns_are_tried_both_ways(dimension, verdicts, expected, outcome):
    scored = result(**{dimension: verdicts})
    assert (getattr(scored.scores, dimension), scored.outcome) == (expected, outcome)


def test_the_threshold_is_inclusive_wherever_it_is_set():
    assert result(dynamic="yes*7 no*3", threshold=0.7).outcome == "pass"
    assert result(dynamic="yes*7 no*3", threshold=0.71).outcome == "fail"


def test_static_may_rest_on_built_in_checks_but_the_others_need_a_checkpoint():
    assert (result().outcome, result().scores.static) == ("pass", 1)
    for dimension in ("intention", "dynamic"):
        scored = result(**{dimension: ""})
        assert (scored.outcome, getattr(scored.scores, dimension)) == ("unscored", None)
        assert f"{dimension}: the task has no checkpoint" in scored.reason


def test_a_failure_in_one_dimension_outweighs_doubt_in_another():
    scored = result(intention="unknown", dynamic="no")
    assert (scored.outcome, scored.reason) == ("fail", "dynamic-0: it is no")


def test_no_set_of_cosmetic_findings_fails_an_app():
    for failing in itertools.product([True, False, None], repeat=len(COSMETIC)):
        assert result(**dict(zip(COSMETIC, failing, strict=True))).outcome == "pass"
    scores = result(**dict.fromkeys(COSMETIC, False)).scores
    assert (scores.intention, scores.static, scores.dynamic) == (1, 0.8, 0.8)


def test_built_in_checks_neither_dilute_a_failure_nor_add_to_one():
    assert result(static="yes no").scores.static == 0.5
    assert result(dynamic="yes yes yes yes no", errors=False).outcome == "pass"


@pytest.mark.parametrize(
    ("check", "dimension"), [("complete", "static"), ("parses", "static"), ("responds", "dynamic")]
)
@pytest.mark.parametrize("verdicts", ["yes", "unknown", ""])
def test_a_critical_check_fails_an_app_whatever_its_checkpoints_say(check, dimension, verdicts):
    scored = result(**{dimension: verdicts, check: False})
    assert scored.outcome == "fail"
    assert getattr(scored.scores, dimension) <= 0.5
    assert f"{check} trouble" in scored.reason


def test_a_critical_check_that_we_could_not_make_leaves_the_app_unscored():
    assert result(responds=None).outcome == "unscored"


def test_an_app_that_does_not_start_scores_zero_only_if_that_is_its_fault():
    its_fault = result(started=False, renders=False, threshold=0.1)
    assert (its_fault.outcome, set(dict(its_fault.scores).values())) == ("fail", {0})
    ours = result("unknown", "", "unknown", started=False, renders=None)
    assert (ours.outcome, ours.reason, set(dict(ours.scores).values())) == ("unscored", "renders trouble", {None})


def test_failing_to_draft_checkpoints_is_no_easier_a_test():
    assert result(undrafted=["static"]).outcome == "unscored"
    assert result(undrafted=["static"], dynamic="no").outcome == "fail"


@pytest.mark.parametrize(
    ("votes", "verdict"),
    [
        ("yes", "yes"),
        ("yes yes no", "yes"),
        ("yes partial no", "partial"),
        ("yes no", "no"),
        ("yes yes partial no", "partial"),
        ("yes yes unknown", "yes"),
        ("no no unknown", "no"),
        ("yes no unknown", "unknown"),
        ("yes unknown", "unknown"),
        ("no unknown", "no"),
        ("yes unknown unknown", "unknown"),
    ],
)
def test_the_lower_median_decides_in_any_order_unless_an_abstention_could_change_it(votes, verdict):
    assert {median(order) for order in itertools.permutations(votes.split())} == {verdict}
