"""Reward functions in the form that TRL's `GRPOTrainer` calls. They do not import TRL."""

import asyncio
from collections.abc import Sequence
from typing import Any, Unpack

from appjudge.integrations import training
from appjudge.integrations.shared import shared_judge
from appjudge.judges.options import JudgeOptions
from appjudge.tasks.readers.chats import chat_text
from appjudge.tasks.task import Task

__all__ = ["AsyncReward", "Reward"]

_TASK_COLUMNS = ("checkpoints", "draft", "conditions", "guidance")


class Reward:
    """A reward function for `reward_funcs`. It takes the options of `Judge`, and can be pickled.

    A sample's task is its prompt with the dataset's columns `checkpoints`, `draft`, `conditions` and `guidance`. A
    dictionary or a JSON object in the column `task` takes precedence. A sample that met an infrastructure fault gets
    None.
    """

    def __init__(self, **options: Unpack[JudgeOptions]) -> None:
        self.__name__ = "appjudge"
        self._options = options
        shared_judge(options)  # Bad options are refused before the policy is loaded.

    def __call__(self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any) -> list[float | None]:
        tasks = (_task(prompt, columns, at) for at, prompt in enumerate(prompts))
        records = training.score(list(zip(tasks, map(_reply, completions), strict=True)), self._options)
        if log_extra := columns.get("log_extra"):
            log_extra("appjudge_reason", [record.reason for record in records])
        if (log_metric := columns.get("log_metric")) and records:
            log_metric("appjudge/passed", sum(map(training.passes, records)) / len(records))
            log_metric("appjudge/dropped", sum(each.infrastructure_fault for each in records) / len(records))
        return [None if record.infrastructure_fault else record.reward for record in records]


class AsyncReward:
    """`Reward` as a coroutine, which TRL runs alongside its other asynchronous reward functions."""

    def __init__(self, **options: Unpack[JudgeOptions]) -> None:
        self._reward = Reward(**options)
        self.__name__ = self._reward.__name__

    async def __call__(self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any) -> list[float | None]:
        return await asyncio.to_thread(self._reward, prompts, completions, **columns)


def _task(prompt: Any, columns: dict[str, Any], at: int) -> Task:
    row = {name: columns[name][at] for name in _TASK_COLUMNS if name in columns} | {"prompt": prompt}
    stated = training.task_row(columns["task"][at]) if "task" in columns else None
    return training.task_from(row | {name: cell for name, cell in (stated or {}).items() if cell is not None})


def _reply(completion: Any) -> str:
    """A completion in which the assistant says nothing is an empty reply."""
    return text if isinstance(text := chat_text(completion, "assistant"), str) else ""
