import json

import pytest

from tests.helpers import cli, write


@pytest.fixture
def table(tmp_path):
    rows = [
        f"{name},{task},{int(task % every == 0)},{5 if task % (every + 1) == 0 else 1}"
        for name, every in (("a", 1), ("b", 3))
        for task in range(40)
    ]
    return write(tmp_path, {"t.csv": "\n".join(["model,task,judge,stars", *rows])}) / "t.csv"


NAMES = ("--column", "judge", "--column", "system=model")
HUMAN = ("--human-column", "stars", "--human-scale", "1:5")


def test_rank_prints_a_table_a_sentence_and_the_promised_json(table):
    done = cli("rank", table, *NAMES, "--pairs", "--plot", table.with_suffix(".svg"))
    assert "a leads b by 65.0 points (95% interval " in done.stdout
    assert table.with_suffix(".svg").exists()
    found = json.loads(cli("rank", table, *NAMES, *HUMAN, "--json").stdout)
    expected = {"system": "a", "estimate": 0.5, "judge_estimate": 1, "corrected": True, "n": 40, "unscored": 0}
    assert found["systems"][0].items() >= expected.items()
    assert found["systems"][0].keys() >= {"low", "high", "rank_low", "rank_high"}
    assert found["pairs"][0].keys() >= {"a", "b", "difference", "low", "high", "p", "separated"}


def test_agree_prints_the_promised_json(table):
    found = json.loads(cli("agree", table, *NAMES, *HUMAN, "--json").stdout)
    assert (found["overall"]["n"], list(found["systems"]), found["humans"]) == (80, ["a", "b"], None)
    for name in ("accuracy", "precision", "recall", "f1", "kappa"):
        assert found["overall"][name]["low"] < found["overall"][name]["value"] < found["overall"][name]["high"]


def test_plan_gives_advice_for_each_system(table):
    assert cli("plan", table, *NAMES, "--width", "0.05").stdout.count("more tasks") == 2


def test_agree_needs_labels(table):
    done = cli("agree", table, *NAMES)
    assert (done.returncode, "no labels to compare with" in done.stderr) == (2, True)
