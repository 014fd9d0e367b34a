"""Votes between two apps, by a judge or by people: from a run's preferences, or from a table in the Arena's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

from appjudge.base import InputError, argument, clip, listing, plural
from appjudge.calibration.columns import FAMILY, VOTE_COLUMNS, VOTE_MARKS
from appjudge.calibration.items import Item, JudgeScores, Scores, family_notes, opened, table_families
from appjudge.calibration.metrics import PREFERENCE, Metric, ScoreBounds
from appjudge.calibration.tables import (
    Key,
    Table,
    check_mapping,
    holds_votes,
    load_rows,
    probability_of,
    require_columns,
    table_option,
    text_of,
    underscored_columns,
)
from appjudge.judges.preferences import Preference, Winner
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import Row
from appjudge.tasks.readers.sheets import column_name

_OTHER_NAMES = {"task": "question_id", "rater": "judge"}
_SHARES: dict[Winner | None, float] = {"model_a": 1, "model_b": 0, "tie": 0.5, "tie (bothbad)": 0.5}


class Match(NamedTuple):
    """Two systems' apps for a task, in the order of the systems' names."""

    task: str
    a: str
    b: str
    sample_a: str
    sample_b: str

    def key(self, system: str) -> Key:
        """The match as an item of one of its systems, named after the opponent."""
        _, a, b, sample_a, sample_b = self
        own, opponent, sample = (sample_a, b, sample_b) if system == a else (sample_b, a, sample_a)
        return Key(system, self.task, own, f"{opponent}@{sample}" if sample else opponent)

    def __str__(self) -> str:
        a, b = (f"{name!r}" + f" (sample {sample!r})" * bool(sample) for name, sample in (self[1::2], self[2::2]))
        return f"{a} against {b} on task {self.task!r}"


class Vote(NamedTuple):
    """One preference between two systems' apps for a task, in the Arena's columns."""

    task: str
    model_a: str
    model_b: str
    winner: Winner | None
    """None if it is undecided: the judge gave no answer, or a rater could not tell."""
    sample_a: str = ""
    sample_b: str = ""
    rater: str = ""
    probability: float | None = None
    """The chance that this pair was in the sample that people voted on."""

    @classmethod
    def of(cls, pair: Preference) -> Self:
        return cls(pair.task, pair.a.system, pair.b.system, pair.winner, pair.a.sample or "", pair.b.sample or "")

    @property
    def match(self) -> Match:
        """The same, whichever way round the pair is written."""
        if self.model_a < self.model_b:
            return Match(self.task, self.model_a, self.model_b, self.sample_a, self.sample_b)
        return Match(self.task, self.model_b, self.model_a, self.sample_b, self.sample_a)

    @property
    def score(self) -> float | None:
        """1 if the first system of `match` won, 0 if it lost, and a half for a tie."""
        share = _SHARES.get(self.winner)
        return share if share is None or self.model_a < self.model_b else 1 - share


class VoteRow(NamedTuple):
    place: str
    vote: Vote
    tags: Mapping[str, Any]
    family: str = ""


@dataclass(frozen=True)
class Votes:
    """The votes of a run or a table."""

    rows: Sequence[VoteRow]
    run: Run | None = None
    table: Table | None = None
    has_tasks: bool = True
    """If not, each vote is a task of its own, named after its row."""

    @classmethod
    def of_run(cls, run: Run) -> Self:
        votes = map(Vote.of, required_preferences(run))
        return cls([VoteRow(str(run.path), vote, run.tasks[vote.task].tags) for vote in votes], run)

    @classmethod
    def of_table(cls, table: Table, what: str, rows: list[Row] | None = None) -> Self:
        """`what` is "scores" for a judge's votes, and "labels" for people's."""
        check_mapping(table, VOTE_COLUMNS)
        if table.scale != (0, 1):
            raise InputError(f"Votes have no scale. Omit {table_option('scale', what)}.")
        rows = rows or load_rows(table, what)
        present = underscored_columns(rows)
        names = (*_OTHER_NAMES.items(), *zip(VOTE_COLUMNS, VOTE_COLUMNS, strict=True))
        columns = {ours: present[name] for ours, name in names if name in present}
        columns |= {ours: column_name(theirs) for ours, theirs in table.columns.items()}
        require_columns(replace(table, columns=columns), what, rows, (*VOTE_MARKS, *table.columns))
        votes = [_vote_row(row, number, columns, what) for number, row in enumerate(rows, 1)]
        return cls(votes, table=table, has_tasks="task" in columns)

    @cached_property
    def matches(self) -> dict[Match, list[VoteRow]]:
        """The votes between two different systems, by their pair of apps."""
        between = grouped((row.vote.match, row) for row in self.rows if row.vote.model_a != row.vote.model_b)
        if not between:
            raise InputError(f"{self.rows[0].place}: every vote is between a system and itself. Two are needed.")
        return between

    @cached_property
    def systems(self) -> set[str]:
        """Those that have a vote against another."""
        return {system for match in self.matches for system in (match.a, match.b)}

    @property
    def has_undecided(self) -> bool:
        return any(row.vote.winner is None for rows in self.matches.values() for row in rows)

    @cached_property
    def families(self) -> dict[str, str]:
        if self.run:
            return self.run.families
        return table_families([(row.vote.task, row.family, row.tags) for row in self.rows])

    def tagged(self) -> dict[tuple[Match, int], Item]:
        """Each vote with its tags, by its match and its place among that match's rows."""
        return {
            (match, at): Item([ScoreBounds(match.key(match.a), 0, 1, row.tags)])
            for match, rows in self.matches.items()
            for at, row in enumerate(rows)
        }

    def left_out(self) -> dict[str, str]:
        """The systems that have no vote against another, each with the reason."""
        named = self.run.counts().keys() if self.run else {row.vote.model_a for row in self.rows}
        return dict.fromkeys(sorted(named - self.systems), "it was never compared with another system")

    def notes(self) -> Iterable[str]:
        """What a reader should know about how the rows became votes."""
        if own := len(self.rows) - sum(map(len, self.matches.values())):
            yield f"Left out {plural(own, 'vote')} between a system and itself."
        if not self.has_tasks:
            yield (
                "The table has no `task` or `question_id` column, so each vote is taken as a task of its own. If "
                "several are on one task, the intervals are too narrow: map `task` to its column with "
                f"{argument('columns')}."
            )
        yield from family_notes({match.task: self.families[match.task] for match in self.matches})


