"""Settling a disagreement in the report, on stored evidence."""

import json

import pytest
from playwright.async_api import expect

import appjudge
from appjudge import label
from appjudge.agents.evidence import (
    CheckResult,
    Evidence,
    Exploration,
    Finding,
    Inspection,
    LoadResult,
    Observation,
    Review,
    Search,
    StepResult,
    Trajectory,
)
from appjudge.browser.observations import Event, Snapshot
from appjudge.calibration.labelling.folder import LabelFolder, UnblindedEvent
from appjudge.calibration.tables import Key
from appjudge.runs.folder import Layout
from tests.calibration.labelling.helpers import CHECKPOINTS, number, stored_run
from tests.helpers import step, write
from tests.report.helpers import MARKUP, faults_in, matches

PHONE = {"width": 375, "height": 700}
CHANGES = ("= The heading", *(f"+ Row {at}" for at in range(30)), f"+ {MARKUP}")
STEPS = (
    StepResult(step=step("click", "Plus"), status="missed", detail="nothing visible matches"),
    StepResult(step=step("expect", text="Total"), status="unmet", detail="it is not on the page"),
    *(StepResult(step=step("hover", f"Tab {at}"), status="ok") for at in range(8)),
    StepResult(
        step=step("click", "Add"),
        status="ok",
        changes=CHANGES,
        events=(Event(kind="notice", text="shown for a moment: Saved"),),
        screenshot="shot.jpg",
    ),
    *(StepResult(step=step("hover", f"Tab {at}"), status="ok") for at in range(8)),
)
EVIDENCE = Evidence(
    opening=LoadResult(
        started=True,
        failed=False,
        checks=(CheckResult(name="renders", passed=True),),
        snapshot=Snapshot(lines=("# Welcome", MARKUP)),
        screenshot="shot.jpg",
    ),
    review=Review(findings=(Finding(id="f1", kind="bug", checkpoint="counts", text="It adds two.", excerpt="n += 2"),)),
    inspection=Inspection(phone_screenshot="shot.jpg", description="A grey page."),
    exploration=Exploration(
        trials=(Trajectory(id="t1", checkpoint="counts", author="model", steps=STEPS, note="See t1.11, not t9.9."),),
        searches=(Search(id="s1", checkpoint="counts", terms=("undo",), hits=("index.html:1: no undo",)),),
    ),
    observations=(Observation(id="links.1", text="A link is dead."),),
)
SHOWN = {
    "t1.11": "+ Row 29",
    "s1": "index.html:1: no undo",
    "f1": "n += 2",
    "page": f"# Welcome {MARKUP}",
    "phone": "",
    "description": "A grey page.",
    "check.renders": "found nothing wrong",
    "links.1": "A link is dead.",
}


@pytest.fixture(scope="module")
async def run(tmp_path_factory, browser):
    """The judge fails `counts` on all of beech's apps, citing every kind of evidence. The labels pass it."""

    def votes(entry, checkpoint):
        return ["no" if (entry.system, checkpoint) == ("beech", "counts") else "yes"]

    run = stored_run(
        tmp_path_factory.mktemp("disputed") / "run", 12, votes=votes, evidence=EVIDENCE, cited=tuple(SHOWN)
    )
    async with await (await browser.start()).new_page() as blank:
        picture = await blank.screenshot(type="jpeg")
    for record in run.records:
        write(Layout(run.path).evidence(record).parent, {"shot.jpg": picture})
    rows = [
        {"system": "beech", "task": task, "item": "counts", "rater": "Ann", "score": 1, "note": f"{task} {MARKUP}"}
        for task in run.tasks
    ]
    label.import_labels(run, rows)
    label.overrule(run, "beech", "t1", "counts", verdict="yes", reason=f"It counts. {MARKUP}", rater="Bo")
    folder, key = LabelFolder(run), Key("beech", "t2", item="counts")
    case = folder.case_now(key.app).id
    folder.log([UnblindedEvent(kind="second look", key=key, case=case, account="Cy", verdict="no", given_at="2030")])
    return run


