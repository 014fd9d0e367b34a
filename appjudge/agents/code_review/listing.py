"""An app's source as a model is shown it: the code that was written for it and is in use, with line numbers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from appjudge.agents.code_review.abridging import abridged
from appjudge.agents.code_review.shadcn import KIT, is_of_the_kit, telling_lines
from appjudge.agents.source import text_files
from appjudge.base import clip, listing
from appjudge.tasks.app import App

MAX_LISTING = 240_000
_LARGEST_BUNDLE = 50_000  # Minified code of this size may still be the app's own; beyond it, it is a library.

_OF_THE_KIT = "shadcn/ui's plain wrappers and helpers"
_LEFT_OUT_OF_THE_KIT = (
    "in shadcn/ui's files, which may be stock or edited, the imports, types, unused parts, plain wrappers, "
    "stock helpers, refs, and the classes that neither hide nor colour"
)

_GENERATED = re.compile(r"\.min\.(js|css)$|\.map$|(^|/)(vendor|third[-_]party|bower_components)/")
_TOOLING = re.compile(
    r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[\w.-]+\.lockb?|LICEN[CS]E[\w.]*|robots\.txt"
    r"|\.(git|npm|prettier|eslint|editor)[\w.]*|[tj]sconfig[\w.]*\.json|components\.json"
    r"|(eslint|postcss|prettier|vitest|jest|playwright)\.config\.\w+|vite-env\.d\.ts)$"
)
_COMPONENT = re.compile(r"(^|/)(components|hooks)/.+\.([jt]sx?|vue|svelte)$")
_TEMPLATE = re.compile(
    r"\W*(Welcome to your Lovable project|React \+ (TypeScript \+ )?Vite|Vue 3 \+ (TypeScript \+ )?Vite"
    r"|Getting Started with Create React App|This is a \[Next\.js\])"
)
_FINDS_ITS_OWN_FILES = re.compile(rb"import\.meta\.glob|require\.context|import\(\s*[`\w]|nuxt|unplugin-")
_EMBEDDED_DATA = re.compile(r"(?<=base64,)[\w+/=]{100,}|(?<=\bd=[\"'])[MmLlHhVvCcSsQqTtAaZz\d\s.,-]{200,}")


def source_listing(app: App) -> tuple[str, bool]:
    """The listing, and whether it shows all of the app's own code."""
    files = list(_sorted_out(app))
    own = {path: lines for path, lines, why_not in files if why_not is None}
    texts = {
        path: "\n".join(lines)
        for path, lines, why_not in files
        if why_not in (None, _OF_THE_KIT, "generated") and not re.search(r"package\.json$|tailwind\.config\.", path)
    }
    in_part = {
        path: telling_lines(path, lines, _imported_from(path, texts))
        for path, lines, why_not in files
        if why_not == _OF_THE_KIT
    }
    contents, notes = abridged(own | in_part, "\n".join(texts.values())) if app.needs_build else (own | in_part, [])

    shown: list[str] = []
    kit: list[str] = []  # It comes last, so that it is the first to be cut.
    left_out: dict[str, list[str]] = {}
    has_all_code = True
    for path, _, why_not in files:
        if why_not is None:
            shown.append(f"=== {path}\n{_numbered(contents[path])}")
        elif why_not == _OF_THE_KIT and any(contents[path]):
            kit.append(f"=== {path} (in part)\n{_numbered(contents[path])}")
        elif why_not == "generated":
            shown.append(f"=== {path} (generated; not shown)")
            has_all_code &= not path.endswith("js")
        else:
            left_out.setdefault(why_not, []).append(path)
    notes += [_LEFT_OUT_OF_THE_KIT] * bool(kit)
    opening = [f"=== Left out of the files below, so never to be called missing: {'; '.join(notes)}"] * bool(notes)
    closing = [
        f"=== Not shown ({why}): {listing(map(posixpath.basename, paths), 20)}" for why, paths in left_out.items()
    ]
    whole = "\n".join([*opening, *shown, *kit, *closing])
    return clip(whole, MAX_LISTING), has_all_code and len(whole) <= MAX_LISTING


