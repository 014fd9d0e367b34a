"""Working through jobs a few at a time, within a cap on cost."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from appjudge.models.usage import Account, BudgetSpent, Meter, total

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    stage: Literal["drafting", "judging"]
    done: int
    total: int


OnProgress = Callable[[Progress], None]


async def work_through(
    jobs: Sequence[T],
    work: Callable[[T, Meter], Awaitable[None]],
    account: Account,
    concurrency: int,
    on_done: Callable[[int], None],
    earlier_costs: Iterable[float | None] = (),
) -> bool:
    """Returns False if the cap stopped it. Any other error cancels the jobs under way, and is raised.

    A job that the cap cuts short is money wasted. So under a cap, jobs go one at a time until one has shown
    what they cost, and then only as many start as the rest of the budget is likely to cover.
    """
    active: set[asyncio.Task[None]] = set()
    costs = [cost for cost in earlier_costs if cost]
    done, stopped = 0, False

    async def run(job: T) -> None:
        nonlocal done, stopped
        meter = Meter(account)
        try:
            await work(job, meter)
        except BudgetSpent:
            stopped = True
            return
        if cost := total(meter.by_role.values()).cost:
            costs.append(cost)
        done += 1
        on_done(done)

    def has_room() -> bool:
        if not active:
            return account.has_room_for(sum(costs) / len(costs) if costs else 0)
        affordable = account.cap is None or (bool(costs) and account.has_room_for(max(costs) * (len(active) + 1)))
        return affordable and len(active) < concurrency

    async def finish_one() -> None:
        finished, _ = await asyncio.wait(active, return_when=asyncio.FIRST_COMPLETED)
        for task in finished:
            task.result()
        active.difference_update(finished)

    on_done(0)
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
