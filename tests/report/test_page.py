"""The HTML report, in a real browser."""

import json
import re
import shlex
import shutil

import pytest
from playwright.async_api import expect

import appjudge
from appjudge import InputError, label
from tests.calibration.labelling.helpers import annotation, answer, number, stored_run
from tests.fake_model import FakeModel, diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_TASK, COUNTS, cli, without_steps, write
from tests.report.helpers import MARKUP, faults_in, matches

ODD_SYSTEM = "b#d? <i> 100%"
PANEL = ["openai/a", "openai/b", "openai/c"]
VIEWS = ("ranking", "apps", "failures", "compare", "trust", "methods")


@pytest.fixture(scope="module")
async def judged_run(tmp_path_factory):
    """A working and a broken counter, judged by a panel, with markup in all the text that an app or a model gives.

    The tester first clicks a button that does not exist, and then finds the right one.
    """
    folder, fake = tmp_path_factory.mktemp("report"), FakeModel()

    def move(shown):
        return {"note": "", "steps": [] if 'click "Add"' in shown else COUNTS, "search": []}

    honest = diligent({"counts": [{"do": "click", "target": "Plus"}]}, move=move)
    noisy = BROKEN_COUNTER + "\n<script>\nconsole.error(" + json.dumps(MARKUP).replace("</", "<\\/") + ")\n</script>"
    task = without_steps(COUNTER_TASK) | {"prompt": f"A counter. {MARKUP}", "tags": {MARKUP: MARKUP}}
    write(folder, {"tasks.json": [task], "apps/good/counter.html": COUNTER, f"apps/{ODD_SYSTEM}/counter.html": noisy})

    def answer(request):
        reply = honest(request)
        if request.role == "review" and "+ 2)" in request.text:
            finding = {
                "kind": "bug",
                "checkpoint": "counts",
                "file": "index.html",
                "line": 2,
                "text": f"Adds two. {MARKUP}",
            }
            return reply | {"findings": [finding]}
        if request.role == "judge":
            return {"verdicts": [each | {"reason": f"As seen. {MARKUP}"} for each in reply["verdicts"]]}
        return reply

    fake.answer = answer
    try:
        return await appjudge.judge_async(
            folder / "tasks.json", folder / "apps", out=folder / "run", models=PANEL, base_url=fake.url
        )
    finally:
        fake.close()


@pytest.fixture(scope="module")
def labelled_run(tmp_path_factory):
    """The judge passes all of alder's apps and the even tasks of beech's. People fail alder's first six."""

    def votes(entry, checkpoint):
        return ["no" if entry.system == "beech" and number(entry) % 2 and checkpoint == "counts" else "yes"]

    def given(case):
        fails = number(case) % 2 if case["system"] == "beech" else number(case) < 6
        return [annotation(rater, ["Yes", "No" if fails else "Yes"]) for rater in (1, 2)]

    run = stored_run(tmp_path_factory.mktemp("labelled") / "run", 24, votes=votes)
    tasks = [
        task.as_row() | {"tags": {"level": "Hard" if at < 8 else "Easy"}} for at, task in enumerate(run.tasks.values())
    ]
    run = appjudge.Run(write(run.path, {"tasks.json": tasks}))
    label.sample(run, 24)
    answer(run, given)
    return run


@pytest.mark.parametrize("max_megabytes", [25, 0])
async def test_the_ranking_leads_to_a_failed_steps_screenshot(opened, judged_run, tmp_path, max_megabytes):
    tab = await opened(judged_run, max_megabytes=max_megabytes)
    assert (tmp_path / "the report_files").exists() == (max_megabytes == 0)
    await tab.locator(".forest").get_by_role("link", name=ODD_SYSTEM).click()
    await tab.locator("a.cell.fail").click()
    await expect(tab.locator(".film .failed")).to_contain_text('expect text="Count: 1"')
    await tab.locator(".film .failed").get_by_role("img").click()
    await expect(tab.locator("dialog img")).to_have_js_property("naturalWidth", 1280)
    await tab.keyboard.press("Escape")
    await tab.reload()
    await expect(tab.locator("#view-app h2")).to_contain_text(f"{ODD_SYSTEM} / counter")


