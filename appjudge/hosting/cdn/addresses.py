"""Maps a CDN's URL to the file of an npm package that can stand in for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import parse_qs, unquote, urlsplit

from appjudge.hosting.cdn import cdnjs


@dataclass(frozen=True)
class PackageAddress:
    packages: tuple[str, ...]
    """The first of these that has the file is used."""
    version: str
    path: str
    """Empty for the package's default file."""
    folders: tuple[str, ...] = ("",)
    """Where in the package `path` may start."""
    complete: bool = False
    """Whether the CDN has nothing that the package lacks, so that a miss is the app's fault."""
    minifies: bool = True
    """Whether the CDN makes x.min.js out of x.js."""
    falls_back: bool = False
    """Whether the CDN falls back to older releases for a file that the newest in a range lacks."""
    default_fields: tuple[str, ...] = ("jsdelivr", "browser", "main")
    module: bool = False
    """Whether the CDN turns the package into an ES module."""


_JSDELIVR = r"(?:cdn|fastly|gcore|testingcf)\.jsdelivr\.net"
_PACKAGE = r"((?:@[^/@]+/)?[^/@]+)(?:@([^/]+))?/?(.*)"
_NUMBER = r"\d+(?:\.\d+)*(?:-(?:alpha|beta|rc)[.\d]*?)?"

# Chromium needs no polyfill, and no app needs its analytics. polyfill.io was also hijacked in 2024.
_SKIPPABLE = re.compile(
    r"((cdn\.)?polyfill\.io|polyfill-fastly\.(io|net)|cdnjs\.cloudflare\.com/polyfill|plausible\.io/js"
    r"|www\.googletagmanager\.com|www\.google-analytics\.com|static\.cloudflareinsights\.com|kit\.fontawesome\.com)/"
)
_TAILWIND_PLUGINS = ("forms", "typography", "aspect-ratio", "container-queries")


def is_skippable(url: str) -> bool:
    """Whether this is a polyfill or an analytics script, which an empty script can replace."""
    return _SKIPPABLE.match(url.partition("://")[2]) is not None


def address_of(url: str) -> PackageAddress | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    place = parts.netloc + re.sub("//+", "/", unquote(parts.path))
    query = parse_qs(parts.query, keep_blank_values=True)
    if match := re.fullmatch(r"cdn\.tailwindcss\.com/?([\d.]*)", place):
        return _tailwind(match[1], ",".join(query.get("plugins", ())))
    for pattern, locate in _RULES.items():
        if match := re.fullmatch(pattern, place):
            address = locate(*match.groups(""))
            return replace(address, module=True) if "module" in query and "unpkg" in parts.netloc else address
    return None


def _as_published(name: str, version: str, path: str) -> PackageAddress:
    """A CDN that serves any package as it was published."""
    return PackageAddress((name,), version or "latest", path, complete=True)


def _unpkg(name: str, version: str, path: str) -> PackageAddress:
    return replace(_as_published(name, version, path), minifies=False, default_fields=("unpkg", "browser", "main"))


def _module(name: str, version: str, path: str) -> PackageAddress:
    # esm.sh also takes its options before the path: /react@18&dev/jsx-runtime.
    return replace(_as_published(name, version.partition("&")[0], path.rstrip("/")), module=True)


def _cdnjs(name: str, version: str, path: str) -> PackageAddress:
    version = cdnjs.npm_version(version)
    folders, complete = cdnjs.layout(name, version)
    return PackageAddress(cdnjs.packages(name), version, path, folders, complete)


def _plotly(bundle: str, version: str, suffix: str) -> PackageAddress:
    version = "1.58.5" if version == "latest" else version  # Plotly froze that name there.
    return PackageAddress(("plotly.js",), version, f"dist/{bundle}{suffix}", complete=True)


