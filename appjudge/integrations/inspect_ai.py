"""A scorer for Inspect AI, which knows it as `appjudge/appjudge_scorer`."""

import asyncio
import math
from functools import partial
from typing import Any

import appjudge

try:
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.hooks import Hooks, RunEnd, hooks
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
    from inspect_ai.solver import TaskState
    from inspect_ai.util import concurrency
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"This scorer needs the `inspect` extra ({error}). In appjudge's folder, run: pip install '.[inspect]'",
        name=error.name,
    ) from None

from appjudge.base import StrPath
from appjudge.tasks.readers.rows import Rows

_TASK_FIELDS = ("checkpoints", "conditions", "guidance", "draft")
_METRICS = {name: [mean(), stderr()] for name in ("passed", "unscored", "reward", "passed_if_scored")}


def dataset(tasks: StrPath | Rows) -> MemoryDataset:
    """A task file as an Inspect dataset. Each sample's metadata has its task's checkpoints, beside its tags."""
    samples = [
        Sample(id=task.id, input=task.prompt, metadata=task.tags | _fields(task.model_dump(mode="json")))
        for task in appjudge.read_tasks(tasks)
    ]
    return MemoryDataset(samples)


@scorer(metrics=_METRICS)
def appjudge_scorer(**options: Any) -> Scorer:
    """Judge the app in each sample's output against its input and the `checkpoints` in its metadata.

    It takes the options of `appjudge.Judge`. Inspect leaves NaN out of a metric, which would reward an app for being
    hard to judge. So only `passed_if_scored` is NaN for an unscored app, and the other values count every sample.
    """
    # Inspect imports this module in every evaluation, so it must not bring in the judge by itself.
    from appjudge.integrations.shared import shared_judge
    from appjudge.judges.inputs import as_task
    from appjudge.report.feedback.gathering import feedback

    shared_judge(options)  # A bad option should show before any app is paid for.
    CloseBrowser.is_needed = True

    async def score(state: TaskState, target: Target) -> Score:
        task = as_task({"id": state.sample_id, "prompt": state.input_text, **_fields(state.metadata)})
        judge, reply = shared_judge(options), state.output.completion
        async with concurrency("appjudge", await judge.start(), key=f"appjudge {id(judge)}"):
            (judgment,) = await judge.evaluate_async([(task, reply)])
        record = judgment.record
        passed, unscored = float(record.outcome == "pass"), record.outcome == "unscored"
        found = feedback(judgment, reply)
        return Score(
            value={
                "passed": passed,
                "unscored": float(unscored),
                "reward": record.reward,
                "passed_if_scored": math.nan if unscored else passed,
            },
            answer=record.outcome,
            explanation=str(found),
            reason=("grader_failed" if record.faults else "scoring_failed") if unscored else None,
            metadata=found.model_dump(mode="json") | {"infrastructure_fault": record.infrastructure_fault},
        )

    return score


# A log names its scorer without the package, so `inspect score LOG` needs that name too. A partial has no package.
scorer(metrics=_METRICS, name="appjudge_scorer")(partial(appjudge_scorer))


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in _TASK_FIELDS if name in row}


@hooks("close_browser", "Closes appjudge's browser when the evaluation ends.")
class CloseBrowser(Hooks):
    is_needed = False

    def enabled(self) -> bool:
        return self.is_needed

    async def on_run_end(self, data: RunEnd) -> None:
        from appjudge.integrations.shared import close_judges

        await asyncio.to_thread(close_judges)
