"""Stands in for the CDNs that turn npm packages into ES modules, such as esm.sh.

Each entry point is bundled by itself, and imports other packages by URL, as on those CDNs. A browser
runs a module once for each URL, so every way of naming a file leads to one URL: two Reacts do not work.
"""

import json
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from appjudge.base import Frozen, digest, listing, parse_json
from appjudge.cache_folder import claim
from appjudge.hosting.cdn.addresses import address_of
from appjudge.hosting.cdn.library import Asset, AssetUnavailable
from appjudge.hosting.cdn.packages import CachedPackage, PackageCache
from appjudge.hosting.files import File
from appjudge.hosting.npm import run_node
from appjudge.tasks.app import App

ESBUILD = "0.25.10"

_BUNDLER = Path(__file__).with_name("bundle.cjs")
_HOST = "https://esm.sh"
_EXTERNAL = re.compile(r'"appjudge-import:(((?:@[^/"]+/)?[^/"]+)([^"]*))"')
_URL = re.compile(rb"""https://[\w.-]+/[!#-&*-;=?-_a-~]+""")
_IMPORT_MAP = re.compile(rb"<script[^>]{1,99}importmap[^>]{0,99}>([^<]*)", re.IGNORECASE)


class _Bundle(Frozen):
    file: str
    code: str
    has_default: bool
    stubs: tuple[str, ...]
    """The imports that were replaced by an empty object."""


async def as_module(packages: PackageCache, package: CachedPackage, path: str, url: str, app: App) -> Asset:
    bundle = await _bundle(packages, package, path)
    canonical_url = _url(package.name, package.version, f"/{bundle.file}")
    if url == canonical_url:
        code = _linked(bundle.code, package, app)
    else:
        default = f'export {{ default }} from "{canonical_url}";' if bundle.has_default else "export default null;"
        code = f'export * from "{canonical_url}";\n{default}\n'
    doubt = f"the stand-in for {package} lacks {listing(bundle.stubs)}" if bundle.stubs else None
    file = File(code.encode(), "text/javascript; charset=utf-8")
    return Asset(file, f"{package}/{bundle.file}, made into a module", doubt=doubt, package=str(package))


def lacks_a_node_global(error: str) -> bool:
    """Whether a page's error is that of a module which expects Node's `Buffer` or the like, as real CDNs provide."""
    return error.startswith("ReferenceError") and f"({_HOST}/" in error


def _url(name: str, version: str, path: str) -> str:
    return f"{_HOST}/{quote(f'{name}@{version}{path}', safe='/@+')}"


async def _bundle(packages: PackageCache, package: CachedPackage, path: str) -> _Bundle:
    def stored(path: str) -> Path:
        name = digest(str(package), path, ESBUILD, _BUNDLER.read_text("utf-8"))
        return packages.cache.folder / "modules" / f"{name}.json"

    async def build() -> None:
        folders = [str(each.folder) for each in (*await _esbuild(packages), package)]
        async with packages.workdir() as folder:
            done = await run_node(folder, _BUNDLER, *folders, f"./{path}")
        if done.status or not isinstance(output := done.output, dict):
            raise AssetUnavailable(
                "outage", f"node failed with status {done.status} while making a module of {package}"
            )
        if output.get("absent") and path:
            raise AssetUnavailable("nonexistent", f"{package} has no {path}")
        if "code" not in output:
            raise AssetUnavailable(
                "unavailable", f"no module could be made of {package}: {output.get('error', 'no entry')}"
            )
        for name in (output["file"], path):
            packages.cache.write(stored(name), json.dumps(output).encode())

    claim(packages.cache.folder)
    if not stored(path).exists():
        await packages.cache.once(f"a module of {package}/{path}", build)
    return _Bundle.model_validate_json(stored(path).read_bytes())


async def _esbuild(packages: PackageCache) -> list[CachedPackage]:
    """The packages of esbuild: its JavaScript interface, and its binary for this machine."""
    machine = platform.machine().lower()
    machine = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)
    try:
        return [await packages.get(name, ESBUILD) for name in ("esbuild", f"@esbuild/{sys.platform}-{machine}")]
    except AssetUnavailable as error:
        raise AssetUnavailable("outage", f"esbuild is needed to make a module of it, but {error}") from None


def _linked(code: str, package: CachedPackage, app: App) -> str:
    """The bundle with a URL for each import. A peer is the very copy that the app uses, if it uses one."""
    dependencies, peers = (package.manifest.get(field) or {} for field in ("dependencies", "peerDependencies"))
    mapped, chosen = _mapped_names(app), _chosen_versions(app)

    def link(match: re.Match[str]) -> str:
        specifier, name, path = match.groups()
        shared = name in peers or name not in dependencies
        if shared and any(specifier == key or (key.endswith("/") and specifier.startswith(key)) for key in mapped):
            target = specifier
        elif name == package.name:
            target = _url(name, package.version, path)
        else:
            declared = str(dependencies.get(name) or peers.get(name) or "latest")
            target = _url(name, chosen.get(name, declared) if shared else declared, path)
        return json.dumps(target)

    return _EXTERNAL.sub(link, code)


def _mapped_names(app: App) -> list[str]:
    names: list[str] = []
    for text in _IMPORT_MAP.findall(app.files.get(app.entry or "", b"")):
        with suppress(ValueError, KeyError, TypeError):
            names += dict(parse_json(text)["imports"])
    return names


def _chosen_versions(app: App) -> dict[str, str]:
    """The version of each package that the app's source first takes from a module CDN."""
    addresses = [address_of(url.decode()) for content in app.files.values() for url in _URL.findall(content)]
    return {address.packages[0]: address.version for address in reversed(addresses) if address and address.module}
