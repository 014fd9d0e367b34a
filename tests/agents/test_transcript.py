"""How a trajectory is written out for a model."""

from itertools import pairwise

from appjudge.agents.evidence import StepResult, Trajectory
from appjudge.agents.repetition import ShownChanges
from appjudge.agents.transcript import page_lines, trajectory_lines
from tests.helpers import step

ROWS = [f'Order {number} | due in {number} days | ${number}0 | paid | [button "Remove"]' for number in range(1, 7)]
PROSE = "A long account of the order, which says a great deal and is the same every time that it is shown."


def did(action, *changes, **fields):
    action = step("click", action) if isinstance(action, str) else action
    return StepResult(step=action, changes=changes, **{"status": "ok"} | fields)


def trajectory(*steps, id="t1", repeat=()):
    return Trajectory(id=id, checkpoint="c", author="model", steps=steps, repeat=repeat)


def written(*trajectories, page=()):
    shown = ShownChanges(selectors=False)
    shown.note("page", page)
    return [line.strip() for each in trajectories for line in trajectory_lines(each, shown)]


def test_rows_that_were_shown_are_referred_to_and_a_new_one_is_spelt_out():
    added = did("Add", "+ Order 0 | new", *(f"= {row}" for row in ROWS))
    _, new, old = written(trajectory(added), page=ROWS)
    assert new == "+ Order 0 | new"
    assert old.startswith("= (6 lines as at page, from Order 1 | due in 1 days")
    assert written(trajectory(added))[1:] == list(added.changes)


def test_the_rows_that_a_filter_or_a_sort_leaves_are_each_named():
    filtered = did("Paid", *(f"- {row}" for row in ROWS[:2]), *(f"= {row}" for row in ROWS[2:]))
    backwards = did("Sort", *(f"= {row}" for row in reversed(ROWS)))
    for result in (filtered, backwards):
        assert written(trajectory(result), page=ROWS)[1:] == list(result.changes)


def test_a_row_that_was_shown_loses_only_its_prose_unless_another_could_be_taken_for_it():
    row = f"Tea | {PROSE} | $4"
    back = trajectory(did("Back", f"+ {row}"))
    assert written(back, page=[row])[1] == "+ Tea | A long account of the order, which says a g… | $4"
    assert written(back, page=[row, f"Tea | {PROSE} Sold out. | $4"])[1] == f"+ {row}"


def test_lines_that_the_app_cut_short_are_not_referred_to_as_if_they_were_whole():
    posts = [f"Post {number}. {PROSE}" for number in range(4)]
    previews = did("Previews", *(f"+ {post[:70]}…" for post in posts))
    assert written(trajectory(previews), page=posts)[1:] == list(previews.changes)


def test_a_small_change_to_a_long_line_is_one_line():
    old = f"{ROWS[0]} | 7 likes"
    new = old.replace("paid", "refunded").replace("7 likes", "8 likes")
    assert written(trajectory(did("Refund", f"- {old}", f"+ {new}")))[1:] == [
        '~ Order 1 | due in 1 days | $10 | {paid → refunded} | [button "Remove"] | {7 → 8} likes'
    ]


def test_a_shared_set_up_is_written_once_up_to_the_last_action_or_a_different_result():
    set_up = [did(name, f"+ {name} done") for name in ("Open", "Name", "Sign in", "Save")]
    check = did(step("expect", text="done"))
    odd = [set_up[0], did("Name", "+ Refused"), *set_up[2:]]
    lines = written(trajectory(*set_up), trajectory(*set_up, check, id="t2"), trajectory(*odd, id="t3"))
    assert lines[8:11] == [
        "t2.1 to t2.3: the same steps as t1.1 to t1.3, with the same results",
        't2.4 click "Save"',
        "+ Save done",
    ]
    assert lines[12:16] == ['t3.1 click "Open"', "+ Open done", 't3.2 click "Name"', "+ Refused"]


def test_a_rating_is_counted():
    full, empty = '[button "star icon" filled]', '[button "star icon"]'
    page = [" | ".join(["Plot", full, full, full, empty, empty]), full, full, empty, "2", "2"]
    assert page_lines(page) == [f"Plot | {full} x3 | {empty} x2", f"{full} x2", empty, "2", "2"]


