"""People's votes, matched to the judge's pairs of apps and resolved to one label for each."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from appjudge.base import InputError, listing, plural
from appjudge.calibration.comparison import same_subjects
from appjudge.calibration.items import Item, Items
from appjudge.calibration.labelling.voting import stored_votes
from appjudge.calibration.labels import UNDECIDED, HumanLabels, Label, Sampling, is_same_source, resolve
from appjudge.calibration.metrics import ScoreBounds
from appjudge.calibration.sample_checks import for_agreement, not_random
from appjudge.calibration.stats.representativeness import simple_random
from appjudge.calibration.tables import Key, Source, Table, TableRow, table_option
from appjudge.calibration.votes import Match, Vote, VoteRow, Votes
from appjudge.tasks.grouping import grouped
from appjudge.tasks.ids import match_ids

_PARTS = (("task",), ("model_a", "model_b"), ("sample_a", "sample_b"))
_UNEVEN = 0.01
"""The level of the test that people's votes are spread over the pairings as a simple random sample would be."""


@dataclass(frozen=True)
class VoteLabels:
    labels: dict[Match, Label]
    """A label's value is 1 if people prefer the first system's app, 0 if the second's, and a half for a tie."""
    remarks: tuple[str, ...] = ()
    is_drawn: bool = False
    """Whether they are a run's own, whose sample appjudge drew."""
    is_incomplete: bool = False
    """Whether some part of that sample has no vote yet."""

    def doubts(self, judged: Votes) -> dict[str, str]:
        """The systems whose votes cannot be a random sample, each with the reason."""
        if not self.labels:
            return {}
        if self.is_incomplete:
            return dict.fromkeys(judged.systems, "People's votes do not yet represent all of the run's pairs.")
        return not_random(as_labels(self.labels), as_items(judged), refuse_weights=not self.is_drawn)

    def post_stratified(self, judged: Votes) -> Self:
        """Votes that are said to have equal chances, but favour some pairings of systems, are weighted by pairing.

        Where the model does not hold, other pairings give other ratings. A pairing with no vote stays unrepresented.
        """
        if self.is_drawn or len({each.probability for each in self.labels.values()}) != 1:
            return self
        if not _favours_pairings(self.labels, judged):
            return self
        every, voted = (Counter((match.a, match.b) for match in each) for each in (judged.matches, self.labels))
        labels = {
            match: label._replace(probability=voted[match.a, match.b] / every[match.a, match.b])
            for match, label in self.labels.items()
        }
        remark = "People's votes favour some pairings of systems, so each pairing is weighted as in the judge's votes."
        if missed := [f"{a} against {b}" for a, b in sorted(every.keys() - voted.keys())]:
            remark += f" Nobody voted on {listing(missed)}. Add votes on those."
        return replace(self, labels=labels, remarks=(*self.remarks, remark))

    def for_agreement(self, items: Items) -> HumanLabels:
        """The decided labels of `as_items`, after the checks of the sample. No majority counts as a tie."""
        decided = {match: each for match, each in self.labels.items() if not each.undecided}
        labels = {match: each if each.settled else each._replace(value=0.5) for match, each in decided.items()}
        remarks = self.remarks
        if undecided := len(self.labels) - len(decided):
            remarks += (f"Left out {plural(undecided, 'pair')} that no rater decided.",)
        sampling: Sampling = "not random" if self.is_incomplete else "drawn" if self.is_drawn else "assumed"
        return for_agreement(HumanLabels(as_labels(labels), (), remarks, sampling, every_level=self.is_drawn), items)


def _favours_pairings(labels: Mapping[Match, Label], judged: Votes) -> bool:
    """Whether some system's opponents cannot all have had the same chance of a vote."""
    by_system = grouped((system, match) for match in judged.matches for system in (match.a, match.b))
    for system, own in by_system.items():
        opponent = np.unique([match.b if match.a == system else match.a for match in own], return_inverse=True)[1]
        family = np.unique([judged.families[match.task] for match in own], return_inverse=True)[1]
        classes = [opponent == each for each in range(opponent.max() + 1)] if opponent.any() else []
        if simple_random(np.array([match in labels for match in own]), classes, [family]).p < _UNEVEN / len(by_system):
            return True
    return False


def human_votes(judged: Votes, source: Table | Source | None) -> VoteLabels:
    """The given votes, or else a run's own."""
    if source is not None:
        return _from_table(judged, source if isinstance(source, Table) else Table(source))
    if judged.run is None:
        return VoteLabels({})
    votes, is_random, notes = stored_votes(judged.run)
    return VoteLabels(_resolved(votes), tuple(notes), is_drawn=True, is_incomplete=not is_random)


def shared_votes(judged: Votes, other: Votes | None, source: Table | Source | None) -> VoteLabels:
    """People's votes that hold for both judges' pairs. Either run may have them."""
    voted = human_votes(judged, source)
    if other and not voted.labels:
        voted = human_votes(other, None)
    kept = {match: label for match, label in voted.labels.items() if match in judged.matches}
    if other and judged.run and other.run:
        is_same = same_subjects(judged.run, other.run)
        kept = {match: kept[match] for match in kept if all(is_same(match.key(own).app) for own in (match.a, match.b))}
    if lost := len(voted.labels) - len(kept):
        remark = f"Left out the votes on {plural(lost, 'pair')} whose apps or request the two judges do not share."
        voted = replace(voted, labels=kept, remarks=(*voted.remarks, remark))
    if all(label.undecided for label in kept.values()):
        raise InputError(
            " ".join(("There are no human votes to compare with.", *voted.remarks))
            + " Give a table of them, or add them to a run with `label sample --pairs` and `label pull`. If they are a "
            f"column of the judge's table, map `winner` to it with {table_option('columns')}."
        )
    return voted


