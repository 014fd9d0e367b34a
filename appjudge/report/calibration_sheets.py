"""A calibration laid out as tables and sentences."""

from collections.abc import Iterator

from appjudge.base import listing
from appjudge.calibration.fitting import Calibration, CombinerEffect, Effect, Figures
from appjudge.report.sheets import Block, Sheet, shown

_COLUMNS = ["n", "Accuracy", "F1", "Kappa"]


def calibration_blocks(calibration: Calibration) -> Iterator[Block]:
    tuning = calibration.tuning
    method = f"from {len(tuning.folds)}-fold cross-validation grouped by task, with 95% intervals"
    panel = "the panel" if len(tuning.judges) > 1 else next(iter(tuning.judges), "the judge")
    if calibration.thresholds:
        rows = []
        for each in calibration.thresholds:
            rows.append([each.judge or panel, f"{tuning.bar:g}", *_cells(each.uncalibrated)])
            rows.append(["", f"{each.threshold:g}, fitted", *_cells(each.calibrated)])
        yield Sheet(
            f"Thresholds on {calibration.threshold_unit}s, {method}", ["Judge", "Threshold", *_COLUMNS], rows, 2
        )
        for each in calibration.thresholds:
            yield _conclusion(f"For {each.judge or panel}, the fitted threshold", each, f"{tuning.bar:g}")
    if combiner := calibration.combiner:
        yield from _combiner(combiner, f"The panel on {calibration.combiner_unit}s, {method}")
    if len(tuning.judges) > 1 and (calibration.combiner or tuning.fit.panel_threshold):
        alone = " Applied to one of these judges alone, it uses that judge's threshold." * bool(tuning.fit.thresholds)
        yield f"Applied to {listing(tuning.judges, 10)}, this calibration uses the {tuning.use}.{alone}"
    yield from calibration.notes


def _combiner(combiner: CombinerEffect, title: str) -> Iterator[Block]:
    best = max(combiner.judges, key=lambda judge: combiner.judges[judge].accuracy.value or 0)
    rows = [
        [judge + " (best single judge)" * (judge == best), *_cells(each)] for judge, each in combiner.judges.items()
    ]
    rows += [
        ["majority vote", *_cells(combiner.uncalibrated)],
        ["combiner", *_cells(combiner.calibrated)],
        ["combiner, on items not deferred", *_cells(combiner.kept)],
    ]
    yield Sheet(title, ["Judge", *_COLUMNS], rows)
    yield _conclusion("The combiner", combiner, "a majority vote")
    yield f"The combiner defers {shown(combiner.deferred, points=True)} per cent of the items to human raters."


def _cells(figures: Figures) -> list[str]:
    return [f"{figures.n:,}", shown(figures.accuracy, points=True), shown(figures.f1), shown(figures.kappa)]


def _conclusion(subject: str, effect: Effect, baseline: str) -> str:
    worse = (effect.gain.value or 0) <= 0
    conclusion = "helps" if effect.helps else "does not help" if worse else "is not shown to help"
    return f"{subject} {conclusion}: its gain in accuracy over {baseline} is {shown(effect.gain, points=True)} points."
