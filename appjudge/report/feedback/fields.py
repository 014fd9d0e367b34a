"""The fields of an app's feedback. Its text and its JSON are both made from these, so that they say the same."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from appjudge.agents.evidence import CheckResult, Finding
from appjudge.agents.transcript import finding_line
from appjudge.base import Frozen, listing
from appjudge.browser.observations import Status
from appjudge.hosting.cdn.library import Library
from appjudge.judges.grades import Grade
from appjudge.judges.scorecard import Scores
from appjudge.judges.verdicts import Defect
from appjudge.models.usage import Usage
from appjudge.report.phrases import grade_text, rounded_score, usage_line
from appjudge.tasks.task import Dimension, Outcome, Verdict

_MAX_ERRORS = 10


class Line(NamedTuple):
    text: str = ""
    style: str = ""
    indented: bool = False
    mark: str = ""
    """An outcome or a verdict, which comes before the text."""


def _indented(texts: Iterable[str], style: str = "") -> Iterator[Line]:
    return (Line(text, style, indented=True) for text in texts)


class FailingStep(Frozen):
    id: str
    status: Status
    after: tuple[str, ...]
    """The actions that lead to it from a fresh page."""
    expected: str
    """The expectation or the action that failed. Where a judge faulted what the step showed, the checkpoint's text."""
    seen: str


class TrajectoryFeedback(Frozen):
    id: str
    lines: tuple[str, ...]
    """Each step, with what it changed on the page."""
    screenshots: dict[str, str]
    """Their paths, by caption."""

    def as_lines(self) -> Iterator[Line]:
        yield from _indented(self.lines, "dim")
        yield from (Line(f"    {caption}: {path}", "dim") for caption, path in self.screenshots.items())


class PageError(Frozen):
    """An uncaught error."""

    message: str
    file: str | None = None
    """One of the user's own files. None if the error cannot be traced to one."""
    line: int | None = None
    code: str | None = None
    step: str | None
    """The step that raised it. None if it came as the page loaded."""
    after: tuple[str, ...]
    """The actions that lead to it from a fresh page."""
    doubt: str | None
    """A limit of appjudge that may have caused it."""

    def texts(self) -> Iterator[str]:
        yield f"{self.file}:{self.line}: {self.message}" if self.file else self.message
        if self.code:
            yield f"  Code: {self.code}"
        yield f"  At {self.step}, after: {'; '.join(self.after)}" if self.after else "  With nothing touched"
        if self.doubt:
            yield f"  It may not be the app's fault: {self.doubt}"


class FindingFeedback(Finding):
    standing: Literal["predicted", "confirmed", "contradicted"]


class CheckpointFeedback(Frozen):
    id: str
    dimension: Dimension
    text: str
    critical: bool
    verdict: Verdict | None
    """None if it only guided the tester, as under holistic scoring."""
    reason: str
    evidence: tuple[str, ...]
    predicted: Verdict | None
    panel: tuple[tuple[str, Verdict], ...]
    """Each member, with its verdict as it counted."""
    answers: tuple[str, ...]
    """People's second looks and overrules."""
    failing_steps: tuple[FailingStep, ...]
    trajectories: tuple[TrajectoryFeedback, ...]
    searches: tuple[str, ...]
    output: str
    """What a benchmark's own tests printed."""

    def as_lines(self) -> Iterator[Line]:
        heading = f"{self.id} ({self.dimension}{', critical' * self.critical}): {self.text}"
        yield Line(f"  {heading}", mark=self.verdict) if self.verdict else Line(heading)
        if self.verdict:
            yield from _indented([self.reason + (f" [{listing(self.evidence)}]" if self.evidence else "")])
        yield from _indented(self.answers, "cyan")
        if self.predicted not in (None, self.verdict):
            yield from _indented([f"From the source alone, the code reviewer expected: {self.predicted}"], "dim")
        if len(self.panel) > 1:
            yield from _indented([", ".join(f"{model}: {verdict}" for model, verdict in self.panel)], "dim")
        for trajectory in self.trajectories:
            yield from trajectory.as_lines()
        yield from _indented((*self.searches, *self.output.splitlines()), "dim")


