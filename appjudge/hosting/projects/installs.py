"""Installing dependencies with the user's npm client, once for all the projects that have the same ones."""

import asyncio
import contextlib
import json
import re
import shutil
from pathlib import Path

from filelock import AsyncFileLock

from appjudge.base import Frozen, clip, digest, listing
from appjudge.cache_folder import cache_folder, claim
from appjudge.hosting.npm import WELL_KNOWN, Node, NpmError, NpmResult, registry_works, run_npm
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.locks import lock_file, versions_in
from appjudge.hosting.projects.packages import NAME, NESTED, Dependencies
from appjudge.hosting.projects.sandbox import CACHES

_LOCK = "package-lock.json"


class InstallReceipt(Frozen):
    """What was installed. It is written last, so an install that has a receipt is complete."""

    versions: dict[str, str]
    """The versions of the project's direct dependencies."""
    other_node: tuple[str, ...]
    """Those of them that ask for another version of Node.js."""
    resolved: dict[str, str]
    """Every package's version, by its place in node_modules."""
    unlocked: str | None = None
    """Why locked versions were not installed, if any were not."""


async def install(wanted: Dependencies, node: Node) -> tuple[Path, InstallReceipt]:
    """The shared node_modules for these dependencies."""
    folder = _folder_for(wanted, node)
    file = folder / "receipt.json"
    claim(folder)
    try:
        if not file.exists():
            async with AsyncFileLock(folder.with_suffix(".lock"), run_in_executor=False):
                if not file.exists():
                    await _install_into(folder, wanted)
        receipt = InstallReceipt.model_validate_json(file.read_bytes())
        if not receipt.unlocked:
            with contextlib.suppress(OSError):  # With this link, asking for the same versions installs nothing.
                _folder_for(wanted.locked_to(receipt.resolved), node).symlink_to(folder.name)
        return (folder.resolve() if folder.is_symlink() else folder) / "node_modules", receipt
    except NpmError as error:
        raise Failure("fault", str(error)) from None
    except (OSError, ValueError) as error:
        raise Failure("fault", f"{folder} cannot be used ({error}); remove it, or set APPJUDGE_CACHE") from None


async def install_again(recorded: Dependencies, node: Node) -> Path:
    """The node_modules that a stored build was made with. No other versions will do."""
    path, receipt = await install(recorded, node)
    if receipt.unlocked:
        raise Failure("fault", f"the versions that it was built with cannot be installed: {receipt.unlocked}")
    return path


def _folder_for(wanted: Dependencies, node: Node) -> Path:
    return cache_folder() / "installs" / digest(wanted.model_dump(), node.version.partition(".")[0], node.platform)


async def _install_into(folder: Path, wanted: Dependencies) -> None:
    try:
        done, unlocked = await _install_locked(folder, wanted) if wanted.locked else (None, None)
        if done is None or done.status:
            await _reset_folder(folder, wanted)
            done = await _npm_install(folder)
        if done.status:
            raise await _diagnose(done, wanted, folder)
        _check_downloads(done)  # npm goes on without an optional package, such as a compiler's binary.
        for name in CACHES:
            (folder / "node_modules" / name).mkdir(parents=True, exist_ok=True)
        (folder / "receipt.part").write_text(_receipt(folder, wanted, done.log, unlocked).model_dump_json())
        (folder / "receipt.part").replace(folder / "receipt.json")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


async def _reset_folder(folder: Path, wanted: Dependencies) -> None:
    if folder.is_symlink():  # The install that it led to was deleted.
        folder.unlink()
        claim(folder)
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)  # A killed process may have left files.
    folder.mkdir()
    (folder / "package.json").write_text(wanted.model_dump_json(exclude={"locked"}))