def _from_table(judged: Votes, table: Table) -> VoteLabels:
    is_same = judged.table is not None and is_same_source(table.source, judged.table.source)
    if judged.table and is_same:
        table = replace(table, columns={**judged.table.columns, "winner": "winner", **table.columns})
        if table.columns["winner"].lower() == judged.table.columns.get("winner", "winner").lower():
            raise InputError(
                "People's votes and the judge's are the same column. Map `winner` to people's with "
                f"{table_option('columns')}."
            )
    given = Votes.of_table(table, "labels")
    if not (is_same or (given.has_tasks and judged.has_tasks)):
        raise InputError(
            f"{(judged if given.has_tasks else given).rows[0].place}: the table needs a `task` or `question_id` "
            "column, to match people's votes with the judge's."
        )
    rows = [row for row in given.rows if row.vote.winner and row.vote.model_a != row.vote.model_b]
    if not rows:
        raise InputError(f"{given.rows[0].place}: no row has a winner between two different systems.")
    spelt = _respelt(rows, judged, from_sheet=table.is_sheet and not is_same)
    rows, remarks = [row for row in spelt if row.vote.match in judged.matches], []
    if unmatched := [row for row in spelt if row.vote.match not in judged.matches]:
        known = {name for row in judged.rows for name in _names(row.vote)}
        if refused := [row for row in unmatched if not (rows and _names(row.vote) <= known)]:
            raise InputError(
                f"{refused[0].place}: the vote on {refused[0].vote.match} matches no judged pair, such as "
                f"{next(iter(judged.matches))}. In all, {len(refused):,} of {plural(len(spelt), 'vote')} match none. "
                "Correct the names, or remove those rows."
            )
        remarks.append(
            f"Left out {len(unmatched):,} of people's {len(spelt):,} votes, on pairs that the judge did not compare, "
            f"such as {unmatched[0].vote.match}."
        )
    _check_probabilities(rows)
    if empty := sum(row.vote.winner is None for row in given.rows):
        remarks.append(
            f"Left out {plural(empty, 'row')} with no human vote. This is unbiased if those pairs were never sampled, "
            "but not if raters skipped the hard cases."
        )
    if any(row.vote.probability for row in rows):
        remarks.append(
            "The `probability` column is taken as the inclusion probability, and votes are weighted by its inverse."
        )
    return VoteLabels(_resolved([row.vote for row in rows]), tuple(remarks))


def _names(vote: Vote) -> set[tuple[tuple[str, ...], str]]:
    return {(fields, getattr(vote, name)) for fields in _PARTS for name in fields}


def _respelt(rows: list[VoteRow], judged: Votes, *, from_sheet: bool) -> list[VoteRow]:
    """The rows, with each name spelt as the judge's votes spell it. A name that matches none is left unchanged."""
    spelt: dict[str, dict[str, str]] = {}
    for fields in _PARTS:
        given = {getattr(row.vote, name): row.place for row in reversed(rows) for name in fields}
        known = (getattr(row.vote, name) for row in judged.rows for name in fields)
        spelt |= dict.fromkeys(fields, match_ids(given, known, from_sheet=from_sheet))
    return [
        row._replace(vote=Vote._make(spelt.get(name, {}).get(cell, cell) for name, cell in row.vote._asdict().items()))
        for row in rows
    ]


def _check_probabilities(rows: Sequence[VoteRow]) -> None:
    stated = {row.vote.match: row.vote.probability for row in rows if row.vote.probability}
    for place, vote, *_ in rows if stated else ():
        if vote.match not in stated:
            raise InputError(f"{place}: the probability is empty, though other votes have one.")
        if vote.probability not in (None, stated[vote.match]):
            raise InputError(f"{place}: the votes on {vote.match} give different probabilities. A pair has only one.")


def _resolved(votes: Sequence[Vote]) -> dict[Match, Label]:
    """A named rater's repeated votes count once. Votes with no rater are taken to be by different people."""
    labels = {}
    for match, own in sorted(grouped((vote.match, vote) for vote in votes).items()):
        probability = next((vote.probability for vote in own if vote.probability), None)
        by_rater = grouped(
            ((vote.rater.lower(), 0 if vote.rater else at), vote.score)
            for at, vote in enumerate(own)
            if vote.score is not None
        )
        rows = [
            TableRow("", match.key(match.a), on_balance(scores), rater, probability, {})
            for (rater, _), scores in by_rater.items()
        ]
        labels[match] = resolve(rows) if rows else UNDECIDED._replace(probability=probability)
    return labels


def on_balance(scores: Sequence[float]) -> float:
    """One voter's verdict from several votes on a pair, such as one in each order."""
    mean = fmean(scores)
    return 0.5 if mean == 0.5 else float(mean > 0.5)


def as_items(judged: Votes) -> Items:
    """Each match as an item of both of its systems, which scores 1 for a win, a half for a tie and 0 for a loss."""
    items = {}
    for match, rows in sorted(judged.matches.items()):
        scores = [score for row in rows if (score := row.vote.score) is not None]
        for key, score in _both_sides(match, on_balance(scores) if scores else 0.5):
            low, high = (score, score) if scores else (0, 1)
            items[key] = Item([ScoreBounds(key, low, high, {}, judged.families[match.task])])
    return items


def as_labels(labels: Mapping[Match, Label]) -> dict[Key, Label]:
    """The labels of `as_items`."""
    return {
        key: label._replace(value=value, raters=tuple(abs(each - (key.system == match.b)) for each in label.raters))
        for match, label in labels.items()
        for key, value in _both_sides(match, label.value)
    }


def _both_sides(match: Match, score: float) -> Iterator[tuple[Key, float]]:
    yield match.key(match.a), score
    yield match.key(match.b), 1 - score
