"""The measure of motion and the contact sheet, on frames that are drawn here."""

import io

import pytest
from PIL import Image, ImageDraw

from appjudge.browser.contact_sheet import contact_sheet
from appjudge.browser.filming import Footage, Stage, Surface, frame_times
from appjudge.browser.motion import decode, measure_motion

CANVAS = Surface(kind="canvas", box=(160, 80, 480, 320))


def footage(squares, *surfaces, entrance=0, colour="black", size=(640, 400), times=range(0, 2500, 500)):
    """`squares` gives the top left corners of the squares at each time."""
    frames = {}
    for time in times:
        picture, file = Image.new("RGB", size, "white"), io.BytesIO()
        for x, y in squares(time):
            ImageDraw.Draw(picture).rectangle((x, y, x + 15, y + 15), colour)
        picture.save(file, "JPEG", quality=70)
        frames[time] = file.getvalue()
    return Footage(frames, Stage(surfaces=surfaces, entrance=entrance), Stage(surfaces=surfaces))


@pytest.mark.parametrize(
    ("travel", "when"),
    [
        (lambda time: time, "80x16 px at 176,96 changed throughout"),
        (lambda time: min(time, 1000), "48x16 px at 176,96 changed from the start, and not after 1 s"),
        (lambda time: max(time, 1000), "48x16 px at 208,96 changed first between 1 s and 1.5 s, and on to the end"),
        (lambda time: 500 * (time > 500), "32x16 px at 176,96 changed only between 0.5 s and 1 s"),
    ],
)
def test_the_summary_says_where_a_change_was_and_when_it_began_and_stopped(travel, when):
    summary = str(measure_motion(footage(lambda time: [(176 + travel(time) // 500 * 16, 96)], CANVAS)))
    assert summary.startswith(f"In the canvas (320x240 px at 160,80), an area of {when} (")


def test_a_canvas_is_still_though_a_clock_ticks_beside_it():
    summary = str(measure_motion(footage(lambda time: [(16, 16)] * (time // 500 % 2), CANVAS)))
    assert summary.startswith("An area of 16x16 px at 16,16 changed throughout")
    assert "The canvas (320x240 px at 160,80) stayed still." in summary


@pytest.mark.parametrize(("top", "words"), [(300, "stayed still in the 50% of it in view"), (400, "is out of view")])
def test_nothing_is_claimed_of_the_part_of_a_canvas_that_is_out_of_view(top, words):
    canvas = Surface(kind="canvas", box=(0, top, 200, top + 200))
    assert str(measure_motion(footage(lambda _: [], canvas))).endswith(f"at 0,{top}) {words}.")


def test_a_change_that_is_hard_to_see_is_called_faint():
    motion = measure_motion(footage(lambda time: [(176 + time // 10, 96)], CANVAS, colour="#ebebeb"))
    assert "changed only faintly, throughout" in str(motion)


def test_sliding_in_is_no_motion_when_the_page_opens():
    sliding = footage(lambda time: [(min(time, 1000) // 10, 16)], entrance=800)
    assert str(measure_motion(sliding, is_opening=True)) == "Nothing in view changed visibly after the first 1 s."
    assert measure_motion(sliding).areas


def test_a_motion_that_goes_on_is_measured_from_its_first_frame_when_the_page_opens():
    moving = footage(lambda time: [(176 + time // 10, 96)], CANVAS, entrance=800)
    assert measure_motion(moving, is_opening=True) == measure_motion(moving)


def test_a_sheet_is_cropped_to_the_motion_and_leaves_out_frames_that_show_nothing_new():
    frames = footage(lambda time: [(176 + min(time, 1000) // 10, 96), *[(0, 0)] * (time == 2000)], CANVAS)
    sheet = contact_sheet(frames, measure_motion(frames))
    assert list(sheet.frames) == [0, 500, 1000]
    for time, box in sheet.frames.items():
        tile = decode(sheet.jpeg).crop(box).convert("L")
        assert tile.size == (320, 240)
        assert tile.point(lambda level: level < 128).getbbox() == (16 + time // 10, 16, 32 + time // 10, 32)


@pytest.mark.parametrize("size", [(1280, 800), (4000, 200), (200, 2000)])
def test_a_sheet_is_no_larger_than_a_provider_takes_unshrunk(size):
    corners = [(0, 0), (size[0] - 40, size[1] - 40)]
    frames = footage(lambda time: [(x + time // 100, y) for x, y in corners], size=size, times=frame_times(2))
    width, height = decode(contact_sheet(frames, measure_motion(frames)).jpeg).size
    assert max(width, height) <= 1568
    assert width * height <= 1_150_000


@pytest.mark.parametrize("seconds", [1, 2, 5, 10, 60])
@pytest.mark.parametrize("period", [100, 250, 500, 1000, 2000])
def test_a_motion_with_a_round_period_is_caught_in_several_phases(seconds, period):
    times = frame_times(seconds)
    assert (times[0], times[-1]) == (0, seconds * 1000)
    assert len({time % period * 8 // period for time in times}) >= 3
