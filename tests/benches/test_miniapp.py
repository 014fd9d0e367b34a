import json

import pytest

import appjudge
from appjudge import InputError, SetupError
from appjudge.cli.benches import KEY_VARIABLE, _keyed
from appjudge.tasks.selection import select
from tests.fake_model import FakeModel, Raw, diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTS, cli, write

REFERENCE = json.dumps({"intention": ["It is a counter."], "static": [], "dynamic": ["It counts by one."]})
TASKS = [
    {"index": index, "class": domain, "query": f"Counter {index}.", "level": level, "eval-reference": REFERENCE}
    for index, domain, level in ((1, "Tools", "Easy"), (2, "Games", "Hard"), (3, "Games", "Easy"))
]


def scores(dynamic):
    given = {"intention": 0.9, "static": 0.8, "dynamic": dynamic}
    return {name: {"reason": f"Its {name} is so.", "score": score} for name, score in given.items()}


def model(**roles):
    """`sloppy` gets the second task wrong. The judge scores by what the record shows."""

    def generate(request):
        is_broken = request.body["model"] == "sloppy" and "2" in request.text
        return Raw(f"#### index.html\n```html\n{BROKEN_COUNTER if is_broken else COUNTER}\n```")

    roles = {"generate": generate, "holistic": lambda request: scores(0.4 if "NOT MET" in request.text else 1)} | roles
    return diligent({"dynamic-1": COUNTS}, **roles)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder, fake = write(tmp_path_factory.mktemp("miniapp"), {"tasks.json": TASKS}), FakeModel()
    fake.answer = model()
    flags = [
        "--query-file",
        "tasks.json",
        "--batch",
        "1-2",
        "--parallel",
        "--concurrency",
        3,
        "--api-key",
        "sk-secret-key",
    ]
    flags += ["--model-name", "careful", "--model-name", "sloppy", "--model", "openai/judge", "--base-url", fake.url]
    result = cli("bench", "miniapp", *flags, "--json", "--plot", "tokens.svg", cwd=folder)
    assert result.returncode == 0, result.stderr
    yield folder, fake, json.loads(result.stdout)
    fake.close()


@pytest.mark.end_to_end
def test_one_command_goes_from_generation_to_a_ranking(done):
    folder, _, result = done
    careful, sloppy = result["systems"]
    assert [(each["system"], each["pass_rate"]) for each in (careful, sloppy)] == [("careful", 1), ("sloppy", 0.5)]
    assert sloppy["intervals"]["pass_rate"]["low"] < 0.5 < sloppy["intervals"]["pass_rate"]["high"]
    assert {level: each["estimate"] for level, each in sloppy["by"]["level"].items()} == {"Easy": 1, "Hard": 0}
    assert {domain: each["estimate"] for domain, each in sloppy["by"]["domain"].items()} == {"Games": 0, "Tools": 1}
    assert sloppy["generation"]["tokens_per_app"] == 1100
    assert "2 of the file's 3 tasks" in result["notes"][0]
    assert "sloppy" in (folder / "tokens.svg").read_text()


def test_the_judge_scores_each_dimension_once_and_blind(done):
    folder, fake, _ = done
    assert (len(fake.of("holistic")), len(fake.of("judge"))) == (3, 0)  # Two of the four apps are identical.
    assert not any("sloppy" in json.dumps(each.body) for each in fake.requests if each.role != "generate")
    record = appjudge.Run(folder / "appjudge-miniapp").record("sloppy", "2")
    assert (record.reason, record.scores.dynamic) == ("dynamic: Its dynamic is so", 0.4)


def test_the_key_reaches_the_server_and_no_file(done):
    folder, fake, _ = done
    assert {each.headers["authorization"] for each in fake.requests} == {"Bearer sk-secret-key"}
    assert not [file for file in folder.rglob("*") if file.is_file() and b"sk-secret" in file.read_bytes()]


