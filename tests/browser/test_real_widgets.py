"""Steps on the components of real libraries."""

import json

import pytest

from appjudge.hosting.cdn.modes import open_cdn
from tests.helpers import FIXTURES, step

pytestmark = [pytest.mark.registry, pytest.mark.usefixtures("one_install")]


@pytest.fixture
def operate(take):
    """Take the steps on a page of widgets, and return the details of those that fail."""

    async def run(name, steps, **conditions):
        html = "<!doctype html><meta name=viewport content='width=device-width'>"
        async with open_cdn("npm") as cdn:
            visit = await take(
                html + (FIXTURES / "widgets" / f"{name}.html").read_text(), *steps, cdn=cdn, **conditions
            )
        return [f"{each.step.target or each.step}: {each.detail}" for each in visit.results if each.status != "ok"]

    return run


@pytest.mark.parametrize("touch", [False, True])
async def test_radix_components_are_set_through_their_captions(operate, touch):
    cases = [
        ("select", "Fruit", "Apple", "Apple"),
        ("fill", "Fruit", "Pear", "Pear"),
        ("select", "Floor", "No 33", "No 33"),
        ("select", "Sort", "Oldest", "Oldest"),
        ("select", "Town", "York", "York"),
        ("fill", "Volume", "73", "73"),
        ("fill", "Price", "5000-12340", "5000,12340"),
        ("fill", "Alerts", "true", "true"),
        ("select", "Plan", "Pro", "pro"),
        ("fill", "Plan", "Free", "free"),
        ("fill", "Code", "4071", "4071"),
        ("fill", "Start", "2025-08-01", "2025-08-01"),
        ("fill", "Start", "2025-08-01", "2025-08-01"),
        ("fill", "End", "2023-02-28", "2023-02-28"),
    ]
    steps = []
    for do, label, value, held in cases:
        steps += [step(do, label, value=value), step("expect", text=f"{label.lower()}={held};")]
    assert await operate("radix", steps, touch=touch) == []


async def test_radix_components_say_what_they_refuse_and_are_left_closed(operate):
    steps = [step("select", label, value="Kiwi") for label in ("Fruit", "Sort", "Town", "Locked")]
    steps += [step("select", "Fruit", value="Plum"), step("fill", "Start", value="2025-06-15")]
    steps += [
        step("fill", "End", value="2025-06-15"),
        *(step("expect", absent=text) for text in ("Pear", "York", "June")),
    ]
    assert await operate("radix", steps) == [
        'Fruit: there is no option "Kiwi"; the options are "Apple", "Pear", "Plum"',
        'Sort: there is no option "Kiwi"; the options are "Newest", "Oldest"',
        'Town: there is no option "Kiwi"; the options are "Bath", "York"',
        'Locked: the field "Locked" is disabled',
        'Fruit: the option "Plum" is disabled',
        "Start: the calendar refuses 2025-06-15: the day is disabled",
        "End: the calendar refuses 2025-06-15: the day is disabled",
    ]


async def test_closing_a_list_or_a_calendar_leaves_the_dialog_around_it_open(operate):
    steps = [step("click", "Edit"), step("select", "Colour", value="Pink"), step("select", "Colour", value="Blue")]
    steps += [step("fill", "Due", value="2025-07-01"), step("expect", text="Editing", absent="July")]
    steps += [step("press", value="Escape"), step("expect", text="colour=Blue; due=2025-07-01;")]
    assert await operate("radix", steps) == ['Colour: there is no option "Pink"; the options are "Red", "Blue"']


async def test_date_pickers_and_masks_take_a_value_or_refuse_it(operate):
    cases = [
        ("Arrival", "2025-07-31", "Arrival", "2025-07-31"),
        ("Meeting", "2025-06-20T14:30", "css=#meeting + input", "20 Jun, 14:30"),
        ("Stay", "2025-07-30 to 2025-09-02", "Stay", "2025-07-30 to 2025-09-02"),
        ("Born", "1985-03-09", "Born", "1985-03-09"),
        ("Due", "2026-01-05", "Due", "01/05/2026"),
        ("Delivery", "2025-04-30", "Delivery", "04/30/2025"),
        ("Phone", "5551234567", "Phone", "(555) 123-4567"),
        ("Phone", "(444) 765-4321", "Phone", "(444) 765-4321"),
    ]
    steps = []
    for label, value, field, held in cases:
        steps += [step("fill", label, value=value), step("expect", field, value=held)]
    steps += [step("fill", "Arrival", value="2025-07-04"), step("fill", "Arrival", value="2025-05-04")]
    assert await operate("pickers", [*steps, step("fill", "Due", value="2026-01-04")]) == [
        "Arrival: the calendar refuses 2025-07-04: the day is disabled",
        "Arrival: the calendar offers no month before 2025-06",
        "Due: the calendar refuses 2026-01-04: the day is disabled",
    ]


async def test_fill_replaces_all_that_an_editor_holds_and_type_adds_to_it(operate):
    selectors = {"Five": ".CodeMirror", "Six": "#six", "Ace": "#ace5", "Monaco": "#monaco5", "Quill": "#quill"}
    steps = []
    for label, selector in (selectors | {"Tiptap": "#tiptap"}).items():
        text = "one (\ntwo" if label in ("Quill", "Tiptap") else 'if (a) {\n  b("[");\n}'
        held = f"{label}={json.dumps(text + '7上海', ensure_ascii=False)}".replace(" ", "_")
        steps += [
            step("fill", label, value=text),
            step("type", label, value="7上海"),
            step("expect", "css=#out", text=held),
        ]
        steps += [step("fill", f"css={selector}", value=""), step("expect", "css=#out", text=f'{label}=""')]
    assert await operate("editors", steps) == []


@pytest.mark.parametrize("touch", [False, True])
async def test_libraries_for_dragging_and_dropping_work(operate, touch):
    steps = [step("drag", "Dune", to="Fen"), step("expect", text="Erg,Fen,Dune")]
    steps += [step("drag", "Card", to="Far"), step("expect", text="Card in Far")]
    steps += [step("drag", "Cook", to="Done"), step("expect", text="Cook in Done")]
    for zone in ("Chooser", "Dropper"):
        steps += [step("upload", zone, value="a.csv", text="x"), step("expect", text=f"{zone} got a.csv")]
    assert await operate("dragging", steps, touch=touch) == []
