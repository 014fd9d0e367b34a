"""How an option is declared once, and then serves the Python API, the commands and a config file."""

import difflib
import functools
import inspect
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from appjudge.base import InputError, argument, explain
from appjudge.plugins import REFERENCE
from appjudge.tasks.conditions import Conditions, TaskConditions

F = TypeVar("F", bound=Callable[..., Any])


Constraint = tuple[Callable[[Any], bool], str]
"""A test that a value must pass, and the words for what it must be."""

COUNT: Constraint = (lambda count: count >= 1, "at least 1")
SECONDS: Constraint = (lambda seconds: 0 < seconds < math.inf, "a number of seconds above 0")
DOLLARS: Constraint = (lambda dollars: 0 <= dollars < math.inf, "a number of dollars")


def require(name: str, value: object, constraint: Constraint) -> None:
    if not constraint[0](value):
        raise InputError(f"{argument(name)} must be {constraint[1]}, not {value}.")


@dataclass(frozen=True)
class Option:
    """The metadata of one key of a `TypedDict` of options."""

    default: Any
    help: str
    text: Any = None
    """The type that it has on the command line and in a config file. With none, it is for Python alone."""
    metavar: str | None = None
    flag: str | None = None
    """Its flag, if that is not its name with dashes."""
    valid: Constraint | None = None

    def flag_for(self, name: str) -> str:
        return self.flag or f"--{name.replace('_', '-')}"


CONDITIONS = {
    "seed": Option(0, "The seed of the pages' random numbers.", int),
    "viewport": Option(None, "The page's size in pixels. By default, 1280x800.", str, "WxH"),
    "touch": Option(False, "Emulate a touch screen.", bool),
    "locale": Option(None, "The browser's language. By default, en-US.", str, "TAG"),
    "time_zone": Option(None, "Such as Europe/Paris. By default, UTC.", str, "ZONE"),
    "date": Option(None, "The page's date, in its time zone.", str, "YYYY-MM-DD[THH:MM]"),
    "location": Option(None, "The page's position. By default, it is refused one.", str, "LAT,LON"),
}
"""The parts of the option `conditions`, which a command and a config file give one by one."""


def declared(group: Any) -> dict[str, Option]:
    """The options of a `TypedDict`."""
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(group, include_extras=True).items()}


def takes_options(known: Any) -> Callable[[F], F]:
    """Fill in a function's `**options: Unpack[Group]` from the config file and the defaults, and check them.

    Its signature then lists each option. `known` holds every option that a config file may set, since one file serves
    all commands.
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        (group,) = get_args(rest.annotation)
        options, types = declared(group), get_type_hints(group)

        def resolved(arguments: dict[str, Any]) -> dict[str, Any]:
            if unknown := arguments.keys() - options.keys() - {each.name for each in own}:
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}")
            file = arguments.get("config")
            return _resolved(options, _read_config(Path(file), declared(known)) if file else {}, arguments)

        @functools.wraps(function)
        def call(*args: Any, **arguments: Any) -> Any:
            return function(*args, **resolved(arguments))

        @functools.wraps(function)
        async def call_async(*args: Any, **arguments: Any) -> Any:
            return await function(*args, **resolved(arguments))

        wrapper: Any = call_async if inspect.iscoroutinefunction(function) else call
        listed = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=types[name])
            for name, option in options.items()
        )
        wrapper.__signature__ = signature.replace(parameters=[*own, *listed])
        return wrapper  # type: ignore[no-any-return]

    return decorate


def _resolved(options: Mapping[str, Option], config: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: config.get(name, option.default) for name, option in options.items()} | {**given, "config": None}
    for name, option in options.items():
        if option.valid and values[name] is not None:
            require(name, values[name], option.valid)
    if "conditions" in options and not isinstance(values["conditions"], Conditions):
        values["conditions"] = _conditions({**config.get("conditions", {}), **(given.get("conditions") or {})})
    return values


def _conditions(given: dict[str, Any]) -> Conditions:
    try:
        seeded = Conditions(seed=given.pop("seed", 0))
        return TaskConditions.model_validate(given).applied_to(seeded)
    except ValidationError as error:
        name, _, problem = explain(error).partition(":")
        raise InputError(f"{argument(name)}:{problem}.") from None


def _read_config(file: Path, options: Mapping[str, Option]) -> dict[str, Any]:
    """A key is an option's name or its flag. Relative paths start at the file's folder."""
    names = {
        spelling.lstrip("-").replace("-", "_"): name
        for name, option in options.items()
        if option.text and name != "config"
        for spelling in (name, option.flag_for(name))
    }
    config: dict[str, Any] = {"conditions": {}}
    for key, value in _parsed(file).items():
        spelling = str(key).replace("-", "_")
        if spelling == "conditions" and isinstance(value, dict):
            config["conditions"] |= {str(part).replace("-", "_"): each for part, each in value.items()}
        elif spelling in CONDITIONS:
            config["conditions"][spelling] = value
        elif name := names.get(spelling):
            try:
                config[name] = options[name].default if value is None else _converted(value, options[name], file.parent)
            except ValidationError as error:
                raise InputError(f"{file}: {key}: {explain(error)}.") from None
        else:
            close = difflib.get_close_matches(spelling, [*names, *CONDITIONS], 1)
            advice = (
                f"Did you mean {close[0]}?" if close else f"The options are {', '.join(sorted({*names.values()}))}."
            )
            raise InputError(f"{file}: there is no option {key!r}. {advice}")
    return config


def _parsed(file: Path) -> dict[Any, Any]:
    import yaml

    from appjudge.tasks.readers.documents import read_text
    from appjudge.tasks.readers.yaml_items import yaml_items

    text = read_text(file)
    try:
        # As in task files, YAML's scalars stay text, or `cdn: off` would be read as false.
        items = [(1, tomllib.loads(text))] if file.suffix.lower() == ".toml" else yaml_items(text.expandtabs(2))
        data, *others = [item for _, item in items] or [{}]
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{file}: this config file cannot be read ({' '.join(str(error).split())}).") from None
    except RecursionError:
        raise InputError(f"{file}: this config file is nested too deeply. Flatten it.") from None
    if others or not isinstance(data, dict):
        raise InputError(f"{file}: a config file maps options to their values, as in `threshold: 0.8`.")
    return data


def _converted(value: Any, option: Option, folder: Path) -> Any:
    def placed(each: Any) -> Any:
        if isinstance(each, Path):
            return folder / each.expanduser()
        is_plugin_file = isinstance(each, str) and (match := REFERENCE.fullmatch(each)) and match["file"]
        return str(folder / each) if is_plugin_file else each

    is_list = get_origin(option.text) is list
    adapter = TypeAdapter(option.text, config=ConfigDict(coerce_numbers_to_str=True))
    value = adapter.validate_python([value] if is_list and not isinstance(value, list) else value)
    return list(map(placed, value)) if is_list else placed(value)
