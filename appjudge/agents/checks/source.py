"""The checks of an app's source: whether it is whole, and whether the browser compiled its scripts."""

import re
from html.parser import HTMLParser

from appjudge.agents.checks.running import built_in
from appjudge.agents.context import AppContext
from appjudge.agents.evidence import Evidence
from appjudge.agents.protocols import Checked
from appjudge.base import listing
from appjudge.tasks.app import HTML_SUFFIXES, App
from appjudge.tasks.readers.documents import decode

_NEED_AN_END_TAG = frozenset({
    "div", "section", "main", "header", "footer", "nav", "aside", "article", "form", "table", "ul", "ol", "select",
    "button", "label", "span", "a", "textarea", "title", "svg", "canvas", "h1", "h2", "h3", "h4",
})  # fmt: skip


def text_files(app: App) -> dict[str, list[str]]:
    """The lines of each text file, the entry page first."""
    texts = {path: decode(app.files[path], "replace") for path in sorted(app.files, key=lambda p: p != app.entry)}
    return {path: text.split("\n") for path, text in texts.items() if "\0" not in text}


@built_in("static", critical=True, needs_source=True)
def complete(context: AppContext, _: Evidence) -> Checked:
    app = context.app
    for path in filter(None, dict.fromkeys((app.entry, app.unfinished, *app.pages))):
        if cut := _cut(app, path):
            return Checked(False, f"the source is cut off: {path} {cut}")
    return Checked(True)


@built_in("static", critical=True)
def parses(_: AppContext, evidence: Evidence) -> Checked:
    errors = [event.text for event in evidence.opening.events if event.kind == "syntax"]
    return Checked(not errors, listing(errors, 2, "; "))


CHECKS = (complete, parses)


def _cut(app: App, path: str) -> str | None:
    """How the file ends too soon. A reply's missing closing fence is not enough: it may be all that is lost."""
    text = decode(app.files[path], "replace")
    if path.endswith(".css"):
        return "ends inside a rule" if text.count("{") > text.count("}") else None
    if not path.lower().endswith(HTML_SUFFIXES):
        return None  # A script that is cut off does not compile, and the browser says so.
    page = _Nesting()
    page.feed(text)
    if page.cdata_elem in ("script", "style"):
        return f"ends inside <{page.cdata_elem}>"
    # Another page may be a fragment, such as a header that a script puts in.
    if page.ended or path not in (app.entry, app.unfinished):
        return None
    if re.match(r"<[a-zA-Z/!]", page.rawdata):
        return "ends inside a tag"
    # HTML may omit </body> and </html>, and browsers forgive an unclosed <div> before the last script.
    forgivable = path != app.unfinished and (not page.began or text.rstrip().lower().endswith("</script>"))
    if page.open and not forgivable:
        return f"ends inside <{page.open[-1]}>"
    return "ends before </body>" if page.began and path == app.unfinished else None


class _Nesting(HTMLParser):
    cdata_elem: str | None

    def __init__(self) -> None:
        super().__init__(convert_charrefs=False)
        self.open: list[str] = []
        self.began = self.ended = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.began |= tag in ("html", "body")
        if tag in _NEED_AN_END_TAG:
            self.open.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self.ended |= tag in ("html", "body")
        while tag in self.open and self.open.pop() != tag:
            pass

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Browsers take `<![...` for a comment; this parser would raise."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1
