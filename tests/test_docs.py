import re
import runpy
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [target for each in inline if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """The anchors that GitHub gives a page's headings. A repeated one gets a number."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    def resolves(url):
        file = page.parent / unquote(url.path) if url.path else page
        return file.exists() and (not url.fragment or unquote(url.fragment) in anchors(file))

    return [link for link in links(page) if not (url := urlsplit(link)).scheme and not resolves(url)]


@pytest.mark.parametrize(("script", "page"), [("write_api.py", "docs/api.md"), ("draw_graph.py", "README.md")])
def test_what_is_generated_from_the_code_is_up_to_date(script, page):
    generated = runpy.run_path(str(ROOT / "docs" / script))["page"]()
    assert (ROOT / page).read_text(encoding="utf-8").splitlines() == generated.splitlines(), "Run `make docs`."


def test_the_readme_shows_the_graph():
    (diagram,) = (token.content for token in tokens(ROOT / "README.md") if token.info == "mermaid")
    assert "dynamic --> panel" in diagram


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_anchor_is_found_and_code_is_ignored(tmp_path):
    (tmp_path / "other.md").write_text("# The `rank` command\n\n# Twice\n\n# Twice\n\n```sh\n# comment\n```\n")
    (page := tmp_path / "page.md").write_text(
        "[a](other.md#the-rank-command) [b](other.md#twice-1) [c](https://example.com/#x) `[d](code.md)`\n\n"
        "| [e](other.md#comment) |\n|---|\n| ![f](gone.png) [g](#nowhere) |\n"
    )
    assert broken_links(page) == ["other.md#comment", "gone.png", "#nowhere"]


def test_the_readme_links_to_every_page():
    linked = {ROOT / urlsplit(link).path for link in links(ROOT / "README.md")}
    assert [page.name for page in PAGES[1:] if page not in linked] == []
