"""A run's preferences as votes, and what is said of them in the terminal and in the report alike."""

import json
from collections import Counter

import numpy as np

from appjudge.base import clip, plural
from appjudge.calibration.columns import FAMILY
from appjudge.calibration.results import Resampling
from appjudge.calibration.stats.estimates import SystemEstimate, SystemScores, estimate
from appjudge.calibration.votes import required_preferences
from appjudge.runs.folder import Run


def vote_rows(run: Run) -> str:
    """JSON Lines in the Arena's columns, with a row for every pair. An undecided one has no winner."""
    rows = (
        {
            "task": each.task,
            "model_a": each.a.system,
            "model_b": each.b.system,
            "sample_a": each.a.sample,
            "sample_b": each.b.sample,
            **each.model_dump(include={"winner", "reason", "follows_order", "choices"}),
            "tags": run.tasks[each.task].tags,
            FAMILY: run.families[each.task],
        }
        for each in required_preferences(run)
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def order_rate(run: Run) -> SystemEstimate | None:
    """The share of the pairs that the judges decided whose answer changed with the order. Whole tasks are resampled."""
    if not (judged := [each for each in run.preferences if each.choices and each.winner]):
        return None
    families, family = np.unique([run.families[each.task] for each in judged], return_inverse=True)
    changed = np.array([each.follows_order for each in judged], dtype=float)
    return estimate([SystemScores(family, changed, changed)], len(families), *Resampling())[0]


def preference_summary(run: Run) -> list[str]:
    """The counts, the rate at which answers followed the order, and why pairs are undecided."""
    pairs = run.preferences
    count = Counter(each.winner for each in pairs)
    lines = [
        f"{plural(len(pairs), 'pair')}: {count['model_a'] + count['model_b']:,} with a winner, {count['tie']:,} tied, "
        f"{count['tie (bothbad)']:,} both bad, {count[None]:,} undecided."
    ]
    if by_rule := sum(each.winner is not None and not each.choices for each in pairs):
        lines.append(
            f"Decided with no model, as an app does not start or both are the same: {plural(by_rule, 'pair')}."
        )
    if own := sum(not each.is_between_systems for each in pairs):
        lines.append(f"Between two samples of one system, and so in no ranking: {plural(own, 'pair')}.")
    if rate := order_rate(run):
        changed, (low, high) = sum(each.follows_order for each in pairs), rate.interval
        judged = sum(bool(each.choices and each.winner) for each in pairs)
        lines.append(
            f"The answer changed with the order in {changed:,} of {plural(judged, 'judged pair')}, which makes a tie: "
            f"{rate.value:.0%} (95% interval {low:.0%} to {high:.0%})."
        )
    causes = Counter(each.reason for each in pairs if each.winner is None)
    return lines + [
        f"Undecided, {plural(times, 'pair')}: {clip(reason, 300)}" for reason, times in causes.most_common(5)
    ]
