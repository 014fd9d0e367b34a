"""Statistics laid out as tables and sentences, ready for a terminal, Markdown or LaTeX."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from appjudge.base import listing, plural
from appjudge.calibration.agreement import Agreement
from appjudge.calibration.comparison import Comparison
from appjudge.calibration.fitting import Calibration, CombinerEffect, Effect, Figures
from appjudge.calibration.metrics import unscored_as
from appjudge.calibration.noise import Noise
from appjudge.calibration.ranking import Ranking
from appjudge.calibration.standings import Pair, Standing, Standings
from appjudge.calibration.stats.concordance import Value
from appjudge.judges.scorecard import VERDICTS


class Sheet(NamedTuple):
    """A table. Its first `left` columns hold text, and the rest numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    left: int = 1


Block = Sheet | str

MAX_MOVED = 30

_SCORE_NAMES: dict[str, Mapping[float | None, str]] = {
    "pass": {1: "pass", 0: "fail"},
    "checkpoints": VERDICTS,
    "preference": {1: "win", 0.5: "tie", 0: "loss", None: "undecided"},
}
_NOT_RANDOM = " The labels are not a random sample, so that may not hold for other items."
_COLUMNS = ["n", "Accuracy", "F1", "Kappa"]
_METRICS = {
    "pass": "Pass rate",
    "checkpoints": "Checkpoints met",
    "score": "Mean score",
    "preference": "Mean chance of winning",
    "appearance": "Appearance, as a share of the top grade",
}


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def metric_name(metric: str) -> str:
    return metric if metric.startswith("pass@") else _METRICS.get(metric, f"Mean {metric} score")


def in_points(value: float, low: float, high: float) -> str:
    return f"{100 * value:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def shown(value: Value, *, points: bool = False) -> str:
    if value.value is None or value.low is None or value.high is None:
        return "undefined"
    if points:
        return in_points(value.value, value.low, value.high)
    return f"{value.value:.2f} ({value.low:.2f} to {value.high:.2f})"


def _estimate(each: Standing) -> str:
    return in_points(each.estimate, each.low, each.high)


def ranks(each: Standing) -> str:
    return str(each.rank_low) if each.rank_low == each.rank_high else f"{each.rank_low}-{each.rank_high}"


def status(each: Standing) -> str:
    return "corrected" if each.corrected else "by tests" if each.tested else "not validated"


def ranking_blocks(ranking: Ranking, *, pairs: bool = False) -> Iterator[Block]:
    title = f"{metric_name(ranking.metric)} in per cent, with 95% intervals"
    yield _standings(title, ranking, ranking.metric)
    yield from conclusion(ranking)
    if pairs and ranking.pairs:
        yield pairs_sheet("Pairwise differences in points", ranking)
    for value, group in ranking.groups.items():
        yield _standings(f"{ranking.by}: {value}", group, ranking.metric)
        if group.summary and any(each.missing for each in group.systems):
            yield group.summary
        if pairs and group.pairs:
            yield pairs_sheet(f"{ranking.by}: {value}, pairwise differences in points", group)
    if ranking.thresholds:
        yield Sheet(
            "The judge's pass rate at each threshold, with unscored apps counted as failures (not validated)",
            ["Threshold", "Rank", "System", "Estimate"],
            [
                ["" if place else f"{threshold:.2f}", ranks(each), each.system, _estimate(each)]
                for threshold, part in ranking.thresholds.items()
                for place, each in enumerate(part.systems)
            ],
            left=3,
        )
    if ranking.noise:
        yield noise_sentence(ranking.noise)
    yield from (note for note in ranking.notes if note not in (ranking.summary or ""))


def conclusion(ranking: Ranking) -> Iterator[str]:
    if ranking.summary:
        significant, total = sum(pair.separated for pair in ranking.pairs), len(ranking.pairs)
        overall = f" Pairs that differ significantly: {significant} of {total}." if total > 1 else ""
        yield ranking.summary + overall


def pairs_sheet(title: str, standings: Standings) -> Sheet:
    rows = [
        [
            pair.a,
            pair.b,
            _result(pair),
            "-" if pair.difference is None else in_points(pair.difference, pair.low, pair.high),
            f"{pair.p:.3f}" if pair.p >= 0.001 else "< 0.001",
        ]
        for pair in standings.pairs
    ]
    title += ". The p-values are Holm-adjusted for multiple comparisons, and the intervals are not"
    header = ["System", "Against", "Result", "Difference", "p"]
    if any(each.missing for each in standings.systems):
        header.append("Shared tasks")
        rows = [[*row, f"{pair.tasks:,}"] for row, pair in zip(rows, standings.pairs, strict=True)]
    return Sheet(title, header, rows, left=3)


def _result(pair: Pair) -> str:
    if pair.reason:
        return "not tested"
    return ("significant" if pair.separated else "not significant") + ("" if pair.validated else ", not validated")


def unscored_caveat(metric: str) -> str:
    return f"unscored as {unscored_as(metric)[0]}"


