"""The base of the statistics' results, and their shared options."""

from typing import TYPE_CHECKING, Any, NamedTuple

from appjudge.base import Frozen, InputError, SetupError, argument
from appjudge.calibration.stats.bootstrap import FEWEST_RESAMPLES, RESAMPLES

if TYPE_CHECKING:
    import pandas


class Resampling(NamedTuple):
    resamples: int = RESAMPLES
    seed: int = 0

    def checked(self) -> "Resampling":
        if not FEWEST_RESAMPLES <= self.resamples <= 1_000_000:
            raise InputError(f"{argument('resamples')} must be from 1,000 to 1,000,000, not {self.resamples:,}.")
        if self.seed < 0:
            raise InputError(f"{argument('seed')} must be 0 or more, not {self.seed}.")
        return self


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"{argument('threshold')} must be above 0 and at most 1, not {threshold:g}.")


class TabularResult(Frozen):
    def to_records(self) -> list[dict[str, Any]]:
        """The main table, as one flat dictionary for each row."""
        raise NotImplementedError

    def to_frame(self) -> "pandas.DataFrame":
        """The main table, as a pandas data frame."""
        try:
            import pandas
        except ImportError:
            raise SetupError("A data frame needs pandas. Run `pip install pandas`, or use to_records().") from None
        return pandas.DataFrame(self.to_records())
