"""Reading a package.json, and keeping of it only what is safe to hand to npm."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from appjudge.base import Frozen, parse_json
from appjudge.hosting.npm import is_exact
from appjudge.hosting.projects.failures import Failure
from appjudge.tasks.app import safe_path

NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
NESTED = "/node_modules/"
_PLACE = re.compile(rf"{NAME}(?:{NESTED}{NAME})*", re.ASCII)
# With no slash or colon there is no host or path, but npm also takes `.`, `..` and `x.tgz` for files.
_VERSIONS = r"(?! *\.)(?!.*\.(?:tgz|tar|gz) *$)[\w .^~<>=|*+-]*"
_FROM_THE_REGISTRY = re.compile(
    rf"{_VERSIONS}|npm:(?={NAME}(?:@|$))(?:@\w[\w.-]*/)?{_VERSIONS}(?:@{_VERSIONS})?", re.A | re.I
)


def _inside_the_project(folder: str) -> str:
    if folder and safe_path(folder) != folder:
        raise ValueError(f"{folder!r} is not a folder of the project")
    return folder


def _only_from_the_registry(specs: dict[str, str]) -> dict[str, str]:
    if specs != _from_the_registry(specs):
        raise ValueError("a dependency is not from the registry")
    return specs


def is_locked_version(place: str, version: object) -> bool:
    """Whether this is one version in the registry, for a place inside node_modules."""
    is_one_version = isinstance(version, str) and is_exact(version) and _FROM_THE_REGISTRY.fullmatch(version)
    return bool(is_one_version and _PLACE.fullmatch(place))


def _only_versions(locked: dict[str, str]) -> dict[str, str]:
    if not all(is_locked_version(place, version) for place, version in locked.items()):
        raise ValueError("a locked version is not from the registry")
    return locked


# These are also read back from run folders, which are passed around.
Folder = Annotated[str, AfterValidator(_inside_the_project)]
_Specs = Annotated[dict[str, str], AfterValidator(_only_from_the_registry)]


class Dependencies(Frozen):
    """All that npm is told of a project. Projects that are equal in this share an install."""

    dependencies: _Specs = Field(default_factory=dict)
    overrides: _Specs = Field(default_factory=dict)
    locked: Annotated[dict[str, str], AfterValidator(_only_versions)] = Field(default_factory=dict)
    """Versions by their place in node_modules, such as `a` or `a/node_modules/b`."""

    def locked_to(self, versions: Mapping[str, str]) -> "Dependencies":
        return Dependencies(dependencies=self.dependencies, overrides=self.overrides, locked=dict(versions))

    def __bool__(self) -> bool:
        return bool(self.dependencies)


@dataclass(frozen=True)
class Package:
    folder: str
    wanted: Mapping[str, str] = field(default_factory=dict)
    scripts: Mapping[str, str] = field(default_factory=dict)
    overrides: Mapping[str, str] = field(default_factory=dict)
    name: str = ""

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def dependencies(self, siblings: Collection[str] = ()) -> Dependencies:
        """A sibling is another package of the same project, whose name a stranger may hold in the registry."""
        kept = {name: spec for name, spec in _from_the_registry(self.wanted).items() if name not in siblings}
        overrides = {name: spec for name, spec in _from_the_registry(self.overrides).items() if name not in kept}
        return Dependencies(dependencies=kept, overrides=overrides)


def _from_the_registry(specs: Mapping[str, str]) -> dict[str, str]:
    return {
        name: spec
        for name, spec in sorted(specs.items())
        if re.fullmatch(NAME, name, re.ASCII) and _FROM_THE_REGISTRY.fullmatch(spec)
    }


def read_package(path: str, content: bytes) -> Package:
    try:
        fields = parse_json(content)
    except ValueError as error:
        raise Failure("app", f"{path} is not JSON ({error})") from None
    if not isinstance(fields, dict):
        raise Failure("app", f"{path} is not a JSON object")
    kinds = ("peerDependencies", "devDependencies", "dependencies", "optionalDependencies")
    return Package(
        folder=posixpath.dirname(path),
        wanted={name: spec for kind in kinds for name, spec in _texts(fields.get(kind)).items()},
        scripts=_texts(fields.get("scripts")),
        overrides=_texts(fields.get("overrides")),
        name=_texts(fields).get("name", ""),
    )


def _texts(value: Any) -> dict[str, str]:
    entries = value.items() if isinstance(value, dict) else ()
    return {name: text for name, text in entries if isinstance(text, str) and text.isprintable()}
