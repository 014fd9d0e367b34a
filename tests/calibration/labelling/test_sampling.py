import json
from collections import Counter

import pytest

import appjudge
from appjudge import App, InputError, label
from appjudge.calibration.labelling.sampling import random_key
from appjudge.calibration.tables import Key
from tests.calibration.labelling.helpers import cases, exported, number, stored_run
from tests.helpers import cli, old_run


@pytest.fixture
def run(tmp_path):
    return stored_run(tmp_path / "run", 12)


def tasks(run, system, **wanted):
    return {case["task"] for case in cases(run, system=system, **wanted)}


def test_systems_are_sampled_on_the_same_tasks_with_their_inclusion_probability_stored(run):
    assert [(each.cases, each.new, each.out_of) for each in label.sample(run, 3)] == [(3, 3, 12)] * 2
    assert tasks(run, "alder") == tasks(run, "beech")
    assert {case["probability"] for case in cases(run)} == {0.25}


def test_topping_up_keeps_what_was_drawn_and_equals_one_larger_draw(run, tmp_path):
    label.sample(run, 3, seed=7)
    first = tasks(run, "alder")
    assert [each.new for each in label.sample(run, 6)] == [3, 3]
    assert [each.cases for each in label.sample(run, 2)] == [6, 6]
    at_once = stored_run(tmp_path / "other", 12)
    label.sample(at_once, 6, seed=7)
    assert first < tasks(run, "alder") == tasks(at_once, "alder")
    assert {case["probability"] for case in cases(run)} == {0.5}
    with pytest.raises(InputError, match="drawn with the seed 7"):
        label.sample(run, 8, seed=1)


def test_every_task_is_as_likely_to_be_drawn():
    keys = [Key("", f"t{at}") for at in range(10)]
    drawn = Counter(key for seed in range(2000) for key in sorted(keys, key=lambda key: random_key(seed, key))[:3])
    assert all(count / 2000 == pytest.approx(0.3, abs=0.035) for count in map(drawn.get, keys))


def test_unscored_apps_are_drawn_and_missing_ones_cannot_be(tmp_path):
    run = stored_run(
        tmp_path / "run",
        4,
        votes=lambda *_: ["unknown"],
        app=lambda system, task: None if (system, task) == ("beech", "t0") else App({"index.html": b"x"}),
    )
    assert {each.system: each.cases for each in label.sample(run, 9)} == {"alder": 4, "beech": 3}


def test_one_system_or_single_checkpoints_can_be_drawn(run):
    label.sample(run, 5, unit="checkpoint", systems=["beech"])
    assert {(case["system"], case["probability"]) for case in cases(run)} == {("beech", 5 / 24)}
    assert [len(task["data"]["questions"]) for task, _ in exported(run)] == [1] * 5
    with pytest.raises(InputError, match="no system 'elm'"):
        label.sample(run, 5, systems=["elm"])


def test_the_unsure_queue_holds_what_the_panel_split_on_and_is_no_sample(tmp_path):
    def votes(entry, checkpoint):
        return ["yes", "yes", "no" if (number(entry), checkpoint) == (1, "counts") else "yes"]

    run = stored_run(tmp_path / "run", 3, votes=votes, models=["openai/a", "openai/b", "openai/c"])
    label.queue_unsure(run)
    assert [(case["task"], case["checkpoint"], case.get("probability")) for case in cases(run)] == [
        ("t1", "counts", None)
    ] * 2
    assert (len(exported(run, "unsure")), exported(run)) == (2, [])


def test_what_raters_get_is_shuffled_and_shows_no_system_or_verdict(run):
    label.sample(run, 12)
    shown = exported(run)
    text = json.dumps([task for task, _ in shown]) + run.path.with_name("sample.xml").read_text()
    assert [
        word for word in ("alder", "beech", "JUDGE", "openai", "prediction", run.records[0].app) if word in text
    ] == []
    order = [(number(case), case["system"]) for _, case in shown]
    assert order not in (sorted(order), sorted(order, key=lambda each: each[::-1]))


def test_a_dimension_with_no_checkpoint_gets_a_general_question(tmp_path):
    run = stored_run(tmp_path / "run", 1, checkpoints=[{"id": "a", "dimension": "intention", "text": "A."}])
    label.sample(run, 1)
    assert [each["id"] for each in exported(run)[0][0]["data"]["questions"]] == ["a", "(dynamic)"]


def test_the_commands_say_what_to_do_first(tmp_path):
    run = old_run(tmp_path)
    assert "label sample" in cli("label", "export", run, "--out", tmp_path / "a.json").stderr
    assert cli("label", "sample", run, "--per-system", 1).returncode == 0
    done = cli("label", "push", run)
    assert done.returncode == 2
    assert "label serve" in done.stderr
    with pytest.raises(InputError, match="belongs to the run"):
        label.export(run, run / "run.json")
    with pytest.raises(InputError, match="label pull"):
        appjudge.agree(run)
