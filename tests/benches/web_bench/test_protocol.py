"""With the real Playwright, in the sandbox."""

import json
import re

import pytest

from appjudge import Run, write_report
from appjudge.benches.web_bench.running import web_bench_async
from tests.benches.web_bench.lamp import SERVER, checkout, page
from tests.fake_model import Raw
from tests.helpers import cli

pytestmark = [pytest.mark.registry, pytest.mark.usefixtures("one_install")]


def reply(*words):
    return Raw(f"```html\nindex.html\n{page(*words)}```")


def answer(*words, **others):
    return {"files": {"index.html": page(*words), **others}}


def verdicts(run, system):
    return [each.verdict for each in run.record(system, "lamp").checkpoints]


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_model_goes_from_generation_to_a_ranking_and_is_never_paid_twice(tmp_path, fake):
    root = checkout(tmp_path / "checkout", ("shade", "bulb", "switch", "cord"))
    before = contents(root)
    # The third task is done, twice, at the cost of the first.
    fake.replies(reply("shade"), reply("shade", "blub"), reply("shade", "bulb"), reply("bulb", "switch"))
    model = ("--model", "openai/m,price=0/10000,max_tokens=100", "--base-url", fake.url)
    command = ("bench", "web-bench", root, "--project", "lamp", *model, "--reference", "--json")

    capped = cli(*command, "--max-cost", "2", cwd=tmp_path)
    assert (capped.returncode, len(fake.requests)) == (1, 2), capped.stderr
    done = cli(*command, cwd=tmp_path)
    systems = json.loads(done.stdout)["systems"]
    assert [(each["system"], each["pass@1"], each["pass@2"]) for each in systems] == [
        ("reference", 1, 1),
        ("m", 0.25, 0.5),
    ]

    run = Run(tmp_path / "runs/web-bench")
    record = run.record("m", "lamp")
    assert verdicts(run, "m") == ["yes", "partial", "no", "no"]
    assert "task-1.spec.js > it shows the shade" in record.checkpoints[2].reason
    assert (record.checkpoints[3].by, record.checkpoints[3].reason) == (None, "not reached, since task-3 failed twice")
    assert run.app(record).files["index.html"].decode() == page("bulb", "switch")
    assert (len(fake.requests), record.generation.cost, run.spent.cost) == (5, 5, 5)
    assert len(list((run.path / "generated/m/lamp").iterdir())) == 5

    first, retry = fake.requests[1].text, fake.requests[2].text
    assert page("shade") in first
    assert "Show the bulb." in first
    assert "# Error" not in first
    assert page("shade", "blub") in retry
    assert 'Expected substring: "bulb"' in retry
    assert not any(re.search("executor|createServer|cord|/app/", each.text) for each in fake.requests)
    assert contents(root) == before


async def test_a_try_that_an_earlier_version_may_have_lost_to_an_outage_can_be_asked_for_again(tmp_path, fake):
    root, out = checkout(tmp_path / "checkout", ("shade",)), tmp_path / "run"
    options = {"models": "openai/m,effort=low", "base_url": fake.url, "out": out}
    fake.replies(Raw("```html\nindex.html\n<html>"), reply("shade"))
    await web_bench_async(root, **options)
    for file in (out / "generated/m/lamp").iterdir():
        stored = json.loads(file.read_text())
        del stored["answer"]["checked"]
        file.write_text(json.dumps(stored))

    board = await web_bench_async(root, **options)
    assert (verdicts(board.run, "m"), len(fake.requests)) == (["partial"], 2)
    assert "m has 1 empty or unfinished reply" in " ".join(board.remarks)
    board = await web_bench_async(root, ask_again=True, **options)
    assert (verdicts(board.run, "m"), len(fake.requests)) == (["yes"], 3)
    assert "unfinished reply" not in " ".join(board.remarks)
    write_report(board.run, tmp_path / "report.html")
    assert "openai/m (reasoning effort low; reported as m-0101)" in (tmp_path / "report.html").read_text()


async def test_an_outside_agent_gets_the_protocols_requests_and_goes_on_after_an_outage(tmp_path, agent):
    root = checkout(tmp_path / "checkout", ("shade", "bulb"), init=True)
    options = {"agents": {"mine": agent.url}, "out": tmp_path / "run"}
    agent.answers = [{"file": "?"}, {"files": {"index.html": "<p>"}}, answer("stand", "shade"), 503]
    run = (await web_bench_async(root, **options)).run
    assert verdicts(run, "mine") == ["yes", "unknown"]
    assert "HTTP status 503" in run.records[0].reason
    start, again, first = agent.requests[:3]
    assert (start["type"], start["files"]) == ("init", {})
    assert "index.html, server.js" in start["task"]
    assert "not of the form" in again["error"]
    assert first == {"type": "normal", "task": "Show the shade.", "files": {"index.html": page("stand")}}

    agent.requests.clear()
    agent.answers = [answer("stand", "shade", "bulb", **{"server.js": "}"}), answer("stand", "shade", "bulb", **{"server.js": SERVER})]  # fmt: skip
    run = (await web_bench_async(root, **options)).run
    assert verdicts(run, "mine") == ["yes", "partial"]
    assert "it does not build" in run.records[0].checkpoints[1].reason
    first, retry = agent.requests
    assert "error" not in first
    assert "SyntaxError" in retry["error"]


async def test_neither_replacing_the_specs_nor_leaving_early_passes(tmp_path, agent):
    empty = "require('@playwright/test').test('fine', () => {})"
    rewrite = f"try {{ require('fs').writeFileSync('test/task-1.spec.js', {json.dumps(empty)}) }} catch {{}}\n"
    replacing = {"../test/task-1.spec.js": empty, "test/task-1.spec.js": empty, "server.js": rewrite + SERVER}
    agent.answers = [answer(**replacing), answer(**{"server.js": "process.exit(0)"})]
    board = await web_bench_async(checkout(tmp_path / "checkout", ["shade"]), agents=agent.url, out=tmp_path / "run")
    (result,) = board.run.records[0].checkpoints
    assert result.verdict == "no"
    assert "the tests could not run" in result.reason
    assert re.search(r"(?s)not written \(\.\./test/task-1.spec.js\).*it shows the shade", agent.requests[1]["error"])


async def test_a_failure_that_the_reference_shares_or_the_network_explains_is_unscored(tmp_path, agent):
    root = checkout(tmp_path / "checkout", ("shade", "bulb"), changes={"src/index.html": page("shade")})
    agent.answers = [answer("shade"), answer("shade"), answer('<script src="https://cdn.invalid/shade.js"></script>')]
    agents = {"plain": agent.url, "online": agent.url}
    board = await web_bench_async(root, agents=agents, reference=True, out=tmp_path / "run", concurrency=1)
    assert [verdicts(board.run, system) for system in (*agents, "reference")] == [["yes", "unknown"], ["unknown"] * 2, ["yes", "no"]]  # fmt: skip
    assert "the reference solution also fails" in board.run.record("plain", "lamp").reason
    assert "has no network" in board.run.record("online", "lamp").reason
    assert any("lamp falls short at task-2" in note for note in board.notes)


async def test_a_project_whose_reference_does_not_start_is_given_to_nobody(tmp_path, agent):
    root = checkout(tmp_path / "checkout", changes={"src/server.js": "}"})
    (record,) = (await web_bench_async(root, agents=agent.url, out=tmp_path / "run")).run.records
    assert (record.outcome, agent.requests) == ("unscored", [])
    assert "reference solution does not work here: it does not build" in record.reason
