"""Gathering one app's feedback from its record and its evidence."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from appjudge.agents.evidence import Evidence, Finding, Trajectory
from appjudge.agents.transcript import motion_line, search_lines, step_words, trajectory_lines
from appjudge.base import clip
from appjudge.browser.observations import Event
from appjudge.calibration.labelling.unblinded import Unblinded, overruled_outcome, unblinded_answers
from appjudge.calibration.metrics import app_key
from appjudge.hosting.projects.build import Build
from appjudge.judges.inputs import AnyApp, as_app
from appjudge.judges.record import Judgment, Record
from appjudge.judges.verdicts import CheckpointResult, standing_of
from appjudge.report.feedback.fields import (
    CheckpointFeedback,
    FailingStep,
    Feedback,
    FindingFeedback,
    PageError,
    TrajectoryFeedback,
)
from appjudge.report.feedback.places import Places
from appjudge.report.page.filmstrips import filmstrips
from appjudge.report.phrases import has_verdict
from appjudge.runs.folder import Run
from appjudge.tasks.app import App
from appjudge.tasks.task import Checkpoint, Task

_LOG_LINES = 30


def feedback(judgment: Judgment, app: AnyApp) -> Feedback:
    """What a person or a coding agent needs in order to fix an app that `Judge.evaluate` has judged.

    `app` is the app as it was given to the judge, so that errors can name its files and lines.
    """
    places = Places(as_app(app), given=app)
    return _Gatherer(judgment.record, judgment.task, judgment.evidence, places).gather()


def stored_feedback(
    run: Run, record: Record, *, given: AnyApp | None = None, every_step: bool = False, files: bool = True
) -> Feedback:
    """The feedback on an app of a run. It also has the paths of the screenshots, and what a project's build showed.

    `given` is the app as it was given to the judge. Without it, files have the names that the run stores them under.
    `every_step` keeps the steps that went well too. Without `files`, no path in the run folder is named.
    """
    evidence, build = run.evidence(record), run.build(record)
    places = Places(run.app(record) if evidence else App(), build, given)
    screenshots = run.screenshots(record) if files and evidence else {}
    task, answers = run.tasks[record.task], unblinded_answers(run)
    return _Gatherer(record, task, evidence, places, build, screenshots, answers, every_step).gather()


@dataclass
class _Gatherer:
    record: Record
    task: Task
    evidence: Evidence | None
    places: Places
    build: Build | None = None
    screenshots: Mapping[str, Path] = field(default_factory=dict)
    answers: Unblinded = field(default_factory=dict)
    every_step: bool = False

    def gather(self) -> Feedback:
        record, build = self.record, self.build
        is_judged = self.evidence is not None or (record.judged_at is not None and not record.rule.has_judge)
        checkpoints = zip(self.task.checkpoints, record.checkpoints, strict=True) if is_judged else ()
        log = build.log.splitlines()[-_LOG_LINES:] if build and build.summary.blame else []
        return Feedback(
            outcome=record.outcome,
            reason=record.reason,
            scores=record.scores if record.rule.has_dimensions else None,
            reward=record.reward,
            infrastructure_fault=record.infrastructure_fault,
            threshold=record.threshold,
            answers=self._answers(""),
            overruled_outcome=overruled_outcome(record, self.task, self.answers),
            grades=record.grades,
            checkpoints=tuple(self._checkpoint(*each) for each in checkpoints),
            checks=record.checks,
            build_log=tuple(clip(line, 300) for line in log),
            defects=record.defects,
            libraries=record.libraries,
            faults=record.faults,
            usage=record.usage,
            generation=None if record.rule.has_judge else record.generation,
        ).model_copy(update=self._from_evidence(self.evidence) if self.evidence else {})

    def _from_evidence(self, evidence: Evidence) -> dict[str, object]:
        sweeps = (each for each in evidence.exploration.trials if each.author == "sweep")
        motion = evidence.inspection.motion
        return {
            "errors": tuple(self._errors(evidence)),
            "sweeps": tuple(self._trajectory(each) for each in sweeps if self.every_step or each.steps[-1].froze),
            "code_findings": tuple(map(self._finding, evidence.review.findings)),
            "observations": tuple(f"{each.id}: {each.text}" for each in evidence.observations),
            "screenshot": self._file(evidence.opening.screenshot),
            "motion": motion and motion_line(motion),
            "motion_frames": motion and self._file(motion.screenshot),
        }

    def _answers(self, item: str) -> tuple[str, ...]:
        return tuple(map(str, self.answers.get(app_key(self.record)._replace(item=item), ())))

    def _file(self, screenshot: str | None) -> str | None:
        return str(file) if (file := self.screenshots.get(screenshot or "")) else None

    def _checkpoint(self, checkpoint: Checkpoint, result: CheckpointResult) -> CheckpointFeedback:
        is_detailed = self.every_step or result.verdict != "yes"
        evidence = self.evidence if is_detailed else None
        trajectories = evidence.trials_of(result.id) if evidence else []
        searches = evidence.searches_of(result.id) if evidence else []
        return CheckpointFeedback(
            **result.model_dump(include={"id", "dimension", "reason", "evidence", "predicted"}),
            text=checkpoint.text,
            critical=checkpoint.critical,
            verdict=result.verdict if has_verdict(self.record, result) else None,
            panel=tuple((vote.model, vote.counted) for vote in result.votes),
            answers=self._answers(result.id),
            failing_steps=tuple(step for each in trajectories for step in _failing_steps(each, checkpoint, result)),
            trajectories=tuple(map(self._trajectory, trajectories)),
            searches=tuple(line for each in searches for line in search_lines(each)),
            output=result.output if is_detailed else "",
        )

    def _trajectory(self, trajectory: Trajectory) -> TrajectoryFeedback:
        names = {
            f"{'Frames' if step.recording.moved else 'Screenshot'} of {id}": step.screenshot
            for id, step in trajectory.numbered()
            if step.recording
        }
        if not (last := (trajectory.repeat or trajectory.steps)[-1]).recording:
            names["Screenshot"] = last.screenshot
        files = {caption: file for caption, name in names.items() if (file := self._file(name))}
        return TrajectoryFeedback(id=trajectory.id, lines=tuple(trajectory_lines(trajectory)), screenshots=files)

    def _errors(self, evidence: Evidence) -> Iterator[PageError]:
        """Each error once, where it first came with no doubt about it."""
        seen: list[tuple[Event, str | None, tuple[str, ...], str | None]] = [
            (event, None, (), evidence.opening.doubt) for event in evidence.opening.events
        ]
        for trajectory in evidence.exploration.trials:
            for at, (id, result) in enumerate(trajectory.numbered(), 1):
                seen += [(event, id, _actions(trajectory, at), result.doubt) for event in result.events]
        texts = set()
        for event, step, after, doubt in sorted(seen, key=lambda each: each[3] is not None):
            if event.kind in ("error", "syntax") and event.text not in texts:
                texts.add(event.text)
                place = self.places.of_error(event)
                message = event.message if place and place.file else event.text
                yield PageError(
                    message=message, step=step, after=after, doubt=doubt, **place._asdict() if place else {}
                )

    def _finding(self, finding: Finding) -> FindingFeedback:
        place = self.places.of_source(finding.file, finding.line) if finding.file and finding.line else None
        fields = dict(finding) | ({"file": place.file, "line": place.line} if place else {})
        return FindingFeedback(**fields, standing=standing_of(finding.id, self.record.checkpoints))


def _actions(trajectory: Trajectory, count: int) -> tuple[str, ...]:
    """What was done to the page in the first steps."""
    results = trajectory.steps[:count]
    return tuple(step_words(each) for each in results if each.step.do != "expect" and each.status != "missed")


def _failing_steps(trajectory: Trajectory, checkpoint: Checkpoint, result: CheckpointResult) -> Iterable[FailingStep]:
    """Only those that are held against the app, since a tester's step may fail by the tester's own slip.

    A judge often faults an app for what a step showed, though the step ran. Then the last step that it cites is given.
    """
    if result.verdict not in ("no", "partial"):
        return
    frames = list(enumerate(next(filmstrips(trajectory, result.evidence, against=True)).frames))
    failed = [(at, frame) for at, frame in frames if frame.failed]
    for at, frame in failed or [(at, frame) for at, frame in frames if frame.cited][-1:]:
        step = frame.result
        raised = (f"uncaught {event.text}" for event in step.events if event.kind == "error")
        yield FailingStep(
            id=frame.id,
            status=step.status,
            after=_actions(trajectory, at if failed else at + 1),
            expected=step_words(step) if failed else checkpoint.text,
            seen="; ".join(filter(None, (step.detail, *raised))) if failed else result.reason,
        )
