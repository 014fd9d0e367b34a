"""The rule that decides whether the evidence which a verdict cites can bear it out.

Judges that only read code pass too much, and judges that only click blame the app for their own misses.
So a `yes` needs something seen in the browser, and a failure of behaviour must have happened twice.
"""

import re
from collections.abc import Collection, Sequence

from appjudge.agents.evidence import Evidence, Trial
from appjudge.tasks.task import Checkpoint, Verdict

NO_EVIDENCE = "it cites no recorded evidence"

_VIEWS = ("page", "phone", "description", "check.overflow", "check.accessibility", "check.resources", "check.values")


def recorded(cited: Sequence[str], shown: Collection[str]) -> tuple[str, ...]:
    """The ids among the citations that name evidence which the judge was shown. `t3` means all its steps."""
    words = [word.rstrip(".") for citation in cited for word in re.findall(r"[\w.]+", citation.lower())]
    ids = (id for word in words for id in shown if id == word or (word != "check" and id.startswith(f"{word}.")))
    return tuple(dict.fromkeys(ids))


def objection(checkpoint: Checkpoint, verdict: Verdict, cited: Sequence[str], evidence: Evidence) -> str | None:
    """Why the verdict cannot be accepted, or None if it can. `cited` holds recorded ids only."""
    if verdict == "unknown":
        return None
    if not cited:
        return NO_EVIDENCE
    if evidence.exploration.skipped:
        return None
    steps = [
        (trial, index)
        for trial in evidence.exploration.trials
        for index, (id, _) in enumerate(trial.numbered())
        if id in cited
    ]
    seen = [(trial, index) for trial, index in steps if _shows_something(trial, index, checkpoint)]
    looked = any(id in _VIEWS for id in cited)
    by_looks = looked and checkpoint.dimension != "dynamic"

    if verdict == "yes":
        # A failed expectation may be the tester's wrong guess at wording, with the right result on show.
        if by_looks or any(not trial.steps[index].froze for trial, index in seen):
            return None
        return "it cites nothing that was seen to work in the browser"

    if _shown_absent(checkpoint, cited, evidence, pages_cited=looked or bool(steps)):
        return None
    failures = [(trial, index) for trial, index in seen if trial.steps[index].status != "ok"]
    # Where the tester ended up lost, steps that went well show no failure, however unfinished they look.
    wrong_results = [(trial, index) for trial, index in seen if trial.steps[-1].status != "missed"]
    if any(trial.recurs(index) for trial, index in failures or wrong_results):
        return None
    if seen and not (failures or wrong_results):
        return "the tester lost its way, and saw nothing fail"
    doubts = [(trial.repeat or trial.steps)[-1].doubt for trial, _ in seen] + [evidence.opening.doubt]
    if doubt := next(filter(None, doubts), None):
        return f"the failure may be our doing: {doubt}"
    if failures or (seen and not by_looks):
        return "the failure that it cites did not happen again on a fresh page"
    # What the tester could not find on one screen may be on another.
    if by_looks and not any(trial.steps[index].status == "missed" for trial, index in steps):
        return None
    return "it cites neither a failure seen in the browser nor a search that found nothing"


def _shows_something(trial: Trial, index: int, checkpoint: Checkpoint) -> bool:
    """A step that was not carried out tells of the tester, and one before any action tells only of looks."""
    if trial.steps[index].status in ("missed", "fault"):
        return False
    acted = any(result.step.acts and result.status != "missed" for result in trial.steps[: index + 1])
    return acted or checkpoint.dimension != "dynamic"


def _shown_absent(checkpoint: Checkpoint, cited: Sequence[str], evidence: Evidence, *, pages_cited: bool) -> bool:
    """A feature is absent when both the source and the pages lack it."""
    if any(search.id in cited and not search.hits for search in evidence.searches_of(checkpoint.id)):
        return True
    return pages_cited and any(
        finding.id in cited and finding.kind == "missing" and finding.checkpoint in (checkpoint.id, None)
        for finding in evidence.review.findings
    )
