"""Families: the sets of tasks that are not independent, and so are resampled, held out and removed together."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from appjudge.tasks.readers.sheets import cell_text, column_name
from appjudge.tasks.task import VARIANT_OF, Task


def families(tasks: Collection[Task]) -> dict[str, str]:
    """Each task's family, which is every task that `variant_of` or an equal prompt links it to, at any remove.

    If all the tasks have one prompt, they are independent trials of it, and it links none of them.
    """
    prompts = {task.id: tuple(task.prompt.split()) for task in tasks}
    links: list[tuple[str, Hashable]] = [(task.id, original) for task in tasks for original in originals(task.tags)]
    return linked(prompts, [*links, *prompts.items()] if len(set(prompts.values())) > 1 else links)


@cache
def is_variant_tag(name: str) -> bool:
    """Whether the name is `variant_of`, as a task file or a spreadsheet's header may write it."""
    return re.sub(r"[ -]", "_", column_name(name)) == VARIANT_OF


def originals(tags: Mapping[str, Any]) -> Iterator[str]:
    """The ids of the tasks that a task with these tags is a variant of."""
    for name, value in tags.items():
        if is_variant_tag(name):
            yield from filter(None, map(cell_text, value if isinstance(value, list) else [value]))


def linked(ids: Iterable[str], links: Iterable[tuple[str, Hashable]]) -> dict[str, str]:
    """For each id, the first in alphabetical order of the ids that it is connected to.

    A link may lead to anything that tasks share, such as an original that is not among them.
    """
    parents: dict[Hashable, Hashable] = {}

    def root(node: Hashable) -> Hashable:
        while (parent := parents.get(node, node)) != node:
            parents[node] = node = parents.get(parent, parent)
        return node

    for id, other in links:
        parents[root(id)] = root(other)
    names: dict[Hashable, str] = {}
    return {id: names.setdefault(root(id), id) for id in sorted(ids)}
