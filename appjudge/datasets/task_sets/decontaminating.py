"""Removing the tasks that overlap with a test set, and near-duplicates within the set."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from appjudge.base import InputError, StrPath, argument, clip
from appjudge.datasets.task_sets.embeddings import Embedder
from appjudge.datasets.task_sets.outputs import TaskFileWriter
from appjudge.datasets.task_sets.similarity import Limits, Match, Measure, Texts
from appjudge.datasets.task_sets.sources import TaskSource, read_source
from appjudge.models.queue import OnProgress
from appjudge.tasks.families import families
from appjudge.tasks.readers.rows import has_splits, records_of
from appjudge.tasks.readers.task_files import Tasks, read_tasks
from appjudge.tasks.task import Task


@dataclass(frozen=True)
class Removal:
    id: str
    prompt: str
    test_set: str | None
    """The test set that it overlaps with, or None if it repeats a task that was kept."""
    matched: str
    matched_prompt: str
    measure: Measure
    score: float | None
    """The similarity. It is None for `family`, where `matched` is the relative that overlaps with the test set."""


@dataclass(frozen=True)
class Decontaminated:
    tasks: list[Task]
    removed: list[Removal]

    def to_dict(self) -> dict[str, Any]:
        return {"tasks": len(self.tasks), "removed": list(map(asdict, self.removed))}


def decontaminate_tasks(
    tasks: Tasks,
    *,
    against: Tasks | Sequence[Tasks] = (),
    out: StrPath | None = None,
    limits: Limits | None = None,
    embeddings: bool | StrPath = False,
    ignore: Sequence[str] = (),
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Decontaminated:
    """Remove the tasks that overlap with a test set, and all but the first of each group of near-duplicates.

    Only prompts are compared, after the texts in `ignore` are removed from them.
    `against` is a test set, or several. `embeddings` is True for the default model, or the folder of another.
    """
    source, limits, test_sets = read_source(tasks), limits or Limits(), _test_sets(against)
    output = None if out is None else TaskFileWriter(Path(out), source, test_sets)
    if not source.tasks:
        raise InputError("There is no task to decontaminate.")
    names = [str(each.path or f"test set {number}") for number, each in enumerate(test_sets, 1) for _ in each.tasks]
    everything = [task for each in (*test_sets, source) for task in each.tasks]
    prompts = _without([ignore] if isinstance(ignore, str) else ignore, [task.prompt for task in everything])
    embedder = Embedder(None if embeddings is True else Path(embeddings)) if embeddings else None
    texts = Texts(prompts, embedder.vectors(prompts, on_progress) if embedder else None)

    def removal(at: int, match: Match, test_set: str | None) -> Removal:
        task, other = everything[at], everything[match.other]
        score = None if match.measure == "family" else match.score
        return Removal(task.id, task.prompt, test_set, other.id, other.prompt, match.measure, score)

    ours = range(len(names), len(everything))
    overlaps = texts.overlaps(len(names), limits) if names else {}
    removed = {at: removal(at, match, names[match.other]) for at, match in overlaps.items()}
    # Variants keep their parent's intent, so a family leaks a test task however each member is worded.
    family_of = families(source.tasks)
    leaks = {family_of[everything[at].id]: at for at in reversed(overlaps)}
    for at in ours:
        if at not in removed and (leak := leaks.get(family_of[everything[at].id])) is not None:
            removed[at] = removal(at, Match(leak, "family", 1), removed[leak].test_set)
    remaining = np.array([at in ours and at not in removed for at in range(len(everything))])
    removed |= {at: removal(at, match, None) for at, match in texts.duplicates(remaining, limits).items()}

    result = Decontaminated(
        [everything[at] for at in ours if at not in removed], [removed[at] for at in sorted(removed)]
    )
    _warn_of_templates(result)
    if output:
        output.write(result.tasks, force=force)
    return result


def _test_sets(against: Tasks | Sequence[Tasks]) -> list[TaskSource]:
    if isinstance(against, str | os.PathLike):
        return [read_source(against)]
    given = list(records_of(against, "against"))
    rows = [each for each in given if isinstance(each, Mapping) and not has_splits(each)]
    loose = [each for each in given if isinstance(each, Task)] + (read_tasks(rows) if rows else [])
    sets = [each for each in given if has_splits(each) or not isinstance(each, Task | Mapping)]
    return [*map(read_source, sets)] + [TaskSource(loose)] * bool(loose)


def _without(ignored: Sequence[str], prompts: list[str]) -> list[str]:
    for text in ignored:
        if not text.strip() or not any(text in prompt for prompt in prompts):
            raise InputError(
                f"No prompt contains {clip(text, 60)!r}, which {argument('ignore')} lists. Copy it exactly."
            )
        prompts = [rest if (rest := prompt.replace(text, " ")).strip() else prompt for prompt in prompts]
    return prompts


def _warn_of_templates(result: Decontaminated) -> None:
    inexact = (each for each in result.removed if each.score is not None and each.score < 1)
    for matched, count in Counter(each.matched for each in inexact).most_common(1):
        if count >= max(5, (len(result.tasks) + len(result.removed)) / 10):
            logging.getLogger("appjudge").warning(
                f"{count:,} tasks were removed as similar to {matched!r}. If they share only a preamble or a "
                f"template, pass that text in {argument('ignore')}."
            )
