import pytest

from appjudge import AppContext, Task, app_from_reply
from appjudge.agents.checks import source
from tests.helpers import COUNTER, COUNTER_TASK, page


def with_extra(html):
    return COUNTER.replace("</html>", f"{html}</html>")


def failed(evidence):
    return {check.name: check.detail for check in evidence.checks if check.passed is not True}


@pytest.mark.parametrize(
    ("extra", "check", "detail", "outcome"),
    [
        ("<script>function f( {</script>", "parses", "SyntaxError", "fail"),
        ("<script>let a; let a;</script>", "parses", "already been declared (index.html:3)", "fail"),
        ("<button onclick='for (;;);'>Other</button>", "responds", 'click "Other"', "fail"),
        ("<button onclick='for (;;) alert(1)'>Other</button>", "responds", "loop of dialogs", "fail"),
        (
            "<input type=number aria-label=N id=size><button onclick='this.after(` ${0 / size.value} each`)'>Share</button>",
            "outputs",
            "NaN",
            "pass",
        ),
        ("<script>JSON.parse('{')</script>", "errors", "SyntaxError", "pass"),
        ("<button onclick='Promise.reject(new Error(`no`))'>Other</button>", "errors", "Error: no at t3.2", "pass"),
        ("<img src=logo.png alt=Logo>", "resources", "/logo.png", "pass"),
        ("<p>Total: NaN</p>", "values", "Total: NaN", "pass"),
        ("<p style='width: 900px'>Wide</p>", "overflow", "at 375 px", "pass"),
        ("<p style='color: #eee'>Faint</p>", "accessibility", "color-contrast", "pass"),
    ],
)
async def test_each_check_finds_its_own_fault_and_only_critical_ones_fail_the_app(
    judged, extra, check, detail, outcome
):
    evidence, _, result = await judged(with_extra(extra), COUNTER_TASK, hang_seconds=1)
    assert list(failed(evidence)) == [check]
    assert detail in failed(evidence)[check]
    assert result.outcome == outcome


@pytest.mark.parametrize(
    "extra",
    [
        "",
        "<button>Copy</button><button type=reset>Reset</button>",
        "<link rel=stylesheet href='https://fonts.invalid/css?family=Inter'><img alt='' src='https://photos.invalid/1'>",
        "<button onclick=\"fetch('https://api.invalid/')\">Sync</button>",
        "<script type=text/template><% if ( %></script><p>The slope is undefined here.</p>",
    ],
)
async def test_what_is_not_the_apps_fault_trips_no_check(judged, extra):
    evidence, _, result = await judged(with_extra(extra), COUNTER_TASK)
    assert (failed(evidence), result.outcome) == ({}, "pass")


async def test_a_slow_step_is_not_a_hang(judged, monkeypatch):
    monkeypatch.setattr("appjudge.browser.page._PATIENT_FACTOR", 100)
    slow = "const until = __appjudge.native.now() + 4000; while (__appjudge.native.now() < until);"
    evidence, checkpoints, result = await judged(
        COUNTER.replace('onclick="', f'onclick="{slow}'), COUNTER_TASK, hang_seconds=0.25
    )
    assert evidence.trials_of("counts")[0].steps[-1].status == "hang"
    assert (result.outcome, checkpoints["counts"].verdict) == ("pass", "yes")


async def test_a_failure_after_a_request_that_we_blocked_is_unknown(judged):
    app = COUNTER.replace('onclick="', "onclick=\"fetch('https://api.invalid/n').then(() => { ").replace(
        '1)">', '1) })">'
    )
    _, _, result = await judged(app, COUNTER_TASK)
    assert result.outcome == "unscored"
    assert "https://api.invalid/n" in result.reason


@pytest.mark.parametrize(
    ("app", "complete"),
    [
        (page("<html><body><script>function add() { const x = [1, 2"), False),
        (page("<html><style>p { color"), False),
        (page("<html><body><div><button onclick='ad"), False),
        (page("<html><body><main><p>Half a sent"), False),
        (app_from_reply("```html\n<html><body><p>Hi</p>"), False),
        (app_from_reply("#### index.html\n```html\n<p>Hi</p>\n```\n#### a.css\n```css\np { color"), False),
        (app_from_reply("```html\n<html><body><p>Hi</p></body></html>"), True),
        (page("<!doctype html><p>End tags are optional<li>Here too"), True),
        (page("<html><body><div><script>let a = '<div>'</script>"), True),
        (page("<html><body><div><![odd]><p>1 < 2</body></html>"), True),
    ],
)
def test_cut_off_source_is_told_from_html_that_only_omits_end_tags(app, complete):
    assert source.complete.function(AppContext.of(Task(id="t", prompt="p"), app, None), None).passed == complete
