"""Describe the public surface of the appjudge that is on the import path, as JSON.

To record a release, unpack it and name the models whose JSON it stores on disk but which it does not export:

    git archive COMMIT appjudge | tar x -C FOLDER
    PYTHONPATH=FOLDER python -P tests/surface.py appjudge.MODULE.MODEL... > tests/fixtures/released/COMMIT.json

With no names, every model in the package is described, so that a stored model can be found after it is renamed.

A parameter is written `0:name=default`. The position is left out for a keyword-only one, the default is left out for
a required one, and `?` stands for a default that the signature does not show.
"""

import dataclasses
import dis
import inspect
import json
import pkgutil
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Literal, Unpack, get_args, get_origin, is_typeddict

import typer.main
from pydantic import BaseModel
from typer.testing import CliRunner

import appjudge
from appjudge.cli.main import app

MODULES = ("appjudge", "appjudge.bench", "appjudge.label", "appjudge.task_sets")
FIXTURES = Path(__file__).with_name("fixtures")


def literal(default):
    """A default as JSON. Any other object is shown as `?`, since its repr may hold an internal name."""
    try:
        return json.dumps(default).replace('"', "'")
    except TypeError:
        return literal(str(default)) if isinstance(default, Path) else "?"


def parameters(function, skip=0):
    found = []
    for position, parameter in enumerate(list(inspect.signature(function).parameters.values())[skip:]):
        if parameter.kind is parameter.VAR_KEYWORD:
            if get_origin(parameter.annotation) is Unpack and is_typeddict(
                options := get_args(parameter.annotation)[0]
            ):
                found += [
                    name if name in options.__required_keys__ else f"{name}=?" for name in options.__annotations__
                ]
        elif parameter.kind is parameter.VAR_POSITIONAL:
            found.append(f"{position}:*=?")
        else:
            place = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{position}:"
            name = "/" if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name
            found.append(
                place + name + ("" if parameter.default is parameter.empty else f"={literal(parameter.default)}")
            )
    return found


def members(cls):
    """Its public fields, attributes, properties and methods, without those that it inherits from a library."""
    names = set(getattr(cls, "model_fields", ()))
    for base in (base for base in cls.__mro__ if base.__module__.startswith("appjudge")):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")):
            names |= {each.argval for each in dis.get_instructions(init) if each.opname == "STORE_ATTR"}
    return sorted(name for name in names if not name.startswith("_") and not hasattr(BaseModel, name))


def exported():
    for module in map(import_module, MODULES):
        yield from ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__)


def signatures():
    for name, value in exported():
        if inspect.isclass(value) and issubclass(value, dict):
            continue  # A TypedDict of options, whose keys are in the signatures of the functions that take it.
        if callable(value) and not (inspect.isclass(value) and issubclass(value, Exception)):
            yield name, parameters(value)
        for member in members(value) if inspect.isclass(value) else ():
            if inspect.isroutine(method := getattr(value, member, None)) and callable(method):
                yield f"{name}.{member}", parameters(method, inspect.isfunction(inspect.getattr_static(value, member)))


def json_keys(annotation, path="", parents=()):
    """The keys of each object and the values of each Literal, by their path from the top of the JSON."""
    found = {}
    if annotation is str:
        return {path: ["any text"]}
    if get_origin(annotation) is Literal:
        return {path: [repr(value) for value in get_args(annotation)]}
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        fields = {
            each.alias or name: each.annotation for name, each in annotation.model_fields.items() if not each.exclude
        }
        fields |= {name: each.return_type for name, each in annotation.model_computed_fields.items()}
    elif dataclasses.is_dataclass(annotation):
        fields = {each.name: each.type for each in dataclasses.fields(annotation)}
    else:
        fields = None
    if fields is None:
        parts = [json_keys(each, path, parents) for each in get_args(annotation)]
    elif annotation in parents:
        parts = []
    else:
        inner = (json_keys(each, f"{path}.{name}", (*parents, annotation)) for name, each in fields.items())
        parts = [{path or ".": list(fields)}, *inner]
    for part in parts:
        for place, keys in part.items():
            found[place] = list(dict.fromkeys([*found.get(place, ()), *keys]))
    return found


def all_models():
    for module in pkgutil.walk_packages(appjudge.__path__, "appjudge."):
        try:
            if not module.name.endswith("__main__"):
                import_module(module.name)
        except ModuleNotFoundError as error:  # An extra may not be installed.
            if error.name.startswith("appjudge"):
                raise
    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()
    return {f"{each.__module__}.{each.__name__}": each for each in models if each.__module__.startswith("appjudge")}


def commands(command, path="appjudge"):
    """Each command's arguments by position, and its flags. `FLAG...` may be repeated, and `FLAG X` takes X."""
    found, position = [], 0
    for each in command.params:
        default = "" if each.required else f"={literal(each.default)}"
        if each.param_type_name == "argument":
            names, position = [f"{position}:ARGUMENT"], position + 1
        else:
            names = each.opts
            found += [f"{name}=?" for name in each.secondary_opts]
        found += [name + default for name in names]
        last = names[0].rpartition(":")[2]
        found += [f"{last}...=?"] * (each.multiple or each.nargs == -1)
        found += [f"{last} {choice}=?" for choice in each.type_descriptor.choices or ()]
    yield path, found
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def keys_in(value, path, found):
    if isinstance(value, dict):
        found[path or "."] = list(dict.fromkeys([*found.get(path or ".", ()), *value]))
        for key, item in value.items():
            keys_in(item, f"{path}.{key}", found)
    elif isinstance(value, list):
        for item in value:
            keys_in(item, path, found)
    return found


def outputs(folder):
    """What the commands print for programs to read."""
    table = folder / "scores.csv"
    rows = (f"{name},{task},{int(task % 3 > 0)},{int(task % 4 > 0)}" for name in "ab" for task in range(40))
    table.write_text("\n".join(["system,task,judge,human", *rows]))
    scores = (table, "--column", "judge", "--human-column", "human", "--json")
    runs = [FIXTURES / name for name in ("run-format-1", "run-format-1-labelled")]
    lines = [line for run in runs for line in printed("export", run, "--format", "jsonl").splitlines()]
    yield "export --format jsonl", keys_in(list(map(json.loads, lines)), "", {})
    yield "export --format csv", {".": printed("export", runs[0], "--format", "csv").splitlines()[0].split(",")}
    yield "rank --json", keys_in(json.loads(printed("rank", *scores)), "", {})
    yield "agree --json", keys_in(json.loads(printed("agree", *scores)), "", {})
    yield "tasks show --json", keys_in(json.loads(printed("tasks", "show", runs[0] / "tasks.json", "--json")), "", {})


def surface(stored):
    classes = {name: value for name, value in exported() if inspect.isclass(value)}
    models = {name: pkgutil.resolve_name(name) for name in stored} or all_models()
    with tempfile.TemporaryDirectory() as folder:
        return {
            "names": {name: sorted(import_module(name).__all__) for name in MODULES},
            "members": {name: members(cls) for name, cls in classes.items()},
            "signatures": dict(signatures()),
            "commands": dict(commands(typer.main.get_command(app))),
            "outputs": dict(outputs(Path(folder))),
            "models": {name: json_keys(cls) for name, cls in classes.items() if issubclass(cls, BaseModel)},
            "stored": {name: json_keys(model) for name, model in models.items()},
        }


if __name__ == "__main__":
    indented = json.dumps(surface(sys.argv[1:]), indent=1)
    print(re.sub(r"\[\n.*?\n *\]", lambda items: json.dumps(json.loads(items[0])), indented, flags=re.DOTALL))
