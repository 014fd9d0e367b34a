import random

import pytest

from appjudge import app_from_reply
from appjudge.tasks.app import safe_path

PAGE = "<!doctype html>\n<html><body><p>Final</p></body></html>"
DRAFT = PAGE.replace("Final", "Draft")
LINKED = '<html><link rel="stylesheet" href="style.css"><script src="js/app.js"></script></html>'


def files(reply):
    return {path: content.decode().strip() for path, content in app_from_reply(reply).files.items()}


@pytest.mark.parametrize(
    "reply",
    [
        PAGE,
        f"Here it is:\n{PAGE}\nEnjoy!",
        f"```html\n{PAGE}\n```",
        f"```HTML\n{PAGE}```",
        f"Sure: ```html\n{PAGE}\n```",
        f"```\n{PAGE}\n```",
        f"~~~html\n{PAGE}\n~~~",
        f"```html\n{PAGE}",
        f"```html\n{DRAFT}\n```\nBetter:\n```html\n{PAGE}\n```",
        f"```html\n{PAGE}\n```\nTo add a row:\n```html\n<p>Row</p>\n```",
        f"```html\n{PAGE}\n```\nThen run:\n```bash\nopen index.html\n```",
        f"<think>\n```html\n{DRAFT}\n```\n</think>\n```html\n{PAGE}\n```",
        f"```html\n{PAGE}\n```\n<thinking>\n```html\n{DRAFT}\n```\n</thinking>",
        f"Let me try ```html\n{DRAFT}\n</think>\n```html\n{PAGE}\n```",
        f"```html\n{PAGE}\n```\nFor a logo, put this in `index.html`:\n```html\n<h1>Logo</h1>\n```",
        f"### index.html\n```html\n{DRAFT}\n```\nCorrected:\n```html\n{PAGE}\n```",
        f'```html\n{PAGE}\n```\n- Language: <html lang="en"> is set.',
        f"In ```html``` format.\n```html\n{PAGE}\n``` Hope this helps!",
        f"Draft index.html:\n```html\n{DRAFT}\n```\nFix it.</think>Here.\n```html\n{PAGE}\n```",
        f"<think>\nEasy.\n```html\n{DRAFT}\n```\nWait, no.\n\nHere it is:\n```html\n{PAGE}\n```\nLet me know!",
        f"<think>\nEasy.\n```html\n{PAGE}\n```\nIt has:\n- A button",
        f"<think>\nEasy.\n{PAGE}",
        f"```html\n{PAGE}\n```\n<think>\n```html\n{DRAFT}\n```",
        f"````markdown\n```html\n{PAGE}\n```\n````",
        f"## A game with Three.js\n```html\n{PAGE}\n```",
        f"#### some-model.html\n```html\n{PAGE}\n```",
        f'<boltArtifact><boltAction type="file" filePath="index.html">\n{PAGE}\n</boltAction>',
    ],
)
def test_the_page_is_found_however_the_reply_wraps_it(reply):
    assert files(reply) == {"index.html": PAGE}


@pytest.mark.parametrize("heading", ["#### {}", "**{}**", "File: `{}`", "### 2. The code ({})", "Now create {}:"])
def test_files_take_their_paths_from_headings(heading):
    blocks = [("index.html", "html", LINKED), ("style.css", "css", "p {}"), ("js/app.js", "javascript", "go();")]
    reply = "\n\n".join(f"{heading.format(path)}\n```{language}\n{code}\n```" for path, language, code in blocks)
    assert files(reply) == {path: code for path, _, code in blocks}


def test_unnamed_fences_take_the_names_that_the_page_links_to():
    reply = f"```html\n{LINKED}\n```\nStyles\n```css\np {{}}\n```\nLogic\n```js\ngo();\n```"
    assert files(reply) == {"index.html": LINKED, "style.css": "p {}", "js/app.js": "go();"}


def test_a_later_excerpt_or_a_misleading_heading_loses_no_script():
    script = "const speed = 5;\nstart(speed);"
    reply = f"### app/index.html\n```html\n{LINKED}\n```\n### Logic (Vanilla.js)\n```js\n{script}\n```"
    assert files(reply)["js/app.js"] == script
    reply = f"```html\n{LINKED}\n```\n### js/app.js\n```js\n{script}\n```\nOr edit `js/app.js`:\n```js\nstart(9);\n```"
    assert files(reply)["js/app.js"] == script


