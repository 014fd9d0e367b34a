"""Finding the app in a model's raw reply.

A Markdown parser would lose real apps here: models open fences in mid-line, close them on the last
line of code, and put fences inside a page that they have fenced.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from appjudge.tasks.app import HTML_SUFFIXES, App, assemble

_THOUGHT = "think|thinking|thought|reasoning|reflection"
_OPENING = re.compile(
    rf"<(?P<thought>{_THOUGHT})>"
    r"|<boltAction\b(?P<bolt>[^>]*)>"
    r"|(?P<fence>`{3,}|^[ \t]*~{3,})[ \t]*(?P<info>[^\n`<]*)(?:\n|(?=<))"
    r"|(?P<page>(?:^[ \t]*|(?<=[:>])[ \t]*)(?:<!doctype html|<html[\s>]))",
    re.IGNORECASE | re.MULTILINE,
)
_DOCUMENT = re.compile(r"<!doctype html|<html[\s>]", re.IGNORECASE)
_END_OF_DOCUMENT = re.compile(r"</html\s*>", re.IGNORECASE)
_SUFFIXES = "html?|css|scss|[cm]?js|jsx|tsx?|json|svg|vue|svelte|md|txt|csv|xml|ya?ml|py|php|glsl|webmanifest"
_PATH = rf"(?<![\w./@\[\]-])[\w./@\[\]-]{{1,200}}\.(?:{_SUFFIXES})(?![\w/-]|\.\w)"
_LANGUAGE_OF = {
    "htm": "html", "xhtml": "html", "html5": "html", "javascript": "js", "mjs": "js", "cjs": "js",
    "jsx": "js", "typescript": "js", "ts": "js", "tsx": "js", "react": "js",
}  # fmt: skip


class _Block(NamedTuple):
    path: str | None
    language: str
    code: str
    closed: bool

    @property
    def is_html(self) -> bool:
        unlabelled = self.language in ("", "xml", "text") and self.code.lstrip().startswith("<")
        return self.language == "html" or unlabelled


def app_from_reply(reply: str) -> App:
    """Files come from path headings or Bolt actions, else from the last HTML fence."""
    blocks = list(_blocks(_after_unopened_thought(reply)))
    chosen: dict[str, _Block] = {}
    for block in blocks:
        # A later block replaces an earlier one, unless it only quotes a part of a whole page.
        earlier = chosen.get(block.path or "")
        if block.path and not (earlier and _is_whole_page(earlier) and not _is_whole_page(block)):
            chosen[block.path] = block
    loose = [block for block in blocks if block.path is None]
    pages = [block for block in loose if block.is_html]
    whole = [block for block in pages if _is_whole_page(block)]
    named = [path for path in chosen if path.lower().endswith(HTML_SUFFIXES)]
    component = next((block for block in reversed(loose) if _is_component(block)), None)
    if not named and (whole or (pages and not component)):
        chosen["index.html"] = (whole or pages)[-1]
    elif component and not chosen:
        suffix = component.language if component.language in ("tsx", "vue", "svelte") else "jsx"
        chosen[f"App.{suffix}"] = component
    chosen |= _linked_blocks(chosen, loose)
    unfinished = next((path for path, block in chosen.items() if not block.closed), None)
    return assemble({path: block.code.encode() for path, block in chosen.items()}, reply, unfinished)


def _is_whole_page(block: _Block) -> bool:
    return block.is_html and bool(_DOCUMENT.search(block.code))


def _is_component(block: _Block) -> bool:
    if block.language in ("jsx", "tsx", "vue", "svelte", "react"):
        return True
    return _language(block.language) == "js" and bool(re.search(r"""from\s+["']react["']""", block.code))


def _language(name: str) -> str:
    return _LANGUAGE_OF.get(name, name)


def _linked_blocks(chosen: dict[str, _Block], loose: list[_Block]) -> dict[str, _Block]:
    """Name the unnamed style sheet or script after the one such file that the page links to and lacks."""
    html = "".join(block.code for block in chosen.values() if block.is_html)
    present = {path.rpartition("/")[2] for path in chosen}
    linked = {}
    for language in ("css", "js"):
        links = re.findall(rf"""(?:src|href)=["'](?!//)([^"':?]+\.{language})["'?]""", html)
        lacking = {link for link in links if link.rpartition("/")[2] not in present}
        candidates = [block for block in loose if _language(block.language) == language]
        if len(lacking) == 1 and candidates:
            linked[lacking.pop()] = max(candidates, key=lambda block: len(block.code))
    return linked


def _after_unopened_thought(reply: str) -> str:
    """Some chat templates put the opening tag in the prompt, so the reply holds only the closing one."""
    closing = re.search(rf"^</({_THOUGHT})>|</({_THOUGHT})>[ \t]*$", reply, re.IGNORECASE | re.MULTILINE)
    if closing and f"<{closing[1] or closing[2]}>".lower() not in reply[: closing.start()].lower():
        return reply[closing.end() :]
    return reply


def _blocks(reply: str) -> Iterator[_Block]:
    position, found = 0, False
    while opening := _OPENING.search(reply, position):
        lead, start = reply[position : opening.start()], opening.end()
        if opening["thought"]:
            closing = re.compile(f"</{opening['thought']}>", re.IGNORECASE).search(reply, start)
            if not closing and not lead.rpartition("\n")[2].strip():
                return  # The reply ends in mid-thought.
            position = closing.end() if closing else start
            continue
        if opening["bolt"] is not None:
            block, position = _bolt_action(reply, start, opening["bolt"])
        elif opening["fence"]:
            block, position = _fence(reply, start, opening["fence"].strip(), opening["info"], lead)
        else:
            block, position = _bare_page(reply, opening.start(), lead)
        found = True
        yield block
    if not found and re.match(r"\s*<(?!bolt)[a-z][^>]*>.*</[a-z]", rest := reply[position:], re.I | re.S):
        yield _Block(None, "html", rest, closed=True)


def _bolt_action(reply: str, start: int, attributes: str) -> tuple[_Block, int]:
    ending = re.compile(r"</boltAction>|(?=<boltAction\b|</boltArtifact>)").search(reply, start)
    code = reply[start : ending.start() if ending else None].strip()
    if fenced := re.fullmatch(r"```\w*\n(.*?)\n?```", code, re.DOTALL):
        code = fenced[1]
    path = re.search(r"""filePath=["']([^"']+)""", attributes)
    language = _language(path[1].rpartition(".")[2].lower()) if path else "shell"
    block = _Block(path[1].removeprefix("/home/project/") if path else None, language, code + "\n", bool(ending))
    return block, ending.end() if ending else len(reply)


def _fence(reply: str, start: int, fence: str, info: str, lead: str) -> tuple[_Block, int]:
    closing = re.compile(rf"(?:^[ \t]*|(?<=[>}};])){fence}{fence[0]}*[ \t]*$", re.MULTILINE)
    ending = closing.search(reply, start)
    if ending and _inside_element(reply[start : ending.start()]):
        # A fence within a script or text area belongs to the page, if the page goes on to its end.
        end = _END_OF_DOCUMENT.search(reply, ending.end())
        if end and not _DOCUMENT.search(reply, ending.end(), end.start()):
            ending = closing.search(reply, end.end())
    code = reply[start : ending.start() if ending else None]
    label = re.match(r"[\w+-]*(?![\w./])", info)
    language = label[0].lower() if label else ""
    comment = re.match(rf"\s*(?://|/\*|<!--)\s*(?:file(?:name)?:\s*)?({_PATH})\s*(?:\*/|-->)?\n", code, re.I)
    path = _path_in(info, language) or _heading(lead, language) or (comment[1] if comment else None)
    if path and not language:
        language = path.rpartition(".")[2].lower()
    block = _Block(path, "html" if _language(language) == "html" else language, code, bool(ending))
    return block, ending.end() if ending else len(reply)


def _inside_element(code: str) -> bool:
    lower = code.lower()
    return any(lower.rfind(f"<{tag}") > lower.rfind(f"</{tag}") for tag in ("script", "textarea", "pre"))


def _bare_page(reply: str, start: int, lead: str) -> tuple[_Block, int]:
    """An unfenced page runs to the first `</html>` that is not in a script's string."""
    end = len(reply)
    for ending in _END_OF_DOCUMENT.finditer(reply, start):
        if not _inside_element(reply[start : ending.start()]):
            end = ending.end()
            break
    trailing_script = re.compile(r"(?:\s*<script\b.*?</script>)+", re.I | re.S).match(reply, end)
    end = trailing_script.end() if trailing_script else end
    return _Block(_heading(lead, "html"), "html", reply[start:end].strip() + "\n", closed=True), end


def _heading(lead: str, language: str) -> str | None:
    """The path in the line before a fence, or in a heading a few lines up."""
    lines = [line.strip() for line in lead.splitlines() if line.strip()][-3:]
    for line in reversed(lines):
        if line.startswith(("#", "**")):
            return _path_in(line, language)
        is_label = len(line.split()) <= 3 or line.endswith(":")
        if line is lines[-1] and is_label and (path := _path_in(line, language)):
            return path
    return None


def _path_in(text: str, language: str) -> str | None:
    """The one path in the text that could name a file in this language: `Three.js` names no page."""
    paths = {
        path
        for path in re.findall(_PATH, text[:500], re.IGNORECASE)
        if _language(language) not in ("html", "css", "js", "bash", "sh", "shell")
        or _language(path.rpartition(".")[2].lower()) == _language(language)
    }
    return str(paths.pop()) if len(paths) == 1 else None
