"""Scoring a rater's answers by the judge's scoring rule, without using any of the judge's verdicts."""

from collections.abc import Iterable, Mapping

from appjudge.calibration.labelling.cases import LabelCase, questions
from appjudge.calibration.labelling.folder import Annotation, LabelFolder
from appjudge.calibration.tables import Key
from appjudge.judges.scorecard import VALUES, Scorecard, ScoringRule
from appjudge.judges.scorers.dimensions import mean_bounds
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.task import DIMENSIONS, Task, Verdict


def scores_of(form: Annotation, folder: LabelFolder) -> dict[Key, float | None]:
    """A score for each checkpoint; for a whole app, also for each dimension and for passing. None is undecided.

    The answer on static quality takes the place of the built-in checks: the dimension gets the lower of the two.
    """
    case = folder.cases[form.case]
    task = folder.run.tasks[case.task]
    scores = {
        case.key._replace(item=each.id): _value(form.answers[each.id])
        for each in task.checkpoints
        if each.id in form.answers
    }
    if case.unit == "checkpoint":
        return scores
    if not (settings := folder.run.settings).has_dimensions:
        return scores | {
            case.key: _passes(scorecard_of(form.answers, task, settings.rule).overall(), settings.threshold)
        }
    bounds = {
        dimension: mean_bounds([each for each in questions(task) if each.dimension == dimension], form.answers)
        for dimension in DIMENSIONS
    }
    looks = _value(form.looks)
    bounds["static"] = min(bounds["static"][0], looks or 0), min(bounds["static"][1], 1 if looks is None else looks)
    scores |= {case.key._replace(dimension=name): low if low == high else None for name, (low, high) in bounds.items()}
    return scores | {case.key: _passes(map(min, zip(*bounds.values(), strict=True)), settings.threshold)}


def scorecard_of(verdicts: Mapping[str, Verdict], task: Task, rule: ScoringRule) -> Scorecard:
    """The scorecard that people's verdicts on all of a task's checkpoints give."""
    results = [
        CheckpointResult(id=each.id, dimension=each.dimension, verdict=verdicts[each.id], reason="")
        for each in task.checkpoints
    ]
    return Scorecard(rule, task, results)


def _passes(bounds: Iterable[float], threshold: float) -> float | None:
    at_worst, at_best = (end >= threshold for end in bounds)
    return float(at_worst) if at_worst == at_best else None


def keys_of(case: LabelCase, folder: LabelFolder) -> list[Key]:
    """The items that a label on the case would score."""
    if case.unit == "checkpoint":
        return [case.key]
    checkpoints = (case.key._replace(item=each.id) for each in folder.run.tasks[case.task].checkpoints)
    return [case.key, *checkpoints, *(case.key._replace(dimension=name) for name in DIMENSIONS)]


def _value(verdict: Verdict) -> float | None:
    return None if verdict == "unknown" else float(VALUES[verdict])


def split_cases(folder: LabelFolder, *, any_answer: bool = False) -> list[LabelCase]:
    """The cases on whose outcome, or with `any_answer` on any answer, raters disagree. "Cannot tell" is ignored."""
    seen: dict[tuple[str, Key], set[float]] = {}
    for form in folder.forms:
        for key, score in scores_of(form, folder).items():
            if not form.final and score is not None and (any_answer or key == folder.cases[form.case].key):
                seen.setdefault((form.case, key), set()).add(score)
    split = {id for (id, _), scores in seen.items() if len(scores) > 1}
    return [case for case in folder.cases.values() if case.id in split]
