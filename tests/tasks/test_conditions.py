import pytest

import appjudge
from appjudge import Conditions, InputError, Task, read_tasks
from appjudge.calibration.labelling.cases import LabelCase
from appjudge.report.page.methods import _judging
from tests.helpers import cli, write

SHOWS = """<h1>Conditions</h1><p id="p"></p><script>
p.textContent = [innerWidth, navigator.language, new Date().getDate(), new Date().getHours(), Date.now() / 1000]
  .join(" ")</script>"""


def task_with(**conditions):
    return Task.model_validate({"id": "t", "prompt": "p", "conditions": conditions})


@pytest.mark.parametrize(
    ("stated", "date"),
    [
        ({"date": "2025-12-31"}, "2025-12-31T10:00:00+09:00"),
        ({"date": "2025-12-31 00:00", "time_zone": "europe/paris"}, "2025-12-31T00:00:00+01:00"),
        ({"date": "2025-12-31T23:00Z"}, "2026-01-01T08:00:00+09:00"),
        ({"time_zone": "America/Lima"}, "2025-06-11T05:00:00-05:00"),
    ],
)
def test_a_date_is_read_in_the_time_zone_that_is_in_effect(stated, date):
    task = task_with(**stated)
    assert task.conditions.applied_to(Conditions(time_zone="Asia/Tokyo")).date.isoformat() == date
    assert Task.model_validate(task.as_row()) == task


def test_conditions_are_written_back_as_they_are_read(tmp_path):
    text = "- {id: t, prompt: p, conditions: {viewport: 390x844, touch: false, locale: pt_br, location: [-8.5, 2]}}"
    (task,) = read_tasks(write(tmp_path, {"t.yaml": text}) / "t.yaml")
    written = {"viewport": "390x844", "touch": False, "locale": "pt-BR", "location": [-8.5, 2]}
    assert task.as_row()["conditions"] == written
    assert not task.conditions.applied_to(Conditions(touch=True)).touch
    assert "conditions" not in task_with().as_row()


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("viewport: phone", "such as 390x844"),
        ("viewport: 0x844", "from 100 to 8192"),
        ("time_zone: Tokyo", "did you mean Asia/Tokyo"),
        ("locale: jp", "there is no locale 'jp'"),
        ("date: 31/12/2025", "such as 2025-12-31"),
        ("date: 0001-01-01", "the year must be"),
        ("location: [139.7, 35.7]", "the latitude must be"),
        ("location: Paris", "a latitude and a longitude"),
        ("timezone: UTC", "timezone: no such field"),
    ],
)
def test_a_condition_that_cannot_be_met_is_refused(tmp_path, stated, message):
    with pytest.raises(InputError, match=f"line 1, task 't': conditions.*{message}"):
        read_tasks(write(tmp_path, {"t.yaml": f"- {{id: t, prompt: p, conditions: {{{stated}}}}}"}) / "t.yaml")


def test_unknown_fields_get_one_warning_but_a_benchmarks_columns_get_none(tmp_path, caplog):
    rows = [
        {"id": "a", "prompt": "p", "viewport": "390x844", "note": ""},
        {"id": "b", "prompt": "p", "note": ""},
        {"index": 3, "query": "p", "subclass": "Time", "conditions": {"touch": True}},
    ]
    assert read_tasks(write(tmp_path, {"t.json": rows}) / "t.json")[2].conditions.touch
    (warning,) = caplog.messages
    assert f"`viewport` ({tmp_path / 't.json'}, line 1), `note` (" in warning
    assert "1 more task" in warning
    assert "under `conditions`" in warning
    assert "subclass" not in warning


@pytest.mark.browser
@pytest.mark.end_to_end
def test_a_tasks_conditions_override_the_command_lines_in_judging_and_replay(tmp_path):
    def judge(text, **conditions):
        def task(id, text):
            steps = [{"do": "expect", "text": text}]
            return {
                "id": id,
                "prompt": "p",
                "checkpoints": [{"id": "c", "dimension": "static", "text": "t", "steps": steps}],
            }

        tasks = [task("plain", "800 de-DE 2 10 1767315"), task("own", text) | {"conditions": conditions}]
        write(tmp_path, {"tasks.json": tasks, "apps/s/plain.html": SHOWS, "apps/s/own.html": SHOWS})
        options = ("--viewport", "800x600", "--locale", "de-DE", "--time-zone", "Asia/Tokyo", "--date", "2026-01-02")
        assert (
            cli("judge", tmp_path / "tasks.json", tmp_path / "apps", "--out", tmp_path / "run", *options).returncode
            == 0
        )
        return appjudge.Run(tmp_path / "run")

    def marks(run):
        return [(each.key, LabelCase.of(each, run.tasks[each.task]).id) for each in run.manifest.entries]

    run = judge("390 de-DE 31 23", viewport="390x844", date="2025-12-31T23:00")
    assert [record.checkpoints[0].verdict for record in run.records] == ["yes", "yes"]
    assert [each.same for each in appjudge.replay(run, "s", "own", checkpoint="c")] == [True]
    methods = " ".join(_judging(run))
    assert "date 2026-01-02 10:00, time zone Asia/Tokyo, locale de-DE, viewport 800x600" in methods
    assert (
        "In 1 task, the task's own conditions took precedence (viewport 390x844, date 2025-12-31T23:00:00)" in methods
    )

    before, after = marks(run), marks(judge("390 de-DE 31 23", viewport="391x844"))
    assert after[0] == before[0]
    assert not set(after[1]) & set(before[1])


def test_a_bad_option_is_named():
    done = cli("check", "app.html", "--prompt", "p", "--time-zone", "Mars/Olympus")
    assert done.returncode == 2
    assert "--time-zone: there is no time zone" in done.stderr
