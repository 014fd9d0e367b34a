"""The statistics on run folders."""

import json

import pytest

import appjudge
from tests.helpers import COUNTER, COUNTER_TASK, cli, old_run, write


def estimates(ranking):
    return {each.system: (pytest.approx(each.estimate), each.n, each.unscored) for each in ranking.systems}


def test_each_metric_takes_its_own_items_from_a_run(tmp_path):
    run = old_run(tmp_path)
    assert estimates(appjudge.rank(run)) == {"good": (0.5, 2, 0), "bad": (0, 2, 1)}
    assert estimates(appjudge.rank(run, metric="checkpoints")) == {"good": (1, 3, 0), "bad": (2 / 3, 3, 0)}
    assert estimates(appjudge.rank(run, metric="static")) == {"good": (0.475, 2, 0), "bad": (0.5, 2, 1)}
    assert list(appjudge.rank(run, by="level").groups) == ["(none)", "Easy"]
    assert list(appjudge.rank(run, metric="checkpoints", by="dimension").groups) == ["dynamic", "intention", "static"]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_runs_export_ranks_as_the_run_does(tmp_path, format):
    run = old_run(tmp_path)
    table = write(tmp_path, {f"scores.{format}": appjudge.export(run, format)}) / f"scores.{format}"
    assert appjudge.rank(table, by="level").to_records() == appjudge.rank(run, by="level").to_records()


def test_labels_count_only_at_their_own_level(tmp_path):
    run, app = old_run(tmp_path), {"system": "good", "task": "counter"}
    labels = [app | {"item": "counts", "score": "yes"}, app | {"item": "starts", "score": "no"}]
    found = appjudge.agree(run, labels)
    assert (found.metric, found.overall.accuracy.value) == ("checkpoints", 0.5)
    assert {name: each.accuracy.value for name, each in found.dimensions.items()} == {"intention": 0, "dynamic": 1}
    ranking = appjudge.rank(run, labels)
    assert ranking.systems[0].labels == 0
    assert any("2 items are at another level" in note for note in ranking.notes)


def test_the_ranking_is_given_at_each_threshold_as_rejudging_would_give_it(tmp_path, monkeypatch):
    monkeypatch.setattr("appjudge.calibration.noise.THRESHOLDS", (0.95, 0.96))
    run = old_run(tmp_path)
    found = appjudge.rank(run, thresholds=True).thresholds
    assert [max(each.estimate for each in part.systems) for part in found.values()] == [0.5, 0]
    for threshold, part in found.items():
        assert (
            part.systems
            == appjudge.rank(appjudge.rejudge(run, out=tmp_path / str(threshold), threshold=threshold)).systems
        )


@pytest.mark.end_to_end
def test_repeats_vary_the_seed_and_show_what_flips(tmp_path):
    fickle = COUNTER.replace("+ 1)", "+ step)") + "<script>const step = Math.random() < 0.5 ? 1 : 2</script>"
    write(
        tmp_path,
        {"tasks.json": [COUNTER_TASK], "apps/steady/counter.html": COUNTER, "apps/fickle/counter.html": fickle},
    )
    done = cli("judge", "tasks.json", "apps", "--out", "run", "--repeats", 4, cwd=tmp_path)
    assert "Across 4 repeats, 25.0 (" in done.stdout

    rows = {row["system"]: row for row in map(json.loads, appjudge.export(tmp_path / "run").splitlines())}
    outcomes = [each["outcome"] for each in rows["fickle"]["repeats"]]
    assert (len(rows), set(outcomes)) == (2, {"pass", "fail"})
    ranking = appjudge.rank(tmp_path / "run")
    assert estimates(ranking) == {"steady": (1, 1, 0), "fickle": (outcomes.count("pass") / 4, 1, 0)}
    assert ranking.noise.outcomes.value == 0.5
    other = next(repeat for repeat, outcome in enumerate(outcomes) if outcome != outcomes[0])
    assert all(each.same for each in appjudge.replay(tmp_path / "run", "fickle", "counter", repeat=other))