def _standings(title: str, standings: Standings, metric: str) -> Sheet:
    systems, caveat = standings.systems, f" ({unscored_caveat(metric)})"
    has_unscored = any(each.unscored and not each.corrected for each in systems)
    header = ["Rank", "System", "Status", "Estimate" + caveat * has_unscored, "Items", "Unscored"]
    rows = [
        [ranks(each), each.system, status(each), _estimate(each), f"{each.n:,}", f"{each.unscored:,}"]
        for each in systems
    ]
    if any(each.labels for each in systems):
        judge = f"Judge{caveat}" if any(each.unscored for each in systems) else "Judge alone"
        header[3:4] = ["Estimate", judge, "Labels"]
        for row, each in zip(rows, systems, strict=True):
            row[4:4] = [in_points(each.judge_estimate, each.judge_low, each.judge_high), f"{each.labels:,}"]
    if any(each.missing for each in systems):
        header.append("Missing")
        rows = [[*row, f"{each.missing:,}"] for row, each in zip(rows, systems, strict=True)]
    return Sheet(title, header, rows, left=3)


def noise_sentence(noise: Noise) -> str:
    verdicts, outcomes = (shown(each, points=True) for each in (noise.verdicts, noise.outcomes))
    return (
        f"Across {noise.repeats} repeats, {verdicts} per cent of checkpoint verdicts and {outcomes} per cent of "
        "outcomes changed."
    )


def agreement_blocks(agreement: Agreement) -> Iterator[Block]:
    if agreement.warning and agreement.summary:
        yield agreement.summary
    # With only one system, its row would repeat the overall row.
    parts = [part for part in agreement.parts() if part[0] != "system" or len(agreement.systems) > 1]
    names = [name or part for part, name, _ in parts]
    graded = ("pearson", "spearman") if any(each.pearson.value is not None for *_, each in parts) else ()
    reasons: dict[str, None] = {}
    for title, statistics in (
        (f"Agreement with human labels ({agreement.metric}), with 95% intervals", ("accuracy", "kappa", "bias")),
        (f"A score of {agreement.threshold:g} or more counts as positive", ("precision", "recall", "f1")),
        ("Correlation of the graded scores", graded),
    ):
        values = [[getattr(measures, statistic) for statistic in statistics] for *_, measures in parts]
        rows = [
            [name, f"{part[2].n:,}", *map(shown, row)] for name, part, row in zip(names, parts, values, strict=True)
        ]
        if statistics:
            yield Sheet(title, ["", "Items", *map(str.capitalize, statistics)], rows)
        reasons |= {
            f"A statistic is undefined for {name}, because {value.reason}.": None
            for name, row in zip(names, values, strict=True)
            for value in row
            if value.reason
        }
    confusion = agreement.overall.confusion
    if confusion.scores:
        said = [_score_name(score, agreement.metric) for score in confusion.scores]
        yield Sheet(
            "Confusion matrix, in unweighted counts",
            ["", *(f"Judge {each}" for each in said)],
            [
                [f"Human {each}", *(f"{count:,}" for count in row)]
                for each, row in zip(said, confusion.counts, strict=True)
            ],
        )
    if humans := agreement.humans:
        yield (
            f"Inter-rater agreement is the ceiling for the judge. Fleiss' kappa is {shown(humans.fleiss_kappa)} on "
            f"{plural(humans.fleiss_items, 'item')}, and Krippendorff's {humans.alpha_level} alpha is "
            f"{shown(humans.krippendorff_alpha)} on {humans.items:,}."
        )
        reasons |= {
            f"Inter-rater agreement is undefined, because {each.reason}.": None
            for each in (humans.fleiss_kappa, humans.krippendorff_alpha)
            if each.reason
        }
    else:
        yield "No item has two raters, so inter-rater agreement is unknown."
    if agreement.summary and not agreement.warning:
        yield agreement.summary
    yield (
        "Bias is the judge's mean score minus the mean human score, so a positive bias means that the judge is lenient."
    )
    if unblinded := agreement.unblinded:
        figures = {"blind labels": agreement.overall, "not blind": unblinded.overall}
        yield Sheet(
            "Not blind: with second looks and overrules in place of the labels",
            ["", "Items", "Accuracy", "Kappa"],
            [[name, f"{each.n:,}", shown(each.accuracy), shown(each.kappa)] for name, each in figures.items()],
        )
        yield (
            f"Second looks and overrules changed {plural(unblinded.changed, 'label')}. People gave them with the "
            "judge's verdict in view, and mostly on disputed items, so that figure flatters the judge. Report the "
            "blind one first."
        )
    yield from against_blocks(agreement)
    yield from (*reasons, *agreement.notes)


def against_blocks(agreement: Agreement) -> Iterator[Block]:
    if against := agreement.against:
        yield from comparison_blocks(against, agreement.metric, "this judge", "the other judge")
        if against.better or against.worse:
            how = "better" if against.better else "less well"
            yield f"This judge agrees with the labels significantly {how}.{_NOT_RANDOM * bool(agreement.warning)}"
        elif caveat := counting_caveat(against):
            yield f"Neither judge is shown to be better. {caveat}"
        else:
            yield "The two judges' agreement with the labels does not differ significantly."


