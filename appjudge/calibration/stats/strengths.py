"""Each system's Bradley-Terry strength and its bootstrap draws: from the judge's votes, or corrected by people's.

Every resample weights whole tasks as in `bootstrap`, and is fitted anew. No weight is 0, so no resample cuts a system
off. In its pseudo-task the systems finish in a random order, so two systems get the mid-P binomial interval.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from appjudge.calibration.stats.bootstrap import FEWEST_RESAMPLES, RESAMPLES, Floats, Ints, lower_limit, upper_limit
from appjudge.calibration.stats.bradley_terry import Pairings, Statistic, mean_chances, ratings
from appjudge.calibration.stats.estimates import SystemEstimate, unrepresented

_TRACE = 1e-3
"""The share of a tied pseudo-task that every resample has, so that its strengths are finite."""
_NUMBERS_AT_ONCE = 2**19
_FEW_SYSTEMS = 4
_SMALL_MOVE = 0.1
"""Undecided votes that move no strength by more than this change the spread of the draws by a few per cent at most."""


class Matches(NamedTuple):
    """Pairs of apps, each between systems `a` < `b`, which must link all the systems."""

    task: Ints
    a: Ints
    b: Ints
    votes: Floats
    """How many votes each has, or stands for."""
    score: Floats
    """The share of them that `a` won, with a tie or an undecided vote as a half."""
    undecided: Floats
    """The share of them that are undecided."""


class HumanVotes(NamedTuple):
    """People's verdicts on a random sample of the matches, which must also link all the systems."""

    match: Ints
    weight: Floats
    """The inverse of each one's inclusion probability."""
    score: Floats
    undecided: Floats


class Strengths(NamedTuple):
    strengths: Floats
    chances: list[SystemEstimate]
    """Each system's mean chance of beating each of the others."""
    ratings: list[SystemEstimate]
    is_bounded: bool
    """False if some systems never lost to the rest, so that the votes set no limit on the gap."""


class _Draws(NamedTuple):
    strengths: Floats
    totals: Floats
    """Each resample's wins, votes and undecided votes by pair. They are kept only if some are undecided."""


class _Correction(NamedTuple):
    """What is added to people's strengths, and to each draw of them. By default, nothing."""

    value: Floats | float = 0
    draws: Floats | float = 0
    judge_weight: float | None = None
    gains: Floats | None = None


