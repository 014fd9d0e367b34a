import json
import shutil

import pytest

from appjudge import InputError, SetupError, Task, judge_async, rejudge_async, replay_async
from tests.helpers import COUNTER, COUNTER_TASK, FIXTURES, cli, outcomes, write
from tests.hosting.projects.examples import manifest

TASKS = [Task.model_validate(COUNTER_TASK)]
# No two builds are alike, so a second one would show.
BUILD = "mkdir dist && cp page.txt dist/index.html && date +'<p>Built at %N' >> dist/index.html"
BUILT = {"package.json": manifest(build=BUILD), "page.txt": COUNTER}
BROKEN = {"package.json": manifest(build="node main.js"), "main.js": "const = 1;"}


def apps(tmp_path, **systems):
    for system, files in systems.items():
        write(tmp_path / "apps" / system / "counter", files)
    return tmp_path / "apps"


@pytest.mark.end_to_end
async def test_a_run_keeps_one_build_for_all_who_look_later(tmp_path, request):
    run = await judge_async(TASKS, apps(tmp_path, good=BUILT, bad=BROKEN), out=tmp_path / "run", repeats=2)
    assert outcomes(run) == {"bad/counter": "fail", "good/counter": "pass"}
    bad, good = run.records
    assert bad.reason == "it does not build: SyntaxError: Unexpected token '='"
    assert "const = 1;" in cli("show", run.path, "bad", "counter").stdout
    assert len({run.evidence(each).opening.snapshot for each in run.repeats_of(good)}) == 1
    assert set(run.app(good).files) == set(BUILT)

    request.getfixturevalue("without_bubblewrap")
    again = await rejudge_async(run, out=tmp_path / "again")
    assert again.build(good) == run.build(good)
    shutil.rmtree(run.path)
    assert [each.same for each in await replay_async(again, "good", "counter", checkpoint="counts")] == [True]


async def test_with_no_sandbox_nothing_runs_until_that_is_allowed(tmp_path, without_bubblewrap):
    files = {**BUILT, "package.json": manifest(build=f"touch {tmp_path}/ran && {BUILD}")}
    (record,) = (await judge_async(TASKS, apps(tmp_path, a=files), out=tmp_path / "run")).records
    assert (record.outcome, record.settled, (tmp_path / "ran").exists()) == ("unscored", False, False)
    assert "turn the sandbox off" in record.reason

    run = await judge_async(TASKS, tmp_path / "apps", out=tmp_path / "run", allow_unconfined=True)
    assert (run.records[0].outcome, (tmp_path / "ran").exists()) == ("pass", True)
    assert "with no sandbox" in run.build(run.records[0]).log


@pytest.mark.end_to_end
async def test_a_stored_server_is_replayed_in_a_sandbox_and_cannot_choose_what_is_installed(tmp_path, request):
    shutil.copytree(FIXTURES / "guestbook", tmp_path / "apps/a/book")
    steps = [{"do": "click", "target": "Sign"}, {"do": "expect", "text": "Guests: 1"}]
    checkpoints = [
        {"id": each, "dimension": each, "text": "It signs.", "steps": steps} for each in ("intention", "dynamic")
    ]
    task = Task.model_validate({"id": "book", "prompt": "A guest book.", "checkpoints": checkpoints})
    run = await judge_async([task], tmp_path / "apps", out=tmp_path / "run")
    assert outcomes(run) == {"a/book": "pass"}
    assert [each.same for each in await replay_async(run, "a", "book", checkpoint="dynamic")] == [True]

    request.getfixturevalue("without_bubblewrap")
    with pytest.raises(SetupError, match="has a server, and there is no sandbox"):
        await replay_async(run, "a", "book")
    (file,) = run.path.glob("builds/*/build.json")
    index = json.loads(file.read_text())
    index["summary"]["launch"]["installs"] = {"": {"dependencies": {"a": f"file:{tmp_path}"}}}
    file.write_text(json.dumps(index))
    with pytest.raises(InputError, match="not from the registry"):
        await replay_async(run, "a", "book")
