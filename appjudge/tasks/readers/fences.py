"""Splitting a model's raw reply into its blocks of code.

A Markdown parser would lose real apps here: models open fences in mid-line, close them on the last
line of code, and put fences inside a page that they have fenced.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

REASONING_TAGS = "think|thinking|thought|reasoning|reflection"
_OPENING = re.compile(
    rf"<(?P<reasoning>{REASONING_TAGS})>"
    r"|(?P<inline>`{3,}[^\n`<]+`{3,})"
    r"|<boltAction\b(?P<bolt>[^>]*)>"
    r"|(?P<fence>`{3,}|^[ \t]*~{3,})[ \t]*(?P<info>[^\n`<]*)(?:\n|(?=<))"
    r"|(?P<page>(?:^[ \t]*|(?<=[:>.!])[ \t]*)(?:<!doctype html|<html[\s>]))",
    re.IGNORECASE | re.MULTILINE,
)
_DOCUMENT = re.compile(r"<!doctype html|<html[\s>]", re.IGNORECASE)
_END_OF_DOCUMENT = re.compile(r"</html\s*>", re.IGNORECASE)
_A_DRAFT = re.compile(r"\b(?:draft|first attempt|rough sketch|something like)\W*$|草稿\W*$", re.IGNORECASE)
_STILL_REASONING = re.compile(
    r"(?:^|[.!?] )(?:(?:but )?wait[,.!:—]|hmm|actually,)|\blet me (?!know)"
    r"|\bI (?:still |also )?(?:need|should|must|forgot)\b"
    r"|\bnow,? (?:I|let's)\b|\bthe user (?:wants|asked|said)|^等等|让我(?!们|知道)|我还?需要",
    re.IGNORECASE | re.MULTILINE,
)
# The items of a closing list often have no full stop.
_MID_SENTENCE = re.compile(r"(?!\s*(?:[-*•]|\d+\.) ).*[^\W_]$|.*[,:;(\uff0c\uff1a]$")
_SUFFIXES = (
    "html?|css|scss|less|[cm]?[jt]s|[jt]sx|json|svg|vue|svelte|astro|ejs|hbs|handlebars|pug|njk|md|txt|csv|xml|ya?ml"
    "|sql|prisma|py|php|glsl|webmanifest"
)
_IN_A_PATH = r"[\w./\\@\[\]-]"
# Next has folders such as (shop)/, but elsewhere a bracket only encloses a path.
_PATH = (
    rf"(?<!{_IN_A_PATH})(?:(?:{_IN_A_PATH}|\([\w-]+\)/){{1,200}}\.(?:{_SUFFIXES})"
    r"|(?:[\w-]+/)*\.(?:env(?:\.local)?|babelrc))(?![\w/-]|\.\w)"
)
# Files that are often fenced as the nearest language that is better known.
_ALSO_FENCED_AS = {
    "html": ("vue", "svelte", "astro", "ejs", "hbs", "handlebars", "njk"),
    "css": ("scss", "less"),
    "js": ("json", "vue", "babelrc"),
    **dict.fromkeys(("bash", "sh", "shell"), ("env", "local")),
}
_LANGUAGE_OF = {
    "htm": "html", "xhtml": "html", "html5": "html", "javascript": "js", "mjs": "js", "cjs": "js",
    "jsx": "js", "typescript": "js", "ts": "js", "mts": "js", "cts": "js", "tsx": "js", "react": "js",
}  # fmt: skip


class Block(NamedTuple):
    """A fence, a Bolt action, or a page with nothing around it."""

    path: str | None
    language: str
    code: str
    closed: bool
    fenced: bool = True
    is_action: bool = False

    @property
    def family(self) -> str:
        """`html`, `css`, `js`, or else the language as it was given."""
        unlabelled = self.language in ("", "xml", "text", "txt", "plaintext") and self.code.lstrip().startswith("<")
        return "html" if unlabelled else _language(self.language)

    @property
    def is_whole_page(self) -> bool:
        return self.family == "html" and bool(_DOCUMENT.search(self.code))


def blocks_in(reply: str) -> list[Block]:
    return list(_blocks(_after_unopened_reasoning(re.sub(r"\[(/?)THINK\]", r"<\1think>", reply))))


def looks_like_a_reply(text: str) -> bool:
    """Whether text that was given as an HTML page is really a model's reply that contains a page."""
    wrapped = re.match(rf"\s*(<({REASONING_TAGS}|answer|boltArtifact)\b|[^<\s])", text, re.IGNORECASE)
    return bool(wrapped and (wrapped[2] or any(block.family == "html" for block in blocks_in(text))))


