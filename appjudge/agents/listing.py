"""An app's source as a model is shown it: the code that was written for it and is in use, with line numbers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from appjudge.agents.source import text_files
from appjudge.base import clip, listing
from appjudge.tasks.app import App

MAX_LISTING = 240_000
_LARGEST_BUNDLE = 50_000  # Minified code of this size may still be the app's own; beyond it, it is a library.

_GENERATED = re.compile(r"\.min\.(js|css)$|\.map$|(^|/)(vendor|third[-_]party|bower_components)/")
_TOOLING = re.compile(
    r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[\w.-]+\.lockb?|LICEN[CS]E[\w.]*|robots\.txt"
    r"|\.(git|npm|prettier|eslint|editor)[\w.]*|[tj]sconfig[\w.]*\.json|components\.json"
    r"|(eslint|postcss|prettier|vitest|jest|playwright)\.config\.\w+|vite-env\.d\.ts)$"
)
_KIT = re.compile(r"(^|/)components/ui/[^/]+\.[jt]sx?$")
_COMPONENT = re.compile(r"(^|/)(components|hooks)/.+\.([jt]sx?|vue|svelte)$")
_WRAPS_A_LIBRARY = re.compile(rb"""from ["'](@radix-ui/|radix-ui|class-variance-authority|cmdk|vaul|sonner)""")
_FINDS_ITS_OWN_FILES = re.compile(rb"import\.meta\.glob|require\.context|import\(\s*[`\w]|nuxt|unplugin-")
_EMBEDDED_DATA = re.compile(r"(?<=base64,)[\w+/=]{100,}|(?<=\bd=[\"'])[MmLlHhVvCcSsQqTtAaZz\d\s.,-]{200,}")


def source_listing(app: App) -> tuple[str, bool]:
    """The listing, and whether it shows all of the app's own code."""
    shown: list[str] = []
    left_out: dict[str, list[str]] = {}
    has_all_code = True
    for path, lines, why_not in _sorted_out(app):
        if why_not is None:
            shown.append(f"=== {path}\n{_numbered(lines)}")
        elif why_not == "generated":
            shown.append(f"=== {path} (generated; not shown)")
            has_all_code &= not path.endswith("js")
        else:
            left_out.setdefault(why_not, []).append(path)
    shown += [
        f"=== Not shown ({why}): {listing(map(posixpath.basename, paths), 20)}" for why, paths in left_out.items()
    ]
    whole = "\n".join(shown)
    return clip(whole, MAX_LISTING), has_all_code and len(whole) <= MAX_LISTING


def own_files(app: App) -> dict[str, list[str]]:
    """The lines of each file that was written for this app and is in use."""
    return {path: lines for path, lines, why_not in _sorted_out(app) if why_not is None}


def _sorted_out(app: App) -> Iterator[tuple[str, list[str], str | None]]:
    """Each text file, with what makes it none of the app's own code, if anything does."""
    unused = _unused(app)
    for path, lines in text_files(app).items():
        if path in unused:
            yield path, lines, "never imported"
        elif _TOOLING.search(path):
            yield path, lines, "tooling"
        elif _is_stock(path, app.files):
            yield path, lines, "stock components of shadcn/ui"
        else:
            text = _numbered(lines)
            is_generated = _GENERATED.search(path) or len(text) > max(_LARGEST_BUNDLE, 500 * (text.count("\n") + 1))
            yield path, lines, "generated" if is_generated and path != app.entry else None


def _numbered(lines: Sequence[str]) -> str:
    """Indentation and blank lines cost tokens and say nothing."""
    numbered = (f"{number}|{line.strip()}" for number, line in enumerate(lines, 1) if line.strip())
    return _EMBEDDED_DATA.sub("…", "\n".join(numbered))


def _is_stock(path: str, files: Mapping[str, bytes]) -> bool:
    """shadcn/ui copies its thin wrappers of other libraries into a project, and leaves a components.json."""
    has_kit = any(posixpath.basename(each) == "components.json" for each in files)
    return has_kit and bool(_KIT.search(path) and _WRAPS_A_LIBRARY.search(files[path]))


def _unused(app: App) -> set[str]:
    """The components that nothing imports. Where a project may load files without naming them, only a kit's."""
    code = (text for path, text in app.files.items() if not _TOOLING.search(path))
    kind = _KIT if any(map(_FINDS_ITS_OWN_FILES.search, code)) else _COMPONENT
    unused = {path for path in app.files if kind.search(path)}
    used = [path for path in app.files if path not in unused and not _TOOLING.search(path)]
    for path in used:
        names = {
            name.decode() for name in re.findall(rb"""/([\w.-]+?)(?:\.\w{2,6})?(?:\?\w+)?["'\s>]""", app.files[path])
        }
        imported = {each for each in unused if _is_named(posixpath.splitext(posixpath.basename(each))[0], names)}
        unused -= imported
        used += imported
    return unused


def _is_named(stem: str, names: set[str]) -> bool:
    return stem == "index" or stem in names or not re.fullmatch(r"[\w-]+", stem, re.ASCII)
