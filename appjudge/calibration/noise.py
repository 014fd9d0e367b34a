"""How much of a result is the judge's own noise, or the choice of threshold."""

from collections.abc import Iterator, Sequence

import numpy as np

from appjudge.base import Frozen, InputError
from appjudge.calibration.items import Items, Judged, collect, task_numbers
from appjudge.calibration.metrics import ScoreBounds, app_key
from appjudge.calibration.results import Resampling
from appjudge.calibration.standings import Standings, standings
from appjudge.calibration.stats.concordance import Sample, Value, proportion
from appjudge.runs.folder import Run

THRESHOLDS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)


class Noise(Frozen):
    """The shares that were not the same in every repeat. Going to or from unknown counts as a flip."""

    repeats: int
    outcomes: Value
    verdicts: Value


def noise(judged: Judged, resampling: Resampling) -> Noise | None:
    """None unless the scores are a run with repeats. Repeats that the run has not reached are left out."""
    run = judged.run
    if run is None or run.settings.repeats < 2:
        return None
    apps = [
        done for record in run.records if len(done := [each for each in run.repeats_of(record) if each.judged_at]) > 1
    ]
    tasks = task_numbers([app_key(repeats[0]) for repeats in apps])

    def flipped(cases: Sequence[tuple[str, set[str]]]) -> Value:
        sample = Sample(np.array([tasks[task] for task, _ in cases]), np.ones(len(cases)), *resampling)
        return proportion(
            sample, np.array([len(seen) > 1 for _, seen in cases], dtype=float), "nothing was judged twice"
        )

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


def by_threshold(judged: Judged, graded: Items | None, resampling: Resampling) -> dict[float, Standings]:
    """The judge's own ranking at each threshold: of a run's apps, or else of the `graded` items that reach it."""
    if graded is None:
        assert judged.run
        scores = list(_lowest_scores(judged.run))
    else:
        scores = [score for item in graded.values() for score in item.scores]
        if all({score.low, score.high} <= {0, 1} for score in scores):
            raise InputError("--thresholds needs graded scores or a run folder. These are all 0 or 1 already.")

    def cut_at(threshold: float) -> Items:
        return collect(
            each._replace(low=float(each.low >= threshold), high=float(each.high >= threshold)) for each in scores
        )

    return {threshold: standings(cut_at(threshold), {}, resampling) for threshold in THRESHOLDS}


def _lowest_scores(run: Run) -> Iterator[ScoreBounds]:
    """An app passes when its lowest score reaches the threshold."""
    for record in run.all_records:
        yield ScoreBounds(app_key(record), *record.scorecard(run.tasks[record.task]).overall(), {})