async def test_an_apps_page_has_its_votes_source_and_cost_and_markup_in_them_does_nothing(opened, judged_run):
    tab = await opened(judged_run, "#apps?outcome=fail")
    await tab.locator("a.cell.fail").click()
    await expect(tab.locator(".checkpoint[open] .votes li")).to_have_text(
        [re.compile(re.escape(f"no {model}: As seen. {MARKUP} Cites t")) for model in PANEL]
    )
    for part in (".request", "#view-app > .lines", ".finding p", "#view-app .tag"):
        await expect(tab.locator(part).first).to_contain_text(MARKUP)
    await expect(tab.locator(".source .at")).to_contain_text("?? 0) + 2)")
    await expect(tab.locator("#view-app")).to_contain_text("7 model calls, 7,000 tokens in, 700 out; cost unknown")
    command = shlex.split(await tab.locator("#view-app .copyable p").inner_text())
    assert command == ["appjudge", "replay", str(judged_run.path), ODD_SYSTEM, "counter"]
    for view in VIEWS:
        await tab.locator(f"header a[href='#{view}']").click()
        assert await tab.evaluate(
            "[window.ran, document.querySelector('#injected, main i:not(.source i), iframe')]"
        ) == [None, None]


async def test_a_models_citation_leads_to_its_step_and_the_testers_slip_is_not_held_against_the_app(opened, judged_run):
    tab = await opened(judged_run, "#apps?outcome=fail", viewport={"width": 375, "height": 600})
    await tab.locator("a.cell.fail").click()
    checkpoint, (cited,) = (
        tab.locator("[data-checkpoint=counts]"),
        judged_run.record(ODD_SYSTEM, "counter").checkpoints[1].evidence,
    )
    slip, step = checkpoint.locator(".film li", has_text='click "Plus"'), checkpoint.locator(".film .failed")
    await expect(slip).to_contain_text("The tester could not do this")
    await expect(step).to_contain_text(f'cited {cited} expect text="Count: 1"')
    await checkpoint.locator(".votes").get_by_role("link", name=cited).last.click()
    await expect(step).to_be_focused()
    await expect(step).to_be_in_viewport(ratio=0.9)
    await expect(slip).not_to_be_in_viewport()
    await tab.reload()
    await expect(step).to_be_in_viewport(ratio=0.9)


async def test_the_filters_narrow_the_grid_and_survive_going_back(opened, labelled_run):
    tab = await opened(labelled_run, "#apps")
    assert len(await matches(tab)) == 48
    await tab.get_by_label("Fails on").select_option("dynamic")
    await tab.get_by_role("combobox", name="Tag").select_option("level: Hard")
    assert await matches(tab) == [f"beech, t{at}: fail" for at in (1, 3, 5, 7)]
    await tab.get_by_label("Search").fill("REQUEST 3")
    await tab.locator("a.cell.fail").click()
    await expect(tab.locator("#view-app")).to_be_visible()
    await tab.go_back()
    await expect(tab.get_by_role("status")).to_contain_text("1 of 48 apps match")
    await tab.get_by_text("Clear the filters").click()
    await expect(tab.get_by_label("Search")).to_be_empty()
    await tab.get_by_label("Judge and raters").select_option("disagree")
    assert await matches(tab) == [f"alder, t{at}: pass, and the human label differs" for at in range(6)]
    await tab.get_by_role("combobox", name="Outcome").select_option("fail")
    assert await matches(tab) == []


async def test_the_grid_works_by_keyboard(opened, labelled_run):
    tab = await opened(labelled_run, "#apps")
    await tab.get_by_label("Judge and raters").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        await tab.keyboard.press(key)
    await expect(tab.locator("#view-app h2")).to_contain_text("beech / t1")
    await expect(tab.locator("#view-app h2")).to_be_focused()


