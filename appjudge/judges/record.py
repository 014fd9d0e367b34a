"""The stored forms of a run: its manifest, and one record for each app."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Self

from pydantic import Field

from appjudge.agents.evidence import CheckResult, Evidence, Finding
from appjudge.base import Frozen
from appjudge.hosting.cdn.library import Library
from appjudge.judges.calibration import Combiner
from appjudge.judges.grades import Grade
from appjudge.judges.scorecard import Scorecard, Scoring
from appjudge.judges.scoring import Result, Scores
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import CheckpointResult, Defect, by_median, defects_in
from appjudge.models.usage import Usage, total
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Dimension, Outcome, Task

FORMAT = 2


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


class Manifest(Frozen):
    format: int = FORMAT
    appjudge: str = Field(default_factory=lambda: version("appjudge"))
    settings: Settings
    skipped: tuple[str, ...] = ()
    """The tasks that no system attempted."""
    warnings: tuple[str, ...] = ()
    rejudged: bool = False
    """Whether its evidence comes from another run."""
    entries: tuple[Entry, ...]


class Record(Entry):
    """What was decided about one app."""

    outcome: Outcome
    reason: str
    scores: Scores = Scores()
    threshold: float
    """What the judge's scores were held to, which a calibration may have moved."""
    scoring: Scoring = "checkpoints"
    checkpoints: tuple[CheckpointResult, ...] = ()
    grades: tuple[Grade, ...] = ()
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Those of text in the app that addresses the judge. The evidence has the others."""
    libraries: tuple[Library, ...] = ()
    """What it asked CDNs for, and what it got."""
    undrafted: tuple[Dimension, ...] = ()
    faults: tuple[str, ...] = ()
    usage_by_role: dict[str, Usage] = Field(default_factory=dict)
    reused: Usage = Usage()
    """What was not paid again, since the cache or an identical app had it. With `usage`, it is the whole cost."""
    same_as: str | None = None
    """The identical app whose verdicts these are."""
    browser: str | None = None
    judged_at: datetime | None = None
    """None for an app that is missing, or that the run has not reached."""

    @property
    def usage(self) -> Usage:
        return total(self.usage_by_role.values())

    @property
    def defects(self) -> tuple[Defect, ...]:
        """The flaws that the judges saw beyond the checkpoints, the gravest first."""
        return defects_in(self.checkpoints)

    @property
    def settled(self) -> bool:
        """Whether judging it again with the same settings would be a waste."""
        # Where the figure counts checkpoints or grades, a fault leaves it open even though the outcome is known.
        is_open = self.outcome == "unscored" or (
            self.scoring in ("checklist", "tests")
            and (
                any(each.verdict == "unknown" for each in self.checkpoints)
                or any(mark.fault for each in self.grades for mark in each.marks)
            )
        )
        return self.app is None or (self.judged_at is not None and not (is_open and self.faults))

    def scorecard(self, task: Task) -> Scorecard:
        return Scorecard(self.scoring, task, self.checkpoints, self.checks, self.grades, self.undrafted)

    @classmethod
    def unjudged(cls, entry: Entry, task: Task, settings: Settings, reason: str) -> Self:
        rulings = (
            CheckpointResult(id=each.id, dimension=each.dimension, verdict="unknown", reason=reason)
            for each in task.checkpoints
        )
        return cls(
            **entry.model_dump(),
            outcome="unscored",
            reason=reason,
            threshold=settings.threshold,
            scoring=settings.scoring,
            checkpoints=tuple(rulings),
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
        """Decided by a benchmark's own tests, with a ruling for each checkpoint. With `faults`, it is tried again."""
        return cls(
            **entry.model_dump(),
            **dict(Scorecard("tests", task, rulings).result(1)),
            threshold=1,
            scoring="tests",
            checkpoints=tuple(rulings),
            faults=tuple(faults),
            browser=browser,
            judged_at=datetime.now(UTC),
        )

    @classmethod
    def judged(
        cls,
        entry: Entry,
        evidence: Evidence,
        rulings: Sequence[CheckpointResult],
        result: Result,
        *,
        settings: Settings,
        undrafted: tuple[Dimension, ...],
        usage: Mapping[str, Usage],
        browser: str | None,
        reused: Usage | None = None,
    ) -> Self:
        faults = [
            *evidence.faults,
            *(vote.rejected or vote.reason for each in rulings for vote in each.votes if vote.fault),
            *(mark.reason for each in result.grades for mark in each.marks if mark.fault),
        ]
        return cls(
            **entry.model_dump(),
            **dict(result),
            threshold=settings.threshold,
            scoring=settings.scoring,
            checkpoints=tuple(rulings),
            checks=evidence.checks,
            findings=tuple(each for each in evidence.review.findings if each.kind == "addresses_judge"),
            libraries=evidence.libraries,
            undrafted=undrafted,
            faults=tuple(dict.fromkeys(faults)),
            usage_by_role=dict(usage),
            reused=reused or Usage(),
            browser=browser,
            judged_at=datetime.now(UTC),
        )

    def under(self, settings: Settings, task: Task) -> Self:
        """Decided again from its votes, with the settings' threshold and calibration."""
        tuned = settings.tuning and settings.tuning.for_task(task.id, settings.panel)
        threshold = tuned if isinstance(tuned, float) else settings.threshold
        rulings = [
            by_median(each.id, each.dimension, each.votes, each.predicted) if each.votes else each
            for each in self.checkpoints
        ]
        if isinstance(tuned, Combiner):
            rulings = [tuned.ruling(each) for each in rulings]
        if self.scoring == "tests" or (threshold, tuple(rulings)) == (self.threshold, self.checkpoints):
            return self
        ruled = self.model_copy(update={"threshold": threshold, "checkpoints": tuple(rulings)})
        return ruled.model_copy(update=dict(ruled.scorecard(task).result(threshold))) if self.checks else ruled
