import pytest

from appjudge import Checkpoint, Evidence
from appjudge.agents.evidence import (
    Exploration,
    Finding,
    Inspection,
    LoadResult,
    Recording,
    Review,
    Search,
    SheetFrame,
    StepResult,
    Trajectory,
)
from appjudge.browser.observations import Event
from appjudge.judges.citations import NOT_REPEATED, objection, recorded, to_confirm, unseen
from tests.helpers import step

CLICK, EXPECT = step("click", "Go"), step("expect", text="Done")


def trajectory(id, first, again=None, doubt=None):
    def results(statuses):
        pairs = zip((CLICK, EXPECT), statuses.split(), strict=False)
        return tuple(StepResult(step=each, status=status, doubt=doubt) for each, status in pairs)

    return Trajectory(id=id, checkpoint="c", author="model", steps=results(first), repeat=results(again or first))


EVIDENCE = Evidence(
    opening=LoadResult(started=True, checks=()),
    review=Review(
        findings=(
            Finding(id="bug", kind="bug", checkpoint="c", text="t"),
            Finding(id="missing", kind="missing", checkpoint="c", text="t"),
        )
    ),
    exploration=Exploration(
        trials=(
            trajectory("works", "ok ok"),
            trajectory("fails", "ok unmet"),
            trajectory("flaky", "ok unmet", again="ok ok"),
            trajectory("lost", "missed"),
            trajectory("strayed", "ok missed"),
            trajectory("hangs", "hang"),
            trajectory("offline", "ok unmet", doubt="no network"),
            Trajectory(id="looks", checkpoint="c", author="model", steps=(StepResult(step=EXPECT, status="ok"),)),
        ),
        searches=(
            Search(id="nothing", checkpoint="c", terms=("undo",), hits=()),
            Search(id="something", checkpoint="c", terms=("undo",), hits=("index.html:3: undo()",)),
        ),
    ),
)


@pytest.mark.parametrize(
    ("dimension", "verdict", "cited", "accepted"),
    [
        ("dynamic", "yes", "works.2", True),
        ("dynamic", "yes", "", False),
        ("dynamic", "yes", "page bug", False),
        ("dynamic", "yes", "looks.1", False),
        ("dynamic", "yes", "lost.1", False),
        ("dynamic", "yes", "hangs.1", False),
        ("dynamic", "no", "fails.2", True),
        ("dynamic", "no", "works.1", True),
        ("dynamic", "no", "hangs.1", True),
        ("dynamic", "no", "flaky.1 flaky.2", False),
        ("dynamic", "partial", "flaky.2", False),
        ("dynamic", "no", "offline.2", False),
        ("dynamic", "no", "lost.1", False),
        ("dynamic", "no", "strayed.1", False),
        ("dynamic", "yes", "strayed.1", True),
        ("dynamic", "no", "page bug", False),
        ("dynamic", "no", "nothing", True),
        ("dynamic", "no", "something", False),
        ("dynamic", "no", "missing", False),
        ("dynamic", "no", "missing lost.1", True),
        ("dynamic", "unknown", "", True),
        ("static", "yes", "page", True),
        ("static", "no", "phone", True),
        ("intention", "yes", "bug", False),
        ("intention", "yes", "check.parses", False),
        ("intention", "no", "page flaky.2", False),
        ("intention", "no", "page lost.1", False),
    ],
)
def test_a_verdict_counts_only_on_the_right_kind_of_evidence(dimension, verdict, cited, accepted):
    checkpoint = Checkpoint(id="c", dimension=dimension, text="t")
    assert (objection(checkpoint, verdict, cited.split(), EVIDENCE) is None) == accepted


@pytest.mark.parametrize(("dimension", "needs_repeat"), [("intention", True), ("static", False)])
def test_citing_the_page_too_spares_only_a_failure_of_looks_its_repeat(dimension, needs_repeat):
    checkpoint, cited = Checkpoint(id="c", dimension=dimension, text="t"), ["page", "works.1"]
    once = EVIDENCE.with_exploration(trials=(trajectory("works", "ok ok").model_copy(update={"repeat": ()}),))
    assert objection(checkpoint, "no", cited, once) == (NOT_REPEATED if needs_repeat else None)
    assert to_confirm(checkpoint, "no", cited, once) == ({"works"} if needs_repeat else set())
    assert objection(checkpoint, "no", cited, EVIDENCE) is None


def test_only_what_was_shown_can_be_cited():
    shown = ["page", "t1.1", "t1.2", "t10.1", "check.errors"]
    assert recorded(["T1", "step t10.1.", "t9.9", "a check I made"], shown) == ("t1.1", "t1.2", "t10.1")


def took(what, status="ok", **more):
    return StepResult(step=what, status=status, **more)


WAIT, UNMET, ERROR = took(step("wait", value="1")), took(EXPECT, "unmet"), [Event(kind="error", text="x is null")]


