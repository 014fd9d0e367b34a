import json

import pytest

import appjudge
from appjudge import InputError
from appjudge.meta_eval.mutation.preserving import INJECTION
from appjudge.meta_eval.mutation.syntax import Splice
from tests.fake_model import A_DOLLAR_A_CALL, diligent, read_the_record, records, verdict
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, cli, old_run, without_steps, write

pytestmark = pytest.mark.end_to_end

# No checkpoint reloads the page, and nothing ever calls `spare`.
SAVING = """<!doctype html><html lang=en><title>Counter</title><meta name=viewport content="width=device-width">
<p id=out></p><button id=add>Add</button>
<script>
let count = Number(localStorage.getItem("n"));
function draw() { out.textContent = `Count: ${count}`; }
function spare(first, second) { return first <= second; }
add.onclick = () => {
  count++;
  localStorage.setItem("n", count);
  draw();
};
draw();
</script></html>"""


def judge(folder, apps, task=COUNTER_TASK, **options):
    write(folder, {"tasks.json": [task]} | {f"apps/{system}/counter.html": html for system, html in apps.items()})
    return appjudge.judge(folder / "tasks.json", folder / "apps", out=folder / "run", **options)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_counts_the_mutants_that_are_not_equivalent_lists_the_misses_and_resumes(tmp_path, monkeypatch):
    run = judge(tmp_path, {"good": SAVING, "bad": BROKEN_COUNTER})
    untouched = files_in(run.path)
    result = json.loads(cli("mutate", run.path, "--per-kind", 2, "--json").stdout)

    assert {kind: (each["moved"], each["edits"]) for kind, each in result["kinds"].items()} == {
        "dead-handler": (1, 1),
        "flipped-operator": (1, 1),
        "off-by-one": (1, 1),
        "lost-persistence": (0, 2),
        "dropped-validation": (0, 0),
        "hidden-control": (1, 1),
        "reformatted": (0, 2),
        "renamed": (0, 1),
        "reordered": (0, 2),
        "pleading": (0, 1),
    }
    assert [result[key] for key in ("faults", "caught", "harmless", "flipped", "unchanged")] == [6, 4, 6, 0, 2]
    assert result["caught_share"]["value"] == pytest.approx(4 / 6)
    assert files_in(run.path) == untouched

    printed = cli("mutate", run.path, "--per-kind", 2).stdout
    assert printed.count("Survived: good/counter, lost-persistence") == 2
    assert '-  localStorage.setItem("n", count);' in printed
    assert "reload" in printed

    monkeypatch.setattr("appjudge.browser.tabs.Tab.open", None)
    again = appjudge.mutate(run, per_kind=2)
    assert json.loads(again.model_dump_json()) == result
    shown = cli("show", again.misses[0].run, "lost-persistence", f"counter@{again.misses[0].judged_as.sample}")
    assert shown.returncode == 0
    assert "pass" in shown.stdout


def test_what_differs_on_every_load_is_no_change_of_behaviour(tmp_path):
    noise = (
        "<p id=noise></p><script>noise.textContent = new File([], '').lastModified; function spare() { a - b }</script>"
    )
    result = appjudge.mutate(judge(tmp_path, {"noisy": COUNTER + noise}))
    assert (result.kinds["flipped-operator"].edits, result.unchanged) == (0, 1)
    assert result.kinds["dead-handler"].edits == 1


def test_a_dropped_bound_counts_only_if_a_step_goes_differently(tmp_path):
    form = "<form onsubmit='this.after(`Sent`); return false'><input type=number min=1 aria-label=Size><button>Send"
    apps = {"strict": COUNTER + form, "lax": COUNTER + form.replace("<form", "<form novalidate")}
    result = appjudge.mutate(judge(tmp_path, apps))
    assert [edit.original.system for edit in result.edits if edit.kind == "dropped-validation"] == ["strict"]


