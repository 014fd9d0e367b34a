"""Opening the models that a piece of work calls, each once."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from appjudge.base import InputError, argument
from appjudge.models.model import Model
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Tokens, how_to_price, price


def make_models(
    specs: Iterable[ModelSpec], max_cost: float | None, max_calls: int | None = None
) -> dict[ModelSpec, Model]:
    """Raises if a key is missing, or a price that the cap needs. No connection is made yet."""
    specs = dict.fromkeys(specs)
    for spec in specs:
        if max_cost is not None and price(spec, Tokens(1, 1)) is None:
            raise InputError(
                f"{argument('max_cost')} cannot be kept, because the price of {spec} is unknown. {how_to_price(spec)}"
            )
    return {spec: Model(spec, max_calls) for spec in specs}


@asynccontextmanager
async def open_models(
    specs: Iterable[ModelSpec], max_cost: float | None, max_calls: int | None = None
) -> AsyncIterator[dict[ModelSpec, Model]]:
    models = make_models(specs, max_cost, max_calls)
    try:
        yield models
    finally:
        for model in models.values():
            await model.close()
