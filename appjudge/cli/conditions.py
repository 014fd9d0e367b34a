"""The options that set a run's conditions, declared once for all the commands that take them."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from appjudge.base import InputError, explain
from appjudge.tasks.conditions import Conditions, TaskConditions


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=_PANEL)


_PANEL = "Conditions (a task's own take precedence)"


def _conditions(
    seed: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, help="The seed of the pages' random numbers.", rich_help_panel=_PANEL)
    ] = 0,
    viewport: Annotated[str | None, _option("WxH", "The page's size in pixels. By default, 1280x800.")] = None,
    touch: Annotated[bool, typer.Option("--touch", help="Emulate a touch screen.", rich_help_panel=_PANEL)] = False,
    locale: Annotated[str | None, _option("TAG", "The browser's language. By default, en-US.")] = None,
    time_zone: Annotated[str | None, _option("ZONE", "Such as Europe/Paris. By default, UTC.")] = None,
    date: Annotated[str | None, _option("YYYY-MM-DD[THH:MM]", "The page's date, in its time zone.")] = None,
    location: Annotated[str | None, _option("LAT,LON", "The page's position. By default, it is refused one.")] = None,
) -> Conditions:
    given = {"viewport": viewport, "locale": locale, "time_zone": time_zone, "date": date, "location": location}
    try:
        return TaskConditions.model_validate(given).applied_to(Conditions(seed=seed, touch=touch))
    except ValidationError as error:
        name, _, problem = explain(error).partition(":")
        raise InputError(f"--{name.replace('_', '-')}:{problem}.") from None


def with_conditions(command: Callable[..., None]) -> Callable[..., None]:
    """Put those options in the place of a command's `conditions`, since Typer has no groups of options."""
    options, own = inspect.signature(_conditions).parameters, inspect.signature(command)
    parameters = [*(each for each in own.parameters.values() if each.name != "conditions"), *options.values()]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        conditions = _conditions(**{name: arguments.pop(name) for name in options})
        command(conditions=conditions, **arguments)

    run.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
