"""Stands in for the CDNs with files from npm packages."""

import itertools
import posixpath
import re
from urllib.parse import urlsplit

from appjudge.hosting.cdn.addresses import PackageAddress, address_of, is_skippable
from appjudge.hosting.cdn.library import EMPTY_SCRIPT, Asset, AssetUnavailable
from appjudge.hosting.cdn.links import with_absolute_links
from appjudge.hosting.cdn.modules import as_module
from appjudge.hosting.cdn.packages import CachedPackage, PackageCache
from appjudge.hosting.npm import is_exact
from appjudge.tasks.app import App

OLDER_RELEASES = 4

_NOT_CODE = re.compile(r"\.(css|json|wasm|svg|png|jpe?g|woff2?|ttf)$")


class Mirror:
    def __init__(self, packages: PackageCache) -> None:
        self._packages = packages

    async def get(self, url: str, app: App) -> Asset | None:
        if is_skippable(url):
            return EMPTY_SCRIPT
        if (address := address_of(url)) is None:
            return None
        misses = []
        for name in address.packages:
            try:
                return await self._from(await self._packages.get(name, address.version), address, url, app)
            except AssetUnavailable as error:
                if error.status != "nonexistent":
                    raise
                misses.append(str(error))
        raise AssetUnavailable("nonexistent" if address.complete else "unavailable", misses[0])

    async def _from(self, package: CachedPackage, address: PackageAddress, url: str, app: App) -> Asset:
        if address.module and not _NOT_CODE.search(address.path):
            return await as_module(self._packages, package, address.path, url, app)
        if not address.path:
            return _default_file(package, address, url)
        if path := _find(package, address.path, address):
            return package.asset(path)
        if "." not in posixpath.basename(address.path):  # A CDN may find it through the package's `exports`.
            raise AssetUnavailable("unavailable", f"{package} has no file named {address.path}")
        if address.falls_back and not is_exact(address.version) and (older := await self._older(package, address)):
            return older
        raise AssetUnavailable("nonexistent", f"{package} has no {address.path}")

    async def _older(self, newest: CachedPackage, address: PackageAddress) -> Asset | None:
        """Looks in the last release of each major version in the range, or of each minor one if there is one major."""
        releases = await self._packages.releases(newest.name, address.version)
        depth = 1 if len({release[0] for release in releases}) > 1 else 2
        lasts = [next(line) for _, line in itertools.groupby(releases, lambda release: release[:depth])][1:]
        for release in lasts[:OLDER_RELEASES]:
            package = await self._packages.get(newest.name, ".".join(map(str, release)))
            if path := _find(package, address.path, address):
                return package.asset(path)
        if len(lasts) > OLDER_RELEASES:
            raise AssetUnavailable("unavailable", f"{newest} has no {address.path}, though a much older release may")
        return None


def _find(package: CachedPackage, path: str, address: PackageAddress) -> str | None:
    unminified = re.sub(r"\.min(\.[cm]?js|\.css)$", r"\1", path) if address.minifies else path
    names = [path, unminified, f"{path}.js", f"{path}/index.js"]
    if not address.complete:  # Some packages put their version in a file's name, where the CDN does not.
        names += [re.sub(r"(\.min)?\.\w+$", rf"-{package.version}\g<0>", name) for name in (path, unminified)]
    candidates = (posixpath.normpath(posixpath.join(folder, name)) for name in names for folder in address.folders)
    return next(filter(package.has, candidates), None)


def _default_file(package: CachedPackage, address: PackageAddress, url: str) -> Asset:
    named = (package.manifest.get(field) for field in address.default_fields)
    paths = (_find(package, name, address) for name in (*named, "index.js") if isinstance(name, str))
    if (path := next(filter(None, paths), None)) is None:
        raise AssetUnavailable("unavailable", f"{package} names no default file")
    asset = package.asset(path)
    if "unpkg" in (host := urlsplit(url).netloc):  # It redirects to the file, which jsDelivr does not.
        return asset._replace(file=with_absolute_links(f"https://{host}/{asset.source}", asset.file))
    return asset
