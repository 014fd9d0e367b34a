import json
import re

import pytest
from markdown_it import MarkdownIt

import appjudge
from appjudge import App, InputError, Run
from appjudge.calibration.changes.results import AppChange, Caveat, CheckpointChange
from appjudge.runs.folder import Layout
from appjudge.tasks.selection import Subset
from tests.calibration.labelling.helpers import CHECKPOINTS, stored_run
from tests.helpers import in_process, old_run

URL = "http://127.0.0.1:1/"


@pytest.fixture
def make(tmp_path):
    """A run with a letter for each task: pass, fail, unscored, or missing."""

    def run(name, outcomes, systems=("v1",), source="", **options):
        return stored_run(
            tmp_path / name,
            len(outcomes),
            systems,
            votes=lambda entry, _: [{"p": "yes", "f": "no", "u": "unknown"}[outcomes[int(entry.task[1:])]]],
            app=lambda _, task: outcomes[int(task[1:])] != "m" and App({"index.html": f"<p>{source}".encode()}),
            **options,
        )

    return run


def edited(run, **fields):
    Layout(run.path).manifest.write_text(run.manifest.model_copy(update=fields).model_dump_json())
    return Run(run.path)


def states(changes):
    return {str(each): (each.old, each.new) for each in changes}


def caveats(comparison):
    return " ".join(f"{each.text} {each.names}" for each in comparison.caveats)


def test_every_way_of_no_longer_passing_is_a_regression_under_its_own_name(make):
    old, new = make("old", "pppfufpp"), make("new", "fumppup", ("v2",), source="new")
    found = appjudge.compare(old, new)
    assert {str(each): each.new for each in found.regressions} == {
        "v2/t0": "fail", "v2/t1": "unscored", "v2/t2": "missing", "v2/t7": "dropped",
    }  # fmt: skip
    assert states(found.improvements) == {"v2/t3": ("fail", "pass"), "v2/t4": ("unscored", "pass")}
    assert states(found.other_changes) == {"v2/t5": ("fail", "unscored")}
    assert [(each.id, each.old, each.new) for each in found.regressions[0].checkpoints][1] == ("counts", "yes", "no")
    assert (found.passed_before, found.caveats) == (5, ())
    status, errors = in_process("compare", old.path, new.path, "--fail-on-regression")
    assert (status, "1 fail, 1 unscored, 1 missing, 1 dropped" in errors) == (1, True)
    assert in_process("compare", old.path, new.path, "--format", "csv")[0] == 0
    assert json.loads(appjudge.render(found, "json"))["ok"] is False


def test_the_difference_is_new_minus_old_with_the_interval_that_rank_gives(make, tmp_path):
    was, now = "p" * 14 + "ff", "pppu" + "f" * 11 + "p"
    old, new = make("old", was), make("new", now)
    rows = [
        f"{name},t{at},{ {'p': 1, 'f': 0, 'u': ''}[letter] }\n"
        for name, letters in (("old", was), ("new", now))
        for at, letter in enumerate(letters)
    ]
    (table := tmp_path / "scores.csv").write_text("".join(["system,task,score\n", *rows]))
    (pair,) = appjudge.rank(table).pairs
    (down,), (up,) = appjudge.compare(old, new).systems, appjudge.compare(new, old).systems
    assert (down.old, down.new, down.difference, down.separated) == (14 / 16, 4 / 16, -10 / 16, True)
    assert (down.low, down.high) == (-pair.high, -pair.low) == (-up.high, -up.low)


def test_an_unfinished_run_misses_the_gate_even_with_no_regression(make):
    old, new = make("old", "pf"), make("new", "pf")
    assert in_process("compare", old.path, new.path, "--fail-on-regression")[0] == 0
    Layout(new.path).record(new.records[1]).unlink()
    status, errors = in_process("compare", old.path, new.path, "--fail-on-regression")
    assert (status, "unfinished, with 1 app" in errors) == (1, True)
    assert "old run is unfinished" in caveats(appjudge.compare(new.path, old))


def test_a_baseline_that_a_fault_left_unscored_is_named_as_hiding_regressions(make):
    old = make("old", "uu")
    faulted = old.records[0].model_copy(update={"faults": ("the model's server is down",)})
    Layout(old.path).record(faulted).write_text(faulted.model_dump_json())
    (caveat,) = appjudge.compare(old.path, make("new", "ff", source="new")).caveats
    assert ("regression in them is unseen" in caveat.text, caveat.names) == (True, ("v1/t0",))


def test_runs_with_nothing_in_common_are_refused(make, tmp_path):
    with pytest.raises(InputError, match="no system in common"):
        appjudge.compare(make("a", "p", ("a", "b")), make("c", "p", ("c",)))
    with pytest.raises(InputError, match="no task in common"):
        appjudge.compare(make("first", "pm"), make("second", "mp"))


