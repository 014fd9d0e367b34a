"""Users' own agents, checks, scorers and model clients: loading one by name, and telling when one has changed."""

import inspect
import pkgutil
import re
import runpy
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

from appjudge.base import InputError, digest, listing

REFERENCE = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)|[\w.]+:[\w.]+")
"""`FILE.py:NAME` or `MODULE:NAME`."""

_CONSTANTS = (str, bytes, int, float, tuple, frozenset, re.Pattern)


def load(plugin: object, protocol: type) -> Any:
    """The object that was given or named, or an instance if that is a class. It must have the protocol's members."""
    if isinstance(plugin, str):
        plugin = _imported(plugin)
    if isinstance(plugin, type):
        try:
            inspect.signature(plugin.__init__).bind(None)  # type: ignore[misc]
        except TypeError as error:
            raise InputError(f"{plugin.__name__} needs arguments ({error}). Name an instance of it.") from None
        plugin = plugin()
    if lacking := [name for name in vars(protocol) if name[0] != "_" and not hasattr(plugin, name)]:
        raise InputError(
            f"{type(plugin).__name__} is not an appjudge.{protocol.__name__}: it lacks {listing(lacking)}."
        )
    return plugin


def _imported(reference: str) -> object:
    if not (match := REFERENCE.fullmatch(reference)):
        raise InputError(f"{reference}: name an object of your own as FILE.py:NAME or MODULE:NAME.")
    try:
        return runpy.run_path(match["file"])[match["name"]] if match["file"] else pkgutil.resolve_name(reference)
    except (OSError, ImportError, SyntaxError, LookupError, AttributeError) as error:
        raise InputError(f"{reference}: this cannot be loaded ({type(error).__name__}: {error}).") from error


def plugin_fingerprint(plugin: object) -> str:
    """A hash of the plugin's code, of its constructor's arguments, and of its `version` if it has one.

    As in scikit-learn, an argument is read from the attribute of the same name. Code is hashed in compiled form, since
    a notebook or an interactive prompt keeps no source.
    """
    classes = [each for each in type(plugin).__mro__ if each.__module__ not in ("builtins", "typing", "abc")]
    members = [
        (name, value)
        for each in classes
        for name, value in vars(each).items()
        if not name.startswith(("__", "_abc")) or name == "__init__"
    ]
    names = [*inspect.signature(type(plugin).__init__).parameters, "name", "version"]
    arguments = {name: getattr(plugin, name, None) for name in names}
    return digest(_described([members, arguments], set()))


def _described(value: Any, seen: set[FunctionType]) -> object:
    """A function is described with the constants and the functions of its module that it uses."""
    if isinstance(value, property | staticmethod | classmethod):
        value = value.fget if isinstance(value, property) else value.__func__
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        used = [
            each
            for each in map(value.__globals__.get, _global_names(value.__code__))
            if isinstance(each, _CONSTANTS) or (isinstance(each, FunctionType) and each.__module__ == value.__module__)
        ]
        return _described([value.__code__, value.__defaults__, used], seen)
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, _described(value.co_consts, seen)]
    if isinstance(value, Mapping | list | tuple):
        return [_described(each, seen) for each in (value.items() if isinstance(value, Mapping) else value)]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return re.sub(r" at 0x\w+", "", repr(value))


def _global_names(code: CodeType) -> list[str]:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in nested for name in _global_names(each))]
