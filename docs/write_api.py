"""Write docs/api.md from the code's signatures, docstrings and declared options: `make docs`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, is_typeddict

from appjudge.options import CONDITIONS, Option, declared

MODULES = (
    "appjudge",
    "appjudge.bench",
    "appjudge.label",
    "appjudge.task_sets",
    "appjudge.integrations.trl",
    "appjudge.integrations.verl",
)
WIDTH = 110

INTRODUCTION = """\
# API reference

`make docs` writes this page from the code, so edit the docstrings and not this file. It lists every public name. Any
other module or name may change between releases. [Extending](extending.md) shows the classes in use.

A function with an `_async` twin also works inside a running event loop, as in a notebook. Functions raise `InputError`
or `SetupError` where a command would exit with status 2, and log their warnings to the `appjudge` logger.
"""
OPTIONS = """\
## Options

A function whose signature ends in `**options: Unpack[GROUP]` takes that group's options as keyword arguments. Each
option of `judge` that has a flag is also a key of the [config file](runs.md#the-config-file).
"""
CONDITIONS_NOTE = "A command and a config file give the parts of `conditions` one by one.\n"

Function = ast.FunctionDef | ast.AsyncFunctionDef


def public(module: str) -> dict[str, Any]:
    """A module's classes and functions, without the coroutines that are listed with their twins."""
    values = {name: getattr(import_module(module), name) for name in sorted(import_module(module).__all__)}
    return {name: each for name, each in values.items() if not inspect.ismodule(each) and not name.endswith("_async")}


@cache
def definition(value: Any) -> Any:
    return ast.parse(inspect.getsource(inspect.unwrap(value))).body[0]


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [" | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row) for row in (header, *rows)]
    lines.insert(1, " | ".join("---" for _ in lines[0].split(" | ")))
    return "".join(f"| {line} |\n" for line in lines)


def signature(name: str, node: Function) -> str:
    parameters = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    parameters = re.sub(r"(?<=[\w\]'])=(?!=)", " = ", parameters)
    returns = ast.unparse(node.returns).strip("'") if node.returns else "None"
    return f"{name}({parameters})" + (f" -> {returns}" if returns != "None" else "")


def code(line: str) -> str:
    """A block of code, broken only after commas."""
    words = line.replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.fill(words, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
    return "```text\n" + lines.replace("\0", " ") + "\n```\n"


def attributes(body: list[ast.stmt]) -> Iterator[tuple[str, str, str]]:
    """The name, declaration and docstring of each field of a class, or each attribute that a method sets."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        is_documented = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
        if isinstance(node, ast.AnnAssign) or (isinstance(node, ast.Assign) and is_documented):
            target = ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
            name = target.removeprefix("self.")
            kind = f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
            yield name, name + kind + default_of(node.value), following.value.value if is_documented else ""


def default_of(value: ast.expr | None) -> str:
    """A literal default, which may be inside a call of `Field`. A computed one is left out."""
    if isinstance(value, ast.Call):
        value = next((each.value for each in value.keywords if each.arg == "default"), None)
    return f" = {ast.unparse(value)}" if isinstance(value, ast.Constant | ast.Tuple) else ""


def members(cls: type) -> Iterator[tuple[str, str, str]]:
    for base in (base for base in reversed(cls.__mro__) if base.__module__.startswith("appjudge")):
        body = definition(base).body
        yield from attributes(body)
        for node in (node for node in body if isinstance(node, Function)):
            yield from (each for each in attributes(node.body) if each[2] and node.name.startswith("_"))
            if any(ast.unparse(each).endswith("property") for each in node.decorator_list):
                declaration = signature(node.name, node).replace("() ->", ":")
            else:
                declaration = "async " * isinstance(node, ast.AsyncFunctionDef) + signature(node.name, node)
            yield node.name, declaration, ast.get_docstring(node) or ""


def is_method(row: tuple[str, str]) -> bool:
    return "(" in row[0].partition(":")[0]


def constructor(value: Any) -> Function | None:
    return next((each for each in definition(value).body if getattr(each, "name", "") == "__init__"), None)


def heading(module: str, name: str, value: Any) -> str:
    """The word `class` gives `Judge` and `judge` different anchors."""
    return "class " * inspect.isclass(value) + f"{module}.{name}"


def index(module: str) -> str:
    anchors = {name: heading(module, name, value) for name, value in public(module).items()}
    links = (f"[`{name}`](#{text.lower().replace('.', '').replace(' ', '-')})" for name, text in anchors.items())
    return textwrap.fill(", ".join(links), WIDTH, break_long_words=False, break_on_hyphens=False) + "\n"


def entry(module: str, name: str, value: Any) -> Iterator[str]:
    yield f"### {heading(module, name, value)}\n"
    if inspect.isclass(value) and name != value.__name__:
        yield f"Another name for `{value.__name__}`.\n"
        return
    node = definition(value)
    if function := constructor(value) if inspect.isclass(value) else node:
        yield code(signature(name, function))
    if docstring := ast.get_docstring(node):
        yield docstring + "\n"
    if f"{name}_async" in import_module(module).__all__:
        yield f"`{name}_async` is the same as a coroutine.\n"
    if is_typeddict(value):
        yield "It is a `TypedDict` of [options](#options).\n"
    elif inspect.isclass(value):
        rows = {name: (f"`{text}`", docstring) for name, text, docstring in members(value) if name[0] != "_"}
        if rows:
            yield table(("Member", "Meaning"), sorted(rows.values(), key=is_method))


def option_groups() -> dict[Any, list[str]]:
    """Each group of options, after those that it includes, with the public names that take it."""
    groups: dict[Any, list[str]] = {}

    def add(group: Any) -> None:
        for base in included(group):
            add(base)
        groups.setdefault(group, [])

    for module in MODULES:
        for name, value in public(module).items():
            function = inspect.unwrap(vars(value).get("__init__", value) if inspect.isclass(value) else value)
            for group in filter(is_typeddict, get_args(getattr(function, "__annotations__", {}).get("options"))):
                add(group)
                groups[group].append(f"{module}.{name}".removeprefix("appjudge."))
    return groups


def included(group: Any) -> list[Any]:
    """Before Python 3.12, a TypedDict does not remember its bases, so they are read from its source."""
    bases = (getattr(inspect.getmodule(group), ast.unparse(base)) for base in definition(group).bases)
    return list(filter(is_typeddict, bases))


def option_row(name: str, option: Option) -> tuple[str, ...]:
    flag = " ".join(filter(None, (option.flag_for(name), option.metavar)))
    default = "" if option.default in (None, ()) else f"`{option.default!r}`"
    return f"`{name}`", f"`{flag}`" if option.text else "", default, option.help


def options() -> Iterator[str]:
    def names(words: Iterable[str]) -> str:
        return ", ".join(f"`{word}`" for word in words)

    groups = option_groups()
    yield OPTIONS
    rows = (
        (names([group.__name__]), names(base.__name__ for base in included(group)), names(takers))
        for group, takers in groups.items()
    )
    yield table(("Group", "Also includes", "Taken by"), rows)
    rows = (
        (*option_row(name, declared(group)[name]), names([group.__name__]))
        for group in groups
        for name, _, _ in attributes(definition(group).body)
    )
    yield table(("Option", "Flag", "Default", "Meaning", "Group"), rows)
    yield CONDITIONS_NOTE
    yield table(("Part", "Flag", "Default", "Meaning"), (option_row(*each) for each in CONDITIONS.items()))


def page() -> str:
    parts = [INTRODUCTION, *options()]
    for module in MODULES:
        parts += [f"## {module}\n", index(module)]
        for name, value in public(module).items():
            parts += entry(module, name, value)
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