class _Tally:
    """One set of votes, summed by task and by pair of systems."""

    def __init__(self, matches: Matches, systems: int, tasks: int, population: Floats | None = None) -> None:
        """`population` is how many votes each system has in all, if these are a sample."""
        codes, pair = np.unique(matches.a * systems + matches.b, return_inverse=True)
        self.pairings = pairings = Pairings(codes // systems, codes % systems, systems)
        parts = [
            sparse.csr_array((matches.votes * share, (matches.task, pair)), shape=(tasks, len(codes)))
            for share in (matches.score, 1, matches.undecided)
        ]
        self.table = sparse.hstack(parts, format="csr")
        self.table.eliminate_zeros()
        self.totals = self.table.sum(axis=0)
        wins, self.counts, self.undecided = np.split(self.totals, 3)
        by_system = parts[1] @ sparse.csr_array(np.abs(pairings.design))
        self.tasks, self.votes = (by_system > 0).sum(axis=0), by_system.sum(axis=0)
        self.missed = np.zeros(systems)
        if population is not None:
            self.missed = np.array(list(map(unrepresented, population, by_system.T.toarray())))
        self.pseudo_task = self._pseudo_task(parts[1], by_system)
        # Where one side never lost, the likelihood has no maximum, and a tied pseudo-task gives it one.
        self.one_sided = pairings.one_sided(wins, self.counts)
        added = self.pseudo_task * self.one_sided
        self.strengths = pairings.fit(wins + added / 2, self.counts + added)[0]

    def _pseudo_task(self, counts: sparse.csr_array, by_system: sparse.csr_array) -> Floats:
        """Its votes on each pair: as many as a typical task of either system has.

        Where tasks hold few of the pairs, a pair gets its own typical task times its leverage, as in Firth's method, so
        that a thin link between two groups of systems stays uncertain.
        """
        ends, every = np.stack([self.pairings.a, self.pairings.b]), np.arange(len(self.counts))
        of_systems = (by_system.T @ counts).toarray() / self.votes[:, None]
        typical = (counts * counts).sum(axis=0) / self.counts
        size = np.maximum(of_systems[ends, every].max(axis=0), typical * self.pairings.leverage(self.counts / typical))
        return np.asarray(size + self.counts * (self.missed / self.votes)[ends].max(axis=0))

    def _fit(self, totals: Floats, start: Floats, lean: Floats | float = 0) -> Floats:
        """`lean` is 1 for a pair whose undecided votes go to its first system, -1 for its second, and 0 for a tie."""
        (wins, counts, undecided), trace = np.split(totals, 3, axis=-1), _TRACE * self.pseudo_task
        return self.pairings.fit(wins + (lean * undecided + trace) / 2, counts + trace, start)

    def draw(self, totals: Floats, pseudo_weight: Floats, places: Floats) -> _Draws:
        """`places` orders the systems in each resample's pseudo-task."""
        added = pseudo_weight[:, None] * self.pseudo_task
        totals = totals + np.hstack([added * (places @ self.pairings.design.T > 0), added, 0 * added])
        return _Draws(self._fit(totals, self.strengths), totals if self.undecided.any() else totals[:0].copy())

    def estimates(self, draws: _Draws, statistic: Statistic, correction: _Correction) -> Iterator[SystemEstimate]:
        """A system's limits come from fits in which every undecided vote goes the way that hurts it, or helps it."""
        values, drawn = statistic(self.strengths + correction.value), statistic(draws.strengths + correction.draws)
        leans = np.sign(self.pairings.sensitivity(self.strengths, self.counts, statistic)) * (self.undecided > 0)
        middle = self._fit(self.totals, self.strengths)[0]

        @cache
        def extreme(lean: tuple[float, ...]) -> tuple[Floats, Floats]:
            if not any(lean):
                return values, drawn
            move = self._fit(self.totals, middle, np.array(lean))[0] - middle
            refitted = draws.strengths + move
            if np.abs(move).max() > _SMALL_MOVE:
                refitted = self._fit(draws.totals, refitted, np.array(lean))
            return statistic(self.strengths + move + correction.value), statistic(refitted + correction.draws)

        for at, value in enumerate(values.round(12).tolist()):
            (worst, lows), (best, highs) = (extreme(tuple(each.tolist())) for each in (-leans[at], leans[at]))
            yield SystemEstimate(
                value=value,
                floor=min(value, worst[at]),
                best_case=max(value, best[at]),
                interval=(lower_limit(lows[:, at], value), upper_limit(highs[:, at], value)),
                draws=lows[None, :, at],
                best_case_draws=highs[None, :, at],
                tasks=int(self.tasks[at]),
                judge_weight=correction.judge_weight,
                gain=None if correction.gains is None else correction.gains[at],
                unrepresented=self.missed[at],
            )

    def summary(self, draws: _Draws, correction: _Correction) -> Strengths:
        chances, rated = (list(self.estimates(draws, each, correction)) for each in (mean_chances, ratings))
        return Strengths(self.strengths + correction.value, chances, rated, not self.one_sided.any())


def _resampled(tallies: Sequence[_Tally], resamples: int, seed: int) -> Iterator[list[_Draws]]:
    """Batches of draws on shared weights. In the pseudo-task, people (the third tally) reverse the judge's order."""
    rng, systems = np.random.default_rng(seed), tallies[0].pairings.systems
    table = sparse.hstack([each.table for each in tallies], format="csr")
    # Tasks with the same votes are drawn as one, since a sum of exponential weights has a gamma distribution.
    _, distinct, copies = np.unique(table @ rng.random(table.shape[1]), return_index=True, return_counts=True)
    table, ends = table[distinct].T.tocsr(), np.cumsum([each.table.shape[1] for each in tallies])
    step = max(_NUMBERS_AT_ONCE // max(len(distinct), systems**2), 16)
    for start in range(0, resamples, step):
        size = min(step, resamples - start)
        totals = (table @ rng.standard_gamma(copies[:, None], (len(copies), size))).T
        weight, places = rng.standard_exponential(size), rng.random((size, systems))
        sides = zip(tallies, np.split(totals, ends[:-1], axis=1), (places, places, -places), strict=False)
        yield [tally.draw(own, weight, order) for tally, own, order in sides]


def most_resamples(systems: int) -> int:
    """The limit where some votes are undecided, since each resample may then be fitted four more times per system."""
    return max(_FEW_SYSTEMS * RESAMPLES // systems, FEWEST_RESAMPLES)


def estimate_strengths(
    matches: Matches, human: HumanVotes | None, systems: int, resamples: int, seed: int
) -> tuple[Strengths, Strengths]:
    """The judge's strengths, and the best available: the same, or corrected if there are human votes.

    The correction is prediction-powered inference with power tuning, applied to three fits:

        people's strengths + judge_weight * (the judge's on all matches - the judge's on those that people voted on)

    It estimates the fit that people's votes on all these matches would give, whether or not the model holds. It assumes
    that their votes are a random sample with the stated inclusion probabilities, and assumes nothing about the judge.
    """
    tasks = int(matches.task.max()) + 1
    tallies = [judge := _Tally(matches, systems, tasks)]
    if human:
        sample = Matches._make(column[human.match] for column in matches)
        sample = sample._replace(votes=sample.votes * human.weight)
        voted = sample._replace(score=human.score, undecided=human.undecided)
        tallies += [_Tally(each, systems, tasks, judge.votes) for each in (sample, voted)]
    batches = zip(*_resampled(tallies, resamples, seed), strict=True)
    draws = [_Draws(*map(np.concatenate, zip(*own, strict=True))) for own in batches]
    judged = judge.summary(draws[0], _Correction())
    if not human:
        return judged, judged
    (_, on_sample, people), alone, gap = tallies, draws[2].strengths, draws[0].strengths - draws[1].strengths
    # Choose the judge's weight to minimise the total variance of the strengths.
    spread, shared = gap.var(axis=0).sum(), np.mean((gap - gap.mean(axis=0)) * alone, axis=0).sum()
    judge_weight = float(np.clip(-shared / spread, 0, 1)) if spread > 1e-12 else 0.0
    gains = mean_chances(alone).var(axis=0) / mean_chances(alone + judge_weight * gap).var(axis=0)
    shift = judge_weight * (judge.strengths - on_sample.strengths)
    return judged, people.summary(draws[2], _Correction(shift, judge_weight * gap, judge_weight, gains))
