"""The report of a run that has preferences. Every vote here is scripted."""

import shutil

import pytest
from playwright.async_api import expect

import appjudge
from appjudge import label
from tests.calibration.labelling.helpers import pull, vote
from tests.helpers import old_run
from tests.preferring import run_of, with_preferences
from tests.report.helpers import MARKUP, faults_in


@pytest.fixture(scope="module")
def voted_run(tmp_path_factory):
    """The judge prefers birch, but follows the order on t0. People prefer aster, on whichever side it is."""

    def winner(a, b):
        return ("model_a", "model_b") if a.task == "t0" else "model_a" if a.system == "birch" else "model_b"

    run = with_preferences(run_of(tmp_path_factory.mktemp("voted") / "run", ("aster", "birch"), 40).path, winner)
    label.sample(run, pairs=40)
    pull(run, lambda case: [vote(1, "Left" if case.left.system == "aster" else "Right")])
    return appjudge.Run(run.path)


async def test_the_ranking_by_preference_stands_beside_the_pass_rates_and_leads_to_the_pairs(opened, voted_run):
    tab = await opened(voted_run, viewport={"width": 375, "height": 800})
    best = tab.get_by_role("table", name="Preferences, beside the pass rates").locator("tbody tr").first
    await expect(best).to_contain_text("40 pairs, 40 human votes")
    await best.get_by_role("link", name="aster").click()

    pairs = tab.locator("#pairs > li")
    await expect(pairs).to_have_count(30)
    await tab.get_by_role("button", name="Show more").click()
    await expect(pairs).to_have_count(40)
    await expect(tab.locator(".side.preferred", has_text="birch")).to_have_count(39)
    for pair in (await pairs.all())[:8]:
        name = await pair.locator(".side", has_text="aster").locator("b").inner_text()
        await expect(pair).to_contain_text(f"People: {name.rstrip(': ')} (1)")

    await tab.get_by_label("Result").select_option("Changed with the order")
    await expect(pairs).to_have_count(1)
    await expect(pairs).to_contain_text("shown App B first: App B")
    assert await faults_in(tab, "preferences") == ([], 375)
    assert "using people's votes on 40 pairs" in await tab.locator("#view-methods").text_content()


async def test_a_pair_shows_both_apps_and_its_citations_lead_to_their_evidence(opened, tmp_path):
    run = with_preferences(old_run(tmp_path, 2))
    for file in run.path.glob("preferences/*.json"):
        file.write_text(file.read_text().replace("It is", MARKUP.replace('"', "'")))
    tab = await opened(appjudge.Run(run.path), "#preferences")
    pair = tab.locator("#pairs > li", has=tab.locator(".cites")).first
    await expect(pair).to_contain_text("<b id=injected>")
    assert await pair.locator("img").evaluate_all("all => Promise.all(all.map(each => each.decode()))") == [None] * 4
    await pair.locator(".cites a").last.click()
    await expect(tab.locator("#view-app .followed")).to_be_visible()


def test_a_run_whose_pairs_are_all_undecided_or_within_one_system_is_reported_with_no_ranking(tmp_path):
    for systems, said in ((("aster", "birch"), None), (("aster",), "model_a")):
        run = with_preferences(run_of(tmp_path / "run", systems, 2, ("1", "2")).path, lambda a, b, said=said: said)
        page = appjudge.write_report(run, tmp_path / "report.html").page.read_text()
        assert "Which app would a user rather have?" in page
        assert "Mean chance of winning" not in page
        shutil.rmtree(run.path)