def test_a_judge_sees_the_selector_of_what_was_counted_and_no_other():
    added = did("css=div > b", '+ [cell target="css=td"]', '= [cell target="css=table > tr:nth…')
    counted = did(step("expect", "css=li.done", count=2))
    assert written(trajectory(added, counted)) == [
        "t1.1 click (a selector)",
        "+ [cell]",
        "= [cell…",
        't1.2 expect "css=li.done" count=2: met',
    ]


def test_a_repeat_that_differs_is_quoted_where_it_differs():
    first, again = (did("Roll", f"+ {PROSE * 5} You rolled {word}") for word in ("six", "two"))
    last = written(trajectory(first, repeat=(again,)))[-1]
    assert last.startswith("Repeated on a fresh page, t1.1 showed other text")
    assert last.index("rolled two") < last.index("in place of") < last.index("rolled six")


def ticks(second):
    return f"- Time 0:{second - 1:02}", f"+ Time 0:{second:02}"


def game(start=0, score="+ Score 1", check="Score"):
    return (
        did("Start", *ticks(start + 1)),
        did("Hit", *ticks(start + 2), "- Score 0", score),
        did(step("wait", value="1"), *ticks(start + 3)),
        did(step("expect", text=check), *ticks(start + 4)),
    )


def test_a_ticking_clock_is_one_line_with_every_reading_and_still_shows_at_a_wait():
    assert written(trajectory(*game())) == [
        't1.1 click "Start"',
        "(no text changed, apart from the readings below)",
        't1.2 click "Hit"',
        "- Score 0",
        "+ Score 1",
        't1.3 wait "1"',
        *ticks(3),
        't1.4 expect text="Score": met',
        '"Time #" changed often, so most steps above omit it. It became: t1.1 0:01; t1.2 0:02; t1.3 0:03; t1.4 0:04',
    ]


def test_a_clock_does_not_make_a_repeat_differ_unless_it_is_under_test():
    assert trajectory(*game(), repeat=game(1)).recurs(1)
    assert not trajectory(*game(), repeat=game(1, score="+ Score 2")).recurs(1)
    timed = trajectory(*game(check="0:04"), repeat=game(1, check="0:04"))
    assert not timed.recurs(1)
    assert written(timed)[1:3] == list(ticks(1))


def test_what_a_clock_shows_after_a_wait_must_recur():
    def countdown(*left):
        return tuple(did(step("wait", value="5"), f"- {old} s left", f"+ {new} s left") for old, new in pairwise(left))

    too_fast = countdown(60, 50, 40, 30)
    assert trajectory(*too_fast, repeat=too_fast).recurs(2)
    assert not trajectory(*too_fast, repeat=countdown(60, 55, 50, 45)).recurs(2)
    assert not trajectory(*too_fast, repeat=(*too_fast[:2], did(step("wait", value="5")))).recurs(2)


def test_a_time_that_actions_set_is_no_clock():
    longer = [did("Longer", f"- {minutes}:00", f"+ {minutes + 1}:00") for minutes in range(25, 29)]
    seats = [did("Book", f"- 19:30 | {left} seats", f"+ 19:30 | {left - 1} seats") for left in (9, 8, 7, 6)]
    for steps in (longer, seats):
        assert written(trajectory(*steps))[-2:] == list(steps[-1].changes)


def test_a_score_that_shares_a_line_with_a_clock_is_shown_where_it_changes_and_must_recur():
    def play(points):
        shown = [f"0:0{second} | Score {score}" for second, score in enumerate((0, 0, points, points, points))]
        return tuple(did("Hit", f"- {old}", f"+ {new}") for old, new in pairwise(shown))

    assert [line for line in written(trajectory(*play(1))) if line[0] == "+"] == ["+ 0:02 | Score 1"]
    assert not trajectory(*play(1), repeat=play(2)).recurs(1)


def test_a_number_that_only_actions_change_is_no_readout():
    clicks = [did("Add", f"- Count {count}", f"+ Count {count + 1}") for count in range(5)]
    assert written(trajectory(*clicks))[-2:] == ["- Count 4", "+ Count 5"]


def test_falling_glyphs_are_one_line():
    def rain(action, old, new):
        gone = (f'- drawn on it: "{old}" "ア"', f'- (and 30 more lines, down to drawn on it: "{old}" "…)')
        return did(action, *gone, *[f'+ drawn on it: "{new}" "イ"'] * 32)

    look = step("screenshot")
    lines = written(trajectory(rain("Faster", "a", "b"), rain(look, "b", "c"), rain(look, "c", "d")))
    assert (len(lines), lines[-1].startswith('"drawn on it: #" changed often')) == (5, True)