class Feedback(Frozen):
    """What was decided about one app, and why. `str()` gives the text that `check` prints."""

    outcome: Outcome
    reason: str
    scores: Scores | None
    """None under a scoring rule that has no dimensions."""
    reward: float
    infrastructure_fault: bool
    threshold: float
    answers: tuple[str, ...]
    """People's second looks and overrules."""
    overruled_outcome: Outcome | None
    grades: tuple[Grade, ...]
    checkpoints: tuple[CheckpointFeedback, ...]
    checks: tuple[CheckResult, ...]
    errors: tuple[PageError, ...] = ()
    sweeps: tuple[TrajectoryFeedback, ...] = ()
    """The sweeps of the controls that ended in a hang or a crash."""
    build_log: tuple[str, ...]
    """Its last lines, if the app is a project that could not be built."""
    defects: tuple[Defect, ...]
    code_findings: tuple[FindingFeedback, ...] = ()
    observations: tuple[str, ...] = ()
    libraries: tuple[Library, ...]
    faults: tuple[str, ...]
    screenshot: str | None = None
    """The path of the screenshot of the app as it opens."""
    motion: str | None = None
    motion_frames: str | None = None
    usage: Usage
    generation: Usage | None

    def __str__(self) -> str:
        return "\n".join("    " * line.indented + line.mark + line.text for line in self.as_lines()).rstrip()

    def as_lines(self) -> Iterator[Line]:
        yield Line(f": {self.reason}", mark=self.outcome)
        yield from _indented(self.answers, "cyan")
        if self.overruled_outcome:
            sentence = f"With the overruled verdicts, the outcome would be: {self.overruled_outcome}"
            yield from _indented([sentence], "cyan")
        if self.scores:
            shown = (f"{name} {'-' if it is None else rounded_score(it, self.threshold)}" for name, it in self.scores)
            yield Line(f"{', '.join(shown)} (threshold {self.threshold:g})")
        for grade in self.grades:
            yield Line(f"\n{grade.name}: {grade_text(grade)}", "bold")
            yield from _indented(dict.fromkeys((grade.reason, *grade.doubts)))
        for checkpoint in self.checkpoints:
            yield Line()
            yield from checkpoint.as_lines()
        if self.checks:
            yield Line(f"\nChecks passed: {', '.join(check.name for check in self.checks if check.passed) or 'none'}")
        for check in (check for check in self.checks if not check.passed):
            text = f"  {check.id} ({'critical' if check.critical else 'cosmetic'}): {check.detail}"
            yield Line(text, mark="no" if check.passed is False else "unknown")
        for sweep in self.sweeps:
            yield from sweep.as_lines()
        yield from self._sections()
        yield from map(Line, self._last_lines())

    def _sections(self) -> Iterator[Line]:
        errors = [text for error in self.errors[:_MAX_ERRORS] for text in error.texts()]
        errors += [f"… and {len(self.errors) - _MAX_ERRORS} more"] * (len(self.errors) > _MAX_ERRORS)
        for heading, texts in (
            ("Uncaught errors:", errors),
            ("The end of the build log:", self.build_log),
            ("Other defects, which change no verdict:", [text for each in self.defects for text in _defect(each)]),
            ("Code findings:", [finding_line(each, each.standing) for each in self.code_findings]),
            ("Observations:", self.observations),
            ("Libraries:", [f"{each.status}: {each}" for each in self.libraries]),
            ("Faults:", self.faults),
        ):
            if texts:
                yield Line(heading)
                yield from _indented(texts)

    def _last_lines(self) -> Iterator[str]:
        if self.screenshot:
            yield f"As it opens: {self.screenshot}"
        if self.motion:
            yield self.motion
        if self.motion_frames:
            yield f"Its frames: {self.motion_frames}"
        if self.usage.calls:
            yield usage_line(self.usage)
        if self.generation:
            yield f"Writing it took {usage_line(self.generation)}"


def _defect(defect: Defect) -> list[str]:
    steps = "; ".join(map(str, defect.steps)) or "none; the page opens with it"
    return [f"{defect.severity}: {defect.text} [{listing(defect.evidence)}]", f"  Steps: {steps}"]
