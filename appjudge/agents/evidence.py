"""What the agents record. It is all that a judge sees, and it is stored so that another can judge again.

Screenshots appear by name only. A verdict cites `page`, `phone`, `motion`, `description`, a check
(`check.errors`), a finding (`f2`), a search (`s1`), a step (`t3.2`) or a custom agent's observation (`links.1`).
"""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from appjudge import format_1
from appjudge.agents import readouts
from appjudge.base import Frozen
from appjudge.browser.observations import Conditions, Event, Snapshot, Status
from appjudge.hosting.cdn.library import Library
from appjudge.tasks.step import Step
from appjudge.tasks.task import Dimension, Verdict

Severity = Literal["critical", "major", "minor"]


class CheckResult(Frozen):
    """What one check found. `passed` is None if it could not be made."""

    name: str
    passed: bool | None
    detail: str = ""
    dimension: Dimension
    critical: bool

    _upgrade = model_validator(mode="before")(format_1.check_result)

    @property
    def id(self) -> str:
        return f"check.{self.name}"


class SheetFrame(Frozen):
    time: float
    """In seconds since the recording began."""
    box: tuple[int, int, int, int]
    """Its left, top, width and height on the contact sheet."""


class Recording(Frozen):
    """What a page showed while some of its time passed."""

    seconds: float
    summary: str
    """What changed and what stayed still, as measured from the pixels."""
    screenshot: str | None = None
    """The contact sheet. If nothing moved, a step has its last frame here, and an opening has nothing."""
    frames: tuple[SheetFrame, ...] = ()
    doubt: str | None = None

    @property
    def moved(self) -> bool:
        return bool(self.frames)

    def recurs_in(self, again: "Recording | None") -> bool:
        """Where a limit of ours may have changed this one, the other clears it only by measuring just the same."""
        return again is not None and (self.summary == again.summary if self.doubt else self.moved == again.moved)


class StepResult(Frozen):
    step: Step
    status: Status
    detail: str = ""
    changes: tuple[str, ...] = ()
    events: tuple[Event, ...] = ()
    screenshot: str | None = None
    graphical: bool = False
    doubt: str | None = None
    """A limit of ours that may have changed what this step saw."""
    found: str = ""
    """The control that its target turned out to be, where the target's own words leave that open."""
    vacuous: bool = False
    """Whether it is an expectation that a page on which nothing had happened would have met as well."""
    was_unmet: bool | None = None
    """For a script's expectation, whether the page failed it before an earlier action. None if that was not tried."""
    altered: bool = False
    """Whether the app changed its elements or their attributes, or set a control, which `changes` may not show."""
    recording: Recording | None = None
    """What a `record` step saw. Its summary is also the step's `detail`, and its sheet the step's `screenshot`."""
    ends_turn: bool = False
    """Whether the tester had not yet chosen the next step, so that the page settled as it does after a last one."""

    @property
    def is_covered(self) -> bool:
        return self.status == "ok" and self.detail.startswith("it is covered")

    @property
    def passed_in_doubt(self) -> bool:
        """Whether our own limit could have produced this pass."""
        return self.vacuous and self.doubt is not None

    @property
    def raised(self) -> bool:
        """Whether the page raised an uncaught error during the step."""
        return any(event.kind == "error" for event in self.events)

    @property
    def failed(self) -> bool:
        """An uncaught error is a failure of its step, whatever became of the tester afterwards."""
        return self.status != "ok" or self.raised

    @property
    def froze(self) -> bool:
        return self.status in ("hang", "crash")