def test_the_key_does_not_go_to_a_judge_on_another_server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "")
    assert _keyed("k", ["openai/a"], ["anthropic/b"], None) == ([f"openai/a,key_env={KEY_VARIABLE}"], ["anthropic/b"])
    with pytest.raises(InputError, match="one server"):
        _keyed("k", ["openai/a", "anthropic/b"], [], None)


def test_code_applies_the_threshold_and_the_run_is_an_ordinary_one(done, fake, tmp_path):
    run = done[0] / "appjudge-miniapp"
    assert {each.outcome for each in appjudge.rejudge(run, out=tmp_path / "strict", threshold=0.85).records} == {"fail"}
    fake.answer = model(holistic=scores(0.8))
    lenient = appjudge.rejudge(run, out=tmp_path / "kind", models="openai/other", base_url=fake.url)
    assert {each.outcome for each in lenient.records} == {"pass"}
    assert [each.estimate for each in appjudge.rank(run, metric="dynamic").systems] == [1, pytest.approx(0.7)]
    assert sum(each.cases for each in appjudge.label.sample(lenient, 2)) == 4
    page = appjudge.write_report(run, tmp_path / "report.html").page.read_text()
    assert "Its dynamic is so." in page
    assert "scored as a whole by openai/judge" in page
    with pytest.raises(InputError, match="holistic scoring has no such scores"):
        appjudge.rank(run, metric="checkpoints")


def test_the_passing_generations_export_as_they_were_asked_and_written(done):
    folder, fake, _ = done
    rows = [json.loads(line) for line in appjudge.export(folder / "appjudge-miniapp", "chat").splitlines()]
    assert [row["messages"][1]["content"] for row in rows] == ["Counter 1.", "Counter 2."]
    assert rows[1]["messages"][0] == fake.of("generate")[0].body["messages"][0]
    assert rows[1]["messages"][2] == {"role": "assistant", "content": f"#### index.html\n```html\n{COUNTER}\n```"}


@pytest.fixture
def bench(fake, tmp_path):
    write(tmp_path, {"tasks.json": TASKS, "mine/1.html": COUNTER})

    def run(apps=tmp_path / "mine", models="openai/judge", **options):
        tasks, out = tmp_path / "tasks.json", tmp_path / "run"
        return appjudge.bench.miniapp(tasks, apps, out=out, models=models, base_url=fake.url, batch="1", **options)

    return run


def test_checkpoint_scoring_is_an_option(bench, fake):
    fake.answer = model()
    board = bench(scoring="checkpoints")
    assert [result.verdict for result in board.run.record("mine", "1").checkpoints] == ["yes", "yes"]
    assert not fake.of("holistic")
    assert any("do not compare" in note for note in board.notes)


def test_a_low_score_after_the_tester_failed_is_not_the_apps_failure(bench, fake):
    fake.answer = model(plan=Raw("down", status=500), move=Raw("down", status=500), holistic=scores(0))
    (record,) = bench().run.records
    assert record.outcome == "unscored"
    assert not record.settled
    assert "HTTP 500" in record.reason


def test_nothing_is_generated_until_the_judge_is_known_to_work(bench, fake):
    with pytest.raises(SetupError, match="JUDGE_KEY"):
        bench(None, "openai/judge,key_env=JUDGE_KEY", contestants="openai/careful")
    with pytest.raises(InputError, match="Name the judge"):
        bench(None, (), contestants=["openai/a", "openai/b"])
    assert not fake.requests


def test_tasks_are_chosen_by_number_whatever_their_padding():
    tasks = [appjudge.Task(id=f"{number:06}", prompt="p") for number in range(1, 10)]
    assert [int(task.id) for task in select(tasks, "8, 2-4,000003")] == [2, 3, 4, 8]
    for batch in ("10", "5-3", "", "one"):
        with pytest.raises(InputError, match="the tasks go from 000001 to 000009"):
            select(tasks, batch)