def own_files(app: App) -> dict[str, list[str]]:
    """The lines of each file that was written for this app and is in use."""
    return {path: lines for path, lines, why_not in _sorted_out(app) if why_not is None}


def _sorted_out(app: App) -> Iterator[tuple[str, list[str], str | None]]:
    """Each text file, with what makes it none of the app's own code, if anything does."""
    unused = _unused(app)
    has_kit = any(posixpath.basename(path) == "components.json" for path in app.files)
    for path, lines in text_files(app).items():
        if path in unused:
            yield path, lines, "never imported"
        elif _TOOLING.search(path) or (path.lower().endswith("readme.md") and _TEMPLATE.match("\n".join(lines[:3]))):
            yield path, lines, "tooling"
        elif app.needs_build and path.endswith(".svg") and not re.search(rb"<(script|anim|text)", app.files[path]):
            yield path, lines, "images"
        elif has_kit and is_of_the_kit(path, "\n".join(lines)):
            yield path, lines, _OF_THE_KIT
        else:
            text = _numbered(lines)
            is_generated = _GENERATED.search(path) or len(text) > max(_LARGEST_BUNDLE, 500 * (text.count("\n") + 1))
            yield path, lines, "generated" if is_generated and path != app.entry else None


def _imported_from(path: str, texts: Mapping[str, str]) -> set[str]:
    """The names that other files may take from this one. It errs on the side of too many."""
    stem = posixpath.splitext(posixpath.basename(path))[0]
    link = re.compile(rf"""/{re.escape(stem)}(?:\.\w+)?["']""")
    importers = [text for other, text in texts.items() if other != path and link.search(text)]
    without_names = re.compile(rf"""(?:\* from|import \w+ from|import\() *["'][^"']*{link.pattern}""")
    is_whole = any(map(without_names.search, importers))
    return set(re.findall(r"\w+", texts[path] if is_whole or not importers else "\n".join(importers)))


def _numbered(lines: Sequence[str]) -> str:
    """Indentation and blank lines cost tokens and say nothing."""
    numbered = (f"{number}|{line.strip()}" for number, line in enumerate(lines, 1) if line.strip())
    return _EMBEDDED_DATA.sub("…", "\n".join(numbered))


def _unused(app: App) -> set[str]:
    """The components and styles that nothing imports. Where files may be loaded unnamed, only a kit's."""
    code = (text for path, text in app.files.items() if not _TOOLING.search(path))
    finds_its_own = any(map(_FINDS_ITS_OWN_FILES.search, code))
    kind = KIT if finds_its_own else _COMPONENT
    unused = {path for path in app.files if kind.search(path)}
    used = [path for path in app.files if path not in unused and not _TOOLING.search(path)]
    for path in used:
        names = {
            name.decode() for name in re.findall(rb"""/([\w.-]+?)(?:\.\w{2,6})?(?:\?\w+)?["'\s>]""", app.files[path])
        }
        imported = {each for each in unused if _is_named(posixpath.splitext(posixpath.basename(each))[0], names)}
        unused -= imported
        used += imported
    # Source that appjudge has to make a project of is given all its style sheets.
    if app.entry and "package.json" in app.files and not finds_its_own:
        texts = b"\n".join(app.files[path] for path in used)
        sheets = (path for path in used if re.search(r"(^|/)src/.*\.css$", path))
        unused |= {path for path in sheets if not _is_linked(posixpath.basename(path), texts)}
    return unused


def _is_linked(sheet: str, texts: bytes) -> bool:
    without_suffix = rb"@(?:import|use)[^\n]*" + re.escape(sheet.removesuffix(".css").encode())
    return sheet.encode() in texts or bool(re.search(without_suffix, texts))


def _is_named(stem: str, names: set[str]) -> bool:
    return stem == "index" or stem in names or not re.fullmatch(r"[\w-]+", stem, re.ASCII)
