"""The models of a run, opened once, and the checks that its limits make sense."""

import math
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from appjudge.base import InputError
from appjudge.models.model import Model
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Tokens, price


@asynccontextmanager
async def open_models(specs: Sequence[ModelSpec], max_cost: float | None) -> AsyncIterator[dict[ModelSpec, Model]]:
    if max_cost is not None:
        if not (max_cost >= 0 and math.isfinite(max_cost)):
            raise InputError(f"--max-cost is a number of dollars, not {max_cost}.")
        for spec in dict.fromkeys(specs):
            if price(spec, Tokens(1, 1)) is None:
                raise InputError(
                    f"--max-cost cannot be kept, because the price of {spec} is unknown. State it in dollars per "
                    f"million input and output tokens: --model {spec},price=1.25/10"
                )
    models = {spec: Model(spec) for spec in dict.fromkeys(specs)}
    try:
        yield models
    finally:
        for model in models.values():
            await model.close()


def check_time_limit(time_limit: float) -> None:
    if not (time_limit > 0 and math.isfinite(time_limit)):
        raise InputError(f"--time-limit is a number of seconds above 0, not {time_limit}.")


def apps_at_once(concurrency: int | None, *, with_models: bool) -> int:
    """By default, as many as keep the cores busy; more when they mostly wait for a model."""
    if concurrency is None:
        return 8 if with_models else min((os.cpu_count() or 1) + 1, 12)
    if concurrency < 1:
        raise InputError(f"--concurrency must be at least 1, not {concurrency}.")
    return concurrency