def test_blocks_that_cannot_be_told_apart_leave_the_app_unscored():
    page = '<html><script src="a.js"></script><script src="b.js"></script></html>'
    assert "a.js, b.js" in app_from_reply(f"```html\n{page}\n```\n```js\none();\n```\n```js\ntwo();\n```").problem
    assert app_from_reply(f"```html\n{page}\n```").problem is None


def test_fences_and_reasoning_tags_inside_the_page_belong_to_it():
    editor = "<html><textarea>\n```js\nlet a;\n```\n</textarea><script>strip('<think>', '</think>')</script></html>"
    assert files(f"```html\n{editor}\n```\nDone.") == {"index.html": editor}


@pytest.mark.parametrize("reply", ["", "I cannot help with that.", f"<think>\n```html\n{DRAFT}\n```\nand then"])
def test_a_reply_may_hold_no_app(reply):
    assert files(reply) == {}


@pytest.mark.parametrize(
    "thought",
    [
        f"```html\n{DRAFT}",
        f"```html\n{DRAFT}\n```\nWait, that lacks a reset.",
        f"```html\n{DRAFT}\n```\nGood. Now I will check the sums.",
        f"```html\n{DRAFT}\n```\nBetter:\n```html\n<html><body>",
        f"A first draft:\n```html\n{DRAFT}\n```",
        "It starts so:\n<!doctype html><html><body>",
    ],
)
def test_a_draft_in_reasoning_that_was_cut_off_is_no_app(thought):
    assert files(f"<think>\n{thought}") == {}


def test_a_reply_that_stops_in_mid_file_says_which():
    assert (
        app_from_reply(f"#### index.html\n```html\n{LINKED}\n```\n#### style.css\n```css\np {{").unfinished
        == "style.css"
    )


@pytest.mark.parametrize(
    "reply",
    [
        "```jsx\nexport default function App() { return <p /> }\n```",
        "import React from 'react';\nexport default function App() { return <p /> }",
        f'#### package.json\n```json\n{{"dependencies": {{"vue": "3"}}}}\n```\n#### index.html\n```html\n{PAGE}\n```',
    ],
)
def test_components_and_projects_are_apps_that_need_a_build(reply):
    assert app_from_reply(reply).needs_build


def test_no_random_sequence_of_markers_raises_or_names_a_path_outside_the_app():
    pieces = ["```", "```html\n", "```js\n", "\n", "<think>", "</think>", "<html>", "</html>", "<script>", "x"]
    pieces += ["#### ../a.js\n", "#### /b/c.html\n", '<boltAction type="file" filePath="../../d">', "</boltAction>"]
    chance = random.Random(0)
    paths = {path for _ in range(2000) for path in app_from_reply("".join(chance.choices(pieces, k=12))).files}
    assert "index.html" in paths
    assert all(safe_path(path) == path for path in paths)


BUTTON = "export default function Button() { return <button /> }"
USES_BUTTON = "import Button from './Button';\nimport './App.css';\nexport default function App() { return <Button /> }"


@pytest.mark.parametrize("order", [(BUTTON, USES_BUTTON), (USES_BUTTON, BUTTON)])
def test_unnamed_components_take_the_names_that_they_are_imported_by(order):
    reply = "".join(f"```jsx\n{code}\n```\n" for code in order) + "```css\np {}\n```\nUse it so:\n```jsx\n<App />\n```"
    assert files(reply) == {"App.jsx": USES_BUTTON, "Button.jsx": BUTTON, "App.css": "p {}"}


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("app/(shop)/[id]/page.tsx", "tsx"),
        ("src/App.vue", "html"),
        ("views/home.ejs", "html"),
        ("views/home.html", "html"),
        ("data/db.json", "javascript"),
        ("server/.env", "bash"),
        (".env.local", ""),
    ],
)
def test_a_projects_files_keep_their_paths(path, language):
    reply = f"#### package.json\n```json\n{{}}\n```\n#### {path}\n```{language}\nx\n```"
    assert files(reply) == {"package.json": "{}", path: "x"}


def test_a_later_bolt_action_replaces_a_file_however_short_it_is():
    action = '<boltAction type="file" filePath="a.js">{}</boltAction>'
    assert files(action.format("start(); go(); stop();") + action.format("go();")) == {"a.js": "go();"}
