"""The judge's test-retest reliability, and the sensitivity of a ranking to the threshold."""

from collections.abc import Iterator, Sequence

import numpy as np

from appjudge.base import Frozen, InputError, argument
from appjudge.calibration.items import Items, JudgeScores
from appjudge.calibration.measures import sample_of
from appjudge.calibration.metrics import ScoreBounds, app_key
from appjudge.calibration.results import Resampling
from appjudge.calibration.standings import Standings, standings
from appjudge.calibration.stats.concordance import Value, proportion
from appjudge.runs.folder import Run

THRESHOLDS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)


class Noise(Frozen):
    """The shares of outcomes and verdicts that differ between repeats, including changes to or from unknown."""

    repeats: int
    outcomes: Value
    verdicts: Value


def noise(judged: JudgeScores, resampling: Resampling) -> Noise | None:
    """None unless the scores are a run with repeats. Repeats that the run has not reached are left out."""
    run = judged.run
    if run is None or run.settings.repeats < 2:
        return None
    apps = [
        done for record in run.records if len(done := [each for each in run.repeats_of(record) if each.judged_at]) > 1
    ]

    def flipped(cases: Sequence[tuple[str, set[str]]]) -> Value:
        sample = sample_of([judged.families[task] for task, _ in cases], resampling=resampling)
        changed = np.array([len(seen) > 1 for _, seen in cases], dtype=float)
        return proportion(sample, changed, "nothing was judged twice")

    return Noise(
        repeats=run.settings.repeats,
        outcomes=flipped([(repeats[0].task, {each.outcome for each in repeats}) for repeats in apps]),
        verdicts=flipped(
            [
                (repeats[0].task, {result.verdict for result in same})
                for repeats in apps
                for same in zip(*(each.checkpoints for each in repeats), strict=True)
            ]
        ),
    )


def by_threshold(judged: JudgeScores, graded: Items | None, resampling: Resampling) -> dict[float, Standings]:
    """The judge's ranking at each threshold, from the `graded` items or, if that is None, from a run's apps."""
    if graded is None:
        assert judged.run
        scores = list(_lowest_scores(judged.run))
    else:
        scores = [score for item in graded.values() for score in item.scores]
        if all({score.low, score.high} <= {0, 1} for score in scores):
            raise InputError(f"{argument('thresholds')} needs graded scores or a run folder, but these are all 0 or 1.")

    def binarised(threshold: float) -> Items:
        return judged.collect(
            each._replace(low=float(each.low >= threshold), high=float(each.high >= threshold)) for each in scores
        )

    return {threshold: standings(binarised(threshold), {}, resampling) for threshold in THRESHOLDS}


def _lowest_scores(run: Run) -> Iterator[ScoreBounds]:
    """An app passes when its lowest score reaches the threshold."""
    for record in run.all_records:
        yield ScoreBounds(app_key(record), *record.scorecard(run.tasks[record.task]).overall(), {})
