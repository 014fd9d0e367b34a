"""Building a task set: `draft` it from requests, `expand` it, `decontaminate` it and `balance` it."""

from appjudge.blocking import blocking
from appjudge.datasets.task_sets.balancing import Balanced
from appjudge.datasets.task_sets.balancing import balance_tasks as balance
from appjudge.datasets.task_sets.builder import Built
from appjudge.datasets.task_sets.decontaminating import Decontaminated
from appjudge.datasets.task_sets.decontaminating import decontaminate_tasks as decontaminate
from appjudge.datasets.task_sets.drafting import draft_tasks_async as draft_async
from appjudge.datasets.task_sets.expanding import expand_tasks_async as expand_async
from appjudge.datasets.task_sets.similarity import Limits

__all__ = [
    "Balanced", "Built", "Decontaminated", "Limits", "balance", "decontaminate", "draft", "draft_async", "expand",
    "expand_async",
]  # fmt: skip

draft = blocking(draft_async)
expand = blocking(expand_async)