def test_a_dropped_system_is_a_regression_and_one_that_was_not_selected_can_be_left_out(make):
    old, new = make("old", "p", ("a", "b")), make("new", "p", ("a",))
    assert states(appjudge.compare(old, new, allow_subset=True).regressions) == {"b/t0": ("pass", "dropped")}
    new = edited(new, subset=Subset(size=1, left_out=[{"system": "b", "task": "t0"}]))
    assert states(appjudge.compare(old, new).regressions) == {"b/t0": ("pass", "not selected")}
    allowed = appjudge.compare(old, new, allow_subset=True)
    assert (allowed.ok, allowed.passed_before, "subset, with 1 of 2 apps" in caveats(allowed)) == (True, 1, True)


def test_samples_are_matched_by_name_or_else_in_order(make):
    def sampled(name, outcomes, samples):
        run = make(name, outcomes)
        run.records = [
            each.model_copy(update={"task": "t0", "sample": sample})
            for each, sample in zip(run.records, samples, strict=True)
        ]
        run.all_records = run.records
        return run

    old = sampled("old", "ppf", "012")
    found = appjudge.compare(old, sampled("new", "pf", "21"))
    assert states(found.regressions) == {"v1/t0@1": ("pass", "fail"), "v1/t0@0": ("pass", "dropped")}
    assert (found.systems[0].old, found.systems[0].new) == (pytest.approx(2 / 3), 0.5)
    assert states(appjudge.compare(old, sampled("renamed", "pfp", "abc")).regressions) == {"v1/t0@b": ("pass", "fail")}


def test_a_change_that_the_app_did_not_cause_is_put_down_to_its_cause(make):
    old, noisy = make("old", "p"), make("noisy", "f")
    assert "judge's noise" in caveats(appjudge.compare(old, noisy))

    other = make("other", "f", models=("openai/b",))
    other = edited(other, method=1, settings=other.settings.model_copy(update={"threshold": 0.9}))
    found = caveats(appjudge.compare(old, other))
    assert re.search(r"models \(openai/a, then openai/b\).*threshold \(0.8, then 0.9\).*method", found)
    assert "noise" not in found

    redrafted = make("redrafted", "f", checkpoints=[CHECKPOINTS[0], CHECKPOINTS[1] | {"text": "It resets."}])
    Layout(redrafted.path).drafts.touch()
    comparison = appjudge.compare(old, redrafted)
    (change,) = comparison.regressions
    assert (change.task_changed, change.identical, [each.id for each in change.checkpoints]) == (True, True, ["starts"])
    assert ("copy of the old run" in caveats(comparison), "noise" in caveats(comparison)) == (True, False)


def test_an_app_at_the_same_url_is_not_taken_for_identical(tmp_path):
    old, new = (
        stored_run(tmp_path / said, 1, ["app"], votes=lambda *_, said=said: [said], app=lambda *_: App.at(URL))
        for said in ("yes", "no")
    )
    assert [each.identical for each in appjudge.compare(old, new).regressions] == [False]


def test_an_overrule_is_shown_and_does_not_open_the_gate(make):
    old, new = make("old", "p"), make("new", "f")
    appjudge.label.overrule(new.path, "v1", "t0", verdict="pass", reason="It works.")
    assert [each.overruled for each in appjudge.compare(old, new).regressions] == ["pass"]


def test_a_run_of_format_1_can_be_the_baseline(tmp_path):
    found = appjudge.compare(old_run(tmp_path / "a", 1), old_run(tmp_path / "b", 2))
    assert (found.ok, found.passed_before > 0, [each.system for each in found.systems]) == (True, True, ["bad", "good"])


def test_the_markdown_fits_in_a_comment_and_keeps_all_foreign_text_in_code(make):
    text = "EVIL @octocat #1 | <img src=x> ``` ` ![a](http://a.example) \n\n# EVIL \u202e" * 4
    checkpoints = [CheckpointChange(id=text, text=text, old="yes", new="no", reason=text)] * 20
    change = AppChange(system=text, task=text, old="pass", new="fail", reason=text[1:], checkpoints=checkpoints)
    run = make("run", "p")
    small = appjudge.compare(run, run)
    large = dict.fromkeys(("regressions", "improvements", "other_changes"), (change,) * 99) | {
        "systems": (small.systems[0].model_copy(update={"system": text, "old_system": text[1:]}),) * 99,
        "caveats": (Caveat(text="Tasks", names=[text[at:] for at in range(20)]),) * 3,
    }
    markdown = appjudge.render(small.model_copy(update=large), "markdown")
    assert len(markdown) < 65_536
    outside = re.sub(r"<code>.*?</code>", "", MarkdownIt().enable("table").render(markdown))
    assert ("EVIL" in markdown, re.findall("EVIL|[@#|`]|img|http", outside)) == (True, [])
    assert "\u202e" not in markdown
