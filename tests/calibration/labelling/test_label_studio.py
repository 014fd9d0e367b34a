"""The whole loop on a real Label Studio. Run with `make test-label-studio`.

Every label here is scripted.
"""

import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import urllib.request
from types import SimpleNamespace

import psutil
import pytest
from playwright.async_api import TimeoutError as PlaywrightTimeout
from playwright.async_api import expect

import appjudge
from appjudge import App, SetupError, label
from appjudge.calibration.labelling.local import last_started
from tests.calibration.labelling.helpers import annotation, stored_run
from tests.helpers import COUNTER_TASK, cli, command, write

pytestmark = pytest.mark.label_studio

TASKS = 20
PATIENCE = 60_000
REQUEST = "A counter, worth $5 and $request, <b>not bold</b> <img src=x onerror=alert(1)>. No. {}"
# The task's steps click once, so the judge misses a counter that sticks at one.
COUNTER = """<!doctype html><html lang=en><title>Counter</title><meta name=viewport content="width=device-width">
<p id=out>Count: 0</p><button onclick="out.textContent = 'Count: ' + (localStorage.n = NEXT)">Add</button></html>"""
WORKS, STICKS = COUNTER.replace("NEXT", "+(localStorage.n ?? 0) + 1"), COUNTER.replace("NEXT", "1")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    tasks = [COUNTER_TASK | {"id": f"t{at}", "prompt": REQUEST.format(at)} for at in range(TASKS)]
    apps = {f"apps/sound/t{at}.html": WORKS for at in range(TASKS)}
    apps |= {f"apps/sticky/t{at}.html": STICKS if at < 12 else WORKS for at in range(TASKS)}
    write(folder, {"tasks.json": tasks, **apps})
    return appjudge.judge(folder / "tasks.json", folder / "apps", out=folder / "run").path


@pytest.fixture(scope="module")
def server(run, tmp_path_factory):
    environment = os.environ | {"APPJUDGE_STUDIO_DATA": str(tmp_path_factory.getbasetemp() / "studio")}
    serve = command("label", "serve", run, "--port", 0, "--apps-port", 0)
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            lines = [process.stdout.readline() for _ in range(5)]
            assert lines[-1].startswith("Serving")
            (studio,) = psutil.Process(process.pid).children()
            yield SimpleNamespace(url=lines[1].split()[-1], invite=lines[3].split()[-1], process=studio)
        finally:
            process.kill()
    assert not psutil.wait_procs([studio], timeout=30)[1] or studio.status() == "zombie", "Label Studio outlived us"


async def sign_up(browser, link, name):
    tab = await (await browser.new_context(viewport={"width": 1600, "height": 900})).new_page()
    tab.set_default_timeout(PATIENCE)
    await tab.goto(link)
    await tab.fill("#email", f"{name}@example.org")
    await tab.fill("#password", "scripted and long")
    await tab.select_option("#how_find_us", index=1)
    await tab.get_by_role("button", name="Create Account").click()
    return tab


def next_task(tab):
    return tab.expect_response(lambda response: "id=next_task" in response.url)


async def submit(tab):
    """Label Studio can swallow a click that comes as it saves a draft."""
    for _ in range(4):
        with contextlib.suppress(PlaywrightTimeout):
            async with tab.expect_request(re.compile(r"/annotations\?"), timeout=PATIENCE / 5):
                await tab.get_by_role("button", name=re.compile("^submit", re.IGNORECASE)).first.click()
            return
    pytest.fail("the form could not be submitted")


