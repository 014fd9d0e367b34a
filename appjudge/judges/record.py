"""What is kept of one app's judging."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from pydantic import Field, model_validator

from appjudge import format_1
from appjudge.agents.evidence import CheckResult, Evidence, Finding
from appjudge.hosting.cdn.library import Library
from appjudge.judges.calibration import Combiner
from appjudge.judges.grades import Grade
from appjudge.judges.responses import excused_by_doubt, responded_to
from appjudge.judges.reward import reward
from appjudge.judges.scorecard import AppResult, Bounds, Scorecard, Scores, ScoringRule
from appjudge.judges.scorers import BUILT_IN
from appjudge.judges.scorers.checklist import Tests
from appjudge.judges.scorers.custom import CustomRule, StoredScorer
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult, Defect, by_median, defects_in
from appjudge.models.usage import Usage, total
from appjudge.tasks.app import App, AppId
from appjudge.tasks.task import Dimension, Outcome, Task


class Entry(AppId):
    """One app that a run is to judge."""

    app: str | None
    """The name of its source in the folder. None if the system did not attempt the task."""
    key: str | None
    """The name of its record: a hash of the app, the task, the prompts and the settings."""
    repeat: int = 0
    """Which time of judging it this is, from 0."""
    generation: Usage | None = None
    """What it took to write the app, if that is known."""

    @property
    def id(self) -> AppId:
        return AppId(system=self.system, task=self.task, sample=self.sample)


class Record(Entry):
    """What was decided about one app."""

    outcome: Outcome
    reason: str
    scores: Scores = Scores()
    reward: float = 0
    """From 0 to 1, with every unknown taken as `no`. A page that does nothing gets 0, and a failure at most 0.5."""
    infrastructure_fault: bool = False
    """Whether something is undecided for a cause that no app can bring about, so that a trainer should drop it."""
    threshold: float
    """What the judge's scores were held to, which a calibration may have moved."""
    scoring: str = "checkpoints"
    """The name of the scoring rule."""
    bounds: Bounds | None = None
    """The least and the most that the score which is held to the threshold could be. Format 1 did not store it."""
    started: bool | None = None
    """False if the app failed to start. None if that is unknown, or it was never opened."""
    checkpoints: tuple[CheckpointResult, ...] = ()
    grades: tuple[Grade, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those of text in the app that addresses the judge. The evidence has the others."""
    libraries: tuple[Library, ...] = ()
    """What it asked CDNs for, and what it got."""
    responded: tuple[str, ...] | None = None
    """The checkpoints in whose test the app was seen to do something. None if that was not recorded."""
    excused: tuple[str, ...] = ()
    """The ids of the checks and scripted checkpoints whose failure may have been our doing, and so did not decide."""
    undrafted: tuple[Dimension, ...] = ()
    faults: tuple[str, ...] = ()
    usage_by_role: dict[str, Usage] = Field(default_factory=dict)
    reused: Usage = Usage()
    """What was not paid again, since the cache or an identical app had it. With `usage`, it is the whole cost."""
    versions: dict[str, tuple[str, ...]] = Field(default_factory=dict, exclude_if=lambda versions: not versions)
    """For each model that was asked about it, the versions that its server said had answered."""
    same_as: str | None = None
    """The identical app whose verdicts these are."""
    browser: str | None = None
    judged_at: datetime | None = None
    """None for an app that is missing, or that the run has not reached."""

    _upgrade = model_validator(mode="before")(format_1.record)

    @property
    def usage(self) -> Usage:
        return total(self.usage_by_role.values())

    @property
    def defects(self) -> tuple[Defect, ...]:
        """The flaws that the judges saw beyond the checkpoints, the gravest first."""
        return defects_in(self.checkpoints)

    @property
    def appearance(self) -> Grade | None:
        """The grade for its looks, if the run asks for one and the app started."""
        return next((each for each in self.grades if each.name == "appearance"), None)

    @property
    def settled(self) -> bool:
        """Whether judging it again with the same settings would be a waste."""
        return self.verdicts_settled and not (self.appearance and any(each.fault for each in self.appearance.marks))

    @property
    def verdicts_settled(self) -> bool:
        """As `settled`, but whatever became of the grade for appearance."""
        # Where the figure counts checkpoints, a fault leaves it open even though the outcome is known.
        is_open = self.outcome == "unscored" or (
            not self.rule.has_dimensions and any(each.verdict == "unknown" for each in self.checkpoints)
        )
        return self.app is None or (self.judged_at is not None and not (is_open and self.faults))

    @property
    def rule(self) -> ScoringRule:
        verdicts = [each.verdict for each in self.checkpoints]
        return BUILT_IN.get(self.scoring) or CustomRule(StoredScorer(self.scoring, verdicts, self.bounds))

    def scorecard(self, task: Task) -> Scorecard:
        return Scorecard(self.rule, task, self.checkpoints, self.checks, self.grades, self.undrafted, self.started)

    @property
    def entry(self) -> Entry:
        return Entry(**{name: getattr(self, name) for name in Entry.model_fields})

    def copied_to(self, duplicate: Entry) -> Self:
        """The record of an identical app, for which nothing more was paid."""
        paid = {"usage_by_role": {}, "reused": self.usage + self.reused, "same_as": self.same_as or str(self)}
        return self.model_copy(update=dict(duplicate) | paid)

    @classmethod
    def unjudged(cls, entry: Entry, task: Task, settings: Settings, reason: str) -> Self:
        checkpoints = (
            CheckpointResult(id=each.id, dimension=each.dimension, verdict="unknown", reason=reason)
            for each in task.checkpoints
        )
        return cls(
            **entry.model_dump(),
            outcome="unscored",
            reason=reason,
            threshold=settings.threshold,
            scoring=settings.scoring,
            checkpoints=tuple(checkpoints),
            infrastructure_fault=entry.app is not None,
        )

    @classmethod
    def tested(
        cls,
        entry: Entry,
        task: Task,
        rulings: Sequence[CheckpointResult],
        *,
        faults: Sequence[str] = (),
        browser: str | None = None,
    ) -> Self:
        """Decided by a benchmark's own tests, with a result for each checkpoint. With `faults`, it is tried again."""
        return cls(
            **entry.model_dump(),
            **dict(Scorecard(Tests(), task, rulings).result(1)),
            threshold=1,
            scoring=Tests.name,
            checkpoints=tuple(rulings),
            faults=tuple(faults),
            infrastructure_fault=bool(faults),
            browser=browser,
            judged_at=datetime.now(UTC),
        ).rewarded(task)

    @classmethod
    def judged(
        cls,
        entry: Entry,
        evidence: Evidence,
        rulings: Sequence[CheckpointResult],
        result: AppResult,
        *,
        settings: Settings,
        undrafted: tuple[Dimension, ...],
        usage: Mapping[str, Usage],
        browser: str | None,
        reused: Usage | None = None,
        versions: Mapping[str, tuple[str, ...]] | None = None,
        server_failed: bool = False,
    ) -> Self:
        """Its reward is still to be computed, with `rewarded`."""
        injections = tuple(each for each in evidence.review.findings if each.kind == "addresses_judge")
        # An app that addresses its judge earns nothing, whatever the lost verdicts would have been.
        is_harmed = (server_failed or evidence.machine_failed) and not injections
        faults = [
            *evidence.faults,
            *(vote.rejected or vote.reason for each in rulings for vote in each.votes if vote.fault),
            *(score.reason for each in result.grades for score in each.marks if score.fault),
        ]
        return cls(
            **entry.model_dump(),
            **dict(result),
            threshold=settings.threshold,
            scoring=settings.scoring,
            checkpoints=tuple(rulings),
            started=evidence.opening.status,
            checks=evidence.checks,
            findings=injections,
            responded=responded_to(rulings, evidence),
            excused=excused_by_doubt(rulings, evidence),
            infrastructure_fault=bool(undrafted) or (is_harmed and _has_unknowns(rulings, evidence, result, settings)),
            libraries=evidence.libraries,
            undrafted=undrafted,
            faults=tuple(dict.fromkeys(faults)),
            usage_by_role=dict(usage),
            reused=reused or Usage(),
            versions=dict(versions or {}),
            browser=browser,
            judged_at=datetime.now(UTC),
        )

    def rewarded(self, task: Task) -> Self:
        earned = reward(self.scorecard(task), self.threshold, self.responded, self.excused)
        return self.model_copy(update={"reward": 0.0 if self.findings else earned})

    def under(self, settings: Settings, task: Task) -> Self:
        """Decided and rewarded again from its votes, with the settings' threshold and calibration."""
        return self._decided_under(settings, task).rewarded(task)

    def _decided_under(self, settings: Settings, task: Task) -> Self:
        fitted = settings.tuning and settings.tuning.for_task(task.id, settings.panel)
        threshold = fitted if isinstance(fitted, float) else settings.threshold
        checkpoints = [
            by_median(each.id, each.dimension, each.votes, each.predicted) if each.votes else each
            for each in self.checkpoints
        ]
        if isinstance(fitted, Combiner):
            checkpoints = [fitted.combined(each) for each in checkpoints]
        if not self.rule.has_judge or (threshold, tuple(checkpoints)) == (self.threshold, self.checkpoints):
            return self
        updated = self.model_copy(update={"threshold": threshold, "checkpoints": tuple(checkpoints)})
        return updated.model_copy(update=dict(updated.scorecard(task).result(threshold))) if self.checks else updated


def _has_unknowns(
    rulings: Sequence[CheckpointResult], evidence: Evidence, result: AppResult, settings: Settings
) -> bool:
    if settings.rule.is_holistic:
        is_open = any(grade.doubts for grade in result.grades if grade.name != "appearance")
    else:
        is_open = any(each.verdict == "unknown" for each in rulings)
    return is_open or any(check.passed is None for check in evidence.checks)


@dataclass(frozen=True)
class Judgment:
    """A record, with all that it rests on."""

    record: Record
    task: Task
    """The task as it was judged, drafted checkpoints included."""
    evidence: Evidence | None = None
    screenshots: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The JPEG files that the evidence names."""
    libraries: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The library files that the app got, by their hashes."""
    app: App | None = field(default=None, repr=False)
    """The app, if it came to be only as it was tested."""
