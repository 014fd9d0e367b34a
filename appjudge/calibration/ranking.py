"""Ranking systems, with confidence intervals and with the caveats that a reader needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from appjudge.base import InputError, argument, listing, plural
from appjudge.calibration.columns import tag_column
from appjudge.calibration.items import Item, Items, JudgeScores, Scores, left_out_sentence
from appjudge.calibration.labelling.stored import StoredLabels
from appjudge.calibration.labels import Label, read_labels
from appjudge.calibration.metrics import PREFERENCE, Metric, unscored_as
from appjudge.calibration.noise import Noise, by_threshold, noise
from appjudge.calibration.results import Resampling
from appjudge.calibration.sample_checks import not_random
from appjudge.calibration.standings import Standing, Standings, standings
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.stats.estimates import MINIMUM_LABELS
from appjudge.calibration.stats.strengths import most_resamples
from appjudge.calibration.tables import Key, Source, Table
from appjudge.calibration.vote_labels import human_votes
from appjudge.calibration.vote_standings import (
    PreferenceStanding,
    PreferenceStandings,
    UnlinkedError,
    preference_standings,
    vote_caveats,
)
from appjudge.calibration.votes import Votes, read_judged
from appjudge.tasks.grouping import grouped

K = TypeVar("K")

NO_TAG = "(none)"
_LITTLE_GAIN = 1.25


class Ranking(Standings):
    metric: str
    resamples: int
    seed: int
    notes: tuple[str, ...]
    by: str | None = None
    groups: dict[str, Standings] = {}  # noqa: RUF012
    """A ranking for each value of the tag `by`. All their pairs share one family-wise error rate of 5%."""
    thresholds: dict[float, Standings] = {}  # noqa: RUF012
    noise: Noise | None = None
    left_out: dict[str, str] = {}  # noqa: RUF012
    """The systems that have no score for this metric, each with the reason."""

    def _warnings(self) -> Iterator[str]:
        yield from super()._warnings()
        yield from (left_out_sentence(*each) for each in self.left_out.items())

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each system. With a breakdown or thresholds their rows follow, and two columns say which."""
        if not (self.groups or self.thresholds):
            return super().to_records()
        parts: list[tuple[str, object, Standings]] = [("", "", self)]
        parts += [(self.by or "", value, part) for value, part in self.groups.items()]
        parts += [("threshold", value, part) for value, part in self.thresholds.items()]
        return [{"by": by, "group": value, **row.model_dump()} for by, value, part in parts for row in part.systems]


class PreferenceRanking(Ranking, PreferenceStandings):
    """A ranking by votes between pairs of apps, from the Bradley-Terry model."""

    systems: tuple[PreferenceStanding, ...]
    groups: dict[str, PreferenceStandings] = {}  # type: ignore[assignment]  # noqa: RUF012


class Gathered(NamedTuple):
    items: Items
    labels: dict[Key, Label]
    """Those at the items' level."""
    doubts: dict[str, str]
    """The systems whose labels cannot be a random sample, each with the reason."""
    notes: list[str]


