"""Installing dependencies with the user's npm client, once for all the projects that have the same ones."""

import asyncio
import contextlib
import json
import os
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from filelock import FileLock, Timeout

from appjudge.base import Frozen, clip, digest
from appjudge.browser.cdn.cache import cache_folder
from appjudge.browser.cdn.npm import WELL_KNOWN
from appjudge.browser.projects.failures import Failure
from appjudge.browser.projects.node import Node
from appjudge.browser.projects.packages import NAME, Dependencies
from appjudge.browser.projects.processes import Finished, spawn
from appjudge.browser.projects.sandbox import CACHES

INSTALL_SECONDS = 900

_SETTINGS = (
    "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=http", "--no-color",
    # What the user's own settings might have changed, to the project's cost.
    "--include=dev", "--include=optional", "--include=peer", "--bin-links", "--no-global", "--no-engine-strict",
    "--install-strategy=hoisted", "--no-dry-run", "--no-package-lock-only", "--no-prefer-offline",
    # A dependency's own dependencies may name a repository, a host or a file. An older npm knows only the first.
    "--git=false", "--allow-git=none", "--allow-remote=none", "--allow-file=none", "--allow-directory=none",
)  # fmt: skip


class Receipt(Frozen):
    """It is written last, so an install that has one is whole."""

    versions: dict[str, str]
    """Of the project's own dependencies."""
    other_node: tuple[str, ...]
    """Those of them that ask for another version of Node.js."""


async def install(wanted: Dependencies, node: Node) -> tuple[Path, Receipt]:
    """The shared node_modules for these dependencies."""
    folder = cache_folder() / "installs" / digest(wanted.model_dump(), node.version.partition(".")[0], node.platform)
    receipt = folder / "receipt.json"
    try:
        if not receipt.exists():
            async with _locked(folder.with_suffix(".lock")):
                if not receipt.exists():
                    await _install_into(folder, wanted)
        return folder / "node_modules", Receipt.model_validate_json(receipt.read_bytes())
    except (OSError, ValueError) as error:
        raise Failure("fault", f"{folder} cannot be used ({error}); remove it, or set APPJUDGE_CACHE") from None


@contextlib.asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, blocking=False)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            await asyncio.sleep(0.1)
    try:
        yield
    finally:
        lock.release()


async def _install_into(folder: Path, wanted: Dependencies) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)  # What a killed process left.
    folder.mkdir()
    try:
        (folder / "package.json").write_text(wanted.model_dump_json())
        done = await _npm(folder, "install")
        if _code(done) == "ERESOLVE":  # npm's own advice, which any user would take.
            done = await _npm(folder, "install", "--legacy-peer-deps")
        if done.status:
            raise await _explain(done, wanted, folder)
        if lost := _lost_download(done.log):  # npm goes on without an optional package, such as a compiler's binary.
            raise Failure("fault", f"the npm registry did not deliver {lost}")
        for name in CACHES:
            (folder / "node_modules" / name).mkdir(parents=True, exist_ok=True)
        (folder / "receipt.part").write_text(_receipt(folder, wanted, done.log).model_dump_json())
        (folder / "receipt.part").replace(folder / "receipt.json")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


async def _npm(folder: Path, *arguments: str) -> Finished:
    """The folder holds nothing of the project's, so only the user's own settings choose the registry."""
    async with spawn(["npm", *arguments, f"--prefix={folder}", *_SETTINGS], folder, os.environ) as process:
        done = await process.finish(INSTALL_SECONDS)
    if done.timed_out:
        raise Failure("fault", f"npm took over {INSTALL_SECONDS} s")
    return done


def _code(done: Finished) -> str:
    code = re.search(r"^npm (?:error|ERR!) code (\w+)", done.log, re.MULTILINE)
    return code[1] if code else ""


async def _explain(done: Finished, wanted: Dependencies, folder: Path) -> Failure:
    errors = re.findall(r"^npm (?:error|ERR!) (?!A complete log| +at )(.+)", done.log, re.MULTILINE)
    # The log goes into a run folder, which may be published, and a registry's address may be private.
    log, code = re.sub(r"\w+://[^/\s]+", "", "\n".join(errors)), _code(done)
    named = re.search(rf"""(?:No matching version found for |resource '|404 +'|of package ")({NAME})@""", log)
    is_own = named is not None and named[1] in wanted.dependencies and ".tgz" not in log and "date before" not in log
    if named and is_own and code in ("E404", "ETARGET", "EINVALIDTAGNAME"):
        # A wrong address, or a private registry, has none of the public packages.
        if code == "E404" and (await _npm(folder, "view", WELL_KNOWN, "name")).status:
            return Failure("fault", f"the npm registry has neither {named[1]} nor {WELL_KNOWN}; check it", log)
        return Failure("app", f"it depends on {named[1]}@{wanted.dependencies[named[1]]}, which does not exist", log)
    detail = clip(next((line for line in log.splitlines() if len(line.split()) > 3), code or "no message"), 200)
    if code.startswith("EALLOW") or code == "EBADPLATFORM":
        return Failure("limit", f"one of its packages cannot be installed here ({detail})", log)
    return Failure("fault", f"npm could not install its dependencies ({detail})", log)


def _lost_download(log: str) -> str | None:
    requests = re.findall(r"^npm http fetch GET (?:(\d+) )?\w+://[^/\s]+/(\S+)", log, re.MULTILINE)
    last_status = {path: status for status, path in requests}  # An attempt that failed is logged with none.
    return next((path for path, status in last_status.items() if status not in ("200", "304", "404")), None)


def _receipt(folder: Path, wanted: Dependencies, log: str) -> Receipt:
    manifests = {name: folder / "node_modules" / name / "package.json" for name in wanted.dependencies}
    unsuited = re.findall(rf"EBADENGINE +package: '({NAME})@", log)
    return Receipt(
        versions={name: str(json.loads(path.read_bytes()).get("version")) for name, path in manifests.items()},
        other_node=tuple(name for name in manifests if name in unsuited),
    )
