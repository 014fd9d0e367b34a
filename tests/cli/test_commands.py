import json
import os
import signal
import subprocess
import sys
import threading

import pytest

import appjudge
from tests.fake_model import A_DOLLAR_A_CALL, Raw, diligent
from tests.helpers import (
    BROKEN_COUNTER,
    COUNTER,
    COUNTER_PLANS,
    COUNTER_TASK,
    SCRIPTED,
    cli,
    command,
    old_run,
    outcomes,
    without_steps,
    write,
)


@pytest.mark.end_to_end
def test_judge_says_which_step_failed_each_app_and_gates_on_request(tmp_path):
    judge = ("judge", SCRIPTED / "tasks.yaml", SCRIPTED / "apps", "--out", tmp_path / "run")
    done = cli(*judge)
    assert done.returncode == 0
    assert appjudge.Run(tmp_path / "run").counts() == {"careful": {"pass": 3}, "careless": {"fail": 3}}
    assert 'total: step 4, expect text="Total: 60.00": not visible; the nearest is "Total: 50.20"' in done.stdout
    assert 'seven-days: step 1, fill "Sunday dinner"' in done.stdout
    assert 'finishes: step 3, expect absent="Ready"' in done.stdout
    assert ("judging 6/6" in done.stderr, "judging" in done.stdout) == (True, False)

    gated = cli(*judge, "--fail-under", "0.5")
    assert (gated.returncode, "careless passed 0 of 3" in gated.stderr) == (1, True)
    assert cli(*judge, "--fail-under", "0").returncode == 0

    assert "+ Total: 50.20" in cli("show", tmp_path / "run", "careless", "tip").stdout
    replayed = cli("replay", tmp_path / "run", "careless", "tea", "--screenshots", tmp_path / "film")
    assert (replayed.returncode, "3 of 3 trajectories went as recorded" in replayed.stdout) == (0, True)
    assert (tmp_path / "film/t2.3.jpg").exists()


def test_the_gate_counts_unscored_apps_against_a_system(tmp_path):
    done = cli("rejudge", old_run(tmp_path), "--out", tmp_path / "new", "--fail-under", "0.5")
    assert (done.returncode, done.stderr.count("missed:")) == (1, 1)
    assert "bad passed 0 of 2 (1 unscored)" in done.stderr


@pytest.mark.parametrize(
    ("app", "status", "word"), [(COUNTER, 0, "pass"), (BROKEN_COUNTER, 1, "fail")], ids=["good", "bad"]
)
@pytest.mark.end_to_end
def test_check_judges_one_app_from_a_prompt(tmp_path, fake, app, status, word):
    fake.answer = diligent({"dynamic-1": COUNTER_PLANS["counts"]})
    write(tmp_path, {"app.html": app})
    environment = os.environ | {"OPENAI_BASE_URL": fake.url}
    done = cli("check", "app.html", "--prompt", "A counter.", "--model", "openai/x", cwd=tmp_path, env=environment)
    assert (done.returncode, done.stdout.partition(":")[0]) == (status, word)
    assert "cost unknown" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["app.html"]


def test_check_takes_its_task_from_a_file_and_prints_json():
    done = cli("check", SCRIPTED / "apps/careful/tea.html", "--tasks", SCRIPTED / "tasks.yaml", "--json")
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (0, "pass")


@pytest.mark.end_to_end
def test_an_apps_text_cannot_restyle_the_terminal(tmp_path):
    write(tmp_path, {"app.html": "<p>Hi</p><script>throw '[bold]\\x1b[2J[/nope]'</script>"})
    done = cli("check", tmp_path / "app.html", "--prompt", "p")
    assert (done.returncode, "[bold]\ufffd[2J[/nope]" in done.stdout) == (0, True)


@pytest.fixture
def with_a_model(tmp_path, fake):
    files = {f"apps/{name}/counter.html": f"{COUNTER}<!-- {name} -->" for name in "abc"}
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)], **files})
    fake.answer = diligent(COUNTER_PLANS)
    model = ("--model", A_DOLLAR_A_CALL, "--base-url", fake.url)
    return ("judge", tmp_path / "tasks.json", tmp_path / "apps", "--out", tmp_path / "run", "--concurrency", 1, *model)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