async def label_all(tab, link, clicks):
    """Use each app, and answer by what it shows. Returns how many cases there were."""
    async with next_task(tab) as coming:
        await tab.goto(link)
    done = 0
    while (response := await coming.value).ok:
        task = (await response.json())["data"]
        await expect(tab.locator(".request")).to_have_text(task["request"], timeout=PATIENCE)
        host = task["case"].removeprefix("case-") + "."
        for _ in range(PATIENCE // 50):
            if app := next((frame for frame in tab.frames if f"//{host}" in frame.url), None):
                break
            await asyncio.sleep(0.05)
        assert await tab.locator("input:checked[type=radio]").count() == 0
        await tab.locator(".question input[name=Yes]").nth(0).click()
        await app.get_by_text("Add").click()
        await tab.locator(".question input[name=Yes]").nth(2).click()  # Answering leaves the app as it is.
        for _ in range(clicks - 1):
            await app.get_by_text("Add").click()
        counts = await app.inner_text("#out") == f"Count: {clicks}"
        await tab.locator(f".question input[name={'Yes' if counts else 'No'}]").nth(1).click()
        if not done:
            await tab.locator(".rating").nth(2).get_by_role("radio").nth(3).click()
            await tab.fill("textarea", "=A scripted note")
        async with next_task(tab) as coming:
            await submit(tab)
        done += 1
    return done


def succeeded(*arguments):
    done = cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def link_in(output):
    return re.search(r"http://\S+labeling=1", output)[0]


def download(path):
    return last_started().get(path)


async def test_a_reviewers_demand_is_met_from_sample_to_corrected_ranking(run, server, raters_browser, tmp_path):
    assert [each.estimate for each in appjudge.rank(run).systems] == [1, 1]
    succeeded("label", "sample", run, "--per-system", TASKS)
    pushed = succeeded("label", "push", run)
    assert "40 cases (40 new), 3 raters" in pushed
    assert "(0 new)" in succeeded("label", "push", run)

    tabs = [await sign_up(raters_browser, server.invite, name) for name in ("first", "second", "third", "fourth")]
    clicks = (2, 1, 1)  # Two of the three are as hasty as the judge.
    counts = await asyncio.gather(*map(label_all, tabs, [link_in(pushed)] * 3, clicks))
    assert counts == [40, 40, 40]
    sent = succeeded("label", "adjudicate", run)
    assert "120 new" in sent
    assert await label_all(tabs[3], link_in(sent), 2) == 12
    assert "12 new, 0 changed, 120 unchanged" in succeeded("label", "pull", run)
    before = (run / "labels/answers.json").read_bytes()
    assert "0 new, 0 changed, 132 unchanged" in succeeded("label", "pull", run)
    assert (run / "labels/answers.json").read_bytes() == before

    agreement = json.loads(succeeded("agree", run, "--json"))
    assert (agreement["overall"]["n"], agreement["overall"]["accuracy"]["value"]) == (40, 28 / 40)
    assert agreement["humans"]["fleiss_kappa"]["value"] < 0
    ranking = json.loads(succeeded("rank", run, "--json"))
    found = [
        (each["system"], each["estimate"], each["judge_estimate"], each["corrected"]) for each in ranking["systems"]
    ]
    assert found == [("sound", 1, 1, True), ("sticky", 0.4, 1, True)]
    assert ranking["pairs"][0]["separated"]
    assert succeeded("label", "table", run).count("'=A scripted note") == 4
    assert [row["score"] for row in label.table(run, ratings=True)] == [0.8] * 4

    project = re.search(r"projects/(\d+)", pushed)[1]
    await check_that_raters_see_only_their_own(tabs[0], project)
    pulled = [row for row in label.table(run) if row["rater"] != "adjudicator"]
    for format, suffix in {"JSON": "json", "JSON_MIN": "json", "CSV": "csv"}.items():
        copy = shutil.copytree(run, tmp_path / format, ignore=shutil.ignore_patterns("answers.json"))
        (file := tmp_path / f"export.{suffix}").write_bytes(
            download(f"/api/projects/{project}/export?exportType={format}")
        )
        assert (label.import_labels(copy, file).new, label.table(copy)) == (120, pulled)
        assert label.import_labels(run, file).unchanged == 120


async def check_that_raters_see_only_their_own(tab, project):
    async def get(path):
        return await tab.evaluate("path => fetch(path).then(async each => [each.status, await each.text()])", path)

    task = json.loads(download(f"/api/tasks?project={project}&fields=all"))["tasks"][0]
    me = json.loads((await get("/api/current-user/whoami"))[1])["id"]
    others = [each["id"] for each in task["annotations"] if each["completed_by"] != me]
    assert (await get(f"/api/tasks/{task['id']}"))[1].count("answer_0") == 1
    assert "answer_0" not in (await get(f"/api/tasks?project={project}&fields=all"))[1]
    closed = [
        f"/api/annotations/{others[0]}",
        f"/api/tasks/{task['id']}/annotations",
        f"/api/projects/{project}/export",
    ]
    assert [(await get(path))[0] for path in closed] == [403] * 3


async def test_it_listens_on_loopback_and_takes_no_one_uninvited(server, raters_browser):
    listening = {each.laddr.ip for each in server.process.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    tab = await sign_up(raters_browser, f"{server.url}/user/signup/", "stranger")
    await tab.wait_for_load_state()
    assert "stranger" not in download("/api/users").decode()


def test_a_wrong_token_is_named(run, server):
    label.sample(run, 1)
    with pytest.raises(SetupError, match="refused the token"):
        label.pull(run, label.Studio(server.url, "0" * 40))


def test_a_pull_of_1200_tasks_returns_them_all_with_skips_drafts_and_withdrawals(server, tmp_path):
    run = stored_run(tmp_path / "run", 600, app=lambda *_: App({"index.html": b"x"}))
    label.sample(run, 600)
    (pushed,) = label.push(run)
    with label.Studio().client() as client:
        ids = [task.id for task in client.tasks.list(project=pushed.project, page_size=500)]
        result = annotation(1, ["Yes", "No"])["result"]
        made = [client.annotations.create(id, result=result) for id in (ids[0], ids[600], ids[-1])]
        client.annotations.create(ids[-2], result=result, was_cancelled=True)
        client.annotations.create(ids[-3], result=annotation(1, ["Perhaps", "No"])["result"])
        draft = urllib.request.Request(
            f"{last_started().api_url}/api/tasks/{ids[-4]}/drafts",
            json.dumps({"result": result}).encode(),
            {"Content-Type": "application/json", **client.get_auth_headers()},
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(draft).close()
        intake = label.pull(run)
        assert (intake.tasks, intake.new, intake.skips, intake.drafts, len(intake.invalid)) == (1200, 3, 1, 1, 1)
        client.annotations.delete(made[0].id)
    assert label.pull(run).withdrawn == 1
    assert sum(each.labels for each in label.status(run)) == 2
