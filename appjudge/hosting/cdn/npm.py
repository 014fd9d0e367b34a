"""Getting packages with the user's own npm client, which knows their registry, proxy and login."""

import asyncio
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from appjudge.hosting.cdn.cache import Cache
from appjudge.hosting.cdn.library import AssetUnavailable
from appjudge.hosting.cdn.package import Package, unpack

PATIENCE = 300
WELL_KNOWN = "lodash"

# npm would take anything else for an option, a local path, a git repository or a URL.
_NAME = re.compile(r"(@\w[\w.-]{0,99}/)?[a-z\d][\w.-]{0,99}", re.ASCII | re.IGNORECASE)
_RANGE = re.compile(r"[\w^~<>=*][\w^~<>=*|.+ -]{0,99}", re.ASCII)
_ARCHIVE = re.compile(r"\.(tgz|tar|tar.gz)$", re.IGNORECASE)
_VERSION = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?", re.ASCII)
_OPTIONS = (
    "--json", "--ignore-scripts", "--no-update-notifier", "--loglevel=error",
    "--fetch-retries=1", "--fetch-retry-mintimeout=500",
    "--no-prefer-offline",  # An old list of versions would make a real one seem invented.
)  # fmt: skip


def is_exact(version: str) -> bool:
    return _VERSION.fullmatch(version) is not None


class Npm:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._turns = asyncio.Semaphore(min(os.cpu_count() or 1, 4))

    async def package(self, name: str, wanted: str) -> Package:
        """`wanted` is a version, a range or a tag."""
        spec = _spec(name, wanted)
        version = wanted if is_exact(wanted) else await self.cache.answer(spec, lambda: self._download(name, spec))
        if not self._folder(name, version).is_dir():
            exact = _spec(name, version)
            version = await self.cache.once(exact, lambda: self._download(name, exact))
        if not (folder := self._folder(name, version)).is_dir():
            raise AssetUnavailable("outage", f"{name}@{version} was removed from the cache during the run")
        return Package(name, version, folder)

    async def releases(self, name: str, wanted: str) -> list[tuple[int, ...]]:
        """The versions in a range, newest first, without pre-releases."""
        spec = _spec(name, ">=0.0.1" if wanted == "latest" else wanted)
        found = await self.cache.answer(f"versions of {spec}", lambda: self._npm("view", spec, "version"))
        versions = [each for each in (found if isinstance(found, list) else [found]) if re.fullmatch(r"[\d.]+", each)]
        return sorted((tuple(map(int, version.split("."))) for version in versions), reverse=True)

    def _folder(self, name: str, version: str) -> Path:
        return self.cache.folder / "packages" / f"{name.replace('/', '+')}@{version}"

    async def _download(self, name: str, spec: str) -> str:
        with self.cache.scratch() as scratch:
            try:
                await self._npm("pack", spec, f"--pack-destination={scratch}")
            except AssetUnavailable as lack:
                if lack.status == "nonexistent":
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
        """A wrong registry address has no packages at all, and every app would be blamed for it."""
        try:
            await self._npm("view", WELL_KNOWN, "version")
        except AssetUnavailable as lack:
            raise AssetUnavailable("outage", f"npm's registry does not even have {WELL_KNOWN}: {lack}") from None

    async def _npm(self, command: str, spec: str, *arguments: str) -> Any:
        status, output = await self.run("npm", command, spec, *arguments, *_OPTIONS)
        if not status and isinstance(output, list | dict | str):
            return output
        error = output.get("error", {}) if isinstance(output, dict) else {}
        code, summary = error.get("code"), str(error.get("summary"))
        # The summary may quote the registry's address, which is not for a run folder.
        if code == "ETARGET" and "date before" in summary:
            raise AssetUnavailable("unavailable", f"your npm settings hold back {spec}")
        if code == "ETARGET" or (code == "E404" and ".tgz" not in summary):
            raise AssetUnavailable("nonexistent", f"npm has no {spec}")
        raise AssetUnavailable("outage", f"`npm {command} {spec}` failed with {code or f'status {status}'}")

    async def run(self, program: str, *arguments: str) -> tuple[int, Any]:
        """Run npm or node in an empty folder. Returns its exit status, and its output if that is JSON."""
        if (path := shutil.which(program)) is None:
            raise AssetUnavailable("outage", f"{program} is not installed; install Node.js, or use --cdn live")
        async with self._turns:
            with self.cache.scratch() as folder:
                process = await asyncio.create_subprocess_exec(
                    path,
                    *arguments,
                    cwd=folder,
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.DEVNULL,
                )
                try:
                    output, _ = await asyncio.wait_for(process.communicate(), PATIENCE)
                except TimeoutError:
                    raise AssetUnavailable("outage", f"{program} took over {PATIENCE} s") from None
                finally:
                    with suppress(ProcessLookupError):
                        process.kill()
                    status = await process.wait()
        try:
            return status, json.loads(output)
        except ValueError:
            return status, None


def _spec(name: str, wanted: str) -> str:
    if not (_NAME.fullmatch(name) and _RANGE.fullmatch(wanted)) or _ARCHIVE.search(name) or _ARCHIVE.search(wanted):
        raise AssetUnavailable("unavailable", f"{name}@{wanted} does not name a package in npm's registry")
    return f"{name}@{wanted}"
