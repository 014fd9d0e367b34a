import pytest

from appjudge import app_from_reply
from appjudge.hosting.projects.failures import Failure, diagnose
from appjudge.hosting.projects.recipes import recipe_for
from tests.hosting.projects.examples import COMPONENT, EXAMPLES, MOUNT, VITE_REACT, app_of, manifest

LISTENS = "require('express')().listen(3000)"


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_kind_of_project_is_recognised(name):
    assert app_of(EXAMPLES[name]).needs_build
    assert recipe_for(app_of(EXAMPLES[name])).steps


@pytest.mark.parametrize(
    ("scripts", "line"),
    [
        ({"start": "node api.js", "dev": "nodemon api.js"}, "npm run start"),
        ({"start": "node dist/api.js", "dev": "tsx api.js", "build": "vite build"}, "npm run dev"),
        ({"dev": 'concurrently "vite" "node api.js --x"'}, "node api.js --x"),
        ({"dev": 'concurrently "vite" "npm run server"', "server": "node api.js"}, "npm run server"),
        ({"dev": "node generate.js && vite"}, "node ./api.js"),
    ],
)
def test_the_server_is_started_without_the_front_ends_development_server(scripts, line):
    recipe = recipe_for(app_of({**VITE_REACT, "package.json": manifest({"vite": "5"}, **scripts), "api.js": LISTENS}))
    assert (recipe.server.line, recipe.front, len(recipe.steps)) == (line, "", 1)


def test_source_with_no_package_json_gets_what_it_imports():
    component = f"import {{ a }} from '@scope/kit/part';\nimport './own.js';\n{COMPONENT}"
    assert set(recipe_for(app_of({"App.jsx": component})).packages[0].wanted) == {
        "@scope/kit",
        "react",
        "react-dom",
        "vite",
    }
    server = f"require('node:fs'); require('path'); {LISTENS}"
    assert recipe_for(app_of({"server.js": server})).packages[0].wanted == {"express": "4"}


@pytest.mark.parametrize(
    "files",
    [
        {"public/index.html": '<div id="root"></div>', "src/index.js": MOUNT, "src/App.js": COMPONENT},
        {"App.jsx": f"import './App.css';\n{COMPONENT}", "App.css": ""},
    ],
)
def test_loose_source_is_given_an_entry(files):
    assert app_of(files).needs_build
    assert "appjudge-entry.js" in recipe_for(app_of(files)).files


@pytest.mark.parametrize("base", ["/", "/shop/", "/team/shop/"])
def test_a_build_is_served_under_the_path_that_it_was_made_for(base):
    assert app_of({"index.html": f'<script src="{base}assets/a.js"></script>', "assets/a.js": ""}).base == base


def test_what_a_reply_says_to_install_is_a_dependency():
    reply = f"""<boltAction type="file" filePath="package.json">{manifest({"a": "1"})}</boltAction>
<boltAction type="file" filePath="server.js">require('dayjs'); {LISTENS}</boltAction>
<boltAction type="shell">npm install --save dayjs@1 a@2 unused && npm start</boltAction>"""
    assert recipe_for(app_from_reply(reply)).packages[0].wanted == {"a": "1", "dayjs": "1"}


@pytest.mark.parametrize(
    ("files", "blame", "reason"),
    [
        ({"package.json": '{"a": 1,}'}, "app", "package.json is not JSON"),
        ({"package.json": "[]"}, "app", "not a JSON object"),
        ({"package.json": manifest({"a": "1"})}, "app", "no page and no code"),
        ({"index.html": "<script>fetch('/a')</script>", "app.py": ""}, "limit", "app.py, is not in JavaScript"),
        ({"App.jsx": "import { Card } from '@/components/ui/card'"}, "limit", "cannot supply: @/components/ui/card"),
        ({"One.jsx": COMPONENT, "Two.jsx": COMPONENT}, "limit", "which of One.jsx, Two.jsx"),
    ],
)
def test_what_cannot_be_built_says_why(files, blame, reason):
    with pytest.raises(Failure, match=reason) as failure:
        recipe_for(app_of(files))
    assert failure.value.blame == blame


@pytest.mark.parametrize(
    ("log", "blame"),
    [
        ("SyntaxError: Unexpected token '}'", "app"),
        ("Error: Cannot find module 'express'", "app"),
        ("sh: 1: vite: not found", "app"),
        ("sh: 1: python3: not found", "limit"),
        ("Error: Could not locate the bindings file. Tried:", "limit"),
        ("MongooseServerSelectionError: connect ECONNREFUSED 127.0.0.1:27017", "limit"),
        ("Error: ENOSPC: no space left on device", "fault"),
    ],
)
def test_the_log_says_whose_fault_a_failure_is(log, blame):
    failure = diagnose("it does not build", f"> app@1 build\n\n{log}\n    at main (a.js:1)\n")
    assert failure.blame == blame
    assert log in failure.reason


@pytest.mark.parametrize(
    ("files", "is_foreign"),
    [
        ({"main.go": "package main", "static/index.html": "<script>fetch('/api/add')</script>"}, True),
        ({"app.py": "import flask", "templates/index.html": "<p>{{ count }}"}, True),
        ({"serve.py": "import http.server", "index.html": "<script>fetch('a.json')</script>", "a.json": ""}, False),
    ],
)
def test_a_page_is_not_judged_without_the_server_that_it_relies_on(files, is_foreign):
    assert bool(app_of(files).foreign_servers) == is_foreign


@pytest.mark.parametrize(("script", "is_judged"), [("fetch('/api/add')", False), ("count++", True)])
def test_a_page_is_not_judged_without_a_server_that_the_reply_gives_no_name(script, is_judged):
    reply = f"The back end:\n```js\n{LISTENS}\n```\nThe page:\n```html\n<html><script>{script}</script></html>\n```"
    assert (app_from_reply(reply).problem is None) == is_judged


def test_lines_to_add_to_a_package_json_are_not_taken_for_one():
    reply = f'```jsx\n{COMPONENT}\n```\nAdd these to your `package.json`:\n```json\n"dependencies": {{}}\n```'
    assert list(app_from_reply(reply).files) == ["App.jsx"]
