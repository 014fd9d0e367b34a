"""Statistics laid out as tables and sentences, ready for a terminal, Markdown or LaTeX."""

from collections.abc import Iterator
from typing import NamedTuple

from appjudge.base import plural
from appjudge.calibration.agreement import Agreement
from appjudge.calibration.noise import Noise
from appjudge.calibration.ranking import Ranking
from appjudge.calibration.standings import Standing, Standings
from appjudge.calibration.stats.concordance import Value


class Sheet(NamedTuple):
    """A table. Its first `left` columns hold text, and the rest numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    left: int = 1


Block = Sheet | str

_METRICS = {
    "pass": "Pass rate",
    "checkpoints": "Checkpoints met",
    "score": "Mean score",
    "appearance": "Appearance, share of the top grade",
}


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


def ranks(each: Standing) -> str:
    return str(each.rank_low) if each.rank_low == each.rank_high else f"{each.rank_low}-{each.rank_high}"


def status(each: Standing) -> str:
    return "corrected" if each.corrected else "by tests" if each.tested else "not validated"


def ranking_blocks(ranking: Ranking, *, pairs: bool = False) -> Iterator[Block]:
    title = f"{metric_name(ranking.metric)} in per cent, with 95% intervals"
    yield _standings(title, ranking)
    if ranking.summary:
        apart = sum(pair.separated for pair in ranking.pairs)
        overall = f" Separated: {apart} of {len(ranking.pairs)} pairs." if len(ranking.pairs) > 1 else ""
        yield ranking.summary + overall
    if pairs and ranking.pairs:
        yield pairs_sheet("Differences in points", ranking)
    for value, group in ranking.groups.items():
        yield _standings(f"{ranking.by}: {value}", group)
        if pairs and group.pairs:
            yield pairs_sheet(f"{ranking.by}: {value}, differences in points", group)
    if ranking.thresholds:
        yield Sheet(
            "The judge's own confirmed pass rate at each threshold (not validated)",
            ["Threshold", "Rank", "System", "Estimate"],
            [
                [
                    "" if place else f"{threshold:.2f}",
                    ranks(each),
                    each.system,
                    in_points(each.estimate, each.low, each.high),
                ]
                for threshold, part in ranking.thresholds.items()
                for place, each in enumerate(part.systems)
            ],
            left=3,
        )
    if ranking.noise:
        yield noise_sentence(ranking.noise)
    yield from ranking.notes


def pairs_sheet(title: str, standings: Standings) -> Sheet:
    rows = [
        [
            pair.a,
            pair.b,
            ("separated" if pair.separated else "not separated") + ("" if pair.validated else ", not validated"),
            in_points(pair.difference, pair.low, pair.high),
            f"{pair.p:.3f}" if pair.p >= 0.001 else "< 0.001",
        ]
        for pair in standings.pairs
    ]
    title += ". Intervals are for each pair alone; p and separation allow for all pairs"
    return Sheet(title, ["System", "Against", "Result", "Difference", "p"], rows, left=3)


def _standings(title: str, standings: Standings) -> Sheet:
    systems = standings.systems
    confirmed = any(each.unscored and not each.corrected for each in systems)
    header = ["Rank", "System", "Status", "Confirmed share" if confirmed else "Estimate", "Items", "Unscored"]
    rows = [
        [
            ranks(each),
            each.system,
            status(each),
            in_points(each.estimate, each.low, each.high),
            f"{each.n:,}",
            f"{each.unscored:,}",
        ]
        for each in systems
    ]
    if any(each.labels for each in systems):
        header[3:4] = ["Estimate", "Judge alone" + " (confirmed)" * any(each.unscored for each in systems), "Labels"]
        for row, each in zip(rows, systems, strict=True):
            row[4:4] = [in_points(each.judge_estimate, each.judge_low, each.judge_high), f"{each.labels:,}"]
    return Sheet(title, header, rows, left=3)


def noise_sentence(noise: Noise) -> str:
    verdicts, outcomes = (shown(each, points=True) for each in (noise.verdicts, noise.outcomes))
    return f"Flipped over {noise.repeats} repeats, in per cent: checkpoint verdicts {verdicts}, outcomes {outcomes}."


def agreement_blocks(agreement: Agreement) -> Iterator[Block]:
    # One system's figures are the overall ones again.
    parts = [part for part in agreement.parts() if part[0] != "system" or len(agreement.systems) > 1]
    names = [name or part for part, name, _ in parts]
    graded = ("pearson", "spearman") if any(each.pearson.value is not None for *_, each in parts) else ()
    reasons: dict[str, None] = {}
    for title, statistics in (
        (f"Agreement with people ({agreement.metric}), with 95% intervals", ("accuracy", "kappa", "bias")),
        (f"Positive is a score of {agreement.threshold:g} or more", ("precision", "recall", "f1")),
        ("Correlation of the graded scores", graded),
    ):
        values = [[getattr(measures, statistic) for statistic in statistics] for *_, measures in parts]
        rows = [
            [name, f"{part[2].n:,}", *map(shown, row)] for name, part, row in zip(names, parts, values, strict=True)
        ]
        if statistics:
            yield Sheet(title, ["", "Items", *map(str.capitalize, statistics)], rows)
        reasons |= {
            f"Undefined for {name}, since {value.reason}.": None
            for name, row in zip(names, values, strict=True)
            for value in row
            if value.reason
        }
    confusion = agreement.overall.confusion
    if confusion.scores:
        words: dict[str, dict[float, str]] = {
            "pass": {1: "pass", 0: "fail"},
            "checkpoints": {1: "yes", 0.5: "partial", 0: "no"},
        }
        said = [words.get(agreement.metric, {}).get(score, f"{score:g}") for score in confusion.scores]
        yield Sheet(
            "Confusion matrix, in unweighted counts",
            ["", *(f"Judge {each}" for each in said)],
            [
                [f"People {each}", *(f"{count:,}" for count in row)]
                for each, row in zip(said, confusion.counts, strict=True)
            ],
        )
    if humans := agreement.humans:
        yield (
            f"The ceiling is how well people agree with each other: Fleiss' kappa {shown(humans.fleiss_kappa)} on "
            f"{plural(humans.fleiss_items, 'item')}, Krippendorff's {humans.alpha_level} alpha "
            f"{shown(humans.krippendorff_alpha)} on {humans.items:,}."
        )
        reasons |= {
            f"Undefined among people, since {each.reason}.": None
            for each in (humans.fleiss_kappa, humans.krippendorff_alpha)
            if each.reason
        }
    else:
        yield "No item has two raters, so how well people agree with each other is unknown."
    if agreement.summary:
        yield agreement.summary
    yield "Bias is the judge's mean score minus people's."
    yield from (*reasons, *agreement.notes)
