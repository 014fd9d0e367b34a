"""Working through jobs a few at a time, within a cap on cost."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from appjudge.activity import Activity, Tracker
from appjudge.models.usage import Account, BudgetSpent, Meter, total

T = TypeVar("T")
Stage = Literal[
    "sifting", "drafting", "expanding", "generating", "seeding", "learning", "judging", "testing", "comparing"
]

SLOW_SECONDS = 30
REPORT_SECONDS = 1


@dataclass(frozen=True)
class Progress:
    """How far one stage of the work has got."""

    stage: Stage
    done: int
    total: int
    slow: tuple[Activity, ...] = ()
    """The apps that have been under way for half a minute or more, longest first, each with what it is doing."""


OnProgress = Callable[[Progress], None]


def apps_at_once(concurrency: int | None, *, with_models: bool) -> int:
    """By default, as many as keep the cores busy; more when they mostly wait for a model."""
    return concurrency or (16 if with_models else min((os.cpu_count() or 1) + 1, 12))


@dataclass(frozen=True)
class Queue:
    account: Account
    concurrency: int
    on_progress: OnProgress | None

    async def work_through(
        self,
        stage: Stage,
        jobs: Sequence[T],
        work: Callable[[T], Awaitable[Meter]],
        finished_costs: Sequence[float | None] = (),
        size: Callable[[T], int] = lambda _: 1,
        name: Callable[[T], str] | None = None,
    ) -> bool:
        """Returns False if the cap stopped it. Any other error cancels the jobs under way, and is raised.

        `finished_costs` has the cost of each job that was finished in an earlier invocation. A job counts as
        `size` items of progress. Jobs that have a `name` are reported while they are slow.

        Under a cap, jobs go one at a time until one has shown what they cost, and then only as many start as the rest
        of the budget is likely to cover.
        """
        active: set[asyncio.Task[None]] = set()
        costs = [cost for cost in finished_costs if cost]
        done, stopped = len(finished_costs), False
        whole = done + sum(map(size, jobs))

        trackers: list[Tracker] = []

        def slow() -> tuple[Activity, ...]:
            return tuple(now for each in trackers if name and (now := each.activity).seconds >= SLOW_SECONDS)

        def report() -> None:
            if self.on_progress:
                self.on_progress(Progress(stage, done, whole, slow()))

        async def run(job: T) -> None:
            nonlocal done, stopped
            trackers.append(tracker := Tracker(name(job) if name else ""))
            try:
                meter = await work(job)
            except BudgetSpent:
                stopped = True
                return
            finally:
                trackers.remove(tracker)
            if cost := total(call.usage for call in meter.calls).cost:
                costs.append(cost)
            done += size(job)
            report()

        def has_room() -> bool:
            if not active:
                return self.account.has_room_for(sum(costs) / len(costs) if costs else 0)
            affordable = self.account.cap is None or (
                bool(costs) and self.account.has_room_for(max(costs) * (len(active) + 1))
            )
            return affordable and len(active) < self.concurrency

        async def finish_one() -> None:
            finished, _ = await asyncio.wait(active, timeout=REPORT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if not finished and slow():
                report()
            for task in finished:
                task.result()
            active.difference_update(finished)

        report()
        try:
            for job in jobs:
                while active and not has_room():
                    await finish_one()
                if stopped := stopped or not has_room():
                    break
                active.add(asyncio.create_task(run(job)))
            while active:
                await finish_one()
        finally:
            for task in active:
                task.cancel()
            await asyncio.gather(*active, return_exceptions=True)
        return not stopped
