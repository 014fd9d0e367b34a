import json

import pytest

from appjudge import InputError, Run
from appjudge.benches.webapp1k.problems import read_suite
from appjudge.benches.webapp1k.running import webapp1k_async
from appjudge.benches.webapp1k.solutions import SolutionFolder, code_in
from tests.benches.webapp1k.greetings import RIGHT, checkout
from tests.helpers import cli, write


@pytest.fixture
def root(tmp_path):
    checkout(tmp_path / "checkout", "blog/greetAndWave", suite="duo_tests")
    return checkout(tmp_path / "checkout", "blog/bow", "blog/greet", "shop/greet")


@pytest.mark.parametrize(
    ("choice", "ids"),
    [
        (((), (), 2), ["blog/bow", "shop/greet"]),
        ((["shop"], (), None), ["shop/greet"]),
        (((), ["gr*"], None), ["blog/greet", "shop/greet"]),
        (((), ["blog/greet"], None), ["blog/greet"]),
    ],
)
def test_problems_are_chosen_by_domain_by_name_or_from_each_domain_in_turn(root, choice, ids):
    assert [problem.id for problem in read_suite(root, None).choose(*choice)] == ids


def test_solutions_say_which_suite_they_answer_in_our_layout_or_the_archive_s(root, tmp_path):
    names = ["a/1/blog/GreetAndWave.js", "b/3/react/blog/greetAndWave.failure.js", "b/3/blog/other.js"]
    write(tmp_path / "solutions", dict.fromkeys(names, RIGHT))
    folder = SolutionFolder(tmp_path / "solutions")
    suite = read_suite(root, None, folder.answered)
    found = folder.read(suite, suite.choose((), (), None))

    assert suite.name == "duo"
    assert {(id.system, id.sample): dict(app.files) for id, app in found.apps.items()} == {
        ("a", "1"): {"greetAndWave.js": RIGHT.encode()},
        ("b", "3"): {"greetAndWave.js": RIGHT.encode()},
    }
    assert "b/3/blog/other.js" in found.warnings[0]


@pytest.mark.parametrize(
    "reply",
    [RIGHT, f"Here it is:\n```jsx\n{RIGHT}```\nimport it anywhere.", f"<think>\nlet me see\n</think>\n```\n{RIGHT}```"],
)
def test_code_is_taken_out_of_a_reply(reply):
    assert code_in(reply) == RIGHT


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solutions": None}, "`models='PROVIDER/NAME'` or `solutions='DIR'`"),
        ({"suite": "trio"}, "no trio_tests/react"),
        ({"domains": "blogs"}, "no domain 'blogs'"),
        ({"problems": "wave"}, "No problem matches 'wave'"),
        ({"domains": "shop"}, "no solution to the chosen problems"),
        ({"k": [0]}, "`k` must be at least 1"),
        ({"time_limit": float("nan")}, "`time_limit`"),
    ],
)
async def test_bad_input_is_named_before_anything_is_written(root, tmp_path, options, message):
    write(tmp_path / "solutions", {"a/1/blog/greet.js": RIGHT})
    with pytest.raises(InputError, match=message):
        await webapp1k_async(root, out=tmp_path / "run", **{"solutions": tmp_path / "solutions", **options})
    assert not (tmp_path / "run").exists()


def test_when_jest_cannot_be_installed_nobody_gets_a_zero(root, tmp_path):
    write(tmp_path / "solutions", {"a/1/blog/greet.js": RIGHT})
    done = cli("bench", "webapp1k", root, "--solutions", "solutions", "--json", cwd=tmp_path)

    [record] = Run(tmp_path / "runs/webapp1k").records
    assert record.outcome == "unscored"
    assert "Jest is not set up" in record.checkpoints[0].reason
    assert json.loads(done.stdout)["systems"][0]["intervals"]["pass@1"]["high"] == 1
    assert "No solution can be tested until this is fixed" in done.stderr
    assert (done.returncode, "error: The set-up is broken" in done.stderr) == (2, True)
