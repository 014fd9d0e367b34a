import json

import pytest

from appjudge.base import InputError, SetupError
from appjudge.benches.web_bench.agents import AgentRequest, HttpAgent, NoAnswer
from appjudge.benches.web_bench.checkout import read_projects
from appjudge.benches.web_bench.files import BINARY, files_in, overlay, shown
from appjudge.benches.web_bench.running import web_bench_async
from appjudge.cli.scoreboards import finish
from appjudge.hosting.projects.sandbox import Sandbox
from appjudge.models.usage import Meter
from tests.benches.web_bench.lamp import checkout, page
from tests.helpers import write

REQUEST = AgentRequest(type="normal", task="Show the shade.", files={"index.html": page()})


def test_a_project_is_a_task_whose_checkpoints_leave_out_init(tmp_path):
    (project,) = read_projects(checkout(tmp_path, init=True))
    assert [each.number for each in project.tasks] == [0, 1, 2, 3]
    assert [(each.id, each.kind) for each in project.as_task().checkpoints] == [
        (f"task-{n}", "easy") for n in (1, 2, 3)
    ]


def test_the_sandbox_gets_neither_the_reference_nor_later_specs(tmp_path):
    (project,) = read_projects(checkout(tmp_path, init=True, changes={"node_modules/x/index.js": "", "eval/a.js": ""}))
    own = {path.removeprefix("projects/lamp/") for path in project.harness_for(1) if path.startswith("projects")}
    assert own == {".evalignore", "package.json", "playwright.config.js", "test/init.spec.js", "test/task-1.spec.js"}


def test_yaml_tasks_win_and_the_lock_file_pins_versions(tmp_path):
    checkout(tmp_path, changes={"tasks.yml": "- {id: task-1, date: 2025-05-12, description: From YAML.}"})
    entry = "{devDependencies: {'@playwright/test': {version: 1.56.2(peer@1)}, '@lamp/checks': {version: 'link:x'}}}"
    write(tmp_path, {"common/config/rush/pnpm-lock.yaml": f"importers:\n  ../../projects/lamp: {entry}\n"})
    (project,) = read_projects(tmp_path, ["@web-bench/lamp"])
    assert [each.description for each in project.tasks] == ["From YAML."]
    assert project.dependencies.dependencies == {"@playwright/test": "1.56.2"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasks.jsonl": None}, "neither tasks.yml nor tasks.jsonl"),
        ({"tasks.jsonl": '{"id": "task-1"}'}, "line 1: description: this field is required"),
        ({"tasks.jsonl": '{"id": "a", "description": "A"}\n' * 2}, "line 2: each task needs an id of its own"),
        ({"test/task-2.spec.js": None}, "no test/task-2.spec.js"),
        ({"playwright.config.js": None}, "no playwright.config.js"),
        ({"package.json": "{"}, "not a project's package.json"),
        ({"package.json": "{}"}, "no project has eval.stable"),
        ({"package.json": json.dumps({"eval": {"stable": True}, "dependencies": {"x": "workspace:*"}})}, "needs x"),
    ],
)
def test_a_damaged_checkout_is_refused_with_the_place(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_projects(checkout(tmp_path, changes=changes))


def test_a_link_is_followed_only_within_the_checkout(tmp_path):
    root = checkout(tmp_path / "checkout", changes={"assets/data.js": "1"})
    (root / "projects/lamp/src/linked").symlink_to("../assets")
    assert read_projects(root)[0].reference["linked/data.js"] == b"1"
    write(tmp_path, {"private.txt": "mine"})
    (root / "projects/lamp/src-init/notes.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match="leads out of the checkout"):
        read_projects(root)


def test_an_agent_is_shown_text_that_is_not_ignored():
    files = {"a.js": b"1", "logo.png": b"\x89PNG", "assets/big.js": b"2", "kept.log": b"3", "x.log": b"4"}
    assert shown(files, ["assets/", "*.log", "!kept.log"]) == {"a.js": "1", "kept.log": "3", "logo.png": BINARY}


def test_returned_files_overlay_the_project_and_cannot_leave_it():
    files = {"a.js": b"old", "b.js": b"old", "lib/c.js": b"old", "logo.png": b"\x89"}
    refused = ["../test/task-1.spec.js", "node_modules/x/index.js", "lib", "a.js/inner.js", ""]
    returned = {"/a.js": "new", "b.js": " \n", "empty.css": "", "logo.png": BINARY} | dict.fromkeys(refused, "x")
    assert overlay(files, returned) == (files | {"a.js": b"new", "empty.css": b""}, refused, None)


def test_writing_stops_at_a_fragment_of_html():
    assert overlay({}, {"a.js": "1", "index.html": "<div></div>", "b.js": "2"}) == ({"a.js": b"1"}, [], "index.html")


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        ("```tsx\napp/(shop)/[id]/page.tsx\nA\n```\n```stylus\na.styl\nB\n```", {"app/(shop)/[id]/page.tsx": "A\n", "a.styl": "B\n"}),
        ("```markdown\nREADME.md\n# A\n```\n```json\n.parcelrc\n{}\n```", {"README.md": "# A\n", ".parcelrc": "{}\n"}),
        ("### a.css\n```css\na.active\n{}\n```", {"a.css": "a.active\n{}\n"}),
        ("````js\na.js\nconst fence = `\n```\n`\n````", {"a.js": "const fence = `\n```\n`\n"}),
        ("<think>```js\ndraft.js\nA\n```</think>```js\nlet unnamed\n```\n```js\ncut.js\nlet", {}),
    ],
)  # fmt: skip
def test_a_reply_gives_its_named_and_finished_files(reply, files):
    assert files_in(reply) == files