class Trajectory(Frozen):
    """Steps taken on a fresh page, and what they did on a second one if anything rests on their doing so again."""

    id: str
    checkpoint: str | None
    author: Literal["task", "model", "sweep"]
    steps: tuple[StepResult, ...]
    repeat: tuple[StepResult, ...] = ()
    note: str = ""
    """The dynamic agent's last word on it, which is opinion and not evidence."""

    def numbered(self) -> Iterator[tuple[str, StepResult]]:
        return ((f"{self.id}.{number}", result) for number, result in enumerate(self.steps, 1))

    def doubt_at(self, index: int) -> str | None:
        """A second page has longer limits, so where it went the same way, only its doubt remains."""
        return (self.repeat if self.recurs(index) else self.steps)[index].doubt

    def is_seeded_by(self, index: int) -> bool:
        """Whether a step had written to the app's storage by then."""
        return any(each.step.do == "set_storage" and each.status == "ok" for each in self.steps[: index + 1])

    def changes_on_both_pages(self, index: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A step's changes and its repeat's, apart from the readings that a judge is not shown at that step."""
        first, again = self.steps[index], self.repeat[index]
        ticking = readouts.readouts(self.steps) if first.changes != again.changes else {}
        return readouts.shown_at(first, ticking), readouts.shown_at(again, ticking)

    def recurs(self, index: int) -> bool:
        """Whether the step at this index ended the same way on the second page, after the same steps were taken."""
        if index >= len(self.repeat):
            return False
        first, again = self.steps[index], self.repeat[index]
        changes, changes_again = self.changes_on_both_pages(index)
        same = first.status == again.status and (first.status != "ok" or changes == changes_again)
        same &= first.recording is None or first.recording.recurs_in(again.recording)
        earlier = zip(self.steps[:index], self.repeat, strict=False)
        same_path = all((one.status == "missed") == (other.status == "missed") for one, other in earlier)
        return same and same_path and first.status != "fault"


class LoadResult(Frozen):
    """How the app fared when it was first opened."""

    started: bool
    failed: bool
    """Whether it did not start, by its own fault. If it neither started nor failed, the cause is on our side."""
    checks: tuple[CheckResult, ...]
    snapshot: Snapshot = Snapshot()
    events: tuple[Event, ...] = ()
    screenshot: str | None = None
    doubt: str | None = None
    slow: bool = False
    """Whether it loaded only when given longer."""
    faults: tuple[str, ...] = ()
    conditions: Conditions | None = None
    server_state: Literal["reset", "kept"] | None = None
    """For an app that was already running, what became of its server's data before each fresh page."""
    has_login: bool = False

    _upgrade = model_validator(mode="before")(format_1.load_result)

    @property
    def status(self) -> bool | None:
        """True if the app started, False if it failed to, and None if that is unknown."""
        return self.started or (False if self.failed else None)

    @property
    def cause(self) -> CheckResult:
        """The check that says why the app did not start."""
        return next(check for check in self.checks if check.passed is self.status)


class Finding(Frozen):
    """What the source suggests. It is a prediction until a step confirms or contradicts it."""

    id: str
    kind: Literal["bug", "missing", "addresses_judge"]
    checkpoint: str | None
    text: str
    file: str | None = None
    line: int | None = None
    excerpt: str = ""
    other_checkpoints: tuple[str, ...] = ()
    severity: Severity | None = None

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.checkpoint, *self.other_checkpoints) if self.checkpoint else ()


class Prediction(Frozen):
    """The verdict that the code reviewer expects for a checkpoint."""

    checkpoint: str
    verdict: Verdict
    sure: bool
    reason: str

    @property
    def expects_failure(self) -> bool:
        return self.verdict in ("no", "partial")

    @property
    def is_reassuring(self) -> bool:
        return self.verdict == "yes" and self.sure


class Review(Frozen):
    checks: tuple[CheckResult, ...] = ()
    guide: str = ""
    findings: tuple[Finding, ...] = ()
    leads: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    predictions: tuple[Prediction, ...] = ()

    def prediction_for(self, checkpoint: str) -> Prediction | None:
        return next((each for each in self.predictions if each.checkpoint == checkpoint), None)