@pytest.mark.end_to_end
def test_a_run_that_is_killed_can_be_exported_and_resumed(tmp_path, fake, with_a_model, stop, status):
    working, reached, released = fake.answer, threading.Event(), threading.Event()

    def stall_on_the_second_app(request):
        if len(fake.of("review")) == 2:
            reached.set()
            released.wait(120)
        return working(request)

    fake.answer = stall_on_the_second_app
    # A shell makes its background jobs ignore SIGINT, and their children inherit that unless a handler is set.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command(*with_a_model), stderr=subprocess.PIPE, text=True, start_new_session=True)
    signal.signal(signal.SIGINT, before)
    with process:
        assert reached.wait(120)
        os.killpg(process.pid, stop)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    released.set()
    assert process.returncode == status
    rows = [json.loads(line) for line in cli("export", tmp_path / "run").stdout.splitlines()]
    assert [row["outcome"] for row in rows] == ["pass", "unscored", "unscored"]

    fake.answer = working
    assert cli(*with_a_model).returncode == 0
    assert (set(outcomes(appjudge.Run(tmp_path / "run")).values()), len(fake.of("judge"))) == ({"pass"}, 3)


@pytest.mark.end_to_end
def test_a_run_stopped_by_its_cap_or_its_key_says_how_to_go_on(fake, with_a_model):
    capped = cli(*with_a_model, "--max-cost", 4)
    assert (capped.returncode, "leaves 2 apps to judge. Raise it" in capped.stderr) == (1, True)
    fake.replies(Raw("no such model", status=404))
    stopped = cli(*with_a_model)
    assert (stopped.returncode, "Check the model's name" in stopped.stderr) == (2, True)


JUDGE = ("judge", SCRIPTED / "tasks.yaml", SCRIPTED / "apps", "--out", "run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("judge", "none.yaml", SCRIPTED / "apps", "--out", "run"), "none.yaml: No such file"),
        (("judge", SCRIPTED / "tasks.yaml", "none", "--out", "run"), "none: no such folder"),
        ((*JUDGE, "--threshold", "80"), "threshold: Input should be less than or equal to 1"),
        ((*JUDGE, "--fail-under", "80"), "from 0 to 1"),
        ((*JUDGE, "--concurrency", "0"), "at least 1"),
        ((*JUDGE, "--model", "gpt-5"), "write openai/NAME"),
        ((*JUDGE, "--model", "openai/gpt-5"), "Set OPENAI_API_KEY"),
        (("check", SCRIPTED / "tasks.yaml", "--prompt", "p"), "an app is a folder, or a file"),
        (("export", "."), "not a run folder"),
        (("replay", "old", "nobody", "counter"), "The systems are bad, good"),
        (("replay", "old", "bad", "note"), "nothing to replay"),
        (("rejudge", "old", "--out", "old"), "Give another --out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_exits_with_2_and_one_message(tmp_path, arguments, message):
    old_run(tmp_path)
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not (tmp_path / "run").exists()


def test_tasks_show_counts_what_it_read():
    done = cli("tasks", "show", SCRIPTED / "tasks.yaml", "--json")
    assert json.loads(done.stdout) == {"tasks": 3, "checkpoints": 7, "scripted": 7}


def test_doctor_tries_the_browser_and_names_the_remedy_when_there_is_none(tmp_path):
    healthy = cli("doctor")
    assert (healthy.returncode, "takes a click" in healthy.stdout) == (0, True)
    bare = {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path), "APPJUDGE_BROWSER": ""}
    sick = cli("doctor", env=os.environ | bare)
    assert (sick.returncode, "No browser was found. Run `appjudge doctor --install`" in sick.stdout) == (2, True)


def test_starting_the_command_imports_no_heavy_library():
    heavy = "langgraph playwright openai anthropic ray numpy scipy sklearn matplotlib label_studio_sdk genai_prices"
    for words in (["--help"], ["judge", "--help"], ["bench", "--help"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *command(*words)[1:]], capture_output=True, text=True
        )
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert ("Usage" in done.stdout, "typer" in imported, imported & set(heavy.split())) == (True, True, set())


def test_every_public_name_can_be_imported():
    modules = [name for name in appjudge.__all__ if not callable(getattr(appjudge, name))]
    assert modules == ["bench", "label", "task_sets"]
    for module in (getattr(appjudge, name) for name in modules):
        assert all(callable(getattr(module, name)) for name in module.__all__)
