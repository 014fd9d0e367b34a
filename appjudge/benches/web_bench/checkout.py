"""Reading projects from a checkout of Web-Bench, which is never written to."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from pathspec import GitIgnoreSpec
from pydantic import ConfigDict, ValidationError

from appjudge.base import Frozen, InputError, argument, digest, explain, listing, parse_json
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.packages import Dependencies, Package, read_package
from appjudge.tasks.app import App
from appjudge.tasks.readers.documents import read_bytes, read_rows, read_text
from appjudge.tasks.task import Checkpoint, Task, Text

Files = Mapping[str, bytes]

_LOCK = "common/config/rush/pnpm-lock.yaml"
_SPEC = re.compile(r"projects/[^/]+/test/(?:init|task-(\d+))\.spec\.\w+")
# Files and folders that installing or running a project leaves in a checkout.
_GENERATED_NAMES = (
    "node_modules", ".git", ".rush", ".next", ".nuxt", ".angular", ".parcel-cache", "dist", "test-results",
    "playwright-report", "test.sqlite", ".DS_Store",
)  # fmt: skip
_NOT_FOR_THE_SANDBOX = re.compile(r"src(-.*)?|eval|tasks\.\w+|readme.*", re.IGNORECASE)


class ProjectTask(Frozen):
    """One of Web-Bench's tasks. A run folder stores it as a checkpoint, and stores the whole project as a task."""

    model_config = ConfigDict(extra="ignore")

    id: Text
    description: Text
    level: str | None = None
    number: int
    """The task is tested by `init.spec` and by every spec up to this number."""

    @property
    def is_init(self) -> bool:
        return self.id == "init"


@dataclass(frozen=True)
class Project:
    name: str
    tasks: tuple[ProjectTask, ...]
    start: Files
    reference: Files
    assets: Files
    """Files that are part of both the starting project and the reference solution."""
    harness: Files
    """The project's specs, configuration and libraries, keyed by their paths in the checkout."""
    scripts: Mapping[str, str]
    libraries: Mapping[str, str]
    """The folder of each `workspace:` dependency."""
    dependencies: Dependencies
    ignored: tuple[str, ...]
    """Patterns for the files that an agent is not shown."""

    @property
    def folder(self) -> str:
        return f"projects/{self.name}"

    @property
    def scored(self) -> list[ProjectTask]:
        return [each for each in self.tasks if not each.is_init]

    @cached_property
    def digest(self) -> str:
        files = [App(each).digest for each in (self.start, self.reference, self.assets, self.harness)]
        return digest(files, [each.model_dump() for each in self.tasks], dict(self.dependencies), self.ignored)

    def harness_for(self, number: int) -> dict[str, bytes]:
        """The harness for one task, which leaves out the specs of later tasks."""
        return {path: content for path, content in self.harness.items() if (spec_number(path) or 0) <= number}

    def has_specs_for(self, number: int) -> bool:
        return any(spec_number(path) is not None for path in self.harness_for(number))

    def as_task(self) -> Task:
        return Task(
            id=self.name,
            prompt=f"Web-Bench's project {self.name}. Its tasks are the checkpoints, and are given one at a time.",
            tags={"project": self.name},
            checkpoints=tuple(
                Checkpoint(id=each.id, dimension="dynamic", text=each.description, kind=each.level)
                for each in self.scored
            ),
            draft=False,
        )


def spec_number(path: str) -> int | None:
    """The task number of a spec file. It is 0 for `init.spec`, and None for a file that is not a spec."""
    return int(spec[1] or 0) if (spec := _SPEC.fullmatch(path)) else None


def read_projects(checkout: Path, names: Sequence[str] = ()) -> list[Project]:
    """Read the named projects, or all the stable ones. A name is that of a project's folder or of its package."""
    manifests = {file.parent.name: file for file in sorted(checkout.glob("projects/*/package.json"))}
    if not manifests:
        raise InputError(f"{checkout}: it has no projects/NAME/package.json. Give the top of a Web-Bench checkout.")
    chosen = list(dict.fromkeys(name.removeprefix("@web-bench/") for name in names))
    if unknown := [name for name in chosen if name not in manifests]:
        raise InputError(f"{checkout}: there is no project {unknown[0]!r}. It has {listing(manifests, 60)}.")
    if not (chosen := chosen or [name for name, file in manifests.items() if _is_stable(file)]):
        raise InputError(
            f"{checkout}: no project has eval.stable in its package.json. Name one with {argument('projects')}."
        )
    locked = _locked_versions(checkout / _LOCK)
    return [_read_project(checkout, name, locked.get(name, {})) for name in chosen]


