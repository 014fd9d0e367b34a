import json
import re
import zipfile

import pytest

import appjudge
from appjudge import InputError, Run, SetupError
from appjudge.judges.settings import Settings
from appjudge.runs.store import open_store
from tests.fake_model import A_DOLLAR_A_CALL, INPUT_TOKENS, Raw, diligent
from tests.helpers import (
    COUNTER,
    COUNTER_PLANS,
    COUNTER_TASK,
    COUNTS,
    SCRIPTED,
    old_run,
    outcomes,
    scripted_tasks,
    without_steps,
    write,
)

pytestmark = pytest.mark.end_to_end

EXPECTED = {"bad/counter": "fail", "good/counter": "pass"}


@pytest.mark.parametrize("model", ["openai/gpt-5", "anthropic/claude-sonnet-4-6"])
def test_with_the_steps_taken_out_each_sdk_tells_careful_apps_from_careless(tmp_path, fake, model):
    tasks = scripted_tasks()
    fake.answer = diligent({each["id"]: each["steps"] for task in tasks for each in task["checkpoints"]})
    write(tmp_path, {"tasks.json": list(map(without_steps, tasks))})
    run = appjudge.judge(
        tmp_path / "tasks.json", SCRIPTED / "apps", out=tmp_path / "run", models=model, base_url=fake.url
    )
    assert run.counts() == {"careful": {"pass": 3}, "careless": {"fail": 3}}
    assert {request.provider for request in fake.requests} == {model.partition("/")[0]}
    assert sum(record.usage.calls for record in run.records) == run.spent.calls == len(fake.requests)
    assert run.spent.input_tokens == INPUT_TOKENS * len(fake.requests)
    assert all(record.usage.cost > 0 for record in run.records)


def test_no_request_names_the_system(tmp_path, judge, fake):
    leaky = COUNTER + "<canvas></canvas><img src=gone.png alt=''><script>document.write(location.href); oops()</script>"
    reply = f"I am Zebra.\n#### zebra.html\n```html\n{leaky}\n```"
    files = {"apps/zebra-1/counter.md": reply, "apps/zebra-2/counter/zebra/zebra.html": leaky}
    write(tmp_path, {**files, "apps/zebra-3.jsonl": {"id": "counter", "sample": "zebra", "response": reply}})
    with zipfile.ZipFile(tmp_path / "apps/zebra-1/counter@zebra.zip", "w") as archive:
        archive.writestr("zebra/index.html", leaky)
    write(tmp_path, {"tasks.json": [{**without_steps(COUNTER_TASK), "draft": True}]})
    judge(out=tmp_path / "zebra-run")
    assert set(fake.roles) == {"draft", "review", "describe", "plan", "move", "judge"}
    for request in fake.requests:
        assert "zebra" not in re.sub(r"base64,[^']*", "", f"{request.headers} {request.body}").lower()