async def test_an_agent_that_fails_once_is_asked_again(agent):
    agent.answers = [503, {"files": {"a.js": "1"}, "inputTokens": 7, "outputTokens": "many"}]
    answer = await HttpAgent(agent.url).answer(REQUEST, Meter())
    assert (answer.files, answer.usage.input_tokens, answer.usage.output_tokens) == ({"a.js": "1"}, 7, 0)
    assert agent.requests == [{"type": "normal", "task": "Show the shade.", "files": {"index.html": page()}}] * 2


@pytest.mark.parametrize(("answer", "message"), [(500, "HTTP status 500"), (b"<html>", "other than JSON")])
async def test_a_response_that_may_not_come_from_the_agent_does_not_count_against_it(agent, answer, message):
    agent.answers = [answer]
    with pytest.raises(NoAnswer, match=message):
        await HttpAgent(agent.url).answer(REQUEST, Meter())


async def test_an_agent_that_was_never_up_stops_the_run_without_showing_its_secret(agent):
    agent.close()
    with pytest.raises(SetupError, match=r"/agent cannot be reached .* correct `agents`"):
        await HttpAgent(f"{agent.url}?key=secret").answer(REQUEST, Meter())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say who is to do the tasks"),
        ({"reference": True, "projects": "lump"}, "no project 'lump'. It has lamp"),
        ({"reference": True, "time_limit": 0}, "`time_limit`"),
        ({"reference": True, "models": "openai/reference"}, "Two systems"),
        ({"agents": "localhost:8000"}, "whole URL"),
        ({"agents": {"../up": "http://127.0.0.1/"}}, "a system's name"),
        ({"agents": "http://127.0.0.1/", "max_cost": 1}, "`max_cost` cannot be kept"),
        ({"reference": True, "out": "checkout/runs"}, "Give `out` a folder outside it"),
    ],
)
async def test_bad_options_are_refused_before_anything_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        await web_bench_async(checkout(tmp_path / "checkout"), **options)
    assert not list(tmp_path.glob("**/runs"))


@pytest.mark.parametrize(
    ("broken", "remedy"),
    [("registry", "@playwright/test"), ("browser", "APPJUDGE_BROWSER"), ("sandbox", "turn the sandbox off")],
)
async def test_a_broken_set_up_is_unscored_and_costs_nothing(tmp_path, fake, monkeypatch, request, broken, remedy):
    if broken == "browser":
        monkeypatch.setenv("APPJUDGE_BROWSER", str(tmp_path / "missing"))
    elif broken == "sandbox":
        request.getfixturevalue("without_bubblewrap")
    root = checkout(tmp_path / "checkout")
    board = await web_bench_async(root, models="openai/m", base_url=fake.url, out=tmp_path / "run")
    (record,) = board.run.records
    assert record.outcome == "unscored"
    assert not record.settled
    assert not fake.requests
    assert remedy in record.reason
    with pytest.raises(SetupError, match=f"The set-up is broken.*{remedy}"):
        finish(board, as_json=True)
    assert (board.headline.systems[0].unscored, board.headline.systems[0].high) == (3, 1)


async def test_specs_cannot_be_written_from_the_sandbox():
    async with Sandbox.find().workspace({"test/a.js": b"a", "b.js": b"b"}, read_only=["test"]) as workspace:
        await workspace.run("echo x > test/a.js; echo x > test/new.js; mv test gone; echo x > b.js", seconds=60)
        assert workspace.read() == {"test/a.js": b"a", "b.js": b"x\n"}
