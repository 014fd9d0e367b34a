"""The whole loop on a real Label Studio. Run with `make test-label-studio`.

Every label here is scripted.
"""

import asyncio
import contextlib
import json
import re
import shutil
import urllib.request
from types import SimpleNamespace

import pytest
from playwright.async_api import TimeoutError as PlaywrightTimeout
from playwright.async_api import expect

import appjudge
from appjudge import App, SetupError, label
from appjudge.calibration.labelling.local import last_started
from tests.calibration.labelling.helpers import CHECKPOINTS, CLICKED, annotation, stored_run
from tests.calibration.labelling.studio.helpers import (
    PATIENCE,
    STICKS,
    TASKS,
    choose,
    download,
    frame_at,
    next_task,
    rater,
    sign_up,
    submit,
)
from tests.helpers import cli

pytestmark = pytest.mark.label_studio


async def label_all(tab, link, clicks):
    """Use each app, and answer by what it shows. Returns how many cases there were."""
    async with next_task(tab) as coming:
        await tab.goto(link)
    done = 0
    while (response := await coming.value).ok:
        task = (await response.json())["data"]
        await expect(tab.locator(".request")).to_have_text(task["request"], timeout=PATIENCE)
        app = await app_of(tab, response)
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


@pytest.fixture
def study(server, tmp_path):
    """A run of its own with two apps, which are served. The judge passes both, and cites a step."""
    run = stored_run(
        tmp_path / "run",
        2,
        [tmp_path.name],
        app=lambda *_: App({"index.html": STICKS.replace("<button", "<input aria-label=Name><button").encode()}),
        evidence=CLICKED,
        cited=("t1.2", "f1"),
    )
    label.sample(run, 2)
    with contextlib.ExitStack() as stack:
        apps_url = stack.enter_context(label.serve(run, apps_port=0, apps_only=True)).apps_url
        yield SimpleNamespace(run=run, studio=label.Studio(apps_url=apps_url), stop_serving=stack.close)


async def open_case(tab, link):
    async with next_task(tab) as coming:
        await tab.goto(link)
    return await app_of(tab, await coming.value)


async def app_of(tab, response):
    return await frame_at(tab, rf"//{(await response.json())['data']['case'].removeprefix('case-')}\.")


async def chosen(tab):
    stars = await tab.locator(".ant-rate-star-full").count()
    return [each.strip() for each in await tab.locator(".case .ant-radio-wrapper-checked").all_inner_texts()], stars


async def answer_all(tab, link, *answers):
    await open_case(tab, link)
    while True:
        await choose(tab, *answers)
        async with next_task(tab) as coming:
            await submit(tab)
        if not (response := await coming.value).ok:
            return
        await app_of(tab, response)


async def post(tab, path, body):
    script = """([path, body]) => new Promise((done) => {
        const request = Object.assign(new XMLHttpRequest(), { onloadend: () => done(request.status) });
        request.open("POST", path);
        request.setRequestHeader("Content-Type", "application/json");
        request.send(JSON.stringify(body));
    })"""
    return await tab.evaluate(script, [path, body])


def first_task(pushed):
    return json.loads(download(f"/api/tasks?project={pushed.project}"))["tasks"][0]["id"]


def verdicts(run):
    return sorted((row["rater"] == "adjudicator", row["score"]) for row in label.table(run) if row["item"] == "counts")


