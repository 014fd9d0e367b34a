"""A recording, as the report plays it and as `show` prints it."""

import io

import pytest
from PIL import Image
from playwright.async_api import expect

import appjudge
from appjudge import Evidence
from appjudge.agents.evidence import Inspection, LoadResult, Recording, SheetFrame
from appjudge.cli import views
from appjudge.report.feedback.gathering import stored_feedback
from tests.calibration.labelling.helpers import stored_run
from tests.report.helpers import faults_in

COLOURS = ("red", "lime", "blue")
SUMMARY = "An area of 32x32 px at 0,0 changed throughout."


@pytest.fixture
def run(tmp_path):
    frames = tuple(SheetFrame(time=at / 10, box=(32 * at, 0, 32, 32)) for at in range(3))
    motion = Recording(seconds=0.2, summary=SUMMARY, screenshot="sheet.jpg", frames=frames)
    evidence = Evidence(opening=LoadResult(started=True, checks=()), inspection=Inspection(motion=motion))
    stored_run(tmp_path / "run", 1, ("alder",), evidence=evidence, cited=("motion",))
    sheet = Image.new("RGB", (96, 32))
    for at, colour in enumerate(COLOURS):
        sheet.paste(colour, (32 * at, 0, 32 * at + 32, 32))
    sheet.save(next(tmp_path.glob("run/evidence/*")) / "sheet.jpg")
    return appjudge.Run(tmp_path / "run")


async def brightest_channel(tab):
    picture = Image.open(io.BytesIO(await tab.locator(".player canvas").screenshot())).convert("RGB")
    pixel = picture.getpixel((20, 20))
    return pixel.index(max(pixel))


@pytest.mark.parametrize("max_megabytes", [25, 0], ids=["one file", "with a folder"])
async def test_a_recording_plays_to_its_last_frame_when_asked(opened, run, max_megabytes):
    tab = await opened(run, "#app/alder/t0?evidence=motion", max_megabytes=max_megabytes)
    await expect(tab.locator(".followed")).to_contain_text(SUMMARY)
    await expect(tab.get_by_role("slider")).to_have_value("0")
    await tab.get_by_role("button", name="Play").click()
    await expect(tab.get_by_role("slider")).to_have_attribute("aria-valuetext", "0.2 s, frame 3 of 3")
    await expect(tab.get_by_role("button", name="Play")).to_be_visible()
    assert await brightest_channel(tab) == COLOURS.index("blue")


async def test_with_reduced_motion_a_recording_is_stepped_through(opened, run):
    tab = await opened(run, viewport={"width": 375, "height": 667})
    await tab.emulate_media(reduced_motion="reduce")
    assert await faults_in(tab, "app/alder/t0") == ([], 375)
    await tab.get_by_role("button", name="Next").click()
    await expect(tab.get_by_role("slider")).to_have_value("1")
    await expect(tab.get_by_role("button", name="Play")).to_have_count(0)


def test_show_prints_the_summary_and_the_sheet(run, capsys):
    views.print_feedback(stored_feedback(run, run.records[0]))
    printed = " ".join(capsys.readouterr().out.split())
    assert f"motion, in the first 0.2 s with nothing touched: {SUMMARY}" in printed
    assert "sheet.jpg" in printed