async def test_every_kind_of_citation_leads_to_its_evidence_and_back(opened, run):
    tab = await opened(run, "#app/beech/t0?at=counts")
    checkpoint, followed = tab.locator("[data-checkpoint=counts]"), tab.locator(".followed")
    for id, text in SHOWN.items():
        link = checkpoint.locator(".cites").get_by_role("link", name=id, exact=True)
        await link.click()
        await expect(followed).to_have_attribute("data-evidence", id)
        await expect(followed).to_contain_text(text, use_inner_text=True)
        await expect(followed).to_be_in_viewport()
        await tab.go_back()
        await expect(link).to_be_focused()
        await expect(link).to_be_in_viewport()
    await expect(checkpoint.locator("p", has_text="The tester's opinion").get_by_role("link")).to_have_text(["t1.11"])
    assert await tab.evaluate("[window.ran, document.querySelector('#injected')]") == [None, None]


async def test_a_filmstrip_opens_at_the_cited_step_which_unfolds_whole(opened, run):
    tab = await opened(run, "#app/alder/t0")
    await tab.locator("[data-checkpoint=counts] > summary").click()
    film, cited = tab.locator(".film"), tab.locator(".film .cited")
    await film.evaluate("film => film.scrollIntoView({block: 'center'})")
    await expect(cited).to_be_in_viewport(ratio=0.99)
    await expect(film.locator(".why")).to_contain_text(["The tester could not do this", "Not what the tester expected"])
    await expect(film.locator(".failed")).to_have_count(0)
    await expect(cited).to_contain_text("shown for a moment: Saved")
    await expect(cited.locator(".change")).to_have_text(list(CHANGES[1:5]))
    await cited.get_by_role("button", name="Show all 32 changes").click()
    await expect(cited.locator(".change")).to_have_text(list(CHANGES))


async def test_back_returns_to_the_place_in_the_list_and_next_walks_it(opened, run):
    tab = await opened(run, "#trust", max_megabytes=0)
    links = tab.locator("#disagreements a.item")
    await expect(links).to_have_text([f"beech / t{at} / counts" for at in range(12)])
    await links.nth(8).scroll_into_view_if_needed()
    top = await tab.evaluate("scrollY")
    await links.nth(8).click()
    await tab.get_by_role("link", name="Next").click()
    await expect(tab.locator("#view-app h2")).to_contain_text("beech / t9")
    await tab.go_back()
    await expect(tab.get_by_role("link", name="Next")).to_be_focused()
    await tab.go_back()
    await expect(links.nth(8)).to_be_focused()
    assert await tab.evaluate("scrollY") == top > 0
    await links.nth(10).click()
    await tab.get_by_role("link", name="Disagreement 11 of 12").click()
    await expect(links.nth(10)).to_be_in_viewport()


async def test_back_returns_to_the_place_in_the_grid(opened, run):
    tab = await opened(run, "#apps", viewport={"width": 375, "height": 400})
    cell = tab.get_by_role("link", name="beech, t11:")
    await cell.click()
    await expect(tab.locator("#view-app h2")).to_be_visible()
    await tab.go_back()
    await expect(cell).to_be_focused()
    await expect(cell).to_be_in_viewport()


async def test_notes_and_unblinded_answers_stand_beside_the_judges_verdict(opened, run):
    tab = await opened(run, "#trust")
    overruled = [f"Note by Ann: t1 {MARKUP}", f"Overruled by Bo (not blind): yes It counts. {MARKUP}"]
    items = tab.locator("#disagreements > li")
    await expect(items.nth(1).locator(".answer")).to_have_text(overruled)
    await expect(items.nth(2).locator(".unblinded")).to_have_text("Second look by Cy (not blind): no")
    await expect(tab.locator("#unblinded a.item")).to_have_text(["beech / t1 / counts", "beech / t2 / counts"])
    await tab.get_by_role("link", name="Apps", exact=True).click()
    await tab.get_by_role("combobox", name="Not blind").select_option("overrule")
    assert await matches(tab) == ["beech, t1: fail, and the human label differs, with an overrule"]
    await tab.locator("a.cell.overruled").click()
    await expect(tab.locator("#view-app h2")).to_have_text("beech / t1 fail as overruled: pass")
    await expect(tab.locator("[data-checkpoint=counts] > summary > .mark")).to_have_text("no")
    await expect(tab.locator("[data-checkpoint=counts] .answer")).to_have_text(overruled)
    assert await tab.evaluate("[window.ran, document.querySelector('#injected')]") == [None, None]