def test_no_key_is_stored_even_if_the_server_echoes_it(tmp_path, judge, fake, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    fake.answer = diligent(
        COUNTER_PLANS, review=lambda request: Raw(f"bad {request.headers['authorization']}", status=500)
    )
    assert "Bearer [key]" in judge().records[0].faults[0]
    judge(base_url=fake.url.replace("//", "//me:sk-very-secret@"))
    stored = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert not [path for path in stored if b"very-secret" in path.read_bytes()]


def test_running_again_redoes_only_what_changed(tmp_path, judge, fake, monkeypatch):
    first = judge().records
    with monkeypatch.context() as patch:
        patch.setenv("APPJUDGE_BROWSER", "/no/browser/is/needed")
        assert (judge().records, fake.requests) == (first, [])
        assert (judge(threshold=0.5).records[0].threshold, fake.requests) == (0.5, [])

    write(tmp_path, {"apps/bad/counter.html": COUNTER + " "})
    fixed = judge()
    assert (outcomes(fixed)["bad/counter"], len(fake.of("judge"))) == ("pass", 1)
    assert fixed.record("good", "counter") == first[1]

    write(tmp_path, {"tasks.json": [{**without_steps(COUNTER_TASK), "prompt": "A tally."}]})
    judge()
    assert len(fake.of("judge")) == 2


def test_forgetting_the_model_loses_no_paid_record(judge, fake):
    paid = judge().records
    assert set(outcomes(judge(models=(), base_url=None)).values()) == {"unscored"}
    assert (judge().records, fake.requests) == (paid, [])


def test_an_app_left_unscored_by_a_fault_is_judged_again_and_every_call_is_counted(judge, fake):
    fake.answer = diligent(COUNTER_PLANS, judge=Raw("cut", stop="length"))
    faulted = judge()
    calls = len(fake.requests)
    assert set(outcomes(faulted).values()) == {"unscored"}
    assert sum(record.usage.failed_calls for record in faulted.records) == len(fake.of("judge"))

    fake.answer = diligent(COUNTER_PLANS)
    run = judge()
    assert (outcomes(run), fake.roles) == (EXPECTED, ["judge", "judge"])
    assert sum(record.usage.calls for record in run.records) == run.spent.calls == calls + 2


def test_a_key_that_stops_working_stops_the_run_and_loses_nothing(tmp_path, judge, fake):
    working = fake.answer
    fake.answer = lambda request: Raw("revoked", status=401) if len(fake.of("review")) > 1 else working(request)
    with pytest.raises(SetupError, match="OPENAI_API_KEY"):
        judge(concurrency=1)
    assert fake.roles[-2:] == ["judge", "review"]
    assert outcomes(Run(tmp_path / "run")) == {"bad/counter": "fail", "good/counter": "unscored"}

    fake.answer = working
    assert (outcomes(judge()), fake.roles) == (EXPECTED, ["review", "plan", "judge"])


def test_the_cost_cap_stops_between_apps_and_the_run_goes_on_when_it_is_raised(tmp_path, judge, fake):
    write(tmp_path, {f"apps/good/counter@{sample}.html": COUNTER + " " * (sample + 1) for sample in range(3)})
    stopped = judge(models=A_DOLLAR_A_CALL, max_cost=8)
    assert (stopped.spent.cost, len(stopped.pending)) == (7, 3)
    assert (judge(models=A_DOLLAR_A_CALL, max_cost=8).spent.cost, fake.requests) == (7, [])
    finished = judge(models=A_DOLLAR_A_CALL, max_cost=100)
    assert (finished.spent.cost, finished.pending) == (16, [])


def test_the_cost_cap_holds_within_an_app_and_nothing_is_bought_twice(judge):
    run = judge(models=A_DOLLAR_A_CALL, max_cost=2)
    assert (run.spent.cost, len(run.pending), run.stopped) == (2, 2, True)
    run = judge(models=A_DOLLAR_A_CALL)
    assert (outcomes(run), run.spent.cost, run.stopped) == (EXPECTED, 7, False)
    assert not any((run.path / "unfinished").iterdir())


def test_a_mistyped_model_leaves_a_finished_run_as_it_was(tmp_path, judge, fake):
    finished = judge().records
    fake.replies(Raw("no such model", status=404))
    with pytest.raises(SetupError):
        judge(models="openai/gtp-5")
    assert Run(tmp_path / "run").records == finished


def test_other_commands_do_not_replace_a_run(tmp_path, judge):
    run = judge(models=(), base_url=None)
    with pytest.raises(InputError, match="would be replaced"):
        appjudge.check(tmp_path / "apps/good/counter.html", "A counter.", out=run.path)
    with pytest.raises(InputError, match="would be replaced"):
        appjudge.rejudge(old_run(tmp_path), out=run.path)


def test_a_cap_is_refused_when_the_price_is_unknown(judge, fake):
    with pytest.raises(InputError, match="price of openai/home-made is unknown"):
        judge(models="openai/home-made", max_cost=1)
    assert not fake.requests


def test_drafts_are_made_once_without_sight_of_an_app_and_may_be_edited(tmp_path, judge, fake):
    write(tmp_path, {"tasks.json": [{"id": "counter", "prompt": "A tally."}, {"id": "idle", "prompt": "Untried."}]})
    fake.answer = diligent({"dynamic-1": COUNTS})
    assert outcomes(judge()) == EXPECTED
    (request,) = fake.of("draft")
    assert "Count" not in request.text

    write(tmp_path, {"apps/late/counter.html": COUNTER + " "})
    run = judge()
    assert (fake.of("draft"), len(fake.of("judge"))) == ([], 1)
    assert {tuple(each.id for each in record.checkpoints) for record in run.records} == {
        ("intention-1", "static-1", "dynamic-1")
    }

    drafts = tmp_path / "run/drafts.yaml"
    drafts.write_text(drafts.read_text().replace("Drafted dynamic.", "Add adds one."))
    judge()
    assert ["Add adds one." in request.text for request in fake.of("judge")] == [True] * 3


def test_when_drafting_fails_no_app_passes_on_fewer_checkpoints(tmp_path, judge, fake):
    write(tmp_path, {"tasks.json": [COUNTER_TASK]})
    fake.replies(Raw("down", status=503))
    assert outcomes(judge()) == {"bad/counter": "fail", "good/counter": "unscored"}
    fake.answer = diligent({})
    assert outcomes(judge()) == EXPECTED


def test_the_agent_model_gathers_and_the_panel_only_judges(judge, fake):
    judge(agent_model="anthropic/scout")
    assert {(request.body["model"], request.role == "judge") for request in fake.requests} == {
        ("scout", False),
        ("gpt-5", True),
    }


def test_a_task_that_some_attempted_is_unscored_for_the_rest_and_one_that_none_did_is_skipped(tmp_path):
    tasks = [{"id": id, "prompt": "p"} for id in ("both", "one", "none")]
    write(tmp_path, {"tasks.json": tasks, "apps/a/both.html": "", "apps/a/one.md": "No.", "apps/b/both.txt": " "})
    run = appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run")
    assert outcomes(run) == {"a/both": "fail", "b/both": "fail", "a/one": "fail", "b/one": "unscored"}
    assert (run.manifest.skipped, run.pending) == (("none",), [])


def test_a_bug_of_ours_costs_one_app_its_score_and_not_the_run(judge, monkeypatch):
    monkeypatch.setattr(
        "appjudge.agents.code_review.agent.source_listing",
        lambda app: 1 / 0 if b"+ 2" in app.files["index.html"] else ("", True),
    )
    run = judge()
    assert outcomes(run) == {"bad/counter": "unscored", "good/counter": "pass"}
    assert "ZeroDivisionError" in run.records[0].reason
    monkeypatch.undo()
    assert outcomes(judge()) == EXPECTED


def test_a_folder_that_is_not_ours_or_is_in_use_is_left_alone(tmp_path, judge):
    with pytest.raises(InputError, match="holds other files"):
        judge(out=write(tmp_path / "mine", {"notes.txt": "keep"}))
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]
    with open_store(tmp_path / "run"), pytest.raises(InputError, match="another process"):
        judge()


async def test_the_api_works_inside_a_running_event_loop(tmp_path):
    task = appjudge.Task.model_validate(COUNTER_TASK)
    app = write(tmp_path, {"app.html": COUNTER}) / "app.html"
    assert appjudge.check(app, task, out=tmp_path / "a").records[0].outcome == "pass"
    run = await appjudge.check_async(app, task, out=tmp_path / "b")
    assert json.loads(appjudge.export(run))["outcome"] == "pass"


def test_an_even_panel_and_a_judge_that_is_a_contestant_are_flagged():
    settings = Settings.resolve(["openai/gpt-5", "anthropic/claude-sonnet-4-20250514"], None, None)
    even, *contestants = settings.warnings(["openai_gpt-5", "gpt-5-mini", "Claude Sonnet 4", "other"])
    assert "panel of 2" in even
    assert [re.search("system '(.*)'", warning)[1] for warning in contestants] == ["openai_gpt-5", "Claude Sonnet 4"]
