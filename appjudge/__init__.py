"""Judge the web apps that language models generate, in a real browser, with evidence.

    run = appjudge.judge("tasks.yaml", "apps", out="run")
    for record in run.records:
        print(record, record.outcome, record.reason)

The names here are the public API. They are imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from appjudge import bench, label, task_sets
    from appjudge.agents.evidence import Evidence
    from appjudge.base import AppjudgeError, InputError, SetupError
    from appjudge.benches.ablation import Ablation, ablate, ablate_async
    from appjudge.benches.generation import Generated, generate, generate_async
    from appjudge.benches.mutation.running import mutate, mutate_async
    from appjudge.benches.mutation.tally import Mutation
    from appjudge.browser.observations import Conditions
    from appjudge.calibration.agreement import Agreement, agree
    from appjudge.calibration.fitting import Calibration, calibrate
    from appjudge.calibration.planning import Plan, plan
    from appjudge.calibration.ranking import Ranking, rank
    from appjudge.calibration.tables import Table
    from appjudge.judges.scoring import Scores
    from appjudge.judges.verdicts import Ruling
    from appjudge.models.spec import ModelSpec
    from appjudge.models.usage import Usage
    from appjudge.report.exports import export
    from appjudge.report.forest import forest_plot
    from appjudge.report.formats import render
    from appjudge.report.page.writing import Report, write_report
    from appjudge.report.tokens import tokens_plot
    from appjudge.runs.blocking import check, judge, rejudge, replay
    from appjudge.runs.estimating import Estimate, estimate
    from appjudge.runs.folder import Run
    from appjudge.runs.judging import check_async, judge_async
    from appjudge.runs.queue import Progress
    from appjudge.runs.record import Record
    from appjudge.runs.rejudging import rejudge_async
    from appjudge.runs.replaying import Replay, replay_async
    from appjudge.tasks.app import App
    from appjudge.tasks.app_files import read_app
    from appjudge.tasks.replies import app_from_reply
    from appjudge.tasks.step import Step
    from appjudge.tasks.task import Checkpoint, Task
    from appjudge.tasks.task_files import read_tasks

__all__ = [
    "Ablation", "Agreement", "App", "AppjudgeError", "Calibration", "Checkpoint", "Conditions", "Estimate", "Evidence",
    "Generated", "InputError", "ModelSpec", "Mutation", "Plan", "Progress", "Ranking", "Record", "Replay", "Report",
    "Ruling", "Run", "Scores", "SetupError", "Step", "Table", "Task", "Usage", "ablate", "ablate_async", "agree",
    "app_from_reply", "bench", "calibrate", "check", "check_async", "estimate", "export", "forest_plot", "generate",
    "generate_async", "judge", "judge_async", "label", "mutate", "mutate_async", "plan", "rank", "read_app",
    "read_tasks", "rejudge", "rejudge_async", "render", "replay", "replay_async", "task_sets", "tokens_plot",
    "write_report",
]  # fmt: skip

_HOMES = {
    "agents.evidence": ("Evidence",),
    "base": ("AppjudgeError", "InputError", "SetupError"),
    "benches.ablation": ("Ablation", "ablate", "ablate_async"),
    "benches.generation": ("Generated", "generate", "generate_async"),
    "benches.mutation.running": ("mutate", "mutate_async"),
    "benches.mutation.tally": ("Mutation",),
    "browser.observations": ("Conditions",),
    "calibration.agreement": ("Agreement", "agree"),
    "calibration.fitting": ("Calibration", "calibrate"),
    "calibration.planning": ("Plan", "plan"),
    "calibration.ranking": ("Ranking", "rank"),
    "calibration.tables": ("Table",),
    "judges.scoring": ("Scores",),
    "judges.verdicts": ("Ruling",),
    "models.spec": ("ModelSpec",),
    "models.usage": ("Usage",),
    "report.exports": ("export",),
    "report.forest": ("forest_plot",),
    "report.formats": ("render",),
    "report.page.writing": ("Report", "write_report"),
    "report.tokens": ("tokens_plot",),
    "runs.blocking": ("check", "judge", "rejudge", "replay"),
    "runs.estimating": ("Estimate", "estimate"),
    "runs.folder": ("Run",),
    "runs.judging": ("check_async", "judge_async"),
    "runs.queue": ("Progress",),
    "runs.record": ("Record",),
    "runs.rejudging": ("rejudge_async",),
    "runs.replaying": ("Replay", "replay_async"),
    "tasks.app": ("App",),
    "tasks.app_files": ("read_app",),
    "tasks.replies": ("app_from_reply",),
    "tasks.step": ("Step",),
    "tasks.task": ("Checkpoint", "Task"),
    "tasks.task_files": ("read_tasks",),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Or a misspelt name would pass the user's type checker.

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("appjudge")
        if name in ("bench", "label", "task_sets"):
            return import_module(f"appjudge.{name}")
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"appjudge.{module}"), name)
        raise AttributeError(f"module 'appjudge' has no attribute {name!r}")
