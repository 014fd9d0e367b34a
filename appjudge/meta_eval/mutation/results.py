"""The results of mutation testing."""

from collections.abc import Sequence
from typing import Any

from appjudge.base import Frozen
from appjudge.calibration.measures import share_of
from appjudge.calibration.results import TabularResult
from appjudge.calibration.stats.concordance import Value
from appjudge.meta_eval.mutation.operators import FAULTS, Fault
from appjudge.meta_eval.mutation.preserving import PRESERVING_EDITS, PreservingEdit
from appjudge.meta_eval.mutation.probes import Change
from appjudge.models.usage import Usage
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Outcome


class Edit(Frozen):
    """One mutant, with the judge's outcome for it and for the original app."""

    original: AppId
    kind: Fault | PreservingEdit
    diff: str
    change: Change | None
    before: Outcome
    after: Outcome
    reason: str
    noticed_by: tuple[str, ...]
    """The checkpoints and built-in checks on which the mutant did worse than the original."""
    run: str
    judged_as: AppId
    """The mutant's id in `run`, where its evidence is stored."""
    family: str = ""
    """The family of the original's task, which the intervals resample."""

    @property
    def moved(self) -> bool:
        return self.after != self.before


class Share(Frozen):
    edits: int
    moved: int
    """How many mutants got a different outcome from their original."""
    unscored: int
    """How many of those are now `unscored`."""
    share: Value

    @classmethod
    def of(cls, edits: Sequence[Edit]) -> "Share":
        return cls(
            edits=len(edits),
            moved=sum(edit.moved for edit in edits),
            unscored=sum(edit.moved and edit.after == "unscored" for edit in edits),
            share=share_of([edit.family or edit.original.task for edit in edits], [edit.moved for edit in edits]),
        )


class Mutation(TabularResult):
    faults: int
    """How many mutants have a seeded fault that changed behaviour, and so are not equivalent."""
    caught: int
    """How many of those mutants were killed, meaning that the app no longer passes."""
    harmless: int
    """How many behaviour-preserving edits were judged."""
    flipped: int
    """How many behaviour-preserving edits changed their app's outcome."""
    caught_share: Value
    flipped_share: Value
    kinds: dict[str, Share]
    edits: tuple[Edit, ...]
    unchanged: int
    """How many mutants were equivalent as far as the probes could show. They were not judged."""
    unfinished: int
    """How many mutants have no outcome, because of the cost cap or a harness fault. No other count includes them."""
    usage: Usage
    stopped: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, edits: Sequence[Edit], **others: Any) -> "Mutation":
        faults, harmless = (
            Share.of([each for each in edits if each.kind in kinds]) for kinds in (FAULTS, PRESERVING_EDITS)
        )
        return cls(
            faults=faults.edits,
            caught=faults.moved,
            harmless=harmless.edits,
            flipped=harmless.moved,
            caught_share=faults.share,
            flipped_share=harmless.share,
            kinds={
                kind: Share.of([each for each in edits if each.kind == kind]) for kind in (*FAULTS, *PRESERVING_EDITS)
            },
            edits=tuple(edits),
            **others,
        )

    @property
    def misses(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.kind in FAULTS and not edit.moved]

    @property
    def flips(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.kind in PRESERVING_EDITS and edit.moved]

    def to_records(self) -> list[dict[str, Any]]:
        """One row for each mutant."""
        return [
            dict(edit.original) | edit.model_dump(include={"kind", "before", "after", "reason", "diff"})
            for edit in self.edits
        ]