async def _install_locked(folder: Path, wanted: Dependencies) -> tuple[NpmResult, str | None]:
    """npm's result, and why any locked version was not installed. An outage never unlocks a version."""
    # npm resolves a tag such as `latest` anew unless the lock file has the package's address.
    tags = {name for name, spec in wanted.dependencies.items() if re.fullmatch(r"(?![vx]\b|v\d)[a-z][\w.-]*", spec)}
    pinned = {name: wanted.locked[name] for name in tags & wanted.locked.keys()}
    await _reset_folder(folder, wanted.model_copy(update={"dependencies": wanted.dependencies | pinned}))
    # Otherwise npm would wait for a registry that is down once for every package.
    _check_downloads(await run_npm(folder, "view", next(iter(wanted.locked)).split(NESTED)[0], "name"))

    (folder / _LOCK).write_text(lock_file(wanted.locked))
    _check_downloads(done := await _npm_install(folder, "--package-lock-only"))
    absent = re.findall(r"Could not fetch metadata for (\S+)", done.log)
    if not done.status:
        absent = _unlock_missing(folder / _LOCK, absent)
        _check_downloads(done := await _npm_install(folder))
    if done.status:
        return done, f"npm could not install the locked versions ({done.code or 'no message'})"
    return done, f"the registry lacks the locked {listing(absent)}" if absent else None


def _unlock_missing(file: Path, absent: list[str]) -> list[str]:
    """Have npm resolve the versions that the registry lacks, and the optional packages that the lock file lacks.

    A lock file from another platform may have only that platform's binaries, and before 11.3 npm adds no others.
    It does replace a version that is out of range. Returns those of the absent versions that are needed.
    """
    lock = json.loads(file.read_bytes())
    names = {path: path.rpartition("node_modules/")[2] for path in lock["packages"]}
    releases = {path: f"{names[path]}@{entry.get('version')}" for path, entry in lock["packages"].items()}
    packages = {path: entry for path, entry in lock["packages"].items() if releases[path] not in absent}
    for path, entry in list(packages.items()):
        for name, spec in entry.get("optionalDependencies", {}).items():
            if f"{name}@{spec}" not in releases.values() if spec[:1].isdigit() else name not in names.values():
                packages.setdefault(f"{path}{NESTED}{name}", {"version": "0.0.0-0", "optional": True})
    file.write_text(json.dumps(lock | {"packages": packages}))
    return [release for release in absent if release in releases.values()]


async def _npm_install(folder: Path, *arguments: str) -> NpmResult:
    done = await run_npm(folder, "install", *arguments)
    if done.code == "ERESOLVE":  # npm's own advice, which any user would take.
        done = await run_npm(folder, "install", *arguments, "--legacy-peer-deps")
    return done


async def _diagnose(done: NpmResult, wanted: Dependencies, folder: Path) -> Failure:
    log, code = done.errors, done.code
    named = re.search(rf"""(?:No matching version found for |resource '|404 +'|of package ")({NAME})@""", log)
    if named and named[1] in wanted.dependencies and (done.is_not_found or code == "EINVALIDTAGNAME"):
        if code == "E404" and not await registry_works(folder):
            return Failure("fault", f"the npm registry has neither {named[1]} nor {WELL_KNOWN}; check it", log)
        return Failure("app", f"it depends on {named[1]}@{wanted.dependencies[named[1]]}, which does not exist", log)
    detail = clip(next((line for line in log.splitlines() if len(line.split()) > 3), code or "no message"), 200)
    if code.startswith("EALLOW") or code == "EBADPLATFORM":
        return Failure("limit", f"one of its packages cannot be installed here ({detail})", log)
    return Failure("fault", f"npm could not install its dependencies ({detail})", log)


def _check_downloads(done: NpmResult) -> None:
    if done.failed_downloads:
        raise Failure("fault", f"the npm registry did not deliver {done.failed_downloads[0]}")


def _receipt(folder: Path, wanted: Dependencies, log: str, unlocked: str | None) -> InstallReceipt:
    manifests = {name: folder / "node_modules" / name / "package.json" for name in wanted.dependencies}
    unsupported = re.findall(rf"EBADENGINE +package: '({NAME})@", log)
    return InstallReceipt(
        versions={name: str(json.loads(path.read_bytes()).get("version")) for name, path in manifests.items()},
        other_node=tuple(name for name in manifests if name in unsupported),
        resolved=versions_in((folder / _LOCK).read_text("utf-8")),
        unlocked=unlocked,
    )
