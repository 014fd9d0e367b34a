import pytest

from appjudge import CheckpointResult, Task
from appjudge.agents.evidence import CheckResult
from appjudge.judges.grades import Grade, JudgeScore
from appjudge.judges.scorecard import Scorecard
from appjudge.judges.scorers import BUILT_IN

TASK = Task(id="t", prompt="p")
STARTED = CheckResult(name="renders", passed=True)


def grade(name, *values, **doubts):
    return Grade(name=name, marks=tuple(JudgeScore(model="m", value=value, reason="why") for value in values), **doubts)


def holistic(dynamic, *checks):
    grades = (grade("intention", 1), grade("static", 0.8), dynamic)
    return Scorecard(BUILT_IN["holistic"], TASK, (), (STARTED, *checks), grades).result(0.8)


@pytest.mark.parametrize(
    ("dynamic", "outcome"),
    [
        (grade("dynamic", 0.8), "pass"),
        (grade("dynamic", 0.79), "fail"),
        (grade("dynamic", 0), "fail"),
        (grade("dynamic", None), "unscored"),
        (grade("dynamic", 0.9, 0.8, 0.1), "pass"),
        (grade("dynamic", 0.9, 0.1), "fail"),
        (grade("dynamic", 0.9, 0.8, None), "pass"),
        (grade("dynamic", 0.9, 0.1, None), "unscored"),
        (grade("dynamic", 0.1, may_be_higher="the tester failed"), "unscored"),
        (grade("dynamic", 0.9, may_be_higher="the tester failed"), "pass"),
        (grade("dynamic", 0.9, may_be_lower="it was never used"), "unscored"),
    ],
)
def test_the_lowest_holistic_score_must_reach_the_threshold_whatever_is_in_doubt(dynamic, outcome):
    result = holistic(dynamic)
    assert result.outcome == outcome
    assert result.reason


def test_a_critical_check_caps_a_holistic_score_and_a_cosmetic_one_does_not():
    hung = holistic(grade("dynamic", 1), CheckResult(name="responds", passed=False, detail="it hangs"))
    assert (hung.outcome, hung.scores.dynamic, hung.reason) == ("fail", 0.5, "check.responds: it hangs")
    assert holistic(grade("dynamic", 1), CheckResult(name="responds", passed=None)).outcome == "unscored"
    assert holistic(grade("dynamic", 1), CheckResult(name="errors", passed=False)).scores.dynamic == 1


@pytest.mark.parametrize(
    ("scoring", "verdicts", "outcome"),
    [
        ("checklist", "yes yes yes yes no", "pass"),
        ("checklist", "yes yes yes partial partial", "pass"),
        ("checklist", "yes yes yes partial no", "fail"),
        ("checklist", "yes yes yes unknown no", "unscored"),
        ("tests", "yes partial", "pass"),
        ("tests", "yes unknown", "unscored"),
        ("tests", "no unknown", "fail"),
    ],
)
def test_a_checklist_is_held_to_the_threshold_and_tests_must_all_pass(scoring, verdicts, outcome):
    results = [
        CheckpointResult(id=str(at), dimension="dynamic", verdict=each, reason="r")
        for at, each in enumerate(verdicts.split())
    ]
    assert Scorecard(BUILT_IN[scoring], TASK, results, (STARTED,)).result(0.8).outcome == outcome
