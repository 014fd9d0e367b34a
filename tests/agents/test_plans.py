import pytest

from appjudge.agents.dynamic.plans import MAX_STEPS, valid_steps
from tests.helpers import step


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("click('Remove', near='Ben')", step("click", "Remove", near="Ben")),
        ('fill("Name", "O\'Brien")', step("fill", "Name", value="O'Brien")),
        ("fill('Qty', -3)", step("fill", "Qty", value="-3")),
        ("fill('Note', '')", step("fill", "Note", value="")),
        ("fill('Note', 'a\nb')", step("fill", "Note", value="a\nb")),
        ("expect('Total')", step("expect", text="Total")),
        ("expect(target='Pay', disabled=false, text=null)", step("expect", "Pay", disabled=False)),
        ("expect(order=['b', 'a'])", step("expect", order=("b", "a"))),
        ("reload", step("reload")),
    ],
)
def test_a_call_becomes_the_step_that_it_names(call, meant):
    assert valid_steps([call], {}) == ([meant], None)


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ("click(open('x').read())", "literal arguments"),
        ("click('a'); click('b')", "one call"),
        ("tap('a')", "no step called tap"),
        ("reload('now')", "takes only"),
        ("click('a', colour='red')", "colour"),
        ("use('loop')", "can be used here are none"),
    ],
)
def test_a_call_that_is_no_step_ends_the_plan_and_says_why(call, problem):
    steps, said = valid_steps(["reload()", call, "back()"], {"loop": ["use('loop')"]})
    assert steps == [step("reload")]
    assert problem in said


def test_set_ups_nest_and_do_not_count_against_the_cap():
    setups = {"login": ["click('In')"], "shop": ["use('login')", "click('Shop')"]}
    steps, said = valid_steps(["use('shop')", *["back()"] * MAX_STEPS], setups)
    assert [each.target for each in steps[:2]] == ["In", "Shop"]
    assert (len(steps), said) == (MAX_STEPS + 1, f"Only the first {MAX_STEPS} steps were run.")


def test_a_number_keeps_the_digits_that_were_written():
    steps, problem = valid_steps(["fill('Prix é', 60.10)", "expect(text=60.00)", "wait(0.5)"], {})
    assert problem is None
    assert (steps[0].value, steps[1].text, steps[2].number) == ("60.10", "60.00", 0.5)
