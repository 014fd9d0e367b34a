"""What the report shows of a run's preferences: their ranking, each pair, and their part of the methods."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from appjudge.base import listing, plural
from appjudge.calibration.agreement import Agreement, agree
from appjudge.calibration.labelling.voting import stored_votes
from appjudge.calibration.metrics import PREFERENCE
from appjudge.calibration.ranking import PreferenceRanking, rank
from appjudge.calibration.vote_standings import UnlinkedError
from appjudge.calibration.votes import Vote
from appjudge.judges.preferences import Preference
from appjudge.report.preferences import preference_summary
from appjudge.report.sheets import shown
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped

_SWAPPED: dict[str | None, str] = {"model_a": "model_b", "model_b": "model_a"}


@dataclass(frozen=True)
class PreferenceStatistics:
    ranking: PreferenceRanking | None
    summary: list[str]
    """The counts, and why there is no ranking if there is none."""
    agreement: Agreement | None
    votes: list[Vote]
    """People's."""


def preference_statistics(run: Run, seed: int) -> PreferenceStatistics | None:
    if not run.preferences:
        return None
    summary, ranking, agreement = preference_summary(run), None, None
    votes = [vote for vote in stored_votes(run).votes if vote.winner]
    if any(each.winner and each.is_between_systems for each in run.preferences):
        try:
            ranking = cast(PreferenceRanking, rank(run, metric=PREFERENCE, seed=seed))
        except UnlinkedError as error:
            summary.append(str(error))
        agreement = agree(run, metric=PREFERENCE, seed=seed) if votes else None
    return PreferenceStatistics(ranking, summary, agreement, votes)


def pair_rows(run: Run, statistics: PreferenceStatistics | None) -> list[dict[str, Any]]:
    """The pairs, for the page's script. An app is given by its place in the run, and people's votes by their counts."""
    places = {record.id: at for at, record in enumerate(run.records)}
    voted = grouped((vote.match, vote) for vote in (statistics.votes if statistics else ()))

    def people(pair: Preference) -> Counter[str | None]:
        own = Vote.of(pair)
        return Counter(
            vote.winner if vote.model_a == own.model_a else _SWAPPED.get(vote.winner, vote.winner)
            for vote in voted.get(own.match, ())
        )

    return [
        pair.model_dump(include={"task", "winner", "reason", "follows_order", "choices"})
        | {"a": places[pair.a], "b": places[pair.b], "people": people(pair)}
        for pair in run.preferences
    ]


def preference_methods(run: Run, statistics: PreferenceStatistics | None) -> Iterator[str]:
    if not (statistics and (settings := run.preference_settings)):
        return
    yield (
        f"From the stored evidence, {listing(map(str, settings.models), 20)} compared "
        f"{plural(sum(bool(each.choices) for each in run.preferences), 'pair')} of apps, blind and in both orders, "
        "and an answer that changed with the order counted as a tie."
    )
    if settings.guidance and settings.guidance != run.settings.guidance:
        words = f"{settings.guidance.text} {settings.guidance.learned}".split()
        yield f"Those comparisons followed this guidance: “{' '.join(words)}”"
    if ranking := statistics.ranking:
        yield (
            "Systems were ranked on those preferences by the Bradley-Terry model, with a tie as half a win and "
            "intervals from a Bayesian bootstrap clustered by task."
        )
        if ranking.systems[0].corrected:
            voted = plural(sum(each.labels for each in ranking.systems) // 2, "pair")
            yield f"That ranking was corrected by prediction-powered inference, using people's votes on {voted}."
        else:
            yield "That ranking is the judge's own, and was not validated against people's votes."
    if (agreement := statistics.agreement) and agreement.overall.n:
        yield (
            f"On {plural(agreement.overall.n, 'pair')} that people voted on, the judge's accuracy, with ties as a "
            f"third answer, was {shown(agreement.overall.accuracy)}."
        )