def _score_name(score: float | None, metric: str) -> str:
    return _SCORE_NAMES.get(metric, {}).get(score, "unscored" if score is None else f"{score:.3g}")


def counting_caveat(comparison: Comparison) -> str | None:
    """Why no judge is called better, although an interval in the table excludes zero."""
    gaps = (comparison.kappa, comparison.kappa_of_all, comparison.kappa_binarised or comparison.kappa)
    if comparison.better or comparison.worse or not any((each.low or 0) > 0 or (each.high or 0) < 0 for each in gaps):
        return None
    only_one = comparison.n_of_all - comparison.n
    doubts = [f"the {plural(only_one, 'item')} that only one judge scored"] * bool(only_one)
    doubts += ["a `partial` that no rater gave"] * bool(comparison.kappa_binarised)
    return f"The finding depends on how {' and '.join(doubts)} should be counted."


def comparison_blocks(comparison: Comparison, metric: str, ours: str, other: str) -> Iterator[Block]:
    """`ours` and `other` name the two judges."""
    if moved := comparison.moved:
        rows = [
            [
                "/".join(filter(None, (each.system, each.task + f"@{each.sample}" * bool(each.sample), each.item))),
                *(_score_name(score, metric) for score in (each.label, each.other_score, each.score)),
                {1: "now right", 0: "no change", -1: "now wrong"}[each.change],
            ]
            for each in sorted(moved, key=lambda each: not each.change)[:MAX_MOVED]
        ]
        cut = f" (the first {MAX_MOVED} of {len(moved):,}; the JSON lists all)" * (len(moved) > MAX_MOVED)
        yield Sheet(f"Items that moved{cut}", ["Item", "Label", other.capitalize(), ours.capitalize(), ""], rows, 5)
    lines: list[tuple[str, int, Value, Value]] = [
        (other, comparison.n, comparison.other.accuracy, comparison.other.kappa),
        (ours, comparison.n, comparison.ours.accuracy, comparison.ours.kappa),
        ("difference", comparison.n, comparison.accuracy, comparison.kappa),
    ]
    if comparison.n_of_all > comparison.n:
        lines += [("with unscored as wrong", comparison.n_of_all, comparison.accuracy_of_all, comparison.kappa_of_all)]
    yield Sheet(
        "On the items that both scored, with paired 95% intervals",
        ["", "Items", "Accuracy", "Kappa"],
        [[name, f"{n:,}", shown(accuracy), shown(kappa)] for name, n, accuracy, kappa in lines],
    )
    if comparison.kappa_binarised:
        gap = shown(comparison.kappa_binarised)
        yield f"No rater said `partial`. With it counted as `no`, the difference in kappa is {gap}."
    right, wrong = (sum(each.change == change for each in moved) for change in (1, -1))
    yield f"Only {ours} matches the label on {plural(right, 'item')}, and only {other} on {wrong:,}."


def calibration_blocks(calibration: Calibration) -> Iterator[Block]:
    tuning = calibration.tuning
    if calibration.warning:
        yield calibration.warning
    method = f"from {len(tuning.folds)}-fold cross-validation grouped by task, with 95% intervals"
    panel = "the panel" if len(tuning.judges) > 1 else next(iter(tuning.judges), "the judge")
    caveat = _NOT_RANDOM * bool(calibration.warning)
    if calibration.thresholds:
        rows = []
        for each in calibration.thresholds:
            rows.append([each.judge or panel, f"{tuning.bar:g}", *_cells(each.uncalibrated)])
            rows.append(["", f"{each.threshold:g}, fitted", *_cells(each.calibrated)])
        yield Sheet(
            f"Thresholds on {calibration.threshold_unit}s, {method}", ["Judge", "Threshold", *_COLUMNS], rows, 2
        )
        for each in calibration.thresholds:
            yield _conclusion(f"For {each.judge or panel}, the fitted threshold", each, f"{tuning.bar:g}") + caveat
    if combiner := calibration.combiner:
        yield from _combiner(combiner, f"The panel on {calibration.combiner_unit}s, {method}", caveat)
    if len(tuning.judges) > 1 and (calibration.combiner or tuning.fit.panel_threshold):
        alone = " Applied to one of these judges alone, it uses that judge's threshold." * bool(tuning.fit.thresholds)
        yield f"Applied to {listing(tuning.judges, 10)}, this calibration uses the {tuning.use}.{alone}"
    yield from calibration.notes


def _combiner(combiner: CombinerEffect, title: str, caveat: str) -> Iterator[Block]:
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
    yield _conclusion("The combiner", combiner, "a majority vote") + caveat
    yield f"The combiner defers {shown(combiner.deferred, points=True)} per cent of the items to human raters."


def _cells(figures: Figures) -> list[str]:
    return [f"{figures.n:,}", shown(figures.accuracy, points=True), shown(figures.f1), shown(figures.kappa)]


def _conclusion(subject: str, effect: Effect, baseline: str) -> str:
    worse = (effect.gain.value or 0) <= 0
    conclusion = "helps" if effect.helps else "does not help" if worse else "is not shown to help"
    return f"{subject} {conclusion}: its gain in accuracy over {baseline} is {shown(effect.gain, points=True)} points."
