"""Reading Label Studio's results: its API's tasks, and its JSON, JSON-MIN and CSV exports.

Its API does not validate answers, so every one is checked here.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar, get_args

from appjudge.base import argument, clip, parse_json
from appjudge.calibration.labelling.cases import LabelCase
from appjudge.calibration.labelling.folder import (
    Annotation,
    Choice,
    LabelFolder,
    PairAnnotation,
    SentItem,
    UnblindedEvent,
)
from appjudge.calibration.tables import text_of
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.documents import Row
from appjudge.tasks.task import DIMENSIONS, Verdict

STARS = 5
_VERDICTS: dict[str, Verdict] = {"yes": "yes", "partial": "partial", "no": "no", "cannot tell": "unknown"}
_VOTES: dict[str, Choice] = {each: each for each in get_args(Choice)}

_Choice = TypeVar("_Choice")


class _Invalid(Exception):
    pass


@dataclass
class ParsedExport:
    forms: list[Annotation | PairAnnotation] = field(default_factory=list)
    second_looks: list[UnblindedEvent] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    tasks: int = 0
    skips: list[str] = field(default_factory=list)
    """The id of each skipped case of one app. A skipped pair has "" here, and is among the forms."""
    drafts: int = 0
    origins: set[str] = field(default_factory=set)


def is_export(row: Row) -> bool:
    fields = row.fields if isinstance(row.fields, Mapping) else {}
    return isinstance(fields.get("data"), Mapping) or text_of(fields.get("case")).startswith("case-")


def read_results(rows: Iterable[Row], folder: LabelFolder, *, pulled: bool = False, name: str = "") -> ParsedExport:
    """Parse Label Studio's tasks. If one person gave all the labels, `name` names that rater."""
    results = ParsedExport()
    for place, task in rows:
        results.tasks += 1
        if not is_export(Row(place, task)):
            results.invalid.append(f"{place}: this task was not created by appjudge")
            continue
        data = task["data"] if isinstance(task.get("data"), Mapping) else task
        origin = f"{task.get('id')} of {_time(task.get('created_at'))}" if pulled else ""
        results.origins.add(origin)
        results.drafts += len(_listed(task.get("drafts")))
        for given in _annotations(task, nested=data is not task):
            case = folder.drawn.get(id := text_of(data.get("case")).removeprefix("case-"))
            if given.get("was_cancelled"):
                results.skips.append(id if isinstance(case, LabelCase) else "")
                if id not in folder.pairs:
                    continue
            try:
                if id in folder.sent:
                    results.second_looks.append(_second_look(given, folder.sent[id], _submitted(given, origin, name)))
                    continue
                if case is None:
                    raise _Invalid("its case is not among those drawn for this run")
                if not folder.standing(id):
                    raise _Invalid("the app or its task has changed since the case was drawn")
                submitted = _submitted(given, origin, name) | {"case": id}
                results.forms.append(
                    _vote(given, submitted) if id in folder.pairs else _form(given, data, submitted, folder)
                )
            except _Invalid as error:
                results.invalid.append(f"{place}{f' ({case})' if case else ''}, {_rater(given) or 'a label'}: {error}")
    return results


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _annotations(task: Mapping[str, Any], *, nested: bool) -> Iterator[Mapping[str, Any]]:
    """The task's annotations, each with its answers by name, as the flat exports have them."""
    if not nested:
        if any(
            text_of(task.get(name)) for name in ("annotation_id", "annotator", "looks", "answer_0", "verdict", "vote")
        ):
            yield task
        return
    for annotation in _listed(task.get("annotations")):
        annotation = annotation if isinstance(annotation, Mapping) else {}
        results = (result for result in _listed(annotation.get("result")) if isinstance(result, Mapping))
        answers = grouped((str(result.get("from_name")), result.get("value")) for result in results)
        yield {**answers, **annotation}


def _values(cell: object) -> list[object]:
    """An answer without the lists and maps around it, which differ by export and by control."""
    if isinstance(cell, list):
        return [value for each in cell for value in _values(each)]
    if isinstance(cell, Mapping):
        return _values([cell.get(name) for name in ("choices", "rating", "number", "text")])
    return [cell] if text_of(cell) else []


def _choice(given: Mapping[str, Any], name: str, question: str, known: Mapping[str, _Choice]) -> _Choice:
    choices = [text_of(value) for value in _values(given.get(name))]
    if not choices:
        raise _Invalid(f"{question} has no answer")
    if len(choices) > 1 or choices[0].lower() not in known:
        answer, (*others, last) = clip(", ".join(choices), 40), map(str.capitalize, known)
        raise _Invalid(f"the answer {answer!r} to {question} is not one of {', '.join(others)} and {last}")
    return known[choices[0].lower()]


def _rating(given: Mapping[str, Any], name: str) -> int:
    """Clicking a star again clears it, which is stored as 0."""
    cell = given.get(name)
    with suppress(TypeError, ValueError):
        cell = parse_json(cell)  # type: ignore[arg-type]  # A CSV export has it as JSON.
    stars = ", ".join(map(text_of, _values(cell))) or "0"
    if stars not in map(str, range(STARS + 1)):
        raise _Invalid(f"the rating {clip(stars, 20)} for {name} is not from 1 to {STARS}")
    return int(stars)


def _rater(given: Mapping[str, Any]) -> str:
    who = given.get("completed_by", given.get("annotator"))
    name = text_of(who.get("id") or who.get("email") if isinstance(who, Mapping) else who)
    return f"rater-{name}" if name.isdigit() else name


def _time(cell: object) -> str:
    try:
        return datetime.fromisoformat(text_of(cell)).astimezone(UTC).isoformat(timespec="microseconds")
    except (ValueError, OverflowError):
        return ""


def _submitted(given: Mapping[str, Any], origin: str, name: str) -> dict[str, Any]:
    """The fields that every kind of answer has."""
    if not (_rater(given) or name):
        raise _Invalid(f"it has no rater; name one with {argument('rater')}")
    return {
        "account": _rater(given),
        "name": name,
        "given_at": _time(given.get("created_at")),
        "edited_at": _time(given.get("updated_at")),
        "note": "\n".join(map(str, _values(given.get("note")))),
        "origin": origin,
    }


def _second_look(given: Mapping[str, Any], item: SentItem, submitted: dict[str, Any]) -> UnblindedEvent:
    if (verdict := _choice(given, "verdict", "the second look", _VERDICTS)) == "partial" and not item.key.item:
        raise _Invalid("an app passes or does not, so its answer cannot be Partial")
    return UnblindedEvent(kind="second look", key=item.key, case=item.case, verdict=verdict, **submitted)


def _vote(given: Mapping[str, Any], submitted: dict[str, Any]) -> PairAnnotation:
    choice = None if given.get("was_cancelled") else _choice(given, "vote", "the vote", _VOTES)
    return PairAnnotation(choice=choice, **submitted)


def _form(
    given: Mapping[str, Any], data: Mapping[str, Any], submitted: dict[str, Any], folder: LabelFolder
) -> Annotation:
    asked = folder.versions[submitted["case"]].asked
    if _values(given.get(f"answer_{len(asked)}")):
        raise _Invalid(f"it has more answers than the case has questions ({len(asked)})")
    return Annotation(
        final=data.get("round") == "final",
        answers={each.id: _choice(given, f"answer_{at}", repr(each.id), _VERDICTS) for at, each in enumerate(asked)},
        looks=_choice(given, "looks", "the question on static quality", _VERDICTS),
        ratings={each: stars for each in DIMENSIONS if (stars := _rating(given, each))},
        **submitted,
    )