@pytest.mark.parametrize("has_script", [True, False], ids=["our server", "a team's server"])
async def test_typing_for_the_app_changes_no_answer(study, server, raters_browser, has_script):
    (pushed,) = label.push(study.run, study.studio)
    tab = await rater(raters_browser, server)
    if not has_script:
        await tab.route("**/appjudge.js", lambda route: route.fulfill(body=""))
    app = await open_case(tab, pushed.link)
    await tab.keyboard.type("test 120 qwertasdfgzxcvb 3456789", delay=10)
    assert await chosen(tab) == ([], 0)

    await choose(tab, "Yes", "No")
    await tab.locator(".rating").nth(2).get_by_role("radio").nth(2).click()
    for control in (
        tab.locator(".case input[name=No]").nth(1),
        tab.locator(".rating").nth(2).get_by_role("radio").nth(3),
    ):
        await control.click()
        before = await chosen(tab)
        for _ in range(3):  # The browser takes the focus from a hidden control when it next draws.
            await tab.evaluate("new Promise(requestAnimationFrame)")
        for key in ("ArrowUp", "ArrowLeft", "ArrowLeft", "Space", "Enter", "Backspace", "1", "2"):
            await tab.keyboard.press(key)
            assert await chosen(tab) == before, key
    assert before == (["Yes", "No"], 4)
    if has_script:
        await choose(tab, "Yes")
        await tab.keyboard.type("Ann\t\t Lee")
        for key in ("Control+z", "Control+Space", "Control+Enter"):
            await tab.keyboard.press(key)
        await expect(tab.locator("#appjudge-banner")).to_contain_text("Click in the app first")
        assert await chosen(tab) == before

    await app.get_by_label("Name").click()
    await tab.keyboard.type("test 120")
    await tab.locator("textarea").click()
    await tab.keyboard.type("note 123")
    assert await app.get_by_label("Name").input_value() == "test 120"
    assert await tab.locator("textarea").input_value() == "note 123"
    assert await chosen(tab) == before


async def test_a_failed_submit_keeps_the_answers_even_across_a_reload(study, server, raters_browser):
    (pushed,) = label.push(study.run, study.studio)
    tab, saving = await rater(raters_browser, server), re.compile(r"/(annotations|drafts)\b")
    await open_case(tab, pushed.link)
    await tab.route(saving, lambda route: route.abort())
    await choose(tab, "Yes", "No", "Yes")
    await submit(tab)
    await expect(tab.locator("#appjudge-banner")).to_contain_text("not saved yet")
    await tab.unroute(saving)
    async with next_task(tab) as coming:
        await tab.get_by_role("button", name="Try again").click()
    await app_of(tab, await coming.value)

    await tab.route(saving, lambda route: route.fulfill(status=502))
    await choose(tab, "Yes", "Partial", "Yes")
    await submit(tab)
    await expect(tab.locator("#appjudge-banner")).to_contain_text("502")
    await tab.unroute(saving)
    async with next_task(tab):
        await tab.goto(pushed.link)
    assert (label.pull(study.run).repeated, verdicts(study.run)) == ((), [(False, 0), (False, 0.5)])


async def test_a_case_whose_app_is_not_served_takes_no_label(study, server, raters_browser):
    (pushed,) = label.push(study.run, study.studio)
    tab = await rater(raters_browser, server)
    await open_case(tab, pushed.link)
    await choose(tab, "No", "No", "No")
    await expect(tab.locator(".unserved")).to_be_hidden()
    study.stop_serving()
    await submit(tab)
    await expect(tab.locator("#appjudge-banner")).to_contain_text("not being served")
    await tab.get_by_role("button", name="Discard them").click()
    await expect(tab.locator(".unserved")).to_be_visible(timeout=PATIENCE)

    label.push(study.run)  # Now its apps are sought on a server that serves another run.
    await tab.goto(pushed.link)
    await expect(tab.locator(".unserved")).to_be_visible(timeout=PATIENCE)
    with pytest.raises(PlaywrightTimeout, match="intercepts pointer events"):
        await tab.locator(".case input[name=Yes]").first.click(timeout=3000)
    assert await post(tab, f"/api/tasks/{first_task(pushed)}/annotations", annotation(1, ["No", "No"])) == 403
    assert label.pull(study.run).new == 0


async def test_only_someone_new_adjudicates_and_nobody_replaces_the_ruling(study, server, raters_browser):
    (pushed,) = label.push(study.run, study.studio, raters=2)
    first, second, third, fourth = [await rater(raters_browser, server) for _ in range(4)]
    await answer_all(first, pushed.link, "Yes", "Yes", "Yes")
    await answer_all(second, pushed.link, "Yes", "No", "Yes")
    label.pull(study.run)
    final = label.adjudicate(study.run, study.studio)
    ruling = f"/api/tasks/{first_task(final)}/annotations", {"result": annotation(1, ["Yes", "Yes"])["result"]}
    assert await post(first, *ruling) == 403
    assert await post(first, f"/api/dm/actions?id=next_task&project={final.project}", {}) == 403
    assert (await first.goto(final.link)).status == 403
    await expect(first.get_by_text("someone else must adjudicate")).to_be_visible()
    await answer_all(third, final.link, "Yes", "No", "Yes")
    assert await post(fourth, *ruling) == 403
    label.pull(study.run)
    assert [score for is_final, score in verdicts(study.run) if is_final] == [0, 0]


