"""Guidance: the user's own standard in Markdown, with the rules that `align` learned from labels."""

import re
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from appjudge.base import Frozen, InputError, StrPath, clip, digest, explain, plural
from appjudge.tasks.readers.documents import read_text
from appjudge.tasks.task import Task

MAX_GUIDANCE_BYTES = 2**20
MAX_GUIDANCE_LENGTH = 40_000

_START = """\
<!-- appjudge: learned rules
`appjudge align` wrote the rules below, and you may edit them. Tasks whose labels taught them get other rules, which
were learned without those labels and are stored in the next comment. Text outside the two comments reaches every task.
-->"""
_LEARNED = re.compile(r"<!--\s*appjudge: learned rules.*?-->(.*?)<!--\s*appjudge: cross-fitting(.*?)-->", re.DOTALL)
_MARKER = re.compile(r"<!--\s*appjudge:")


def prompt_key(task: Task) -> str:
    """A fold names its tasks by their prompts, since ids repeat between task sets and can be changed."""
    return digest(task.prompt.split())


def as_list(rules: tuple[str, ...]) -> str:
    return "\n".join(f"- {rule}" for rule in rules)


class GuidanceFold(Frozen):
    prompts: tuple[str, ...]
    rules: tuple[str, ...]
    """Learned without the labels of these prompts' tasks."""


class CrossFitting(Frozen):
    """A task whose labels taught the rules gets those of its fold, so that its labels cannot flatter the judge."""

    format: Literal[1] = 1
    helps: bool
    rules: tuple[str, ...]
    """Learned from all the labels, as they were before any edit."""
    folds: tuple[GuidanceFold, ...]

    @cached_property
    def held_out(self) -> dict[str, str]:
        return {prompt: as_list(fold.rules) for fold in self.folds for prompt in fold.prompts}


class Guidance(Frozen):
    text: str = ""
    """What the user wrote."""
    learned: str = ""
    """What `align` wrote, with the user's edits."""
    cross_fitting: CrossFitting | None = None

    @classmethod
    def read(cls, file: StrPath) -> Self:
        text, learned, fitting = read_text(Path(file), MAX_GUIDANCE_BYTES), "", None
        restore = "Restore the two comments that `align` wrote, or run it again."
        if match := _LEARNED.search(text):
            text, learned = f"{text[: match.start()].strip()}\n\n{text[match.end() :].strip()}", match[1]
            try:
                fitting = CrossFitting.model_validate_json(match[2])
            except ValidationError as error:
                raise InputError(
                    f"{file}: the cross-fitting comment is damaged ({explain(error)}). {restore}"
                ) from None
        if _MARKER.search(text + learned):
            raise InputError(f"{file}: a comment around the learned rules is missing or repeated. {restore}")
        if moved := [rule for rule in (fitting.rules if fitting else ()) if rule in " ".join(text.split())]:
            raise InputError(
                f"{file}: the learned rule {clip(moved[0], 60)!r} is outside the two comments. There it would reach "
                "the tasks whose labels taught it, and inflate the judge's agreement with them. Move it back."
            )
        guidance = cls(text=text.strip(), learned=learned.strip(), cross_fitting=fitting)
        if not (guidance.text or fitting):
            raise InputError(f"{file}: this guidance is empty. Write your standard in it, as plain text or Markdown.")
        # The parts are measured apart, so that `align` cannot make a file too long to be read by adding its rules.
        if (length := max(len(guidance.text), len(guidance.learned))) > MAX_GUIDANCE_LENGTH:
            raise InputError(
                f"{file}: guidance is sent with every request, so it may have {MAX_GUIDANCE_LENGTH:,} characters, and "
                f"this has {length:,}. Shorten it."
            )
        return guidance

    @property
    def markdown(self) -> str:
        """The contents of its file."""
        if not self.cross_fitting:
            return f"{self.text}\n"
        stored = self.cross_fitting.model_dump_json().replace(">", r"\u003e").replace("<", r"\u003c")
        return joined(self.text, _START, self.learned, f"<!-- appjudge: cross-fitting\n{stored}\n-->\n")

    def for_task(self, task: Task) -> str:
        held_out = self.cross_fitting.held_out if self.cross_fitting else {}
        return joined(self.text, held_out.get(prompt_key(task), self.learned))

    @property
    def warnings(self) -> list[str]:
        if not (fitting := self.cross_fitting):
            return []
        warnings = [] if fitting.helps else ["In cross-validation, the learned guidance was not shown to help."]
        if self.learned.split() != as_list(fitting.rules).split():
            warnings.append(
                f"The learned rules were edited. The edits do not reach the {plural(len(fitting.held_out), 'task')} "
                "whose labels taught them, counting variants, so agreement on those tasks does not measure the edits."
            )
        return warnings


def joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