def _language(name: str) -> str:
    return _LANGUAGE_OF.get(name, name)


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _after_unopened_reasoning(reply: str) -> str:
    """Drop leading reasoning that has only a closing tag, as when a chat template holds the opening one."""
    closing = re.search(rf"""(?<!['"`\\])</({REASONING_TAGS})>""", reply, re.IGNORECASE)
    if not closing or f"<{closing[1]}>".lower() in (reasoning := reply[: closing.start()].lower()):
        return reply
    in_code = _inside_element(reasoning) and not reasoning.endswith("\n")
    return reply if in_code else reply[closing.end() :]


def _answer_in_reasoning(reasoning: str) -> list[Block]:
    """The answer of a model that never closed its reasoning tag. Drafts in truncated reasoning do not count."""
    blocks = list(_blocks(reasoning, outside_reasoning=False))
    if not blocks or not (last := blocks[-1]).closed or not (last.fenced or _END_OF_DOCUMENT.search(last.code)):
        return []
    before, _, after = reasoning.rpartition(last.code.strip() or reasoning)
    after = re.sub(r"^\s*(`{3,}|~{3,})|</\w+>", "", after).strip()
    is_a_draft = _A_DRAFT.search(re.sub(r"(```|~~~).*\s*\Z", "", before[-500:]).rstrip().rpartition("\n")[2])
    return (
        [] if is_a_draft or _STILL_REASONING.search(after) or _MID_SENTENCE.match(after.rpartition("\n")[2]) else blocks
    )


def _blocks(reply: str, *, outside_reasoning: bool = True) -> Iterator[Block]:
    position, found = 0, False
    while opening := _OPENING.search(reply, position):
        preceding, start = reply[position : opening.start()], opening.end()
        if opening["reasoning"]:
            closing = re.compile(f"</{opening['reasoning']}>", re.IGNORECASE).search(reply, start)
            if not closing and not preceding.rpartition("\n")[2].strip():
                if outside_reasoning and not found:
                    yield from _answer_in_reasoning(reply[start:])
                return
            position = closing.end() if closing else start
            continue
        # A fence that is only mentioned, or that wraps the whole reply, holds no file.
        if opening["inline"] or (
            (opening["info"] or "").strip() in ("markdown", "md") and not _heading(preceding, "md")
        ):
            position = start
            continue
        if opening["bolt"] is not None:
            block, position = _bolt_action(reply, start, opening["bolt"])
        elif opening["fence"]:
            block, position = _fence(reply, start, opening["fence"].strip(), opening["info"], preceding)
        else:
            if not re.match(r"\s*<[^>]*>\s*<", reply[opening.start() :]):
                position = start  # The prose only mentions the tag.
                continue
            block, position = _bare_page(reply, opening.start(), preceding)
        found = True
        yield block
    if found:
        return
    if re.match(r"\s*<(?!bolt)[a-z][^>]*>.*</[a-z]", rest := reply[position:], re.I | re.S):
        yield Block(None, "html", rest, closed=True)
    elif re.match(r"""\s*(import\b[^\n]*["']|export default |["']use client)""", rest) and re.search("</|/>", rest):
        yield Block(None, "tsx", rest, closed=True)


