"""Finding the parts of a project's shadcn/ui files that are relevant to the app.

shadcn/ui is copied into a project, where it may be edited. There is no original to compare it with, so a declaration is
left out only if nothing uses it, or if it just forwards its props to one element.
"""

import posixpath
import re
from collections.abc import Sequence

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

SHADCN_PATH = re.compile(r"(^|/)components/ui/[^/]+\.[jt]sx?$")
_WRAPS_A_LIBRARY = re.compile(r"""from ["'](@radix-ui/|radix-ui|class-variance-authority|cmdk|vaul|sonner)""")

# shadcn/ui's helpers have logic of their own, so each is recognized by its file name, a marker in its code and the
# names that it declares. Their settings, and anything that was added to them, are still shown.
_HELPERS = {
    ("use-toast", "memoryState"): "actionTypes count genId toastTimeouts addToRemoveQueue reducer listeners "
    "memoryState dispatch toast useToast",
    ("use-mobile", "MOBILE_BREAKPOINT"): "useIsMobile",
    ("utils", "twMerge(clsx("): "cn",
    ("form", "FormItemContext"): "Form FormFieldContext FormField useFormField FormItemContext FormItem FormLabel "
    "FormControl FormDescription FormMessage",
}
_DECLARED = re.compile(r"(?:export +)?(?:default +)?(?:const|let|function|class) +(\w+)")
_BOILERPLATE = re.compile(
    r"""import\b|export (?:\{|type |interface )|type |interface |\w+\.displayName\b|/[/*]|["']use client"""
)
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*\'""")
_CLASSES = re.compile(r'''"[^"\n]*"''')
_PLUMBING = re.compile(
    r"\s*(?:ref=\{ref\}|data-slot=\"[\w-]*\")"
    r"|(?<=forwardRef)<.*>(?=\()|^\s*React\.(?:ElementRef|ComponentProps\w*)<[^&]*>,?$"
)
_FORWARDED_PROP = re.compile(r"\b(\w+)=\{\1\}|className=(?=\{cn\(|\"\")|data-slot=")
_DOES_MORE = re.compile(r"\w=[{\"]|\bif\b|\buse[A-Z]|&&|[?`]|\bcva\(|[{,] *\w+ = |^const \w+ = [\d\[{\"]|</")
_HIDES = re.compile(
    r"(?:^|:)(?:hidden|invisible|sr-only|opacity-0|pointer-events-none|(?:max-)?[hw]-0|scale-0|text-transparent)$"
)
_LAYOUT = re.compile(r"(?:^|:)(?:block|flex|visible|opacity-100|pointer-events-auto)$|^(?:fixed|-?z-|overflow-|max-h-)")
_COLOUR = re.compile(r"(?:^|\]:)(?:bg-|text-(?!xs|sm|base|lg|\dxl|xl|left|center|right))|gradient|^(?:from|to)-")
_FIXED_COLOUR = re.compile(r"-(?:[a-z]+-\d00|white|black|\[#\w+\])$")


def is_shadcn_file(path: str, text: str) -> bool:
    """Whether a file comes from shadcn/ui. The app's own components may share the folder, but rarely its style."""
    is_a_wrapper = _stem(path).islower() and (_WRAPS_A_LIBRARY.search(text) or "{...props}" in text)
    return bool(_helpers(path, text) or (SHADCN_PATH.search(path) and is_a_wrapper))


def relevant_lines(path: str, lines: Sequence[str], used: set[str]) -> list[str]:
    """The file's lines, with irrelevant ones blanked. `used` holds the words that occur in the app's other code."""
    root = Parser(Language(tree_sitter_typescript.language_tsx())).parse("\n".join(lines).encode()).root_node
    if root.has_error:
        return list(lines)
    statements = {node: (node.text or b"").decode() for node in root.named_children}
    names = {node: match[1] for node, text in statements.items() if (match := _DECLARED.match(text))}
    needed = [node for node, text in statements.items() if _is_entry(text, names.get(node), used)]
    for node in needed:
        words = set(re.findall(r"\w+", statements[node]))
        needed += [other for other, name in names.items() if name in words and other not in needed]

    kept = [""] * len(lines)
    helpers = _helpers(path, "\n".join(lines))
    for node in needed:
        if names.get(node) not in helpers and not _only_forwards_props(statements[node]):
            for row in range(node.start_point.row, node.end_point.row + 1):
                kept[row] = lines[row]
            _shorten(node, kept)
    return kept


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _helpers(path: str, text: str) -> list[str]:
    return next((names.split() for (stem, mark), names in _HELPERS.items() if stem == _stem(path) and mark in text), [])


def _is_entry(text: str, name: str | None, used: set[str]) -> bool:
    if name is None:
        return not _BOILERPLATE.match(text)
    return name in used or text.startswith("export default")


def _only_forwards_props(code: str) -> bool:
    if re.fullmatch(r"const \w+ = [A-Z][\w.]*;?", code):
        return True
    classes = [name for text in _CLASSES.findall(code) for name in text.strip('"').split()]
    if any(_HIDES.match(name) or _FIXED_COLOUR.search(name) for name in classes):
        return False
    return "{...props}" in code and not _DOES_MORE.search(_FORWARDED_PROP.sub("", _STRING.sub('""', code)))


def _shorten(statement: Node, lines: list[str]) -> None:
    """Shorten long lists of classes to those that hide, cover or colour an element."""

    def keep_relevant(match: re.Match[str]) -> str:
        names = match[0].strip('"').split()
        if len(names) < 2 or not re.match(r"[a-z\[-]", names[0]) or sum("-" in name for name in names) * 2 < len(names):
            return match[0]
        hides = any(map(_HIDES.search, names))
        kept = [
            name
            for name in names
            if _HIDES.search(name) or _COLOUR.search(name) or (_LAYOUT.match(name) and name != "flex")
            or (hides and _LAYOUT.search(name))
        ]  # fmt: skip
        return f'"{" ".join(kept)}"'

    for row in range(statement.start_point.row, statement.end_point.row + 1):
        lines[row] = _PLUMBING.sub("", _CLASSES.sub(keep_relevant, lines[row])).replace(' className=""', "")