async def test_a_given_table_brings_its_own_notes(opened, run):
    rows = [{"system": "beech", "task": f"t{at}", "score": 1 - at, "note": "It works for me."} for at in (0, 1)]
    tab = await opened(run, "#trust", human=rows)
    await expect(tab.locator("#disagreements .answer")).to_have_text(["Note: It works for me."])


async def test_on_a_phone_task_names_are_whole_and_screenshots_open_at_full_size(opened, run):
    tab = await opened(run, "#apps", viewport=PHONE)
    name = tab.locator("#grid tbody th").first
    await name.evaluate("cell => cell.firstChild.data = 'a_benchmarks_long_name_for_a_task_0007'")
    assert await name.evaluate("cell => cell.scrollWidth <= cell.clientWidth && cell.clientWidth >= 140")
    assert await faults_in(tab, "trust") == ([], 375)
    assert await faults_in(tab, "app/beech/t1?at=counts&evidence=t1.11") == ([], 375)
    await tab.locator(".followed .screenshot").click()
    await expect(tab.locator("dialog img")).to_have_js_property("width", 1280)
    await tab.get_by_role("button", name="Full size").click()
    await expect(tab.locator("dialog img")).to_be_in_viewport(ratio=1)


async def test_two_runs_are_first_compared_on_all_their_systems(opened, run, tmp_path):
    def votes(entry, checkpoint):
        fails = entry.system == "beech" and number(entry) >= 5
        return ["no" if fails and (checkpoint == "counts" or number(entry) == 11) else "yes"]

    tab = await opened(run, "#compare", against=stored_run(tmp_path / "earlier", 12, votes=votes))
    await expect(tab.locator("#comparison .lead")).to_have_text(
        "Across 2 systems, 5 outcomes and 6 checkpoint verdicts changed."
    )
    failing, verdicts = tab.locator(".changes").first, tab.locator(".changes").last
    await expect(failing.locator("tbody th")).to_have_text([f"beech / t{at}" for at in range(5)])
    await verdicts.get_by_role("row", name="beech / t11 / starts").get_by_role("link", name="no").click()
    await expect(tab.locator("#view-app h2")).to_have_text("beech / t11 fail earlier run")
    await expect(tab.locator("[data-checkpoint=starts] > summary")).to_be_focused()


async def test_runs_are_compared_though_the_system_was_renamed_and_a_checkpoint_reworded(opened, run, tmp_path):
    reworded = [CHECKPOINTS[0], CHECKPOINTS[1] | {"text": "It counts."}]
    earlier = stored_run(tmp_path / "earlier", 2, ["old"], votes=lambda *_: ["no"], checkpoints=reworded)
    tab = await opened(run, "#compare", against=earlier)
    await expect(tab.get_by_role("combobox", name="From")).to_have_value("old (earlier run)")
    await expect(tab.locator(".changes").last.locator("tbody th")).to_contain_text(["t0 / starts", "t1 / starts"])


async def test_a_checklists_run_shows_its_score_and_can_be_filtered_by_what_fails(opened, tmp_path):
    checkpoints = [CHECKPOINTS[0] | {"kind": "content"}, CHECKPOINTS[1] | {"kind": "constraint"}]
    verdicts = {(1, "counts"): "partial", (2, "starts"): "unknown"}
    stored = stored_run(
        tmp_path / "run",
        3,
        ["alder"],
        checkpoints=checkpoints,
        votes=lambda entry, checkpoint: [verdicts.get((number(entry), checkpoint), "yes")],
    )
    manifest = json.loads((stored.path / "run.json").read_text())
    manifest["settings"]["bench"] = {"name": "b", "title": "B", "scoring": "checklist", "metric": "checkpoints"}
    write(stored.path, {"run.json": manifest})
    for record in stored.records:
        Layout(stored.path).record(record).write_text(
            record.model_copy(update={"scoring": "checklist"}).model_dump_json()
        )

    tab = await opened(appjudge.Run(stored.path), "#apps")
    await expect(tab.get_by_label("Fails on").locator("option")).to_have_text(["Any", "dynamic", "constraint"])
    await tab.get_by_label("Fails on").select_option("constraint")
    assert await matches(tab) == ["alder, t1: fail"]
    await tab.locator("a.cell.fail").click()
    await expect(tab.locator(".summary")).to_contain_text("Score it must reach 0.8 Overall 0.75")
    await tab.goto(tab.url.replace("t1", "t2"))
    await expect(tab.locator(".scores")).to_contain_text("0.50 to 1.00")
