"""What a run may use, the checks that its limits make sense, and its models, opened once."""

import math
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from appjudge.base import InputError
from appjudge.judges.cluster.connection import require_ray
from appjudge.models.model import Model
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Tokens, price


@dataclass(frozen=True)
class Resources:
    """The options of `judge` that change no verdict. They are not stored, and may differ between sittings."""

    concurrency: int | None = None
    max_pages: int | None = None
    max_calls: int | None = None
    max_cost: float | None = None
    cache: str | os.PathLike[str] | None = None
    ray: str | None = None
    workers: int | None = None
    allow_unconfined: bool = False

    def __post_init__(self) -> None:
        for name in ("concurrency", "max_pages", "max_calls", "workers"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise InputError(f"--{name.replace('_', '-')} must be at least 1, not {count}.")
        if self.workers and self.ray is None:
            raise InputError("--workers needs --ray.")
        if self.ray is not None:
            require_ray()
        if self.cache is not None and Path(self.cache).is_file():
            raise InputError(f"{self.cache}: this is a file. --cache names a folder.")


@asynccontextmanager
async def open_models(
    specs: Sequence[ModelSpec], max_cost: float | None, max_calls: int | None = None
) -> AsyncIterator[dict[ModelSpec, Model]]:
    if max_cost is not None:
        if not (max_cost >= 0 and math.isfinite(max_cost)):
            raise InputError(f"--max-cost is a number of dollars, not {max_cost}.")
        for spec in dict.fromkeys(specs):
            if price(spec, Tokens(1, 1)) is None:
                raise InputError(
                    f"--max-cost cannot be kept, because the price of {spec} is unknown. State it in dollars per "
                    f"million input and output tokens: --model {spec},price=1.25/10"
                )
    models = {spec: Model(spec, max_calls) for spec in dict.fromkeys(specs)}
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
        return 16 if with_models else min((os.cpu_count() or 1) + 1, 12)
    if concurrency < 1:
        raise InputError(f"--concurrency must be at least 1, not {concurrency}.")
    return concurrency