async def test_labels_show_in_the_ranking_the_methods_and_the_disagreements(opened, labelled_run):
    tab = await opened(labelled_run)
    alder = appjudge.rank(labelled_run).systems[0]
    row = tab.get_by_role("table", name="All tasks").locator("tbody tr").first
    await expect(row).to_contain_text(f"75.0 ({100 * alder.low:.1f} to {100 * alder.high:.1f})")
    await expect(row).to_contain_text("judge 100.0")
    await expect(tab.locator("#view-ranking .card h4")).to_have_text(["level: Easy", "level: Hard"])
    methods = await tab.locator(".prose p").text_content()
    for part in ("openai/a", "reach 0.8", "10,000 resamples, seed 0", "alder: 24 of 24", "accuracy was 0.88"):
        assert part in methods
    await tab.get_by_role("link", name="Trust").click()
    await expect(tab.locator("#view-trust a.item")).to_have_text([f"alder / t{at}" for at in range(6)])
    await tab.get_by_role("link", name="alder / t2").click()
    await expect(tab.locator("#view-app span.people")).to_have_text(
        [f"Human label: {word}" for word in ("fail", "yes", "no")]
    )


async def test_the_methods_say_what_the_accuracy_leaves_out(opened, tmp_path):
    run = stored_run(tmp_path / "run", 9, ["alder"], votes=lambda entry, _: ["yes" if number(entry) else "unknown"])
    rows = [{"task": f"t{at}", "rater": rater, "score": at < 6 or rater} for at in range(9) for rater in (0, 1)]
    label.import_labels(run, rows)
    tab = await opened(run, "#apps?people=agree")
    assert len(await matches(tab)) == 5
    for part in (
        "5 labelled apps that are not a random sample",
        "1 labelled app that the judge left",
        "3 apps on which",
    ):
        await expect(tab.locator(".prose")).to_contain_text(part)


async def test_with_no_labels_it_says_that_nothing_is_validated(opened, judged_run):
    tab = await opened(judged_run)
    await expect(tab.locator(".forest .tag")).to_have_text(["not validated"] * 2)
    await expect(tab.locator("#view-trust")).to_contain_text("has not been measured")
    await expect(tab.locator(".prose")).to_contain_text("were not validated against human labels")


async def test_causes_lead_to_their_apps_and_two_runs_show_what_changed(opened, labelled_run, tmp_path):
    earlier = stored_run(tmp_path / "earlier", 24, votes=lambda entry, _: ["no" if number(entry) < 3 else "yes"])
    tab = await opened(labelled_run, "#failures", against=earlier)
    await tab.get_by_role("link", name="The app behaves incorrectly").click()
    await expect(tab.get_by_role("status")).to_contain_text("12 of 48 apps match")
    await tab.goto(tab.url.partition("#")[0] + "#compare?from=beech (earlier run)&to=beech")
    await expect(tab.locator("#comparison h3")).to_have_text(
        ["Newly failing 11", "Newly passing 2", "Unscored on one side 0", "Checkpoints with different verdicts 16"]
    )
    await expect(tab.locator("#comparison .lead")).to_contain_text(
        "The earlier run leads this run by 37.5 points (95% interval"
    )
    await tab.locator(".changes").nth(1).get_by_role("link", name="fail").first.click()
    await expect(tab.locator("#view-app h2")).to_have_text("beech / t0 fail earlier run")


@pytest.mark.parametrize(("color_scheme", "width"), [("light", 1280), ("dark", 375)])
async def test_every_view_passes_axe_and_fits_the_window(opened, judged_run, labelled_run, color_scheme, width):
    found = {}
    for run, views in ((labelled_run, VIEWS), (judged_run, ["app/b%23d%3F%20%3Ci%3E%20100%25/counter"])):
        tab = await opened(run, viewport={"width": width, "height": 800}, color_scheme=color_scheme)
        for view in views:
            found[view] = await faults_in(tab, view)
    assert found == dict.fromkeys(found, ([], width))


async def test_a_page_without_its_folder_says_so(opened, judged_run, tmp_path):
    tab = await opened(judged_run, "#apps", max_megabytes=0)
    shutil.rmtree(tmp_path / "the report_files")
    await tab.locator("a.cell.fail").click()
    await expect(tab.get_by_text("Keep the folder the report_files beside this page")).to_be_visible()


def test_it_replaces_nothing_but_a_report(judged_run, tmp_path):
    write(tmp_path, {"mine_files/notes.js": "mine"})
    with pytest.raises(InputError, match="would replace this"):
        appjudge.write_report(judged_run, tmp_path / "mine.html", max_megabytes=0)
    done = cli("report", judged_run.path, "--out", judged_run.path / "run.json")
    assert done.returncode == 2
    assert "ends in .html" in done.stderr