def _tailwind(version: str, plugins: str) -> PackageAddress:
    """Version 3 of the Play CDN is not published on npm by its makers, so this is one fixed release of a copy."""
    if version.startswith("4"):
        return PackageAddress(("@tailwindcss/browser",), version, "")
    wanted = [plugin for plugin in _TAILWIND_PLUGINS if plugin in plugins]
    variant = "" if not wanted else f"-with-{wanted[0]}" if len(wanted) == 1 else "-with-all-plugins"
    return PackageAddress(("tailwindcss-cdn",), "3.4.10", f"tailwindcss{variant}.js")


def _own_site(package: str, *folders: str) -> Callable[[str, str], PackageAddress]:
    """A library's own host, whose URLs give a version and then a path."""
    return lambda version, path: PackageAddress((package,), version or "latest", path, folders or ("",))


_RULES: dict[str, Callable[..., PackageAddress]] = {
    rf"{_JSDELIVR}/npm/{_PACKAGE}\+esm": _module,
    rf"{_JSDELIVR}/npm/{_PACKAGE}": lambda *parts: replace(_as_published(*parts), falls_back=True),
    rf"{_JSDELIVR}/pyodide/v([^/]+)/full/(.+)": _own_site("pyodide"),
    rf"{_JSDELIVR}/gh/highlightjs/cdn-release(?:@([^/]+))?/build/(.+)": _own_site("@highlightjs/cdn-assets"),
    rf"{_JSDELIVR}/gh/mrdoob/three\.js@(r\d+)/(.+)": lambda tag, path: PackageAddress(
        ("three",), cdnjs.npm_version(tag), path
    ),
    rf"(?:(?:www\.)?unpkg\.com|npmcdn\.com|unpkg\.zhimg\.com)/{_PACKAGE}": _unpkg,
    rf"(?:cdn\.)?esm\.sh/(?!gh/|jsr/|pr/|run$|tsx$)(?:v\d+/|stable/)?\*?{_PACKAGE}": _module,
    rf"(?:esm\.run/|cdn\.skypack\.dev/(?!pin/|-/)|jspm\.dev/(?:npm:)?|ga\.jspm\.io/npm:){_PACKAGE}": _module,
    r"(?:cdnjs\.cloudflare\.com|cdn\.bootcdn\.net|ajax\.googleapis\.com)/ajax/libs/([^/]+)/([^/]+)/(.+)": _cdnjs,
    r"(?:cdn\.staticfile\.(?:org|net)|lib\.baomitu\.com|\w+\.bootstrapcdn\.com)/([^/]+)/([^/]+)/(.+)": _cdnjs,
    rf"cdn\.plot\.ly/(plotly[a-z\d-]*?)-(latest|{_NUMBER})((?:\.min)?\.[a-z]+)": _plotly,
    rf"code\.jquery\.com/jquery-({_NUMBER})((?:\.slim)?(?:\.min)?\.js)": (
        lambda version, suffix: _cdnjs("jquery", version, f"jquery{suffix}")
    ),
    r"code\.jquery\.com/ui/([^/]+)/(.+)": lambda version, path: _cdnjs("jqueryui", version, path),
    r"d3js\.org/([a-z\d-]+)\.v([\d.]+?)((?:\.min)?\.js)": lambda name, major, suffix: _cdnjs(
        name, major, name + suffix
    ),
    r"threejs\.org/()((?:build|examples)/.+)": _own_site("three"),
    r"cdn\.mathjax\.org/mathjax/latest/(.+)": lambda path: PackageAddress(("mathjax",), "2.7.1", path),
    r"cdn\.babylonjs\.com/(?:v([\d.]+)/)?(babylon[^/]*)": _own_site("babylonjs"),
    r"aframe\.io/releases/([^/]+)/aframe(\..+)": (
        lambda version, suffix: PackageAddress(("aframe",), version, f"dist/aframe-master{suffix}")
    ),
    r"cdn\.socket\.io/([^/]+)/(.+)": _own_site("socket.io-client", "dist"),
    r"cdn\.quilljs\.com/([^/]+)/(.+)": _own_site("quill", "dist"),
    r"use\.fontawesome\.com/releases/v([^/]+)/(.+)": _own_site("@fortawesome/fontawesome-free"),
}
