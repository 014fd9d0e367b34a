"""A ranking by preference, and a judge's agreement with people's votes, as tables and sentences."""

from collections.abc import Callable, Iterator

from appjudge.base import plural
from appjudge.calibration.agreement import PreferenceAgreement
from appjudge.calibration.ranking import PreferenceRanking
from appjudge.calibration.vote_standings import PreferenceStanding, PreferenceStandings, WinRate
from appjudge.report.sheets import (
    Block,
    Sheet,
    against_blocks,
    conclusion,
    in_points,
    metric_name,
    pairs_sheet,
    ranks,
    shown,
    status,
)

MAX_OPPONENTS = 8


def preference_blocks(ranking: PreferenceRanking, *, pairs: bool = False) -> Iterator[Block]:
    yield preference_sheet(f"{metric_name(ranking.metric)} in per cent, and rating, with 95% intervals", ranking)
    yield from conclusion(ranking)
    yield from win_rate_sheets(ranking)
    if pairs:
        yield win_pairs_sheet("Pairwise differences in points", ranking)
    for value, group in ranking.groups.items():
        yield preference_sheet(f"{ranking.by}: {value}", group)
        if group.summary and not (group.bounded and group.systems[0].corrected == ranking.systems[0].corrected):
            yield group.summary
        if pairs:
            yield win_pairs_sheet(f"{ranking.by}: {value}, pairwise differences in points", group)
    yield from ranking.notes


def rating(each: PreferenceStanding) -> str:
    return f"{each.rating:.0f} ({each.rating_low:.0f} to {each.rating_high:.0f})"


def preference_sheet(title: str, standings: PreferenceStandings) -> Sheet:
    systems = standings.systems
    columns = {
        "Rank": list(map(ranks, systems)),
        "System": [each.system for each in systems],
        "Status": list(map(status, systems)),
        "Estimate": [in_points(each.estimate, each.low, each.high) for each in systems],
        "Rating": list(map(rating, systems)),
    }
    if systems[0].corrected:
        columns["Judge alone"] = [in_points(each.judge_estimate, each.judge_low, each.judge_high) for each in systems]
    for name, field in (("Votes", "n"), ("Undecided", "unscored"), ("Human votes", "labels")):
        if any(counts := [getattr(each, field) for each in systems]):
            columns[name] = [f"{count:,}" for count in counts]
    return Sheet(title, list(columns), list(map(list, zip(*columns.values(), strict=True))), left=3)


def win_rate_sheets(standings: PreferenceStandings) -> Iterator[Sheet]:
    """The matrices of observed and fitted win rates, for as many of the best systems as a page can hold."""

    def observed(rate: WinRate) -> str:
        return "-" if rate.observed is None else f"{100 * rate.observed:.0f} ({rate.wins + rate.ties + rate.losses:,})"

    def matrix(title: str, cell: Callable[[WinRate], str]) -> Sheet:
        rows = [
            [str(at), name, *("" if other == name else cell(standings.win_rates[name][other]) for other in names)]
            for at, name in enumerate(names, 1)
        ]
        cut = f", among the best {len(names)} (--pairs lists all)" * (len(names) < len(standings.systems))
        return Sheet(title + cut, ["", "System", *(f"vs {row[0]}" for row in rows)], rows, left=2)

    names = [each.system for each in standings.systems[:MAX_OPPONENTS]]
    is_corrected = standings.systems[0].corrected
    whose = "The judge's" if is_corrected else "Observed"
    yield matrix(f"{whose} win rates in per cent (and votes), with a tie as half a win", observed)
    yield matrix(
        f"Fitted{' and corrected' * is_corrected} win rates in per cent", lambda rate: f"{100 * rate.fitted:.0f}"
    )


def win_pairs_sheet(title: str, standings: PreferenceStandings) -> Sheet:
    sheet, rates = pairs_sheet(title, standings), (standings.win_rates[pair.a][pair.b] for pair in standings.pairs)
    rows = [
        [*row, f"{each.wins}-{each.ties}-{each.losses}", f"{100 * each.fitted:.1f}"]
        for row, each in zip(sheet.rows, rates, strict=True)
    ]
    return sheet._replace(header=[*sheet.header, "Won-tied-lost", "Fitted win rate"], rows=rows)


def preference_agreement_blocks(agreement: PreferenceAgreement) -> Iterator[Block]:
    if agreement.warning and agreement.summary:
        yield agreement.summary
    titles = {"overall": "all pairs", "without ties": "without ties", "with ties": "with no majority as a tie"}
    rows = [
        [name or titles[part], f"{each.n:,}", shown(each.accuracy), shown(each.kappa), shown(each.bias) * bool(name)]
        for part, name, each in agreement.parts()
    ]
    yield Sheet("Agreement with people's votes, with 95% intervals", ["", "Pairs", "Accuracy", "Kappa", "Bias"], rows)
    yield (
        "Accuracy is three-way: one app, the other, or a tie. The row without ties has the pairs on which both sides "
        "chose an app. A system's bias is its share of wins by the judge minus its share by people."
    )
    if counts := agreement.overall.confusion.counts:
        (same, tied, opposite), (chosen, both_tied, _), _ = ([f"{count:,}" for count in row] for row in counts)
        yield Sheet(
            "Confusion matrix, in unweighted counts",
            ["", "Judge agrees", "Judge says tie", "Judge prefers another"],
            [["People prefer an app", same, tied, opposite], ["People say tie", both_tied, "-", chosen]],
        )
    if humans := agreement.humans:
        yield (
            f"On the {plural(humans.items, 'pair')} with several raters, two of them agree with an accuracy of "
            f"{shown(humans.accuracy)}, or {shown(humans.accuracy_without_ties)} without ties. Fleiss' kappa is "
            f"{shown(humans.fleiss_kappa)}, and Krippendorff's {humans.alpha_level} alpha is "
            f"{shown(humans.krippendorff_alpha)}."
        )
    else:
        yield "No pair has two raters, so inter-rater agreement is unknown."
    if agreement.summary and not agreement.warning:
        yield agreement.summary
    yield from against_blocks(agreement)
    for part, name, each in agreement.parts():
        if each.kappa.reason:
            yield f"Kappa is undefined for {name or titles[part]}, because {each.kappa.reason}."
    yield from agreement.notes
