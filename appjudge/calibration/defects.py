"""The judge as a defect detector. A checkpoint that does not hold is the positive class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from appjudge.base import Frozen
from appjudge.calibration.measures import sample_of, share_of
from appjudge.calibration.stats import concordance
from appjudge.calibration.stats.concordance import Value
from appjudge.tasks.task import Verdict


class DetectionItem(NamedTuple):
    task: str
    verdict: Verdict
    is_defect: bool

    @property
    def is_flagged(self) -> bool:
        """A `partial` verdict also flags a defect, since part of the checkpoint was shown to fail."""
        return self.verdict in ("no", "partial")


class Detection(Frozen):
    items: int
    defects: int
    decided: int
    accuracy: Value
    kappa: Value
    precision: Value
    recall: Value
    f1: Value
    """These five are over the decided items."""
    accuracy_of_all: Value
    recall_of_all: Value
    """These two count an undecided item as incorrect, so that a judge gains nothing by abstaining."""


def detection(cases: Sequence[DetectionItem]) -> Detection:
    """The intervals resample whole tasks."""
    decided = [case for case in cases if case.verdict != "unknown"]
    kappa = f1 = Value(reason="no item was decided")
    if decided:
        sample = sample_of([case.task for case in decided])
        judge, human = np.array([(case.is_flagged, case.is_defect) for case in decided], dtype=float).T
        kappa, f1 = concordance.cohen_kappa(sample, judge, human), concordance.f1(sample, judge, human)
    return Detection(
        items=len(cases),
        defects=sum(case.is_defect for case in cases),
        decided=len(decided),
        accuracy=_accuracy(decided, "no item was decided"),
        kappa=kappa,
        precision=_accuracy([case for case in decided if case.is_flagged], "the judge found no defect"),
        recall=_accuracy([case for case in decided if case.is_defect], "no decided item is a defect"),
        f1=f1,
        accuracy_of_all=_accuracy(cases, "there is no item"),
        recall_of_all=_accuracy([case for case in cases if case.is_defect], "no item is a defect"),
    )


def _accuracy(cases: Sequence[DetectionItem], if_empty: str) -> Value:
    right = [case.verdict != "unknown" and case.is_flagged == case.is_defect for case in cases]
    return share_of([case.task for case in cases], right, if_empty)