def _read_project(checkout: Path, name: str, locked: Mapping[str, str]) -> Project:
    folder = checkout / "projects" / name
    package = _package(checkout, f"projects/{name}")
    libraries = _libraries(checkout, package)
    wanted = {name: spec for each in (*libraries, package) for name, spec in each.wanted.items()}
    pinned = wanted | {name: version for name, version in locked.items() if name in wanted}
    parts = [path for path in sorted(folder.iterdir()) if not _NOT_FOR_THE_SANDBOX.fullmatch(path.name)]
    parts += [checkout / library.folder for library in libraries]
    assets = _files([folder / "assets"], folder, checkout)
    project = Project(
        name=name,
        tasks=_read_tasks(folder),
        start=assets | _files([folder / "src-init"], folder / "src-init", checkout),
        reference=(own := _files([folder / "src"], folder / "src", checkout)) and assets | own,
        assets=assets,
        harness=_files(parts, checkout, checkout),
        scripts=package.scripts,
        libraries={library.name: library.folder for library in libraries},
        dependencies=Package("", pinned).dependencies(),
        ignored=_ignored(folder, checkout),
    )
    if not any(path.startswith(f"{project.folder}/playwright.config.") for path in project.harness):
        raise InputError(f"{folder}: it has no playwright.config.js. Restore it from the repository.")
    specs = set(map(spec_number, project.harness))
    if missing := [each.number for each in project.scored if each.number not in specs]:
        raise InputError(f"{folder}: it has no test/task-{missing[0]}.spec.js. Restore it from the repository.")
    return project


def _read_tasks(folder: Path) -> tuple[ProjectTask, ...]:
    file = next((file for name in ("tasks.yml", "tasks.jsonl") if (file := folder / name).is_file()), None)
    if file is None:
        raise InputError(f"{folder}: it has neither tasks.yml nor tasks.jsonl. Restore one from the repository.")
    tasks: list[ProjectTask] = []
    for row in read_rows(file):
        number = 0 if row.fields.get("id") == "init" else (tasks[-1].number if tasks else 0) + 1
        try:
            task = ProjectTask.model_validate({**row.fields, "number": number})
        except ValidationError as error:
            raise InputError(f"{row.place}: {explain(error)}.") from None
        if any(task.id == each.id or task.is_init for each in tasks):
            raise InputError(f"{row.place}: each task needs an id of its own, and `init` can only come first.")
        tasks.append(task)
    if all(each.is_init for each in tasks):
        raise InputError(f"{file}: it has no task to score. Restore it from the repository.")
    return tuple(tasks)


def _package(checkout: Path, folder: str) -> Package:
    path = f"{folder}/package.json"
    try:
        return read_package(path, read_bytes(checkout / path))
    except Failure as failure:
        raise InputError(f"{checkout}: {failure.reason}. Restore it from the repository.") from None


def _is_stable(manifest: Path) -> bool:
    try:
        return bool(parse_json(read_bytes(manifest)).get("eval", {}).get("stable"))
    except (ValueError, AttributeError):
        raise InputError(f"{manifest}: this is not a project's package.json. Restore it from the repository.") from None


def _libraries(checkout: Path, project: Package) -> list[Package]:
    """The workspace libraries that the project depends on, directly or transitively."""
    folders = (f"libraries/{file.parent.name}" for file in checkout.glob("libraries/*/package.json"))
    unused = {(library := _package(checkout, folder)).name: library for folder in folders}
    used = [project]
    for package in used:
        for name in (name for name, spec in package.wanted.items() if spec.startswith("workspace:")):
            if name in unused:
                used.append(unused.pop(name))
            elif all(name != each.name for each in used):
                raise InputError(f"{checkout}: {package.folder} needs {name}, which is not in libraries/. Restore it.")
    return used[1:]


def _locked_versions(lock: Path) -> dict[str, dict[str, str]]:
    """The versions of each project's direct dependencies, as the benchmark's lock file pins them."""
    if not lock.is_file():
        return {}
    try:
        importers: dict[str, Any] = yaml.safe_load(read_text(lock).partition("\npackages:")[0])["importers"]
        return {
            posixpath.basename(folder): {
                name: version
                for kind in ("dependencies", "devDependencies")
                for name, entry in importer.get(kind, {}).items()
                if (version := str(entry["version"]).partition("(")[0])[:1].isdigit()
            }
            for folder, importer in importers.items()
            if "projects/" in folder
        }
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(f"{lock}: this is not a lock file of pnpm 8 or later. Restore or remove it.") from None


def _ignored(folder: Path, checkout: Path) -> tuple[str, ...]:
    patterns: list[str] = []
    for file in (folder / ".gitignore", folder / ".npmignore", checkout / ".gitignore", folder / ".evalignore"):
        lines = read_text(file).splitlines() if file.is_file() else []
        try:
            GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise InputError(f"{file}: {error}. Correct that line.") from None
        patterns += lines
    return tuple(patterns)


def _files(paths: Sequence[Path], base: Path, checkout: Path) -> dict[str, bytes]:
    """Read the files under `paths`, keyed by their paths relative to `base`.

    Symbolic links are followed only within the checkout, since any other link could send a private file to a model.
    """

    def walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if path.name in _GENERATED_NAMES or not path.exists() or (real := path.resolve()) in above:
            return
        if not real.is_relative_to(checkout.resolve()):
            raise InputError(f"{path}: this link leads out of the checkout. Replace it with a copy.")
        if path.is_file():
            yield path
        elif path.is_dir():
            for child in sorted(path.iterdir()):
                yield from walk(child, (*above, real))

    return {file.relative_to(base).as_posix(): read_bytes(file) for path in paths for file in walk(path, ())}
