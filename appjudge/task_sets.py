"""Building a task set: `draft` it from requests, `expand` it, `decontaminate` it and `balance` it."""

from appjudge.benches.task_sets.balancing import Balanced
from appjudge.benches.task_sets.balancing import balance_tasks as balance
from appjudge.benches.task_sets.decontaminating import Decontaminated
from appjudge.benches.task_sets.decontaminating import decontaminate_tasks as decontaminate
from appjudge.benches.task_sets.drafting import draft_tasks_async as draft_async
from appjudge.benches.task_sets.expanding import expand_tasks_async as expand_async
from appjudge.benches.task_sets.likeness import Limits
from appjudge.benches.task_sets.workshop import Built
from appjudge.runs.blocking import blocking

__all__ = [
    "Balanced", "Built", "Decontaminated", "Limits", "balance", "decontaminate", "draft", "draft_async", "expand",
    "expand_async",
]  # fmt: skip

draft = blocking(draft_async)
expand = blocking(expand_async)