def _bolt_action(reply: str, start: int, attributes: str) -> tuple[Block, int]:
    ending = re.compile(r"</boltAction>|(?=<boltAction\b|</boltArtifact>)").search(reply, start)
    code = reply[start : ending.start() if ending else None].strip()
    if fenced := re.fullmatch(r"```\w*\n(.*?)\n?```", code, re.DOTALL):
        code = fenced[1]
    path = re.search(r"""filePath=["']([^"']+)""", attributes)
    language = _language(_suffix(path[1])) if path else "shell"
    name = path[1].removeprefix("/home/project/") if path else None
    block = Block(name, language, code + "\n", closed=bool(ending), is_action=True)
    return block, ending.end() if ending else len(reply)


def _fence(reply: str, start: int, fence: str, info: str, preceding: str) -> tuple[Block, int]:
    closing = re.compile(rf"(?:^[ \t]*|(?<=[>}};])){fence}{fence[0]}*(?:[ \t]*$|(?= +[A-Z]\w* ))", re.MULTILINE)
    ending = closing.search(reply, start)
    if ending and _inside_element(reply[start : ending.start()]):
        # A fence within a script or text area belongs to the page, if the page goes on to its end.
        end = _END_OF_DOCUMENT.search(reply, ending.end())
        if end and not _DOCUMENT.search(reply, ending.end(), end.start()):
            ending = closing.search(reply, end.end())
    code = reply[start : ending.start() if ending else None]
    label = re.match(r"\w*(?![\w./-])", info)
    language = label[0].lower() if label else ""
    comment = re.match(rf"\s*(?://|/\*|<!--)\s*(?:file(?:name)?:\s*)?({_PATH})\s*(?:\*/|-->)?\n", code, re.I)
    path = _path_in(info, language) or _heading(preceding, language) or (comment[1] if comment else None)
    if path and (not language or _suffix(path) in _ALSO_FENCED_AS.get(_language(language), ())):
        language = _suffix(path)
    block = Block(path, "html" if _language(language) == "html" else language, code, bool(ending))
    return block, ending.end() if ending else len(reply)


def _inside_element(code: str) -> bool:
    lower = code.lower()
    opened = {match[1]: match.start() for match in re.finditer(r"<(script|textarea|pre)[\s>]", lower)}
    return any(at > lower.rfind(f"</{tag}") for tag, at in opened.items())


def _bare_page(reply: str, start: int, preceding: str) -> tuple[Block, int]:
    """An unfenced page runs to the first `</html>` that is not in a script's string."""
    end = len(reply)
    for ending in islice(_END_OF_DOCUMENT.finditer(reply, start), 100):  # A reply may repeat itself endlessly.
        if not _inside_element(reply[start : ending.start()]):
            end = ending.end()
            break
    trailing_script = re.compile(r"(?:\s*<script\b.*?</script>)+", re.I | re.S).match(reply, end)
    end = trailing_script.end() if trailing_script else end
    return Block(_heading(preceding, "html"), "html", reply[start:end].strip() + "\n", closed=True, fenced=False), end


def _heading(preceding: str, language: str) -> str | None:
    """The path in the line before a fence, or in a heading a few lines up."""
    lines = [line.strip() for line in preceding.splitlines() if line.strip()][-3:]
    for distance, line in enumerate(reversed(lines)):
        is_label = distance == 0 and (len(line.split()) <= 3 or line.endswith(":") or "`" in line)
        path = _path_in(line, language) if is_label or line.startswith(("#", "**")) else None
        if path or line.startswith("#"):
            return path
    return None


def _path_in(text: str, language: str) -> str | None:
    """The one path in the text that could name a file in this language. `Three.js` cannot name an HTML file."""
    paths = set(re.findall(_PATH, text[:500], re.IGNORECASE))
    if (family := _language(language)) in _ALSO_FENCED_AS:
        near = {path for path in paths if _suffix(path) in _ALSO_FENCED_AS[family] and len(text.split()) <= 5}
        paths = {path for path in paths if _language(_suffix(path)) == family} or near
    return str(paths.pop()) if len(paths) == 1 else None
