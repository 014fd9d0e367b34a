"""What became of the edited apps, counted."""

from collections.abc import Sequence
from typing import Any

from appjudge.base import Frozen
from appjudge.calibration.measures import share_of
from appjudge.calibration.results import TabularResult
from appjudge.calibration.stats.concordance import Value
from appjudge.meta_eval.mutation.operators import FAULTS, Fault
from appjudge.meta_eval.mutation.preserving import PRESERVING_EDITS, Harmless
from appjudge.meta_eval.mutation.probes import Change
from appjudge.models.usage import Usage
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Outcome


class Edit(Frozen):
    """One edited app, and what the judge made of it."""

    original: AppId
    kind: Fault | Harmless
    diff: str
    change: Change | None
    before: Outcome
    after: Outcome
    reason: str
    noticed_by: tuple[str, ...]
    """The checkpoints and built-in checks that it did worse on than the original."""
    run: str
    judged_as: AppId
    """Where its evidence is."""

    @property
    def moved(self) -> bool:
        return self.after != self.before


class Share(Frozen):
    edits: int
    moved: int
    """How many got another outcome than the original."""
    unscored: int
    """How many of those are now `unscored`."""
    share: Value

    @classmethod
    def of(cls, edits: Sequence[Edit]) -> "Share":
        return cls(
            edits=len(edits),
            moved=sum(edit.moved for edit in edits),
            unscored=sum(edit.moved and edit.after == "unscored" for edit in edits),
            share=share_of([edit.original.task for edit in edits], [edit.moved for edit in edits]),
        )


class Mutation(TabularResult):
    faults: int
    """Seeded faults that changed behaviour."""
    caught: int
    """Those that stopped the app passing."""
    harmless: int
    flipped: int
    """The harmless edits that changed their app's outcome."""
    caught_share: Value
    flipped_share: Value
    kinds: dict[str, Share]
    edits: tuple[Edit, ...]
    unchanged: int
    """Faults that changed nothing which the browser showed. They were not judged."""
    unfinished: int
    """Edited apps that the cost cap or a fault of ours kept from an outcome. They are in no other count."""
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
        """A row for each edited app."""
        return [
            dict(edit.original) | edit.model_dump(include={"kind", "before", "after", "reason", "diff"})
            for edit in self.edits
        ]
