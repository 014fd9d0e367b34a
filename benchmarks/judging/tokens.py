"""The calls and input tokens that are really sent for one system's apps, when plans work and when they do not.

python -m benchmarks.judging.tokens TASKS APPS [TOKENIZER]

TOKENIZER is a tokenizer.json, which needs `tokenizers>=1`. Without it, tokens are estimated from lengths.
The stand-in for the model knows nothing of what a checkpoint means. Its plan for each is a random walk over the app's
real controls, tried out beforehand, so the pages and their changes are real. Its verdicts are not.
"""

import asyncio
import itertools
import logging
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import appjudge
from appjudge.agents.context import AppContext
from appjudge.browser.chromium import Chromium
from appjudge.meta_eval.mutation.probes import random_walk
from appjudge.models.sizes import likely_tokens
from benchmarks.judging.measuring import input_tokens, machine
from tests.fake_model import FakeModel, Request, diligent, listed_checkpoints

ACTIONS = 6
CASES = {"The first plan works": 0, "The first plan fails, and the second works": 1}
REVIEW = {
    "guide": "The list is on the first screen, and each row opens a page with a form that is sent by Save. " * 10,
    "findings": [],
    "leads": ["The form does not seem to check that the second date comes after the first, or that it is there."] * 6,
}

Steps = list[dict[str, str]]


async def walks(run: appjudge.Run, record: appjudge.Record) -> dict[str, Steps]:
    task = run.tasks[record.task]
    async with Chromium() as browser:
        context = AppContext.of(task, run.app(record), browser).with_build(run.build(record))
        found = {each.id: await random_walk(context, seed, ACTIONS) for seed, each in enumerate(task.checkpoints)}
    return {id: [step.model_dump(exclude_none=True) for step in walk[:ACTIONS]] for id, walk in found.items()}


def stand_in(plans: dict[str, Steps], failures: int) -> Callable[[Request], object]:
    """A plan fails halfway, on a target that is not there. That is the dearest way: the whole page is then sent."""
    turns, half = {id: itertools.count() for id in plans}, ACTIONS // 2

    def steps(id: str) -> Steps:
        turn = next(turns[id])
        if turn < failures:
            return [*(() if turn else plans[id][:half]), {"do": "click", "target": f"Absent control {turn}"}]
        return [*plans[id][half if turn else 0 :], {"do": "expect", "absent": "Something went wrong"}]

    others = diligent({}, review=REVIEW)
    return lambda request: (
        {"plans": [{"checkpoint": id, "steps": steps(id)} for id in listed_checkpoints(request)]}
        if request.role in ("plan", "move")
        else others(request)
    )


def main(tasks: str, apps: str, count: Callable[[str], int], scratch: Path) -> None:
    model, out = FakeModel(), scratch / "run"
    built = appjudge.judge(tasks, apps, out=out)
    started = [record for record in built.records if record.checks and record.checks[0].passed]
    plans = {record.task: asyncio.run(walks(built, record)) for record in started}
    checkpoints = sum(map(len, plans.values()))
    listed = [built.tasks[id] for id in plans]
    print(f"{len(plans)} apps, with {checkpoints / len(plans):.1f} checkpoints each\n")
    print("| | Calls an app | Calls a checkpoint | Images an app | Input tokens an app | The most for one app |")
    print("|---|--:|--:|--:|--:|--:|")
    for number, (name, failures) in enumerate(CASES.items()):
        model.requests.clear()
        tokens = []
        for task in listed:
            model.answer, sent = stand_in(plans[task.id], failures), len(model.requests)
            # The folder holds the builds. A new name for the model makes it judge again.
            appjudge.judge([task], apps, out=out, models=f"openai/stand-in-{number}", base_url=model.url)
            tokens.append(sum(input_tokens(request, count) for request in model.requests[sent:]))
        calls, images = len(model.requests), sum(request.images for request in model.requests)
        print(
            f"| {name} | {calls / len(plans):.1f} | {calls / checkpoints:.2f} | {images / len(plans):.1f} "
            f"| {statistics.mean(tokens):,.0f} | {max(tokens):,} |",
            flush=True,
        )
    estimate = appjudge.estimate(listed, apps, models="openai/stand-in")
    for name, usage in (("low", estimate.low), ("high", estimate.high)):
        calls, read = usage.calls, usage.input_tokens / len(plans)
        print(f"| `--dry-run`, {name} | {calls / len(plans):.1f} | {calls / checkpoints:.2f} | | {read:,.0f} | |")


def counter(file: str) -> Callable[[str], int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(file).compile()
    return lambda text: len(tokenizer.encode(text).ids)


if __name__ == "__main__":
    print(machine())
    logging.disable(logging.WARNING)  # Apps are judged one by one, and the others would be said to match no task.
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], counter(sys.argv[3]) if sys.argv[3:] else likely_tokens, Path(folder))
