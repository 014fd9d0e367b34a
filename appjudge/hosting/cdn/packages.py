"""Single npm packages, downloaded and unpacked into the cache."""

import asyncio
import os
import re
import tarfile
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from appjudge.base import parse_json
from appjudge.cache_folder import claim
from appjudge.hosting.cdn.cache import Cache
from appjudge.hosting.cdn.library import Asset, AssetUnavailable
from appjudge.hosting.files import File, content_type
from appjudge.hosting.npm import WELL_KNOWN, NpmError, is_exact, registry_works, run_npm
from appjudge.tasks.app import safe_path

MAX_FILES = 100_000
MAX_MEGABYTES = 1000
MAX_FILE_MEGABYTES = 50

# npm would take anything else for an option, a local path, a git repository or a URL.
_NAME = re.compile(r"(@\w[\w.-]{0,99}/)?[a-z\d][\w.-]{0,99}", re.ASCII | re.IGNORECASE)
_RANGE = re.compile(r"[\w^~<>=*][\w^~<>=*|.+ -]{0,99}", re.ASCII)
_ARCHIVE = re.compile(r"\.(tgz|tar|tar.gz)$", re.IGNORECASE)


@dataclass(frozen=True)
class CachedPackage:
    name: str
    version: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        try:
            return dict(parse_json((self.folder / "package.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise AssetUnavailable("unavailable", f"{self} has no usable package.json") from None

    def has(self, path: str) -> bool:
        return safe_path(path) == path and (self.folder / path).is_file()

    def asset(self, path: str) -> Asset:
        if (self.folder / path).stat().st_size > MAX_FILE_MEGABYTES * 2**20:
            raise AssetUnavailable("unavailable", f"{self}/{path} is over {MAX_FILE_MEGABYTES} MB")
        content = (self.folder / path).read_bytes()
        return Asset(File(content, content_type(path, content)), f"{self}/{path}", package=str(self))


class PackageCache:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._slots = asyncio.Semaphore(min(os.cpu_count() or 1, 4))

    async def get(self, name: str, wanted: str) -> CachedPackage:
        """`wanted` is a version, a range or a tag."""
        spec = _spec(name, wanted)
        version = wanted if is_exact(wanted) else await self.cache.lookup(spec, lambda: self._download(name, spec))
        claim(self._folder(name, version))
        if not self._folder(name, version).is_dir():
            exact = _spec(name, version)
            version = await self.cache.once(exact, lambda: self._download(name, exact))
        if not (folder := self._folder(name, version)).is_dir():
            raise AssetUnavailable("outage", f"{name}@{version} was removed from the cache during the run")
        return CachedPackage(name, version, folder)

    async def releases(self, name: str, wanted: str) -> list[tuple[int, ...]]:
        """The versions in a range, newest first, without pre-releases."""
        spec = _spec(name, ">=0.0.1" if wanted == "latest" else wanted)
        found = await self.cache.lookup(f"versions of {spec}", lambda: self._npm("view", spec, "version"))
        versions = [each for each in (found if isinstance(found, list) else [found]) if re.fullmatch(r"[\d.]+", each)]
        return sorted((tuple(map(int, version.split("."))) for version in versions), reverse=True)

    @asynccontextmanager
    async def workdir(self) -> AsyncIterator[Path]:
        """An empty folder in which to run npm or Node.js, a few at a time. A failure to run either is an outage."""
        async with self._slots:
            with self.cache.scratch() as folder:
                try:
                    yield folder
                except NpmError as error:
                    raise AssetUnavailable("outage", str(error)) from None

    def _folder(self, name: str, version: str) -> Path:
        return self.cache.folder / "packages" / f"{name.replace('/', '+')}@{version}"

    async def _download(self, name: str, spec: str) -> str:
        with self.cache.scratch() as scratch:
            try:
                await self._npm("pack", spec, f"--pack-destination={scratch}")
            except AssetUnavailable as error:
                if error.status == "nonexistent":
                    await self.cache.once("the registry works", self._check_registry)
                raise
            if (tarball := next(scratch.glob("*.tgz"), None)) is None:
                raise AssetUnavailable("outage", f"npm gave no file for {spec}")
            version = tarball.stem.removeprefix(name.lstrip("@").replace("/", "-") + "-")
            if not is_exact(version):
                raise AssetUnavailable("unavailable", f"npm gave {tarball.name} for {spec}")
            await asyncio.to_thread(unpack, tarball, scratch / "package")
            folder = self._folder(name, version)
            folder.parent.mkdir(exist_ok=True)
            try:
                (scratch / "package").rename(folder)
            except OSError:
                if not folder.is_dir():  # If it is, another process got there first.
                    raise
            return version

    async def _check_registry(self) -> None:
        async with self.workdir() as folder:
            if not await registry_works(folder):
                raise AssetUnavailable("outage", f"npm's registry does not even have {WELL_KNOWN}")

    async def _npm(self, command: str, spec: str, *arguments: str) -> Any:
        async with self.workdir() as folder:
            done = await run_npm(folder, command, spec, *arguments)
        if not done.status and done.output is not None:
            return done.output
        if done.is_held_back:
            raise AssetUnavailable("unavailable", f"your npm settings hold back {spec}")
        if done.is_not_found:
            raise AssetUnavailable("nonexistent", f"npm has no {spec}")
        raise AssetUnavailable("outage", f"`npm {command} {spec}` failed with {done.code or f'status {done.status}'}")


def _spec(name: str, wanted: str) -> str:
    if not (_NAME.fullmatch(name) and _RANGE.fullmatch(wanted)) or _ARCHIVE.search(name) or _ARCHIVE.search(wanted):
        raise AssetUnavailable("unavailable", f"{name}@{wanted} does not name a package in npm's registry")
    return f"{name}@{wanted}"


def unpack(tarball: Path, folder: Path) -> None:
    """Only plain files are taken, so nothing in the package leads out of it."""
    size = 0
    folder.mkdir()
    try:
        with tarfile.open(tarball) as archive:
            for count, member in enumerate(archive, 1):
                size += member.size
                if count > MAX_FILES or size > MAX_MEGABYTES * 2**20:
                    raise AssetUnavailable(
                        "unavailable", f"its package has over {MAX_FILES:,} files or {MAX_MEGABYTES} MB"
                    )
                path = safe_path(member.name.partition("/")[2])
                if path and member.isfile() and (content := archive.extractfile(member)):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(content.read())
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise AssetUnavailable("outage", f"its package arrived damaged: {error}") from None
