"""The source listing that a model is shown: the app's own code that is in use, with line numbers."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from appjudge.agents.checks.source import text_files
from appjudge.agents.code_review.abridging import abridged
from appjudge.agents.code_review.shadcn import SHADCN_PATH, is_shadcn_file, relevant_lines
from appjudge.base import clip, listing
from appjudge.tasks.app import App

MAX_LISTING = 240_000
_LARGEST_BUNDLE = 50_000  # Minified code of this size may still be the app's own; beyond it, it is a library.

_SHADCN = "shadcn/ui's plain wrappers and helpers"
_SHADCN_OMISSIONS = (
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
_DYNAMIC_IMPORT = re.compile(rb"import\.meta\.glob|require\.context|import\(\s*[`\w]|nuxt|unplugin-")
_EMBEDDED_DATA = re.compile(r"(?<=base64,)[\w+/=]{100,}|(?<=\bd=[\"'])[MmLlHhVvCcSsQqTtAaZz\d\s.,-]{200,}")


def source_listing(app: App) -> tuple[str, bool]:
    """Return the listing, and whether it shows all of the app's own code."""
    files = list(_classified(app))
    own = {path: lines for path, lines, exclusion in files if exclusion is None}
    texts = {
        path: "\n".join(lines)
        for path, lines, exclusion in files
        if exclusion in (None, _SHADCN, "generated") and not re.search(r"package\.json$|tailwind\.config\.", path)
    }
    partial = {
        path: relevant_lines(path, lines, _imported_from(path, texts))
        for path, lines, exclusion in files
        if exclusion == _SHADCN
    }
    contents, notes = abridged(own | partial, "\n".join(texts.values())) if app.needs_build else (own | partial, [])

    shown: list[str] = []
    shadcn: list[str] = []  # The shadcn/ui files come last, so that they are the first to be cut.
    left_out: dict[str, list[str]] = {}
    has_all_code = True
    for path, _, exclusion in files:
        if exclusion is None:
            shown.append(f"=== {path}\n{_numbered(contents[path])}")
        elif exclusion == _SHADCN and any(contents[path]):
            shadcn.append(f"=== {path} (in part)\n{_numbered(contents[path])}")
        elif exclusion == "generated":
            shown.append(f"=== {path} (generated; not shown)")
            has_all_code &= not path.endswith("js")
        else:
            left_out.setdefault(exclusion, []).append(path)
    notes += [_SHADCN_OMISSIONS] * bool(shadcn)
    header = [f"=== Left out of the files below, so never to be called missing: {'; '.join(notes)}"] * bool(notes)
    footer = [
        f"=== Not shown ({why}): {listing(map(posixpath.basename, paths), 20)}" for why, paths in left_out.items()
    ]
    whole = "\n".join([*header, *shown, *shadcn, *footer])
    return clip(whole, MAX_LISTING), has_all_code and len(whole) <= MAX_LISTING


def own_files(app: App) -> dict[str, list[str]]:
    """The lines of each file that was written for this app and is in use."""
    return {path: lines for path, lines, exclusion in _classified(app) if exclusion is None}


def _classified(app: App) -> Iterator[tuple[str, list[str], str | None]]:
    """Yield each text file with the reason why it is not the app's own code, or None if it is."""
    unused = _unused(app)
    has_shadcn = any(posixpath.basename(path) == "components.json" for path in app.files)
    for path, lines in text_files(app).items():
        if path in unused:
            yield path, lines, "never imported"
        elif _TOOLING.search(path) or (path.lower().endswith("readme.md") and _TEMPLATE.match("\n".join(lines[:3]))):
            yield path, lines, "tooling"
        elif app.needs_build and path.endswith(".svg") and not re.search(rb"<(script|anim|text)", app.files[path]):
            yield path, lines, "images"
        elif has_shadcn and is_shadcn_file(path, "\n".join(lines)):
            yield path, lines, _SHADCN
        else:
            text = _numbered(lines)
            is_generated = _GENERATED.search(path) or len(text) > max(_LARGEST_BUNDLE, 500 * (text.count("\n") + 1))
            yield path, lines, "generated" if is_generated and path != app.entry else None


def _imported_from(path: str, texts: Mapping[str, str]) -> set[str]:
    """The names that other files may import from this one. It may include too many, but never too few."""
    stem = posixpath.splitext(posixpath.basename(path))[0]
    link = re.compile(rf"""/{re.escape(stem)}(?:\.\w+)?["']""")
    importers = [text for other, text in texts.items() if other != path and link.search(text)]
    without_names = re.compile(rf"""(?:\* from|import \w+ from|import\() *["'][^"']*{link.pattern}""")
    is_whole = any(map(without_names.search, importers))
    return set(re.findall(r"\w+", texts[path] if is_whole or not importers else "\n".join(importers)))


def _numbered(lines: Sequence[str]) -> str:
    """Number the lines. Indentation, blank lines and embedded data are dropped, since they only cost tokens."""
    numbered = (f"{number}|{line.strip()}" for number, line in enumerate(lines, 1) if line.strip())
    return _EMBEDDED_DATA.sub("…", "\n".join(numbered))


def _unused(app: App) -> set[str]:
    """The components and style sheets that nothing imports. With dynamic imports, only shadcn/ui files qualify."""
    code = (text for path, text in app.files.items() if not _TOOLING.search(path))
    imports_dynamically = any(map(_DYNAMIC_IMPORT.search, code))
    kind = SHADCN_PATH if imports_dynamically else _COMPONENT
    unused = {path for path in app.files if kind.search(path)}
    used = [path for path in app.files if path not in unused and not _TOOLING.search(path)]
    for path in used:
        names = {
            name.decode() for name in re.findall(rb"""/([\w.-]+?)(?:\.\w{2,6})?(?:\?\w+)?["'\s>]""", app.files[path])
        }
        imported = {each for each in unused if _is_named(posixpath.splitext(posixpath.basename(each))[0], names)}
        unused -= imported
        used += imported
    # If appjudge has to scaffold a project around the source, it links every style sheet, so none is unused.
    if app.entry and "package.json" in app.files and not imports_dynamically:
        texts = b"\n".join(app.files[path] for path in used)
        sheets = (path for path in used if re.search(r"(^|/)src/.*\.css$", path))
        unused |= {path for path in sheets if not _is_linked(posixpath.basename(path), texts)}
    return unused


def _is_linked(sheet: str, texts: bytes) -> bool:
    without_suffix = rb"@(?:import|use)[^\n]*" + re.escape(sheet.removesuffix(".css").encode())
    return sheet.encode() in texts or bool(re.search(without_suffix, texts))


def _is_named(stem: str, names: set[str]) -> bool:
    return stem == "index" or stem in names or not re.fullmatch(r"[\w-]+", stem, re.ASCII)