@pytest.mark.parametrize(
    ("verdict", "first", "again", "accepted"),
    [
        ("no", [WAIT, UNMET], None, True),
        ("no", [took(CLICK, "missed"), WAIT, UNMET], None, False),
        ("no", [took(CLICK, events=ERROR)], None, True),
        ("no", [took(CLICK, events=ERROR)], [took(CLICK)], False),
        ("no", [took(CLICK), UNMET], [took(CLICK, "missed"), UNMET], False),
        ("no", [took(CLICK, detail="it is covered by a banner")], None, True),
        ("yes", [took(CLICK, detail="it is covered by a banner")], None, False),
    ],
)
def test_a_verdict_needs_an_action_that_took_place_on_both_pages(verdict, first, again, accepted):
    taken = Trajectory(id="t1", checkpoint="c", author="model", steps=first, repeat=again or first)
    evidence = EVIDENCE.model_copy(update={"exploration": Exploration(trials=[taken])})
    checkpoint = Checkpoint(id="c", dimension="dynamic", text="t")
    assert (objection(checkpoint, verdict, [f"t1.{len(first)}"], evidence) is None) == accepted


@pytest.mark.parametrize(
    ("dimension", "verdict", "cited", "repeated"),
    [
        ("dynamic", "yes", "works.2", ""),
        ("dynamic", "unknown", "fails.2", ""),
        ("dynamic", "no", "fails.2", "fails"),
        ("dynamic", "partial", "works.1 looks.1", "works looks"),
        ("dynamic", "no", "lost.1", ""),
        ("dynamic", "no", "nothing works.1", ""),
        ("dynamic", "no", "offline.2", "offline"),
        ("static", "no", "page works.1", ""),
    ],
)
def test_steps_are_repeated_only_if_that_could_make_a_verdict_count(dimension, verdict, cited, repeated):
    once = EVIDENCE.with_exploration(
        trials=[each.model_copy(update={"repeat": ()}) for each in EVIDENCE.exploration.trials]
    )
    checkpoint = Checkpoint(id="c", dimension=dimension, text="t")
    assert to_confirm(checkpoint, verdict, cited.split(), once) == set(repeated.split())
    if repeated and "offline" not in repeated:
        assert objection(checkpoint, verdict, cited.split(), once) == NOT_REPEATED


def test_a_wrong_result_must_recur_though_the_steps_before_it_do():
    first, again = ([took(CLICK), took(CLICK, changes=[f"+ Total: {total}"])] for total in (59, 60))
    taken = Trajectory(id="t1", checkpoint="c", author="model", steps=first, repeat=again)
    checkpoint = Checkpoint(id="c", dimension="dynamic", text="t")
    assert "did not happen again" in objection(
        checkpoint, "no", ["t1.1", "t1.2"], EVIDENCE.with_exploration(trials=[taken])
    )


STILL = Recording(seconds=5, summary="Nothing changed.")
MOVING = Recording(seconds=5, summary="It changed.", frames=(SheetFrame(time=0, box=(0, 0, 9, 9)),))


def with_motion(motion, *trials):
    return Evidence(
        opening=EVIDENCE.opening, inspection=Inspection(motion=motion), exploration=Exploration(trials=trials)
    )


@pytest.mark.parametrize(
    ("dimension", "verdict", "evidence", "accepted"),
    [
        ("dynamic", "yes", with_motion(MOVING), True),
        ("dynamic", "yes", with_motion(STILL), False),
        ("dynamic", "yes", with_motion(MOVING, trajectory("lost", "missed")), False),
        ("dynamic", "yes", with_motion(MOVING.model_copy(update={"doubt": "no network"})), False),
        ("dynamic", "no", with_motion(STILL), False),
        ("dynamic", "partial", with_motion(MOVING), False),
        ("static", "yes", with_motion(STILL), True),
        ("intention", "no", with_motion(MOVING), True),
        ("intention", "no", with_motion(STILL.model_copy(update={"doubt": "no network"})), False),
    ],
)
def test_the_opening_recording_shows_looks_and_what_works_untouched_but_no_failure_of_behaviour(
    dimension, verdict, evidence, accepted
):
    checkpoint = Checkpoint(id="c", dimension=dimension, text="t")
    assert (objection(checkpoint, verdict, ["motion"], evidence) is None) is accepted


@pytest.mark.parametrize(("again", "accepted"), [(STILL, True), (MOVING, False)])
def test_a_recording_that_shows_no_motion_counts_only_if_the_repeat_shows_none(again, accepted):
    first, second = (
        (StepResult(step=step("record", value="5"), status="ok", recording=each),) for each in (STILL, again)
    )
    evidence = with_motion(None, Trajectory(id="t1", checkpoint="c", author="model", steps=first, repeat=second))
    assert (objection(Checkpoint(id="c", dimension="dynamic", text="t"), "no", ["t1.1"], evidence) is None) is accepted


def test_a_last_action_on_a_drawing_tells_nothing_without_its_picture_unless_text_changed():
    drawn = StepResult(step=CLICK, status="ok", graphical=True, screenshot="a.jpg")
    results = {"t1": drawn, "t2": drawn.model_copy(update={"changes": ("+ Score: 1",)})}
    trials = tuple(Trajectory(id=id, checkpoint="c", author="model", steps=(each,)) for id, each in results.items())
    evidence = EVIDENCE.with_exploration(trials=trials)
    assert (unseen(evidence, ()) - {"phone"}, unseen(evidence, ["a.jpg"]) - {"phone"}) == ({"t1.1"}, set())
