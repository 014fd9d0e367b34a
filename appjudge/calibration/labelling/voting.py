"""People's votes on a run's pairs, as `rank` and `agree` take them."""

from typing import Any, NamedTuple

from appjudge.base import listing, plural
from appjudge.calibration.labelling.cases import Pair
from appjudge.calibration.labelling.folder import Choice, LabelFolder, PairAnnotation, RunOrPath
from appjudge.calibration.labelling.sampling import inclusion_probabilities, is_pair_drawn, pair_strata, run_pairs
from appjudge.calibration.tables import Key
from appjudge.calibration.votes import Vote
from appjudge.judges.preferences import Winner

_WINNERS: dict[Choice | None, Winner] = {
    "left": "model_a",
    "right": "model_b",
    "tie": "tie",
    "both bad": "tie (bothbad)",
}


class StoredVotes(NamedTuple):
    votes: list[Vote]
    """Each rater's vote on each of the run's pairs. `model_a` was on the left, so its side is not the judge's."""
    is_random: bool
    """Whether they represent all of the run's pairs, and so have probabilities and can correct a ranking."""
    notes: list[str]


def stored_votes(run: RunOrPath) -> StoredVotes:
    """The votes that count. A pair that was only skipped has votes with no winner.

    So has a pair that lacks an app, with the probability 1, since nobody can vote on it.
    """
    folder = LabelFolder(run)
    stale = sum(each.case not in folder.pairs for each in folder.answers.votes if each.choice and not each.withdrawn)
    notes = [f"Left out {plural(stale, 'vote')} whose apps or task have since changed."] * bool(stale)
    if not folder.votes:
        return StoredVotes([], False, notes)
    pairs, decided = set(run_pairs(folder)), {each.case for each in folder.votes if each.choice}
    given = [each for each in folder.votes if each.choice or each.case not in decided]
    if outside := sum(folder.pairs[each.case].apps not in pairs for each in given):
        notes.append(f"Left out {plural(outside, 'vote')} on pairs that the run no longer compares.")
    probabilities, caveats = _probabilities(folder)
    votes = [_as_vote(folder, each, probabilities) for each in given if folder.pairs[each.case].apps in pairs]
    if probabilities:
        votes += [_between(*pair)._replace(probability=1) for pair in sorted(pairs) if not folder.pair_now(*pair)]
    return StoredVotes(votes, bool(probabilities), notes + caveats)


def vote_rows(folder: LabelFolder) -> list[dict[str, Any]]:
    """Every rater's vote or skip, with its reason."""
    probabilities, _ = _probabilities(folder)
    rows = (_as_vote(folder, each, probabilities)._asdict() | {"note": each.note} for each in folder.votes)
    return sorted(rows, key=lambda row: (row["task"], row["model_a"], row["model_b"], row["rater"]))


def _between(a: Key, b: Key) -> Vote:
    return Vote(task=a.task, model_a=a.system, model_b=b.system, winner=None, sample_a=a.sample, sample_b=b.sample)


def _as_vote(folder: LabelFolder, given: PairAnnotation, probabilities: dict[Pair, float]) -> Vote:
    case = folder.pairs[given.case]
    return _between(case.left, case.right)._replace(
        winner=_WINNERS.get(given.choice), rater=given.rater, probability=probabilities.get(case.apps)
    )


def _probabilities(folder: LabelFolder) -> tuple[dict[Pair, float], list[str]]:
    """The answered pairs' inclusion probabilities, or none at all if no vote represents some part of the run."""
    answered = {folder.pairs[each.case].apps for each in folder.votes}
    on_time = {case.apps for case in folder.pairs.values() if not case.late}
    probabilities: dict[Pair, float] = {}
    lacking, waiting = [], 0
    for system, pairs in sorted(pair_strata(folder, folder.sample.seed).items()):
        drawn = [pair for pair in pairs if is_pair_drawn(folder.sample, system, pair)]
        strata = {pair: "drawn" if pair in on_time else "late" for pair in drawn}
        probabilities |= (own := inclusion_probabilities(strata, answered, len(pairs)))
        lacking += [system] * (not own)
        waiting += len(drawn) - len(own)
    if lacking:
        return {}, [
            f"The votes are not a random sample yet: some pairs of {listing(lacking, 20)} are new, changed or still "
            "waiting, and no vote represents them. Run `label sample --pairs` and `label push` again, and have people "
            "vote on the remaining pairs."
        ]
    return probabilities, [
        f"The sample has {plural(waiting, 'pair')} with no vote yet. The other pairs are reweighted to represent them, "
        "which is unbiased if raters took the pairs in order, but not if they chose among them."
    ] * bool(waiting)
