"""MiniAppBench (arXiv 2603.09652). docs/miniapp.md says where we differ from it."""

from pathlib import Path
from typing import Literal, Unpack

from appjudge.base import InputError, StrPath
from appjudge.benches.judged import BenchOptions, generate_and_judge
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.datasets.generation import Kind
from appjudge.judges.bench import Bench
from appjudge.judges.options import takes_options
from appjudge.runs.judging import as_tasks
from appjudge.tasks.readers.app_files import Apps
from appjudge.tasks.readers.task_files import Tasks

_THRESHOLD = (
    "The paper set its threshold of 0.8 for Gemini-3-Pro as judge, and found that it does not carry over to other "
    "judges. `calibrate` fits one for yours."
)
_NOT_HOLISTIC = "These are checkpoint scores. The paper's are holistic, so the figures do not compare."


@takes_options
async def miniapp_async(
    tasks: Tasks,
    apps: Apps | None = None,
    *,
    out: StrPath,
    scoring: Literal["holistic", "checkpoints"] = "holistic",
    kind: Kind = "page",
    **options: Unpack[BenchOptions],
) -> Scoreboard:
    """Have the `contestants` write apps, judge those and any in the folder `apps`, and rank them by pass rate."""
    if scoring not in ("holistic", "checkpoints"):
        raise InputError(f"There is no scoring {scoring!r}. Choose holistic or checkpoints.")
    bench = Bench(name="miniapp", title="MiniAppBench", scoring=scoring, metric="pass")
    run, remarks = await generate_and_judge(bench, as_tasks(tasks), apps, Path(out), kind, options)
    if scoring == "checkpoints":
        remarks.append(_NOT_HOLISTIC)
    elif not run.settings.tuning:
        remarks.append(_THRESHOLD)
    return scoreboard(run, {"pass_rate": "pass"}, by=("domain", "level"), remarks=remarks)
