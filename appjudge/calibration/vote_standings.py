"""What a ranking by preference consists of, and how one is computed from votes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from appjudge.base import Frozen, InputError, listing, plural
from appjudge.calibration.labels import Label
from appjudge.calibration.results import Resampling
from appjudge.calibration.standings import Pair, Standing, Standings
from appjudge.calibration.stats.bootstrap import Floats, Ints
from appjudge.calibration.stats.bradley_terry import chances, components
from appjudge.calibration.stats.comparisons import difference, holm, rank_ranges
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from appjudge.calibration.stats.strengths import HumanVotes, Matches, estimate_strengths
from appjudge.calibration.vote_labels import VoteLabels
from appjudge.calibration.votes import Match, VoteRow
from appjudge.tasks.grouping import grouped


class PreferenceStanding(Standing):
    """One system. `estimate` is its mean chance of beating each of the others, with a tie as half a win.

    `n` counts the judge's votes on it, `unscored` the undecided ones, and `labels` the pairs that people voted on.
    """

    rating: float
    """Its strength on the Elo scale. The mean is 1,000, and a lead of 400 means odds of 10 to 1."""
    rating_low: float
    rating_high: float


class WinRate(Frozen):
    """One system against one opponent. The counts are of the judge's votes."""

    wins: int
    ties: int
    losses: int
    undecided: int
    observed: float | None
    """The share of the decided votes that it won, with a tie as a half. None if there are none."""
    fitted: float
    """Its chance of winning according to the ratings, which are corrected if the systems are."""


class PreferenceStandings(Standings):
    systems: tuple[PreferenceStanding, ...]
    win_rates: dict[str, dict[str, WinRate]]
    """By system, and then by opponent."""
    bounded: bool
    """False if some systems never lost or tied against the rest, so that the votes set no limit on the ratings."""

    def _uncorrected(self, withheld: Iterable[str]) -> str:
        return "any system"

    def _warnings(self) -> Iterator[str]:
        yield from super()._warnings()
        names = sorted(self.win_rates)
        decided = [[a != b and self.win_rates[a][b].observed is not None for b in names] for a in names]
        if not self.systems[0].corrected and (apart := _unlinked(names, *np.array(decided).nonzero())):
            yield f"Only undecided votes connect {apart}, so the order between those groups means nothing."
        if not self.bounded:
            yield (
                "Some systems never lost or tied against the rest, so the votes set no limit on that gap in rating. "
                "The fit adds one tied task between them, and the ratings' outer limits are only nominal."
            )


class UnlinkedError(InputError):
    """No chain of votes connects some systems with the others."""


def preference_standings(
    votes: Mapping[Match, Sequence[VoteRow]],
    families: Mapping[str, str],
    labels: Mapping[Match, Label],
    resampling: Resampling,
    groups: int = 1,
    doubts: Mapping[str, str] | None = None,
) -> PreferenceStandings:
    """`doubts` has the reason for each system whose labels are not to be used. `groups` rankings share the 5%."""
    names = sorted({system for match in votes for system in (match.a, match.b)})
    matches, outcomes = _matches(votes, names, families)
    if apart := _unlinked(names, matches.a, matches.b):
        raise UnlinkedError(
            f"No chain of votes connects {apart}, so they cannot be ranked together. Add votes between them, or rank "
            "each group on its own."
        )
    voted = {at: labels[match] for at, match in enumerate(votes) if match in labels}
    decided = [at for at, label in voted.items() if not label.undecided]
    counts = np.bincount(np.concatenate([matches.a[decided], matches.b[decided]]), minlength=len(names))
    reasons = _why_not_corrected(names, counts, matches.a[decided], matches.b[decided], doubts or {}) if voted else {}
    human = _human(voted, len(votes)) if voted and not reasons else None
    judged, best = estimate_strengths(matches, human, len(names), *resampling)

    order = sorted(range(len(names)), key=lambda at: -best.chances[at].value)
    comparisons = holm([difference(i, j, best.chances[i], best.chances[j]) for i, j in combinations(order, 2)], groups)
    ranges, fitted = rank_ranges(len(names), comparisons), chances(best.strengths)
    tasks = grouped((system, match.task) for match in votes for system in (match.a, match.b))
    own_tasks = [set(tasks[name]) for name in names]
    systems = [
        PreferenceStanding(
            system=name,
            estimate=chance.value,
            low=chance.interval[0],
            high=chance.interval[1],
            rank_low=ranges[at][0],
            rank_high=ranges[at][1],
            judge_estimate=judge.value,
            judge_low=judge.interval[0],
            judge_high=judge.interval[1],
            corrected=chance.corrected,
            n=outcomes[at].sum(),
            unscored=outcomes[at, :, -1].sum(),
            tasks=len(own_tasks[at]),
            labels=counts[at],
            label_gain=chance.gain,
            unrepresented=round(chance.unrepresented),
            families=judge.tasks,
            reason=reasons.get(name),
            rating=rating.value,
            rating_low=rating.interval[0],
            rating_high=rating.interval[1],
        )
        for at, (name, chance, judge, rating) in enumerate(
            zip(names, best.chances, judged.chances, best.ratings, strict=True)
        )
    ]
    return PreferenceStandings(
        systems=tuple(systems[at] for at in order),
        pairs=tuple(
            Pair(
                **each._asdict() | {"a": names[each.a], "b": names[each.b]},
                separated=each.separated,
                validated=human is not None,
                tasks=len(own_tasks[each.a] & own_tasks[each.b]),
            )
            for each in comparisons
        ),
        win_rates={
            names[i]: {names[j]: _win_rate(outcomes[i, j], fitted[i, j]) for j in order if j != i} for i in order
        },
        bounded=best.is_bounded,
    )


