"""Evidence as lines of text, for a model or for a person."""

from collections.abc import Iterator, Sequence

from appjudge.agents.evidence import Finding, Search, StepResult, Trial
from appjudge.base import clip, quote

MAX_PAGE = 12_000
_FEW_CHANGES = 4

_STATUS_WORDS = {"missed": "NOT DONE", "unmet": "NOT MET", "hang": "HANG", "crash": "CRASH", "fault": "TESTER'S FAULT"}


def page_lines(lines: Sequence[str]) -> list[str]:
    """A snapshot, cut to a size that a prompt can hold. Long runs of like cells are thinned first."""
    kept: list[str] = []
    run: list[str] = []
    for line in (*lines, ""):
        if run and line.partition("target=")[0] != run[0].partition("target=")[0]:
            kept += run if len(run) <= 12 else [*run[:3], f"[… {len(run) - 4} more like these …]", run[-1]]
            run = []
        run.append(line)
    size = 0
    for count, line in enumerate(kept):
        if (size := size + len(line)) > MAX_PAGE:
            return [*kept[:count], f"[… {len(kept) - count} more lines are not shown]"]
    return kept


def step_line(result: StepResult) -> str:
    if result.status == "ok":
        return f"{result.step}" + (": met" if result.step.do == "expect" else "") + _aside(result.detail)
    return f"{result.step}: {_STATUS_WORDS[result.status]}, {result.detail}"


def _aside(detail: str) -> str:
    return f" ({detail})" if detail else ""


class Shown:
    """The long changes that one request has spelt out. Checkpoints often start by going to the same screen."""

    def __init__(self) -> None:
        self._steps: dict[tuple[str, ...], str] = {}

    def once(self, id: str, changes: Sequence[str]) -> Sequence[str]:
        first = self._steps.setdefault(tuple(changes), id) if len(changes) > _FEW_CHANGES else id
        return changes if first == id else (f"(the same {len(changes)} changes as at {first})",)


def trial_lines(trial: Trial, shown: Shown | None = None) -> Iterator[str]:
    doubt = None
    for id, result in trial.numbered():
        yield f"{id} {step_line(result)}"
        yield from (f"    {change}" for change in (shown.once(id, _changes(result)) if shown else _changes(result)))
        yield from (f"    ! {event}" for event in result.events[:8])
        if result.doubt != doubt:
            doubt = result.doubt
            yield f"    ! from here on, a failure may be the tester's doing: {doubt}"
    if trial.repeat:
        yield _repeat_line(trial)
    if trial.note:
        yield f"Tester's opinion: {clip(trial.note, 500)}"


def _changes(result: StepResult) -> Sequence[str]:
    step, changes = result.step, result.changes
    if step.do in ("fill", "select") and result.status == "ok":
        # That the field now holds what was put in it goes without saying.
        echo = f"value={quote(step.value or '')}"
        for at in range(1, len(changes)):
            if echo in changes[at] and changes[at - 1][1:].split("value=")[0] == changes[at][1:].split("value=")[0]:
                return (*changes[: at - 1], *changes[at + 1 :])
    if not changes and result.status == "ok" and step.do in ("click", "press", "drag") and not result.graphical:
        return ("(no text changed)",)
    return changes


def _repeat_line(trial: Trial) -> str:
    for (id, first), again in zip(trial.numbered(), trial.repeat, strict=False):
        if first.status != again.status:
            return f"Repeated on a fresh page, {id} went differently: {step_line(again)}"
        if first.changes != again.changes:
            return f"Repeated on a fresh page, {id} showed other text: {clip(' '.join(again.changes), 300)}"
    return "Repeated on a fresh page, with the same results."


def finding_line(finding: Finding) -> str:
    about = f" about {finding.checkpoint}" if finding.checkpoint else ""
    place = f" [{finding.file}:{finding.line}: {finding.excerpt}]" if finding.file else ""
    return f"{finding.id} {finding.kind}{about}: {finding.text}{place}"


def search_lines(search: Search) -> Iterator[str]:
    terms = ", ".join(map(quote, search.terms))
    yield f"{search.id} searched the source and the pages seen for {terms}" + (":" if search.hits else ": no match")
    yield from (f"    {hit}" for hit in search.hits)
