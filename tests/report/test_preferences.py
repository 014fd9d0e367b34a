import json

import pytest

import appjudge
from appjudge import InputError
from appjudge.cli.preferring import print_pairs
from appjudge.report.preferences import order_rate
from appjudge.runs.folder import Layout
from tests.helpers import write
from tests.preferring import run_of, with_preferences

ANSWERS = {"t0": "model_a", "t1": "model_b", "t2": ("model_a", "model_b"), "t3": "tie (bothbad)", "t4": None}


@pytest.fixture
def run(tmp_path):
    return with_preferences(run_of(tmp_path / "run", ("aster", "birch"), tasks=5).path, lambda a, _: ANSWERS[a.task])


def test_ranking_the_exported_votes_gives_the_runs_own_ranking(tmp_path):
    made = run_of(tmp_path / "run", tasks=5, samples="12")
    run = with_preferences(made.path, lambda a, _: ANSWERS[a.task] if a.system == "birch" else "model_a")
    write(tmp_path, {"votes.jsonl": appjudge.export(run, "votes")})

    exported = appjudge.rank(tmp_path / "votes.jsonl", resamples=1000)
    own = appjudge.rank(run, metric="preference", resamples=1000)

    assert (exported.systems, exported.pairs) == (own.systems, own.pairs)


def test_training_pairs_have_the_winner_as_chosen_and_count_what_is_left_out(run, caplog):
    rows = list(map(json.loads, appjudge.export(run, "dpo").splitlines()))

    first, second, *_ = run.preferences
    for row, task, *ids in zip(rows, ("t0", "t1"), (first.a, second.b), (first.b, second.a), strict=True):
        pages = (run.app(run.record(id.system, task)).files["index.html"].decode() for id in ids)
        chosen, rejected = ([{"role": "assistant", "content": f"```html\n{page}\n```"}] for page in pages)
        prompt = [{"role": "user", "content": run.tasks[task].prompt}]
        assert row == {"prompt": prompt, "chosen": chosen, "rejected": rejected}
    assert "Left out 3 of 5 pairs: 2 tied; 1 undecided." in caplog.text


@pytest.mark.parametrize(
    ("winner", "loser", "why"),
    [
        ({"unfinished": "index.html"}, {}, "whose winner is truncated"),
        ({}, {"files": []}, "with an app that is empty"),
        (
            {"asked": {"request": "A page."}},
            {"asked": {"request": "A project."}},
            "whose apps answer different prompts",
        ),
    ],
)
def test_a_pair_that_would_teach_the_wrong_thing_is_left_out(run, caplog, winner, loser, why):
    for id, fields in ((run.preferences[0].a, winner), (run.preferences[0].b, loser)):
        file = Layout(run.path).app(run.record(id.system, id.task))
        write(run.path, {file: json.loads(file.read_text()) | fields})

    assert len(appjudge.export(run, "dpo").splitlines()) == 1
    assert f"1 {why}" in caplog.text


@pytest.mark.parametrize("format", ["votes", "dpo"])
def test_a_run_with_no_preferences_says_how_to_get_them(tmp_path, format):
    with pytest.raises(InputError, match="Compare its apps with `prefer` first"):
        appjudge.export(run_of(tmp_path / "run", tasks=1), format)


def test_the_order_rate_leaves_out_undecided_pairs(run):
    rate = order_rate(run)

    assert rate.interval[0] < rate.value == 1 / 4 < rate.interval[1]


def test_an_apps_pair_that_followed_the_order_is_shown_with_both_reasons(run, capsys):
    print_pairs(run, run.record("aster", "t2"))

    shown = capsys.readouterr().out
    assert "with A first: It is model_a." in shown
    assert "with B first: It is model_b." in shown
    assert "/t0" not in shown
