"""WebGen-Bench (arXiv 2505.03733). docs/webgen.md says where we differ from it."""

from pathlib import Path
from typing import Unpack

from appjudge.base import InputError, StrPath, listing
from appjudge.benches.judged import BenchOptions, generate_and_judge
from appjudge.benches.scoreboard import Scoreboard, scoreboard
from appjudge.datasets.generation import Kind
from appjudge.judges.bench import Bench
from appjudge.judges.options import takes_options
from appjudge.judges.scorers.checklist import Checklist
from appjudge.runs.folder import Run
from appjudge.runs.judging import as_tasks
from appjudge.tasks.readers.app_files import Apps
from appjudge.tasks.readers.task_files import Tasks

_BENCH = Bench(
    name="webgen",
    title="WebGen-Bench",
    scoring=Checklist.name,
    metric="checkpoints",
    others=("appearance",),
    grades_appearance=True,
)
_COUNTED = ("yes", "partial", "no", "start_failed", "unknown")


@takes_options
async def webgen_async(
    tasks: Tasks,
    apps: Apps | None = None,
    *,
    out: StrPath,
    kind: Kind = "project",
    **options: Unpack[BenchOptions],
) -> Scoreboard:
    """Have the `contestants` write sites, judge those and any in the folder `apps`, and rank them by accuracy."""
    listed = [task.model_copy(update={"draft": False}) for task in as_tasks(tasks)]
    if bare := [task.id for task in listed if not task.checkpoints]:
        raise InputError(f"There are no test cases for {listing(bare)}. Give WebGen-Bench's data/test.jsonl.")
    run, remarks = await generate_and_judge(_BENCH, listed, apps, Path(out), kind, options)
    figures = {"accuracy": "checkpoints", "appearance": "appearance"}
    return scoreboard(run, figures, by=("category", "kind"), counts=_cases(run), remarks=remarks)


def _cases(run: Run) -> dict[str, dict[str, int]]:
    counts = {system: dict.fromkeys(_COUNTED, 0) for system in run.counts()}
    for record in run.records:
        for result in record.checkpoints:
            did_not_start = result.by == "load" and result.verdict == "no"
            counts[record.system]["start_failed" if did_not_start else result.verdict] += 1
    return counts