def required_preferences(run: Run) -> tuple[Preference, ...]:
    if not run.preferences:
        raise InputError(f"{run.path}: this run has no preferences. Compare its apps with `prefer` first.")
    return run.preferences


def read_votes(scores: Scores) -> Votes:
    source = opened(scores)
    return Votes.of_run(source) if isinstance(source, Run) else Votes.of_table(source, "scores")


def read_judged(scores: Scores, metric: Metric | None) -> JudgeScores | Votes:
    """A run's or a table's scores, or its votes if the metric or the table's columns call for them."""
    if metric == PREFERENCE:
        return read_votes(scores)
    if isinstance(source := opened(scores), Run):
        return JudgeScores(source)
    if not holds_votes(source, rows := load_rows(source, "scores")):
        return JudgeScores(source, rows)
    if metric:
        raise InputError(f"A table of votes has no metric but {PREFERENCE}. Omit {argument('metric')}.")
    return Votes.of_table(source, "scores", rows)


def _vote_row(row: Row, number: int, columns: Mapping[str, str], what: str) -> VoteRow:
    cell = {ours: text_of(row.fields.get(theirs)) for ours, theirs in columns.items()}
    for ours in ("task", "model_a", "model_b"):
        if cell.get(ours) == "":
            raise InputError(f"{row.place}: `{columns[ours]}` is empty. Fill it in, or remove the row.")
    if (winner := _winner(cell["winner"])) is None and cell["winner"]:
        raise InputError(
            f"{row.place}: {clip(cell['winner'], 40)!r} is not a winner. Use {listing(map(str, _SHARES))}, or leave it "
            "empty if the pair is undecided."
        )
    vote = Vote(
        cell.get("task") or f"row {number}",
        cell["model_a"],
        cell["model_b"],
        winner,
        cell.get("sample_a", ""),
        cell.get("sample_b", ""),
        cell.get("rater", ""),
        probability_of(cell.get("probability", ""), row.place) if what == "labels" else None,
    )
    return VoteRow(row.place, vote, row.fields, cell.get(FAMILY, ""))


@lru_cache(maxsize=64)
def _winner(text: str) -> Winner | None:
    """Published votes also have `both_bad`, and ties with a reason, such as `tie (inconsistent)`."""
    spelt = re.sub(r"[\s_-]", "", text.lower())
    if re.fullmatch(r"bothbad|tie\(bothbad\)", spelt):
        return "tie (bothbad)"
    if re.fullmatch(r"tie(\(\w+\))?", spelt):
        return "tie"
    return "model_a" if spelt == "modela" else "model_b" if spelt == "modelb" else None