def rank(
    scores: Scores,
    human: Table | Source | None = None,
    *,
    metric: Metric | None = None,
    by: str | None = None,
    thresholds: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Ranking:
    """Rank the systems in a run folder or a score table.

    Labels passed as `human` are assumed to be a random sample of each system's items. Each system that has enough is
    corrected by prediction-powered inference, unless the judge's scores show that they cannot be one. Without `human`,
    a run's own randomly sampled labels are used.

    With `thresholds`, the judge's ranking is also given at each threshold from 0.6 to 0.9.

    A table of votes, or a run with `metric="preference"`, gives a `PreferenceRanking`. `human` is then people's votes.
    """
    resampling, judged = Resampling(resamples, seed).checked(), read_judged(scores, metric)
    if isinstance(judged, Votes):
        if thresholds:
            raise InputError(f"Votes have no scores to apply a threshold to. Omit {argument('thresholds')}.")
        return _rank_votes(judged, human, by, resampling)
    items, labels, doubts, notes = gather(judged, human, metric)
    overall = standings(items, labels, resampling, tested=judged.tested, doubts=doubts)
    groups = _grouped(items, by, in_table=not judged.run) if by else {}
    metric = metric or (judged.run.settings.metric if judged.run else "score")
    passing = judged.run is not None and metric == "pass"
    return Ranking(
        **dict(overall),
        metric=metric,
        resamples=resamples,
        seed=seed,
        notes=(*_caveats(overall.systems, metric, labelled=human is not None or bool(labels), doubts=doubts), *notes),
        by=by,
        groups={
            value: standings(group, labels, resampling, len(groups), tested=judged.tested, doubts=doubts)
            for value, group in groups.items()
        },
        thresholds=by_threshold(judged, None if passing else items, resampling) if thresholds else {},
        noise=noise(judged, resampling),
        left_out=judged.left_out(items),
    )


def _rank_votes(
    judged: Votes, human: Table | Source | None, by: str | None, resampling: Resampling
) -> PreferenceRanking:
    voted = human_votes(judged, human)
    doubts = voted.doubts(judged)
    voted = voted if doubts else voted.post_stratified(judged)
    if judged.has_undecided or any(label.undecided for label in voted.labels.values()):
        resampling = resampling._replace(resamples=min(resampling.resamples, most_resamples(len(judged.systems))))
    ranked = partial(
        preference_standings, families=judged.families, labels=voted.labels, resampling=resampling, doubts=doubts
    )
    overall = ranked(judged.matches)
    notes = [*vote_caveats(overall, voted), *judged.notes()]
    parts, groups = _grouped(judged.tagged(), by, in_table=not judged.run) if by else {}, {}
    for value, part in parts.items():
        try:
            groups[value] = ranked(grouped((match, judged.matches[match][at]) for match, at in part), groups=len(parts))
        except UnlinkedError as error:
            notes.append(f"There is no ranking where {by} is {value}. {error}")
    return PreferenceRanking(
        **dict(overall),
        **resampling._asdict(),
        metric=PREFERENCE,
        notes=tuple(notes),
        by=by,
        groups=groups,
        left_out=judged.left_out(),
    )


def gather(judged: JudgeScores, human: Table | Source | None, metric: Metric | None) -> Gathered:
    """The metric's items, the labels at their level, and notes on both."""
    if not (items := judged.items(metric)):
        if metric == "appearance" and judged.run and judged.run.settings.rule.has_judge:
            raise InputError(f"This run has no grades for appearance. Judge or rejudge it with {argument(metric)}.")
        bench = judged.run and judged.run.settings.bench
        why = f"a run of {bench.title} with {bench.scoring} scoring" if bench else "this run"
        raise InputError(f"There is nothing to rank by {metric}: {why} has no such scores. Omit {argument('metric')}.")
    if human is not None:
        labelled = read_labels(human, judged)
        labels = labelled.of(items)
        notes = labelled.notes(len(labels))
    else:
        stored = StoredLabels.of(judged)
        labels, notes = stored.for_correction(items) if stored else ({}, [])
    doubts = not_random(labels, items, refuse_weights=human is not None) if labels else {}
    if human is not None and not doubts:
        notes.insert(0, "The labels are assumed to be a random sample of each system's items.")
    elif human is not None and any(key.system not in doubts for key in labels):
        notes.insert(0, "The labels of each corrected system are assumed to be a random sample of its items.")
    if doubts:
        notes.insert(
            0,
            f"Not validated: the labels of {listing(doubts, 20)} cannot be a random sample. Label a random sample, or "
            "give each item's true chance of being chosen in a `probability` column.",
        )
    if skipped := sum(label.skipped for label in labels.values()):
        notes.append(
            f"Raters skipped {plural(skipped, 'item')} that nobody else labelled. A corrected estimate excludes "
            "skipped items, and its interval covers the cases that they are all 0 and all 1."
        )
    if undecided := sum(label.undecided and not label.skipped for label in labels.values()):
        notes.append(
            f"Raters could not decide {plural(undecided, 'item')}, including any missing apps. Such items count as 0 "
            "in a corrected estimate, and as 1 in the upper limit of its interval."
        )
    return Gathered(items, labels, doubts, [*notes, *judged.notes(items)])


def _grouped(items: Mapping[K, Item], tag: str, *, in_table: bool) -> dict[str, dict[K, Item]]:
    """In a run's export, a tag with a reserved name is in a column of another name, which takes precedence."""
    is_renamed = in_table and any(item.tag(tag_column(tag)) is not None for item in items.values())
    values = {key: item.tag(tag_column(tag) if is_renamed else tag) for key, item in items.items()}
    if all(value is None for value in values.values()):
        known = listing((name for item in items.values() for name in item.scores[0].tags), 12) or "none"
        raise InputError(f"{argument('by', tag)}: there is no such tag or column. The available ones are: {known}.")
    groups = grouped((value or NO_TAG, key) for key, value in values.items())
    return {value: {key: items[key] for key in keys} for value, keys in sorted(groups.items())}


def _caveats(systems: Sequence[Standing], metric: Metric, *, labelled: bool, doubts: Collection[str]) -> list[str]:
    notes = []
    uncorrected = [each for each in systems if not each.corrected]
    if systems[0].tested:
        notes.append("The benchmark's own tests gave these scores. The intervals reflect the sampling of tasks.")
    elif not labelled:
        notes.append(
            "Not validated: these scores come from the judge alone. The intervals reflect the sampling of tasks, but "
            f"not the judge's errors. Correcting for those needs at least {MINIMUM_LABELS} human labels per system "
            "(see `appjudge label`)."
        )
    elif too_few := [each for each in uncorrected if each.system not in doubts]:
        counts = listing((f"{each.system} has {each.labels}" for each in too_few), 20)
        notes.append(f"Not validated: correction needs at least {MINIMUM_LABELS} labels per system, but {counts}.")
    if unscored := sum(each.unscored for each in uncorrected):
        least, most = unscored_as(metric)
        notes.append(
            f"The scores include {plural(unscored, 'unscored item')}. Such items count as {least} in an uncorrected "
            f"estimate, and as {most} in the upper limit of its interval."
        )
    if skewed := [each.system for each in systems if each.unrepresented]:
        notes.append(
            f"The labels' inclusion probabilities account for too few of the items of {listing(skewed, 20)}. Either "
            "the probabilities are wrong, or some stratum was never sampled. The interval has been widened, and the "
            "estimate is unreliable."
        )
    if weak := [
        each.system for each in systems if (each.label_gain or _LITTLE_GAIN) < _LITTLE_GAIN and each.labels < each.n / 2
    ]:
        notes.append(
            f"The judge adds little precision for {listing(weak, 20)}: the human labels alone give almost as narrow "
            "an interval."
        )
    return notes
