"""Reading the versions in a project's lock file, and writing a lock file that holds nothing but versions."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from appjudge.hosting.projects.packages import NAME, NESTED, Package, is_locked_version

Entries = Iterable[tuple[str, Any]]
"""Versions by their place in node_modules, such as `a` or `a/node_modules/b`. A later one replaces an earlier one."""

_ELSEWHERE = re.compile(r"git[+:]|github:|file:|link:")


class Lock(NamedTuple):
    path: str
    versions: dict[str, str]
    """Empty if the file cannot be read."""


def find_lock(files: Mapping[str, bytes], package: Package) -> Lock | None:
    """The package's own lock file, else that of the workspace that it is in. The first that can be read is taken."""
    locks = []
    for folder in _folders(files, package.folder):
        within = package.folder.removeprefix(folder).lstrip("/")
        for name, read in _READERS.items():
            if (path := posixpath.join(folder, name)) in files:
                try:
                    versions = _usable(read(files[path].decode("utf-8-sig"), package, within))
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError, yaml.YAMLError):
                    versions = {}
                if versions:
                    return Lock(path, versions)
                locks.append(Lock(path, {}))
    return next(iter(locks), None)


def versions_in(npm_lock: str) -> dict[str, str]:
    return _usable(_npm(npm_lock, Package(""), ""))


def lock_file(versions: Mapping[str, str]) -> str:
    """A package-lock.json of version 1, the only one for which npm asks the registry for everything else."""
    root: dict[str, Any] = {"lockfileVersion": 1, "requires": True, "dependencies": {}}
    entries = {"": root}
    for place, version in sorted(versions.items()):
        parent, _, name = place.rpartition(NESTED)
        if parent in entries:
            entries[place] = entries[parent].setdefault("dependencies", {})[name] = {"version": version}
    return json.dumps(root, indent=1) + "\n"


def _usable(entries: Entries) -> dict[str, str]:
    return {place: version for place, version in sorted(dict(entries).items()) if is_locked_version(place, version)}


def _folders(files: Mapping[str, bytes], folder: str) -> Iterator[str]:
    yield folder
    while folder:
        folder = posixpath.dirname(folder)
        manifest = files.get(posixpath.join(folder, "package.json"), b"")
        if b'"workspaces"' in manifest or posixpath.join(folder, "pnpm-workspace.yaml") in files:
            yield folder


def _npm(text: str, package: Package, within: str) -> Entries:
    lock = json.loads(text)
    if "packages" not in lock:
        yield from _npm_1(lock, "")
        return
    for prefix in dict.fromkeys(("node_modules/", posixpath.join(within, "node_modules/"))):
        for path, entry in lock["packages"].items():
            if path.startswith(prefix):
                # npm would look an alias up under its folder's name, which is another package's.
                name = path.rpartition("node_modules/")[2]
                is_own = entry.get("name", name) == name and not entry.get("inBundle")
                is_published = is_own and not _ELSEWHERE.match(str(entry.get("resolved")))
                yield path.removeprefix(prefix), entry.get("version") if is_published else None


def _npm_1(parent: Mapping[str, Any], prefix: str) -> Entries:
    for name, entry in parent.get("dependencies", {}).items():
        if not entry.get("bundled"):
            yield prefix + name, entry.get("version")
            yield from _npm_1(entry, prefix + name + NESTED)


def _newest(releases: Iterable[tuple[str, str]]) -> Entries:
    """These lock files give no paths. Each package's newest version is hoisted, and npm resolves the others."""
    return sorted(releases, key=lambda release: [int(number) for number in re.findall(r"\d+", release[1])[:3]])


def _yarn(text: str, package: Package, within: str) -> Entries:
    releases = {}
    for heading, version in re.findall(r'^([^\s#].*):\r?\n +version:? "?([^\s"]+)', text, re.MULTILINE):
        for request in heading.split(", "):
            if match := re.fullmatch(rf"({NAME})@(?:npm:)?([^:/@]*)", request.strip('"')):
                releases[match[1], match[2]] = version
    yield from _newest((name, version) for (name, _), version in releases.items())
    yield from ((name, releases[name, spec]) for name, spec in package.wanted.items() if (name, spec) in releases)


def _pnpm(text: str, package: Package, within: str) -> Entries:
    *_, lock = yaml.load_all(text, yaml.BaseLoader)  # Every value is read as text.
    releases = (re.match(rf"/?({NAME})[@/](\d[^(_]*)", key) for key in lock.get("packages", ()))
    yield from _newest((match[1], match[2]) for match in releases if match)
    importer = lock["importers"][within or "."] if "importers" in lock else lock
    for kind in ("devDependencies", "dependencies", "optionalDependencies"):
        for name, entry in importer.get(kind, {}).items():
            yield name, re.split(r"[(_]", entry if isinstance(entry, str) else entry["version"])[0]


def _bun(text: str, package: Package, within: str) -> Entries:
    for key, (release, *_) in json.loads(re.sub(r",(?=\s*[}\]])", "", text))["packages"].items():
        names = re.findall(NAME, key)
        if release.startswith(f"{names[-1]}@"):
            yield NESTED.join(names), release.removeprefix(f"{names[-1]}@")


_READERS: dict[str, Callable[[str, Package, str], Entries]] = {
    "npm-shrinkwrap.json": _npm,
    "package-lock.json": _npm,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "bun.lock": _bun,
    "bun.lockb": lambda *_: (),  # Only Bun reads this binary format, but the log should name the file.
}
