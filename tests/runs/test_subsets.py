import pytest

import appjudge
from appjudge import InputError
from appjudge.runs.folder import Layout
from tests.fake_model import diligent
from tests.helpers import in_process, outcomes, write


@pytest.fixture
def given(tmp_path):
    """The apps are empty, so they fail without a page being opened."""
    tasks = [{"id": id, "prompt": f"A {id}."} for id in ("unattempted", "tip", "timer", "todo")]
    apps = {f"apps/{system}/{id}.html": "" for system in ("v1", "v2") for id in ("tip", "timer", "todo")}
    write(tmp_path, {"tasks.json": tasks, **apps})
    return tmp_path / "tasks.json", tmp_path / "apps"


@pytest.mark.parametrize(
    ("options", "apps"),
    [({}, 6), ({"limit": 1}, 2), ({"only_tasks": "todo"}, 2), ({"only_systems": ["v2"], "limit": 2}, 2)],
)
def test_the_estimate_covers_only_the_selection(given, options, apps):
    found = appjudge.estimate(*given, **options)
    assert found.apps + found.identical == apps


def test_a_config_file_can_select(given, tmp_path):
    config = write(tmp_path, {"a.yaml": "task: [tip, todo]\nsystem: v1"}) / "a.yaml"
    assert appjudge.estimate(*given, config=config).apps == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only_tasks": ["tip", "timr"]}, "`only_tasks`: there is no task 'timr'. Did you mean timer"),
        ({"only_systems": ["other"]}, "The systems are v1, v2"),
        ({"only_tasks": ["unattempted"]}, "no system has an app for unattempted"),
        ({"limit": 0}, "at least 1"),
    ],
)
def test_a_bad_selection_is_refused_before_anything_is_written(given, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        appjudge.judge(*given, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.end_to_end
def test_a_subset_drafts_only_its_tasks_says_what_it_is_and_loses_nothing(given, tmp_path, fake):
    fake.answer = diligent({})
    out = tmp_path / "run"

    def judge(**options):
        return appjudge.judge(*given, out=out, models="openai/x", base_url=fake.url, **options)

    first = judge(only_tasks=["timer"], only_systems=["v2"])
    assert (outcomes(first), first.manifest.skipped) == ({"v2/timer": "fail"}, ("unattempted",))
    assert len(fake.of("draft")) == 1
    assert any("subset, with 1 of 6 apps" in note for note in appjudge.rank(first).notes)
    status, errors = in_process("rejudge", out, "--out", tmp_path / "again", "--fail-under", 1)
    assert (status, "in a subset with 1 of 6 apps" in errors) == (1, True)

    whole = judge().records
    assert (len(whole), first.records[0] in whole) == (6, True)
    again = judge(limit=1)
    assert (again.records, again.manifest.subset, len(fake.of("draft"))) == (whole, None, 3)


@pytest.mark.end_to_end
def test_a_run_keeps_the_unselected_apps_whose_records_are_current(given, tmp_path, caplog):
    def judge(**options):
        return appjudge.judge(*given, out=tmp_path / "run", **options)

    (tmp_path / "apps/v1/todo.html").unlink()
    assert str(judge(only_systems="v1").manifest.subset) == "3 of 6 apps"
    assert appjudge.estimate(*given, out=tmp_path / "run", only_systems="v2").apps == 1  # The others are v1's.
    both = judge(only_systems="v2")
    assert (len(both.records), outcomes(both)["v1/todo"], both.manifest.subset) == (6, "unscored", None)
    assert judge(only_tasks="tip").records == both.records

    # An app that has changed drops out, and a record that a fault left unsettled is not judged again.
    faulted = both.record("v2", "todo").model_copy(update={"faults": ("the browser died",)})
    Layout(both.path).record(faulted).write_text(faulted.model_dump_json())
    write(tmp_path, {"apps/v1/timer.html": "<p>A timer"})
    run = judge(only_tasks="tip")
    assert (list(map(str, run.manifest.subset.left_out)), run.pending) == (["v1/timer"], [])
    assert run.record("v2", "todo").faults == faulted.faults
    assert "now leaves them out: v1/timer" in caplog.text