def vote_caveats(standings: PreferenceStandings, voted: VoteLabels) -> Iterator[str]:
    """What the intervals allow for, and what they assume."""
    systems = standings.systems
    if not voted.labels:
        whose = (
            "these votes come from the judge alone. The"
            if voted.is_drawn
            else "a table does not show who voted. People's own votes need no correction. With a judge's, the"
        )
        yield (
            f"Not validated: {whose} intervals reflect the sampling of tasks, but not the judge's errors. Correcting "
            f"for those needs people's votes on at least {MINIMUM_LABELS} random pairs per system (see `appjudge "
            "label`)."
        )
    elif not systems[0].corrected:
        yield (
            "Not validated: ratings are relative, so people's votes correct either all the systems or none. Each "
            f"system needs votes on a random sample of at least {MINIMUM_LABELS} of its pairs."
        )
    elif not voted.is_drawn:
        yield "People's votes are assumed to be on a random sample of the judge's pairs."
    undecided = sum(each.unscored for each in systems) // 2
    if systems[0].corrected:
        undecided = sum(label.undecided for label in voted.labels.values())
    if undecided:
        yield (
            f"{'People' if systems[0].corrected else 'The votes'} leave {plural(undecided, 'pair')} undecided. Such a "
            "pair counts as a tie in the estimates. The intervals and tests allow for it going either way."
        )
    yield from voted.remarks


def _matches(
    votes: Mapping[Match, Sequence[VoteRow]], names: Sequence[str], families: Mapping[str, str]
) -> tuple[Matches, Ints]:
    """The matches as arrays, and each system's wins, ties, losses and undecided votes against each other one."""
    number, kinds = {name: at for at, name in enumerate(names)}, {1: 0, 0.5: 1, 0: 2, None: 3}
    a, b = np.array([(number[match.a], number[match.b]) for match in votes]).T
    cells = [4 * at + kinds[row.vote.score] for at, rows in enumerate(votes.values()) for row in rows]
    tally = np.bincount(cells, minlength=4 * len(votes)).reshape(-1, 4)
    outcomes = np.zeros((len(names), len(names), 4), dtype=np.intp)
    np.add.at(outcomes, (a, b), tally)
    np.add.at(outcomes, (b, a), tally[:, [2, 1, 0, 3]])
    numbers: dict[str, int] = {}
    family = np.array([numbers.setdefault(families[match.task], len(numbers)) for match in votes])
    count: Floats = tally.sum(axis=1, dtype=float)
    return Matches(family, a, b, count, tally @ [1, 0.5, 0, 0.5] / count, tally[:, 3] / count), outcomes


def _human(voted: Mapping[int, Label], matches: int) -> HumanVotes:
    """With no probabilities, every match is taken to have had the same chance."""
    return HumanVotes(
        np.array(list(voted)),
        np.array([1 / (each.probability or len(voted) / matches) for each in voted.values()]),
        np.array([0.5 if each.undecided else each.value for each in voted.values()]),
        np.array([each.undecided for each in voted.values()], dtype=float),
    )


def _unlinked(names: Sequence[str], a: Ints, b: Ints) -> str | None:
    """The groups of systems that no chain of votes connects, in words."""
    groups = grouped(zip(components(a, b, len(names)).tolist(), names, strict=True)).values()
    return listing((f"({listing(each)})" for each in groups), separator=" with ") if len(groups) > 1 else None


def _why_not_corrected(
    names: Sequence[str], counts: Ints, a: Ints, b: Ints, doubts: Mapping[str, str]
) -> dict[str, str]:
    """The reason for each system that prevents the correction. Strengths are relative, so it is of all or of none."""
    reasons = {
        name: f"People voted on {plural(count, 'pair')} with {name}, and correction needs {MINIMUM_LABELS} for each."
        for name, count in zip(names, counts.tolist(), strict=True)
        if count < MINIMUM_LABELS
    } | {name: reason for name, reason in doubts.items() if name in names}
    if not reasons and (apart := _unlinked(names, a, b)):
        return {names[0]: f"No chain of people's votes connects {apart}."}
    return reasons


def _win_rate(outcomes: Ints, fitted: float) -> WinRate:
    wins, ties, losses, undecided = outcomes.tolist()
    observed = (wins + ties / 2) / decided if (decided := wins + ties + losses) else None
    return WinRate(wins=wins, ties=ties, losses=losses, undecided=undecided, observed=observed, fitted=fitted)
