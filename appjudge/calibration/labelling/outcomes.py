"""Scoring a rater's answers by the judge's scoring rule, without using any of the judge's verdicts."""

from collections.abc import Iterable, Mapping

from appjudge.calibration.labelling.cases import LabelCase, questions
from appjudge.calibration.labelling.folder import Annotation, LabelFolder, TableLabel
from appjudge.calibration.labels import ADJUDICATOR
from appjudge.calibration.tables import Key
from appjudge.judges.scorecard import VALUES, Scorecard, ScoringRule
from appjudge.judges.scorers.dimensions import mean_bounds
from appjudge.judges.verdicts import CheckpointResult
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import DIMENSIONS, Task, Verdict


def scores_of(form: Annotation, folder: LabelFolder) -> dict[Key, float | None]:
    """A score for each checkpoint; for a whole app, also for each dimension and for passing. None is undecided.

    The answer on static quality takes the place of the built-in checks: the dimension gets the lower of the two.

    A dimension or an outcome is left out if it rests on a checkpoint that has been added or reworded since. Keeping
    the outcomes that the other answers already decide would keep mostly failures, and bias every estimate.
    """
    case = folder.cases[form.case]
    task = folder.run.tasks[case.task]
    scores = {
        case.key._replace(item=each.id): value_of(form.answers[each.id])
        for each in task.checkpoints
        if each.id in form.answers
    }
    if case.unit == "checkpoint":
        return scores
    if not (settings := folder.run.settings).has_dimensions:
        if len(scores) < len(task.checkpoints):
            return scores
        return scores | {
            case.key: _passes(scorecard_of(form.answers, task, settings.rule).overall(), settings.threshold)
        }
    asked = {name: [each for each in questions(task) if each.dimension == name] for name in DIMENSIONS}
    bounds = {
        name: mean_bounds(own, form.answers)
        for name, own in asked.items()
        if all(each.id in form.answers for each in own)
    }
    if static := bounds.get("static"):
        looks = value_of(form.looks)
        bounds["static"] = min(static[0], looks or 0), min(static[1], 1 if looks is None else looks)
    scores |= {case.key._replace(dimension=name): low if low == high else None for name, (low, high) in bounds.items()}
    if len(bounds) < len(DIMENSIONS):
        return scores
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


def rows_by_case(folder: LabelFolder) -> dict[str, list[TableLabel]]:
    """The imported scores that fall within each case of the sample."""
    drawn = {case.key: case.id for case in folder.cases.values() if not case.unsure}
    scored = (row for row in folder.rows if row.score is not None)
    return grouped((drawn[key], row) for row in scored for key in {row.key, row.key.app} if key in drawn)


def value_of(verdict: Verdict) -> float | None:
    return None if verdict == "unknown" else float(VALUES[verdict])


def split_cases(folder: LabelFolder, *, any_answer: bool = False) -> list[LabelCase]:
    """The cases on whose outcome, or with `any_answer` on any answer, raters disagree. "Cannot tell" is ignored."""
    given = [
        (form.case, *score) for form in folder.forms if not form.final for score in scores_of(form, folder).items()
    ]
    for id, rows in rows_by_case(folder).items():
        given += [(id, row.key, row.score) for row in rows if row.rater.lower() != ADJUDICATOR]
    seen: dict[tuple[str, Key], set[float]] = {}
    for id, key, score in given:
        if score is not None and (any_answer or key == folder.cases[id].key):
            seen.setdefault((id, key), set()).add(score)
    split = {id for (id, _), scores in seen.items() if len(scores) > 1}
    return [case for case in folder.cases.values() if case.id in split]
