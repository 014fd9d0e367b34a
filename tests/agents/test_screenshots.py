"""Which screenshots a request holds, and at what size."""

import io

import pytest
from PIL import Image as Pillow

from appjudge.agents.evidence import Evidence, Exploration, LoadResult, StepResult, Trajectory
from appjudge.agents.screenshots import Shot, ShownScreenshots, other_screens
from appjudge.models.prompt import Image, Text
from appjudge.tasks.step import Step


def jpeg(grey, size=(320, 200)):
    file = io.BytesIO()
    Pillow.new("RGB", size, (grey, grey, grey)).save(file, "JPEG")
    return file.getvalue()


GREYS = {str(grey): jpeg(grey) for grey in range(0, 256, 5)}


def shots(*greys, group="a"):
    return [
        Shot(f"{group}.{at}", StepResult(step=Step(do="screenshot"), status="ok", screenshot=str(grey)), group)
        for at, grey in enumerate(greys, 1)
    ]


def words(parts):
    return [part.text if isinstance(part, Text) else part.caption for part in parts]


def test_a_few_screenshots_are_sent_as_they_are():
    parts = ShownScreenshots(GREYS).show_steps(shots(0, 50, 100), limit=8, full_size=3)["a"]
    assert parts == [Image(f"Screenshot a.{at}:", GREYS[grey]) for at, grey in enumerate(("0", "50", "100"), 1)]


def test_many_screenshots_share_an_image_of_much_the_same_size_in_reading_order():
    (grid,) = ShownScreenshots(GREYS).show_steps(shots(0, 60, 120, 180), limit=8, full_size=1)["a"]
    picture = Pillow.open(io.BytesIO(grid.jpeg)).convert("L")
    assert grid.caption.startswith("Screenshots a.1, a.2, a.3, a.4, at half size")
    assert picture.size == (324, 236)
    greys = [picture.getpixel((x, y)) for y in (70, 190) for x in (80, 240)]
    assert greys == pytest.approx([0, 60, 120, 180], abs=2)


def test_duplicates_are_named_and_never_count_against_the_limit():
    shown = ShownScreenshots(GREYS)
    shown.show("page, as it opens", "0")
    parts = shown.show_steps(shots(0, 50, 50, 100, 150, 200, 200, 200), limit=1, full_size=1)["a"]
    assert words(parts) == [
        "Screenshot a.1: identical to screenshot page.",
        "Screenshots a.2, a.4, a.5, a.6, at half size, each under a yellow bar with its id:",
        "Screenshot a.3: identical to screenshot a.2.",
        "Screenshot a.7: identical to screenshot a.6.",
        "Screenshot a.8: identical to screenshot a.6.",
    ]


def test_over_the_limit_the_fullest_group_loses_its_near_duplicates_and_says_so():
    many, one = shots(0, 5, 100, 105, 110), shots(115, group="b")
    parts = ShownScreenshots(GREYS).show_steps(many + one, limit=1, full_size=1)
    assert words(parts["a"]) == [
        "Screenshots a.1, a.3, a.5, b.1, at half size, each under a yellow bar with its id:",
        "The screenshots of a.2, a.4 are left out, to limit the images.",
    ]
    assert parts["b"] == []


@pytest.mark.parametrize(
    ("seen", "chosen"),
    [
        ((5, 250, 245, 120, 10), ["t1.2", "t1.4"]),
        ((0, 100, 100, 0), ["t1.2"]),
        (("narrow", 0), []),
    ],
)
def test_an_apps_other_screens_are_those_least_like_its_first_and_each_other(seen, chosen):
    tested = Trajectory(id="t1", checkpoint="c", author="model", steps=tuple(each.result for each in shots(*seen)))
    opening = LoadResult(started=True, failed=False, checks=(), screenshot="0")
    evidence = Evidence(opening=opening, exploration=Exploration(trials=(tested,)))
    assert [each.id for each in other_screens(evidence, GREYS | {"narrow": jpeg(200, (90, 200))}, 2)] == chosen
