"""A system's replies, appended one row at a time to a JSON Lines file that `judge` can read directly."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from appjudge.base import Frozen, InputError, argument, explain, listing
from appjudge.datasets.contestants import how_to_name_systems
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Usage
from appjudge.tasks.app import GenerationPrompt
from appjudge.tasks.readers.documents import read_bytes
from appjudge.tasks.readers.replies import in_doubt
from appjudge.writing import append_line, write_atomically

Slot = tuple[str, str]
"""A task's id and a sample's number. If a task has one sample, it is stored with no number and counts as sample 1."""


class Generation(Frozen):
    """One row of a reply file: a model's reply to one task, with the request and settings that produced it."""

    id: str
    sample: str | None = None
    response: str | None
    """None if the model call failed, in which case `error` says why."""
    stop: Literal["end", "cut_off", "refusal"] | None = None
    error: str | None = None
    instructions: str
    request: str
    model: str
    temperature: float | None = None
    max_tokens: int
    effort: str | None = None
    extra_body: str | None = None
    version: str | None = None
    """The model that answered, as the server names it."""
    checked: bool = False
    """False in a row of an earlier version of appjudge, which stored a reply however the server had ended it."""
    usage: Usage
    written_at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def slot(self) -> Slot:
        return self.id, self.sample or "1"

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may hold a server's outage in place of the model's answer."""
        return in_doubt(dict(self))


class ReplyFile:
    def __init__(self, folder: Path, system: str) -> None:
        self.path = folder / f"{system}.jsonl"
        self._replaced = folder / f".{system}.replaced.jsonl"
        self.rows: dict[Slot, Generation] = {}
        lines = read_bytes(self.path).split(b"\n") if self.path.exists() else [b""]
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._keep(Generation.model_validate_json(line))
            except ValidationError as error:
                # A killed process leaves half a row at the very end.
                if number < len(lines) or error.errors()[0]["type"] != "json_invalid":
                    raise InputError(
                        f"{self.path}, line {number}: this is not a row that `generate` wrote ({explain(error)}). "
                        f"Choose another {argument('out')}, or name a new system {how_to_name_systems()}."
                    ) from None
        if lines[-1] or sum(map(bool, lines)) > len(self.rows):
            self._rewrite()

    def check(self, spec: ModelSpec, asked: dict[str, GenerationPrompt]) -> None:
        """Raise unless the stored replies came from the same model, settings and instructions as the new ones will."""
        for row in self.rows.values():
            instructions = asked[row.id].instructions if row.id in asked else row.instructions
            differences = {
                f"by {row.model}": row.model != str(spec),
                f"with temperature={row.temperature}": row.temperature != spec.temperature,
                f"with max_tokens={row.max_tokens}": row.max_tokens != spec.max_tokens,
                f"with effort={row.effort}": row.effort != spec.effort,
                f"with extra_body={row.extra_body}": row.extra_body != spec.extra_body,
                "under other instructions": row.instructions != instructions,
            }
            if row.response is not None and (how := [text for text, differs in differences.items() if differs]):
                raise InputError(
                    f"{self.path}: its replies were written {' and '.join(how)}. Use the same settings, or name a new "
                    f"system {how_to_name_systems()}."
                )

    def has(self, slot: Slot, asked: GenerationPrompt, *, ask_again: bool) -> bool:
        """With `ask_again`, a reply that is in doubt does not count."""
        row = self.rows.get(slot)
        if row is None or row.response is None or row.request != asked.request:
            return False
        return not (ask_again and row.is_in_doubt)

    def add(self, row: Generation) -> None:
        """Store a row. A reply that it replaces was paid for, and so is moved to a hidden file."""
        if (old := self._keep(row)) is None:
            append_line(self.path, _line(row))
            return
        if old.response is not None:
            append_line(self._replaced, _line(old))
        self._rewrite()

    def _keep(self, row: Generation) -> Generation | None:
        old, self.rows[row.slot] = self.rows.get(row.slot), row
        return old

    def _rewrite(self) -> None:
        write_atomically(self.path, "".join(f"{_line(row)}\n" for row in self.rows.values()))


def systems_in(folder: Path) -> list[str]:
    """The names of the systems that have a reply file in the folder."""
    return sorted(file.stem for file in folder.glob("[!.]*.jsonl"))


def refuse_clashes(given: Iterable[str], source: object, writers: Iterable[str], folder: Path) -> None:
    """Raise if a system `given` in `source` has the name of one that is, or was, generated into `folder`."""
    generated = {*writers, *systems_in(folder)}
    if both := [system for system in given if system in generated]:
        raise InputError(
            f"{source}: {listing(both)} is also a generated system. "
            f"Rename it, or give the generated one another name {how_to_name_systems()}."
        )


def _line(row: Generation) -> str:
    # Escaped to ASCII, since line-by-line readers split on U+2028 and similar characters.
    return json.dumps(row.model_dump(mode="json"))
