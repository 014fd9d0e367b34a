"""Voting on pairs in a real Label Studio. Every vote here is scripted."""

import asyncio
import re
import shutil

import pytest
from playwright.async_api import expect

import appjudge
from appjudge import App, label
from tests.calibration.labelling.helpers import stored_run, vote
from tests.calibration.labelling.studio.helpers import (
    PATIENCE,
    STICKS,
    TASKS,
    WORKS,
    choose,
    download,
    frame_at,
    next_task,
    rater,
    submit,
)
from tests.preferring import with_preferences

pytestmark = pytest.mark.label_studio


async def sides_of(tab, response):
    """The two viewers of the pair that has just come. The last pair's may still be on the page."""
    page = await frame_at(tab, f"/{(await response.json())['data']['case'].removeprefix('case-')}$")
    return {side: page.frame_locator(f"[title={side}]") for side in ("Left", "Right")}


async def count_after(viewer, clicks):
    app = viewer.frame_locator("iframe")
    for _ in range(clicks):
        await app.get_by_text("Add").click()
    return await app.locator("#out").inner_text()


async def click_in_scaled_app(tab, viewer):
    """Playwright's own click ignores a frame's scale, so the mouse goes to where a person would see the button."""
    button = viewer.frame_locator("iframe").get_by_text("Add")
    centre = "each => (box => [box.x + box.width / 2, box.y + box.height / 2])(each.getBoundingClientRect())"
    async with asyncio.timeout(PATIENCE / 1000):
        while not await button.evaluate("each => each.matches(':hover')"):
            (x, y), frame = await button.evaluate(centre), await viewer.locator("iframe").bounding_box()
            await tab.mouse.move(frame["x"] + x * frame["width"] / 1024, frame["y"] + y * frame["width"] / 1024)
    await tab.mouse.down()
    await tab.mouse.up()


async def try_a_pair_and_skip_it(tab, link):
    async with next_task(tab) as coming:
        await tab.goto(link)
    response = await coming.value
    assert not re.search("sound|sticky|model_", await response.text())
    left, right = (await sides_of(tab, response)).values()
    apps = [viewer.frame_locator("iframe").locator("html") for viewer in (left, right)]
    await click_in_scaled_app(tab, left)
    await expect(apps[0]).to_contain_text("Count: 1", timeout=PATIENCE)
    assert [await app.evaluate("[localStorage.length, innerWidth]") for app in apps] == [[1, 1024], [0, 1024]]
    for button, width in (("Enlarge", re.compile(r"15\d\dpx")), ("Phone width", "390px")):
        await right.get_by_text(button).click()
        await expect(right.locator("iframe")).to_have_css("width", width, timeout=PATIENCE)
    assert await count_after(right, 1) == "Count: 1"
    await right.get_by_text("Start over").click()
    await expect(apps[1]).to_contain_text("Count: 0", timeout=PATIENCE)
    assert [await app.evaluate("localStorage.length") for app in apps] == [1, 0]
    async with next_task(tab):
        await tab.get_by_role("button", name=re.compile("^skip", re.IGNORECASE)).click()


async def vote_until(tab, link, sides):
    """Use both apps of each pair and vote for the one that counts, until this many different sides have won."""
    await tab.set_viewport_size({"width": 2200, "height": 700})  # Neither app is scaled.
    async with next_task(tab) as coming:
        await tab.goto(link)
    won = []
    while len(set(won)) < sides:
        viewers = await sides_of(tab, await coming.value)
        shown = {await count_after(viewer, 2): side for side, viewer in viewers.items()}
        assert shown.keys() == {"Count: 1", "Count: 2"}
        won.append(shown["Count: 2"])
        await choose(tab, won[-1])
        await tab.fill("textarea", "The other one sticks.")
        async with next_task(tab) as coming:
            await submit(tab)
    return len(won)


async def test_votes_on_two_live_apps_correct_the_judges_preferences(server, raters_browser, tmp_path):
    pages = {"sound": WORKS, "sticky": STICKS}
    run = stored_run(tmp_path / "run", TASKS, pages, app=lambda system, _: App({"index.html": pages[system].encode()}))
    run = with_preferences(run.path, lambda a, b: "model_a" if a.system == "sticky" else "model_b")
    label.sample(run, pairs=TASKS)
    with label.serve(run, apps_port=0, apps_only=True) as served:
        (pushed,) = label.push(run, label.Studio(apps_url=served.apps_url))
        first = await vote_until(await rater(raters_browser, server), pushed.link, sides=2)
        await try_a_pair_and_skip_it(tab := await rater(raters_browser, server), pushed.link)
        second = await vote_until(tab, pushed.link, sides=1)
    intake = label.pull(run)
    assert (intake.new, intake.skips, intake.invalid) == (first + second, 1, ())

    # Correction needs twenty pairs. The rest get ties, so only the votes from the browser can favour a system.
    with label.Studio().client() as client:
        rest = [task.id for task in client.tasks.list(project=pushed.project) if not task.total_annotations]
        for id in rest:
            client.annotations.create(id, result=vote(1, "Tie")["result"][:1])
    assert (label.pull(run).new, label.pull(run).new) == (len(rest), 0)
    best = appjudge.rank(run, metric="preference").systems[0]
    assert (best.system, best.corrected, best.judge_estimate < 0.1) == ("sound", True, True)
    assert best.estimate == pytest.approx(1 - len(rest) / TASKS / 2, abs=0.01)

    pulled = [row for row in label.table(run, votes=True) if row["winner"]]
    assert {row["note"] for row in pulled} == {"", "The other one sticks."}
    for format, suffix in {"JSON": "json", "JSON_MIN": "json", "CSV": "csv"}.items():
        copy = shutil.copytree(run.path, tmp_path / format, ignore=shutil.ignore_patterns("answers.json"))
        (file := tmp_path / f"export.{suffix}").write_bytes(
            download(f"/api/projects/{pushed.project}/export?exportType={format}")
        )
        assert label.import_labels(copy, file).invalid == ()
        assert [row for row in label.table(copy, votes=True) if row["winner"]] == pulled
