"""With the real Jest, in the sandbox."""

import json
import re
import shutil

import pytest

from appjudge import Run
from appjudge.benches.webapp1k.running import webapp1k_async
from tests.benches.webapp1k.greetings import RIGHT, TESTS, WRONG, checkout
from tests.fake_model import Raw
from tests.helpers import cli, write

pytestmark = [pytest.mark.registry, pytest.mark.usefixtures("one_install")]


def test_a_model_goes_from_generation_to_pass_at_k_and_is_never_paid_twice(tmp_path, fake):
    root = checkout(tmp_path / "checkout", "blog/greet", "shop/welcome")
    left = {"greet": [RIGHT, WRONG, WRONG], "welcome": [RIGHT, RIGHT, WRONG]}
    fake.answer = lambda request: Raw(f"```js\n{left['welcome' if './welcome' in request.text else 'greet'].pop()}```")
    write(tmp_path / "solutions", {"once/1/blog/greet.js": RIGHT, "once/1/shop/welcome.js": RIGHT})
    model = ("--model", "openai/m,price=1000/0", "--base-url", fake.url, "--samples", 3)
    command = ("bench", "webapp1k", root, *model, "--solutions", "solutions", "--json")

    first = json.loads(cli(*command, cwd=tmp_path).stdout)
    once, model = first["systems"]
    # Of the three pairs of samples, two hold a right one for the first problem, and all do for the second.
    assert [model[f"pass@{k}"] for k in (1, 2, 3)] == pytest.approx([1 / 2, 5 / 6, 1])
    assert model["by"]["domain"]["blog"]["estimate"] == pytest.approx(1 / 3)
    assert once["pass@1"] == 1
    assert "pass@2" not in once
    assert any(TESTS.replace("NAME", "greet").strip() in request.text for request in fake.requests)
    assert json.loads(cli(*command, cwd=tmp_path).stdout) == first
    assert len(fake.requests) == 6

    ranked = json.loads(cli("rank", "runs/webapp1k", "--metric", "pass@2", "--json", cwd=tmp_path).stdout)
    assert [each["estimate"] for each in ranked["systems"]] == pytest.approx([5 / 6])
    assert cli("report", "runs/webapp1k", cwd=tmp_path).returncode == 0


async def test_a_solution_that_misbehaves_costs_only_itself(tmp_path):
    solutions = {
        "right": (RIGHT, "passes 2 of 2"),
        "wrong": (WRONG, "passes 1 of 2"),
        "endless": (f"while (true) {{}}\n{RIGHT}", "took over 30 s"),
        "quits": (f"process.reallyExit(0);\n{RIGHT}", "do not run|ended the process"),
        "cut": (RIGHT[:150], "SyntaxError"),
        "borrows": (f"import 'not-installed';\n{RIGHT}", "not-installed"),
    }
    write(tmp_path / "solutions", {f"{system}/1/blog/greet.js": code for system, (code, _) in solutions.items()})
    root = checkout(tmp_path / "checkout", "blog/greet")
    board = await webapp1k_async(root, solutions=tmp_path / "solutions", out=tmp_path / "run", time_limit=30)

    for record in board.run.records:
        assert record.outcome == ("pass" if record.system == "right" else "fail")
        assert re.search(solutions[record.system][1], record.checkpoints[0].reason)
    assert len(board.run.records) == len(solutions)


async def test_a_test_file_that_nothing_can_pass_is_unscored_or_left_out(tmp_path):
    root = checkout(tmp_path / "checkout", "blog/greet")
    shutil.copy(root / "tests/react/blog/greet.test.js", root / "tests/react/blog/misnamed.test.js")
    write(tmp_path / "solutions", {"a/1/blog/greet.js": RIGHT, "a/1/blog/misnamed.js": RIGHT})
    options = {"solutions": tmp_path / "solutions", "out": tmp_path / "run"}

    board = await webapp1k_async(root, **options)
    assert board.run.record("a", "blog/misnamed", "1").outcome == "unscored"
    assert board.headline.systems[0].estimate == 0.5

    board = await webapp1k_async(root, skip_flawed=True, **options)
    assert [record.task for record in Run(tmp_path / "run").records] == ["blog/greet"]
    assert any("were left out: blog/misnamed" in note for note in board.notes)
