"""What the exported spec says, from stored evidence and with no browser."""

import json
import re
from typing import get_args

import pytest

import appjudge
from appjudge.agents.evidence import Evidence, Exploration, LoadResult, StepResult, Trajectory
from appjudge.browser.observations import Event
from appjudge.judges.record import Record
from appjudge.judges.verdicts import CheckpointResult
from appjudge.report.specs.failures import Failure, failures_of
from appjudge.report.specs.statements import body, comment, js
from appjudge.report.specs.writing import spec_of
from appjudge.tasks.step import Action
from tests.helpers import FIXTURES, step

RUN = appjudge.Run(FIXTURES / "run-format-2")
CLICK = StepResult(step=step("click", "Add"), status="ok")
UNMET = StepResult(step=step("expect", text="Count: 1"), status="unmet")


def failure_of(*results, cited, **trial):
    """The failure of a checkpoint that a model tested, and that a judge failed on the cited evidence."""
    task = appjudge.Task(id="t", prompt="p", checkpoints=[{"id": "c", "dimension": "dynamic", "text": "It counts."}])
    verdict = CheckpointResult(id="c", dimension="dynamic", verdict="no", reason="It does not.", evidence=cited)
    record = Record(
        system="s", task="t", app="a", key="k", outcome="fail", reason="", threshold=0.8, checkpoints=(verdict,)
    )
    trials = (Trajectory(id="t1", checkpoint="c", author="model", steps=results, **trial),)
    opening = LoadResult(started=True, failed=False, checks=())
    [failure] = failures_of(record, task, Evidence(opening=opening, exploration=Exploration(trials=trials)))
    return failure


def test_every_kind_of_step_is_translated_into_functions_that_the_spec_declares():
    [task] = appjudge.read_tasks(FIXTURES / "every-step/tasks.yaml")
    steps = [each for checkpoint in task.checkpoints for each in checkpoint.steps]
    assert {each.do for each in steps} == set(get_args(Action))
    for each in (each for each in steps if each.do != "screenshot"):
        failure = Failure("It works", "", "step", script=[each])
        called = set(re.findall(r"await (\w+)\(", "".join(body(failure))))
        assert called
        assert called <= set(re.findall(r"^async function (\w+)", spec_of(RUN, [(RUN.records[0], [failure])]), re.M))


def test_a_spec_holds_only_the_functions_that_it_needs():
    spec = spec_of(RUN, [(RUN.records[0], [failure_of(CLICK, UNMET, cited=("t1.2",))])])
    assert "function click(" in spec
    assert "function drag(" not in spec


def test_a_models_test_ends_at_the_cited_failure_without_its_wrong_turns_or_its_other_expectations():
    missed = StepResult(step=step("click", "Plus"), status="missed")
    faulty = StepResult(step=step("expect", text="Count: 2"), status="ok")
    assert list(body(failure_of(missed, CLICK, faulty, UNMET, CLICK, cited=("t1.3", "t1.4", "t1.5")))) == [
        'await click("Add");',
        "await endAnimations();",
        "// It failed here: It does not.",
        'await eventually(async () => expect(await seenText()).toContain("Count: 1"));',
    ]


def test_a_page_that_settled_at_the_end_of_a_models_turn_settles_before_the_next_expectation():
    ended = CLICK.model_copy(update={"ends_turn": True})
    assert list(body(failure_of(ended, UNMET, cited=("t1.2",))))[:2] == ['await click("Add");', "await settle();"]


@pytest.mark.parametrize("timed", [step("wait", value="1"), step("press", value="ArrowUp")])
def test_no_animation_is_waited_for_while_the_steps_time_the_page(timed):
    for script in ([CLICK.step, UNMET.step, timed], [timed, UNMET.step]):
        assert "await endAnimations();" not in body(Failure("It works", "", "step", script=script))


@pytest.mark.parametrize("between", [step("wait", value="1"), step("expect", absent="Error")])
def test_a_message_that_has_gone_does_not_count_after_the_steps_gave_it_time_to_go(between):
    *_, last = body(Failure("It works", "", "step", script=[CLICK.step, between, UNMET.step]))
    assert "visibleText()" in last


def test_a_cited_step_that_raised_an_error_is_expected_to_raise_none():
    raised = CLICK.model_copy(update={"events": (Event(kind="error", text="TypeError"),)})
    assert list(body(failure_of(raised, cited=("t1.1",))))[-1] == "expect(await uncaughtErrors()).toEqual([]);"


@pytest.mark.parametrize(
    "failure",
    [
        failure_of(CLICK, cited=("page",)),
        failure_of(CLICK, UNMET, cited=("t1.1",)),
        failure_of(CLICK.model_copy(update={"status": "missed"}), cited=("t1.1",)),
        failure_of(UNMET.model_copy(update={"doubt": "a limit"}), cited=("t1.1",)),
        failure_of(UNMET, cited=("t1.1",), repeat=(UNMET.model_copy(update={"status": "ok"}),)),
    ],
    ids=["a screenshot", "an uncited step", "a guessed name", "in doubt", "not repeated"],
)
def test_a_failure_that_no_assertion_states_is_a_fixme_that_cannot_pass(failure):
    assert 'test.fixme("c: It counts."' in spec_of(RUN, [(RUN.records[0], [failure])])
    assert re.fullmatch(r'throw new Error\(".*It does not\."\);', list(body(failure))[-1])


def test_no_two_tests_have_the_same_title():
    twins = [Failure("a: b c", "", "blank"), Failure("a: b\nc", "", "blank")]
    assert re.findall(r'^  test\("(.*?)"', spec_of(RUN, [(RUN.records[0], twins)]), re.M) == ["a: b c", "a: b c (2)"]


def test_text_stays_text():
    text = "\"'`${1} */ \\ é\n\r\u2028\u2029\u202e\x00\ud800"
    assert json.loads(js(text)) == text
    assert js({text: text}).isprintable()
    assert comment(text).isprintable()


@pytest.mark.parametrize("format", [1, 2])
def test_a_stored_run_has_a_suite_for_each_app_that_failed(format):
    run = appjudge.Run(FIXTURES / f"run-format-{format}")
    failed = [record for record in run.records if record.outcome == "fail"]
    assert failed
    for record in failed:
        spec = appjudge.export(run, "playwright", system=record.system, task=record.task)
        assert re.findall(r'^test\.describe\("(.*)"', spec, re.M) == [str(record)]


def test_with_no_failure_the_spec_says_so():
    record = next(record for record in RUN.records if record.outcome == "pass")
    spec = appjudge.export(RUN, "playwright", system=record.system, task=record.task)
    assert spec.endswith('test.skip("appjudge found no failure to reproduce", () => {});\n')


@pytest.mark.parametrize(
    ("format", "choice", "message"),
    [
        ("playwright", {"system": "nobody"}, "there is no system 'nobody'. The systems are"),
        ("playwright", {"task": "nothing"}, "there is no task 'nothing'. The tasks are"),
        ("csv", {"task": "counter"}, "select tests"),
    ],
)
def test_a_wrong_choice_is_refused(format, choice, message):
    with pytest.raises(appjudge.InputError, match=message):
        appjudge.export(RUN, format, **choice)