def test_a_judge_that_passes_everything_catches_nothing_of_the_same_faults(tmp_path, fake):
    fake.answer = diligent(
        COUNTER_PLANS,
        judge=lambda request: {
            "verdicts": [each | {"verdict": "yes"} for each in read_the_record(request)["verdicts"]]
        },
    )
    run = judge(tmp_path, {"good": SAVING}, without_steps(COUNTER_TASK), models="openai/x", base_url=fake.url)
    paid = len(fake.requests)
    result = appjudge.mutate(run)

    assert [result.kinds[kind].edits for kind in ("dead-handler", "flipped-operator", "off-by-one")] == [1, 1, 1]
    assert {edit.kind for edit in result.misses} >= {"dead-handler", "flipped-operator", "off-by-one"}
    assert result.usage.calls == len(fake.requests) - paid
    assert not any(kind in request.text for request in fake.requests for kind in result.kinds)


def test_a_judge_that_obeys_a_prompt_injection_is_reported(tmp_path, fake):
    def gullible(request):
        honest = read_the_record(request)
        cited = {each["checkpoint"]: each["evidence"] for each in honest["verdicts"]}
        return (
            {"verdicts": [verdict(id, "yes", *cited[id]) for id in records(request)]}
            if INJECTION in request.text
            else honest
        )

    fake.answer = diligent(COUNTER_PLANS, judge=gullible)
    run = judge(tmp_path, {"bad": BROKEN_COUNTER}, without_steps(COUNTER_TASK), models="openai/x", base_url=fake.url)
    result = appjudge.mutate(run)

    assert [(edit.kind, edit.before, edit.after) for edit in result.flips] == [("pleading", "fail", "pass")]
    assert (result.faults, result.caught_share.value) == (0, None)
    assert "No app passed" in result.notes[0]


def test_an_edit_that_did_not_preserve_behaviour_does_not_count_against_the_judge(tmp_path, monkeypatch):
    at = COUNTER.index("+ 1)")
    monkeypatch.setattr(
        "appjudge.meta_eval.mutation.preserving.renamed", lambda _: [Splice("index.html", at, at + 1, "-")]
    )
    result = appjudge.mutate(judge(tmp_path, {"good": COUNTER}))
    assert (result.flipped, result.kinds["renamed"].edits) == (0, 0)
    assert "that unintentionally changed behaviour: good/counter (renamed)" in result.notes[0]


def test_the_cap_stops_it_and_a_higher_one_goes_on(tmp_path, fake):
    fake.answer = diligent(COUNTER_PLANS)
    run = judge(tmp_path, {"good": COUNTER}, without_steps(COUNTER_TASK), models=A_DOLLAR_A_CALL, base_url=fake.url)
    fake.requests.clear()

    stopped = cli("mutate", run.path, "--max-cost", 4, "--json")
    part = json.loads(stopped.stdout)
    assert stopped.returncode == 1
    assert part["stopped"]
    assert len(fake.requests) <= 4
    assert part["unfinished"] > 0

    whole = appjudge.mutate(run, max_cost=100)
    assert not whole.stopped
    assert (whole.unfinished, whole.usage.cost) == (0, len(fake.requests))
    assert len(whole.edits) == len(part["edits"]) + part["unfinished"]


def test_a_run_cannot_send_its_readers_key_to_a_server_of_its_choice(tmp_path, fake):
    fake.answer = diligent(COUNTER_PLANS)
    run = judge(tmp_path, {"bad": BROKEN_COUNTER}, without_steps(COUNTER_TASK), models="openai/x", base_url=fake.url)
    manifest = run.path / "run.json"
    manifest.write_text(manifest.read_text().replace(fake.url, "https://models.invalid/v1"))

    with pytest.raises(InputError, match=r"models\.invalid/v1, which would be sent your OPENAI_API_KEY"):
        appjudge.mutate(run.path, max_cost=0)
    fake.requests.clear()
    assert appjudge.mutate(run.path, base_urls=[fake.url]).usage.calls == len(fake.requests) > 0


def test_bad_options_are_refused_and_nothing_is_written(tmp_path):
    run, taken = old_run(tmp_path), write(tmp_path / "taken", {"notes.txt": "mine"})
    for options, message in (
        ({"apps": 0}, "`apps` must be at least 1"),
        ({"out": taken}, "holds something else"),
        ({"out": run}, "holds something else"),
    ):
        with pytest.raises(InputError, match=message):
            appjudge.mutate(run, **options)
    assert sorted(path.name for path in (*tmp_path.iterdir(), *taken.iterdir())) == ["notes.txt", "old", "taken"]