class Inspection(Frozen):
    checks: tuple[CheckResult, ...] = ()
    colours: tuple[str, ...] = ()
    overflow: dict[int, int] | None = None
    """By how many pixels the page is too wide, at each width. None if it could not be measured."""
    violations: tuple[str, ...] | None = None
    """axe-core's serious and critical findings. None if it could not run."""
    whole_screenshot: str | None = None
    """The page beyond the viewport, if it is longer."""
    phone_screenshot: str | None = None
    description: str = ""
    motion: Recording | None = None
    """The app's first seconds, untouched, if it is animated or has a canvas."""
    faults: tuple[str, ...] = ()


class Search(Frozen):
    """A search for a feature, through the source and through every page that was seen."""

    id: str
    checkpoint: str
    terms: tuple[str, ...]
    hits: tuple[str, ...]
    more_hits: int = 0


class Screen(Frozen):
    """What a step of the sweep brought up that no earlier screen had."""

    reached_by: str
    lines: tuple[str, ...]


class Exploration(Frozen):
    checks: tuple[CheckResult, ...] = ()
    trials: tuple[Trajectory, ...] = ()
    searches: tuple[Search, ...] = ()
    unrun: tuple[str, ...] = ()
    """Places in the source that the sweep did not make run. They are sought only where a model explores."""
    screens: tuple[Screen, ...] = ()
    untestable: dict[str, str] = Field(default_factory=dict)
    """The checkpoints that the dynamic agent says cannot be tested here, each with its reason."""
    fatal_error: str | None = None
    """The error on load after which nothing on the page responds. No tester is asked about such a page."""
    skipped: bool = False
    """Whether the dynamic agent was switched off, so that verdicts must do without it."""
    faults: tuple[str, ...] = ()


class Observation(Frozen):
    """Something that a custom agent saw. The judges may rest a verdict on it, so it should be fact and not opinion."""

    text: str
    checkpoint: str | None = None
    """The id of the checkpoint that it bears on. Only with this can it decide a checkpoint about behaviour."""
    screenshot: str | None = None
    """A name that `Visit.screenshot` returned."""
    id: str = ""
    """appjudge fills this in, from the agent's name and the observation's position."""


class Evidence(Frozen):
    """All that was gathered about one app."""

    opening: LoadResult
    review: Review = Review()
    inspection: Inspection = Inspection()
    exploration: Exploration = Exploration()
    libraries: tuple[Library, ...] = ()
    observations: tuple[Observation, ...] = ()
    custom_checks: tuple[CheckResult, ...] = ()
    machine_failed: bool = False
    """Whether the browser or npm's registry failed meanwhile, in a way that no app can bring about."""

    @property
    def checks(self) -> tuple[CheckResult, ...]:
        sections = (self.opening, self.review, self.inspection, self.exploration)
        return (*(check for section in sections for check in section.checks), *self.custom_checks)

    @property
    def faults(self) -> tuple[str, ...]:
        """What went wrong on our side, and might not next time."""
        outages = tuple(f"could not get {library}" for library in self.libraries if library.status == "outage")
        return self.opening.faults + self.review.faults + self.inspection.faults + self.exploration.faults + outages

    @property
    def has_canvas(self) -> bool:
        """Whether the app draws on a canvas. A game's canvas may appear only once it has started."""
        changes = (line[2:] for each in self.exploration.trials for result in each.steps for line in result.changes)
        return any("[canvas " in line for line in (*self.opening.snapshot.lines, *changes))

    def with_exploration(self, **fields: object) -> Self:
        return self.model_copy(update={"exploration": self.exploration.model_copy(update=fields)})

    def searches_of(self, checkpoint: str) -> list[Search]:
        return [search for search in self.exploration.searches if search.checkpoint == checkpoint]

    def trials_of(self, checkpoint: str) -> list[Trajectory]:
        return [trajectory for trajectory in self.exploration.trials if trajectory.checkpoint == checkpoint]