async def test_a_second_look_shows_the_judges_evidence_and_is_kept_apart(study, server, raters_browser):
    (pushed,) = label.push(study.run, study.studio, raters=1)
    tab = await rater(raters_browser, server)
    await open_case(tab, pushed.link)
    await choose(tab, "Yes", "No", "Yes")
    await tab.fill("textarea", "It stays at one.")
    async with next_task(tab):
        await submit(tab)
    send = ("label", "second-look", study.run.path, "--apps-url", study.studio.apps_url)
    sent = await asyncio.to_thread(succeeded, *send)
    assert "Second look: 1 case (1 new)" in sent
    assert label.second_look(study.run, study.studio).new == 0
    await tab.goto(link_in(sent))
    await expect(tab.get_by_text("Finish your cases in the first round")).to_be_visible()
    await answer_all(tab, pushed.link, "Yes", "Yes", "Yes")
    label.pull(study.run)
    blind = appjudge.agree(study.run).overall, label.table(study.run)

    app = await open_case(tab, link_in(sent))
    for text in ("It counts by one.", "Blind label: No", "It stays at one.", "Judge: Yes", "JUDGE'S REASON"):
        await expect(tab.locator(".case")).to_contain_text(text)
    for text in ('t1.1 click "Add"', "► t1.2 expect", "+ Count: 1", "f1 predicted bug", "<b>$next</b>"):
        await expect(tab.locator(".evidence")).to_contain_text(text)
    await tab.keyboard.type("1234")
    assert await chosen(tab) == ([], 0)
    await app.get_by_text("Add").click()
    assert await app.inner_text("#out") == "Count: 1"
    await choose(tab, "Yes")
    await tab.fill("textarea", "One click does add one.")
    async with next_task(tab):
        await submit(tab)

    assert "Second looks, which are kept apart: 1 new" in succeeded("label", "pull", study.run.path)
    ((answer,),) = label.unblinded_answers(study.run).values()
    assert (answer.key.item, answer.score, answer.note) == ("counts", 1, "One click does add one.")
    assert (appjudge.agree(study.run).overall, label.table(study.run)) == blind
    project = int(re.search(r"projects/(\d+)", sent)[1])
    for format, suffix in {"JSON": "json", "JSON_MIN": "json", "CSV": "csv"}.items():
        file = study.run.path.with_name(f"export.{suffix}")
        file.write_bytes(download(f"/api/projects/{project}/export?exportType={format}"))
        intake = label.import_labels(study.run, file)
        assert (intake.second_looks, intake.invalid) == (0, ())
    with study.studio.client() as client:
        (task,) = client.tasks.list(project=project, fields="all")
        client.annotations.delete(task.model_dump(warnings=False)["annotations"][0]["id"])
    assert (label.pull(study.run).second_looks, label.unblinded_answers(study.run)) == (1, {})


def test_a_push_after_rewording_replaces_only_the_tasks_that_nobody_began(study):
    (pushed,) = label.push(study.run, study.studio)
    with study.studio.client() as client:
        client.annotations.create(first_task(pushed), result=annotation(1, ["Yes", "No"])["result"])
        old_form = re.sub(r' hotkey="."', "", client.projects.get(pushed.project).label_config)
        client.projects.update(pushed.project, label_config=old_form)
    starts, counts = CHECKPOINTS
    app = study.run.app(study.run.records[0])
    run = stored_run(
        study.run.path, 2, study.run.counts(), app=lambda *_: app, checkpoints=[starts, counts | {"text": "It adds."}]
    )
    assert [label.push(run, study.studio)[0].new for _ in range(2)] == [2, 0]
    intake = label.pull(run)
    assert (intake.tasks, intake.new) == (3, 1)
    assert [row["item"] for row in label.table(run) if row["item"]] == ["starts"]
    assert b"hotkey" in download(f"/api/projects/{pushed.project}")
