"""Shortening a project's files by removing what does not affect behaviour. Every line keeps its number."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence

_CLASS_NAME = re.compile(r'''(?:^|\s)class(?:Name)?="([^"{}]*)"''')
# Purely cosmetic Tailwind classes. Colours, layouts, states, breakpoints and zero sizes are not included.
_COSMETIC_CLASS = re.compile(
    r"(?:[mp][xytrbl]?|gap(?:-[xy])?|space-[xy])-(?:[\d.]+|auto)|(?:[hw]|size)-(?:[2-9]|1[0-6])(?:\.5)?"
    r"|rounded(?:-(?:sm|md|lg|\d?xl))?|shadow(?:-(?:sm|md|lg|\d?xl))?|text-(?:xs|sm|base|lg)|font-(?:medium|semibold)"
    r"|(?:items|justify)-(?:start|center|end|between)|(?:tracking|leading)-\w+|(?:flex-)?shrink-0"
    r"|transition(?:-\w+)?|duration-\d+"
)
_VARIABLE = re.compile(r"\s*--([a-z]\w*)[\w-]*:[^;{}]*;\s*$")
_DEPENDENCY = re.compile(r'\s*"([^"]+)": *"[^"]*",?\s*$')
_LINK_PREVIEW = re.compile(r"""\s*<meta (?:property|name)="(?:og|twitter):[^<>]*>\s*$""")
_CLOSERS = re.compile(r"(?:[)\]}>;,]|/>|</[\w.]*>|\s)+")


def abridged(files: Mapping[str, Sequence[str]], code: str) -> tuple[dict[str, list[str]], list[str]]:
    """Return the shortened files, and notes on what was removed. `code` is all the code in use, including shadcn/ui."""
    shortened = {path: list(lines) for path, lines in files.items()}
    has_tailwind = any('"tailwindcss"' in line for lines in files.values() for line in lines)
    # A script or a style sheet may give one of these classes a meaning of its own.
    selected = set(re.findall(r"""(?:^[ \t]*|["'`])\.([\w-]+)""", code, re.MULTILINE))
    rules: list[tuple[str, str, Callable[[list[str]], list[str]]]] = [
        (r"(^|/)package\.json$", "dependencies that no code names", lambda lines: _named_dependencies(lines, code)),
        (r"\.html$", "meta tags for link previews", lambda lines: [_LINK_PREVIEW.sub("", line) for line in lines]),
    ]
    if has_tailwind:
        cosmetic = "Tailwind classes for spacing, alignment, small sizes, corners, shadows, type and transitions"
        rules += [
            (r"\.([jt]sx|vue|svelte)$", f"unconditional {cosmetic}", lambda lines: _without_cosmetics(lines, selected)),
            (r"\.css$", "CSS variables that nothing uses", lambda lines: _used_variables(lines, code)),
            (r"tailwind\.config\.", "hsl(var()) around the variables in the Tailwind config", _bare_variables),
        ]
    notes = []
    for pattern, note, shorten in rules:
        for path in filter(re.compile(pattern).search, files):
            if (lines := shorten(shortened[path])) != shortened[path]:
                shortened[path] = lines
                notes.append(note)
    return {path: _joined(path, lines) for path, lines in shortened.items()}, list(dict.fromkeys(notes))


def _without_cosmetics(lines: list[str], selected: set[str]) -> list[str]:
    def shorter(match: re.Match[str]) -> str:
        kept = [name for name in match[1].split() if name in selected or not _COSMETIC_CLASS.fullmatch(name)]
        return match[0][: match.start(1) - match.start()] + " ".join(kept) + '"' if kept else ""

    return [_CLASS_NAME.sub(shorter, line) for line in lines]


def _used_variables(lines: list[str], code: str) -> list[str]:
    """Remove the theme's sidebar and chart variables if they are unused. shadcn/ui defines them in every project."""
    uses = re.sub(r"(?m)^[ \t]*--[\w-]+:", "", code)
    unused = [name for name in ("sidebar", "chart") if f"-{name}" not in uses]
    return ["" if (match := _VARIABLE.match(line)) and match[1] in unused else line for line in lines]


def _bare_variables(lines: list[str]) -> list[str]:
    return [re.sub(r"""["']hsl\(var\((--[\w-]+)\)\)["']""", r"\1", line) for line in lines]


def _named_dependencies(lines: list[str], code: str) -> list[str]:
    try:
        fields = json.loads("\n".join(lines))
        names = {name for kind in ("dependencies", "devDependencies") for name in fields.get(kind, ())}
    except (ValueError, AttributeError, TypeError, RecursionError):
        return lines
    unnamed = {name for name in names - {"tailwindcss"} if not re.search(rf"""["']{re.escape(name)}["'/]""", code)}
    return ["" if (match := _DEPENDENCY.match(line)) and match[1] in unnamed else line for line in lines]


def _joined(path: str, lines: list[str]) -> list[str]:
    """Join to the previous line each line that only closes brackets or tags, or goes on with an import or settings."""
    name = posixpath.basename(path)
    if not re.search(r"\.([cm]?[jt]s|[jt]sx|css|json|vue|svelte)$", name):
        return lines
    is_settings = name == "package.json" or name.startswith("tailwind.config.")
    groups: list[list[str]] = []
    last: list[str] = []
    in_import = False
    for line in map(str.strip, lines):
        follows = (
            is_settings
            or in_import
            or _CLOSERS.fullmatch(line)
            or (last and _VARIABLE.match(line) and _VARIABLE.match(last[-1]))
        )
        in_import = (in_import and "}" not in line) or line == "import {"
        groups.append([])
        if line:
            last = last if last and follows and "//" not in last[-1] and len(last) < 40 else groups[-1]
            last.append(line)
    joined = [" ".join(group) for group in groups]
    return [line.replace(", }", " }") for line in joined] if is_settings else joined
