import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

import appjudge
from appjudge import InputError, Run, SetupError
from appjudge.agents.evidence import Evidence, LoadResult
from appjudge.browser.observations import Snapshot
from appjudge.runs.folder import NOT_COMPARED, Layout
from appjudge.runs.store import open_store
from tests.fake_model import A_DOLLAR_A_CALL, Raw
from tests.helpers import COUNTER, cli, in_process, old_run, write
from tests.preferring import run_of

QUALITY = {"aster": 3, "birch": 2, "cedar": 1}


def reply(choice, first=("page",), second=("page",), reason="App 1 and App 2 differ."):
    return {"evidence_1": first, "evidence_2": second, "reason": reason, "choice": choice}


def by_quality(request):
    one, two = re.findall(r"Quality (\S+)", request.text)
    return reply("app_1" if one > two else "app_2", reason=f"App {1 if one > two else 2} is better.")


def made(path, **sizes):
    """A run whose pages say how good they are."""
    for record in run_of(path, **sizes).records:
        page = Snapshot(lines=(f"Quality {QUALITY[record.system]}{record.sample or ''}",))
        evidence = Evidence(opening=LoadResult(started=True, failed=False, checks=(), snapshot=page))
        write(path, {Layout(path).evidence(record): evidence.model_dump_json()})
    return path


def change(path, system, **fields):
    record = Run(path).record(system, "t0")
    write(path, {Layout(path).record(record): record.model_copy(update=fields).model_dump_json()})


def winners(run):
    """For each pair, in the order of its systems' names, the system that won or else the result."""
    return {
        (each.task, *sorted((each.a.system, each.b.system))): {"model_a": each.a.system, "model_b": each.b.system}.get(
            each.winner, each.winner
        )
        for each in run.preferences
    }


@pytest.fixture
def run(tmp_path):
    return made(tmp_path / "run", tasks=1)


@pytest.fixture
def prefer(fake):
    fake.answer = by_quality

    def call(run, **options):
        fake.requests.clear()
        return appjudge.prefer(run, **{"models": "openai/gpt-5", "base_url": fake.url} | options)

    return call


def test_each_pair_is_asked_blind_in_both_orders_and_only_once(run, prefer, fake):
    done = prefer(run)

    assert sorted(winners(done).values()) == ["aster", "aster", "birch"]
    assert len({request.text for request in fake.requests}) == len(fake.requests) == 6
    assert not re.search("aster|birch|cedar", json.dumps([request.body for request in fake.requests]))
    for each in done.preferences:
        assert {choice.reason for choice in each.choices} == {f"App {each.winner[-1].upper()} is better."}
    assert (done.spent.calls, done.spent_on_preferences.calls) == (0, 6)
    assert prefer(run).preferences == done.preferences
    assert not fake.requests


@pytest.mark.parametrize("format", [1, 2])
def test_a_stored_run_is_shown_with_each_apps_verdicts_steps_and_screenshots(tmp_path, prefer, fake, format):
    run = old_run(tmp_path, format)
    before = appjudge.export(run)

    def answer(request):
        first_is_broken = "NOT MET" in request.text.partition("# App 2")[0]
        cited = [["t2.2", "t77.1"], ["counts", "phone"]]
        return reply("app_2", *cited) if first_is_broken else reply("app_1", *reversed(cited))

    fake.answer = answer
    done = prefer(run)

    assert winners(done) == {("counter", "bad", "good"): "good", ("note", "bad", "good"): None}
    counter = done.preferences[0]
    for choice in counter.choices:
        cited = {counter.a.system: choice.evidence_a, counter.b.system: choice.evidence_b}
        assert cited == {"bad": ("t2.2",), "good": ("counts", "phone")}
    assert [request.images for request in fake.requests] == [6, 6]
    assert appjudge.export(run) == before


def test_a_judge_that_takes_no_images_is_told_so_and_cannot_cite_them(tmp_path, prefer, fake):
    fake.replies(reply("tie", ["page", "phone"]))

    done = prefer(old_run(tmp_path), models="openai/gpt-5,images=no")

    assert all("shown no screenshots" in each.text and not each.images for each in fake.requests)
    assert {(each.evidence_a, each.evidence_b) for each in done.preferences[0].choices} == {(("page",), ("page",))}
    assert "cannot weigh how the apps look" in done.preference_settings.warnings[0]


def test_an_answer_that_cites_nothing_gets_one_repair_and_is_then_undecided_until_resumed(tmp_path, prefer, fake):
    run = made(tmp_path / "run", systems=("aster", "birch"), tasks=1)
    fake.replies(reply("app_1", second=["t9.9"]))

    assert list(winners(prefer(run)).values()) == [None]
    assert sorted("must each name an id" in each.text for each in fake.requests) == [False, False, True, True]

    fake.answer = lambda request: by_quality(request) if "must each name" in request.text else reply("app_1", [])
    assert list(winners(prefer(run)).values()) == ["aster"]


def test_a_judge_that_cannot_tell_leaves_the_pair_undecided_and_is_not_asked_again(run, prefer, fake):
    fake.replies(reply("unknown", [], []))

    assert set(winners(prefer(run)).values()) == {None}
    prefer(run)
    assert not fake.requests


def test_a_failed_order_is_undecided_and_only_it_is_asked_again(run, prefer, fake):
    def fails_with_aster_before_birch(request):
        return Raw(status=500) if re.findall(r"Quality (\d)", request.text) == ["3", "2"] else by_quality(request)

    fake.answer = fails_with_aster_before_birch
    assert winners(prefer(run))["t0", "aster", "birch"] is None

    fake.answer = by_quality
    assert winners(prefer(run))["t0", "aster", "birch"] == "aster"
    assert len(fake.requests) == 1


def test_a_stop_between_the_two_orders_loses_no_reply_and_the_cap_counts_earlier_calls(run, prefer, fake):
    stopped = prefer(run, models=A_DOLLAR_A_CALL, max_cost=1.5)

    assert stopped.stopped
    assert len(fake.requests) == 1
    assert [each.reason for each in stopped.preferences] == [NOT_COMPARED] * 3
    assert prefer(run, models=A_DOLLAR_A_CALL, max_cost=1.5).stopped
    assert not fake.requests

    done = prefer(run, models=A_DOLLAR_A_CALL, max_cost=7)
    assert not done.stopped
    assert len(fake.requests) == 5
    assert [each.usage.cost for each in done.preferences] == [2, 2, 2]


@pytest.mark.parametrize(
    ("aster", "birch", "winner"),
    [(False, True, "birch"), (True, False, "aster"), (False, False, "tie (bothbad)"), (None, False, None)],
)
def test_a_pair_with_an_app_that_did_not_start_costs_no_call(tmp_path, prefer, fake, aster, birch, winner):
    run = made(tmp_path / "run", systems=("aster", "birch"), tasks=1)
    change(run, "aster", started=aster)
    change(run, "birch", started=birch)

    assert list(winners(prefer(run)).values()) == [winner]
    assert not fake.requests


def test_apps_with_the_same_files_tie_at_no_cost(tmp_path, prefer, fake):
    run = made(tmp_path / "run", systems=("aster", "birch"), tasks=1)
    write(run, dict.fromkeys(run.glob("apps/*/files/index.html"), COUNTER))

    assert list(winners(prefer(run)).values()) == ["tie"]
    assert not fake.requests


def test_an_app_that_is_judged_again_loses_its_preferences_and_no_others(run, prefer, fake):
    prefer(run)
    change(run, "cedar", judged_at=datetime.now(UTC))

    assert sorted(map(str, winners(Run(run)).values())) == ["None", "None", "aster"]
    assert sorted(winners(prefer(run)).values()) == ["aster", "aster", "birch"]
    assert not fake.requests  # Its evidence is the same, so the cache has the replies.


def test_guidance_reaches_the_judge_and_is_kept_when_no_model_is_named(run, prefer, fake, tmp_path):
    prefer(run)
    write(tmp_path, {"guidance.md": "Plain designs are best."})

    guided = prefer(run, guidance=tmp_path / "guidance.md")

    assert ["Plain designs are best." in each.text for each in fake.requests] == [True] * 6
    assert prefer(run, models=(), base_url=None).preference_settings == guided.preference_settings
    assert not fake.requests


def test_a_wrong_key_leaves_the_earlier_preferences_in_force(run, prefer, fake):
    before = prefer(run).preferences
    fake.replies(Raw("Incorrect API key provided", status=401))

    with pytest.raises(SetupError, match="refused the key"):
        prefer(run, models="openai/gpt-5-mini")
    assert Run(run).preferences == before


def test_a_shared_cache_serves_another_run(run, prefer, fake, tmp_path):
    first = prefer(run, cache=tmp_path / "cache")

    assert winners(prefer(made(tmp_path / "other", tasks=1), cache=tmp_path / "cache")) == winners(first)
    assert not fake.requests


def test_a_judge_that_is_a_contestant_is_flagged(run, prefer, caplog):
    prefer(run, models="openai/birch")

    assert "seems also to be the system 'birch'" in caplog.text


def test_the_runs_own_judge_is_used_only_if_its_server_is_safe(tmp_path, fake):
    run = old_run(tmp_path, 2)
    manifest = (run / "run.json").read_text()
    fake.replies(reply("tie"))

    write(run, {"run.json": re.sub(r"http://127[^\"]+", "https://models.example/v1", manifest)})
    with pytest.raises(InputError, match=r"which would be sent your OPENAI_API_KEY.*base_url=https://models\.example"):
        appjudge.estimate_preferences(run)

    write(run, {"run.json": re.sub(r"http://127[^\"]+", fake.url, manifest)})
    assert appjudge.prefer(run).preferences[0].winner == "tie"


@pytest.mark.parametrize(
    ("systems", "flags", "message"),
    [
        (("aster", "birch"), [], "judged with no model, and preferences need one. Name the judge with --model"),
        (("aster", "birch"), ["--opponents", 0], "--opponents must be at least 1"),
        (("aster",), [], "no task has two apps to compare"),
    ],
)
def test_what_cannot_be_compared_gets_a_message_and_nothing_is_written(tmp_path, systems, flags, message):
    run = made(tmp_path / "run", systems=systems, tasks=1)

    status, errors = in_process("prefer", run, *flags)

    assert status == 2
    assert message in errors
    assert not (run / "preferences").exists()


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("no picture")])
def test_damaged_screenshots_are_named_and_nothing_is_paid(tmp_path, prefer, fake, damage):
    run = old_run(tmp_path)
    for file in run.glob("evidence/*/*.jpg"):
        damage(file)

    with pytest.raises(InputError, match=r"the evidence of \w+/counter is missing or damaged"):
        prefer(run)
    assert not fake.requests


def test_a_run_that_is_being_written_is_refused(run, prefer):
    with open_store(run), pytest.raises(InputError, match="another process is writing this run"):
        prefer(run)


def test_the_estimate_counts_the_calls_that_are_left_and_writes_nothing(tmp_path, prefer, fake):
    run = made(tmp_path / "run", tasks=9)
    change(run, "cedar", started=False)

    estimate = appjudge.estimate_preferences(run, models=["openai/gpt-5", "anthropic/claude-sonnet-4-5"])

    assert (estimate.pairs, estimate.settled, estimate.low.calls) == (25, 2, 100)
    assert 0 < estimate.low.cost < estimate.high.cost
    assert not (run / "preferences").exists()


def test_one_systems_samples_are_compared_and_give_training_pairs(tmp_path, fake):
    run = made(tmp_path / "run", systems=("aster",), tasks=1, samples="123")
    fake.answer = by_quality

    assert in_process("prefer", run, "--model", "openai/gpt-5", "--base-url", fake.url)[0] == 0

    rows = map(json.loads, appjudge.export(run, "dpo").splitlines())
    numbers = [[re.search(r"<!-- (\d)", row[side][0]["content"])[1] for side in ("chosen", "rejected")] for row in rows]
    assert sorted(numbers) == [["1", "0"], ["2", "0"], ["2", "1"]]


@pytest.mark.end_to_end
def test_the_command_ranks_the_systems_and_counts_the_answers_that_follow_the_order(tmp_path, fake):
    run = made(tmp_path / "run", tasks=2)
    fake.answer = lambda request: by_quality(request) if "Quality 3" in request.text else reply("app_1")

    done = cli("prefer", run, "--model", "openai/gpt-5", "--base-url", fake.url)

    assert done.returncode == 0
    assert done.stdout.index("aster") < done.stdout.index("birch")
    assert "6 pairs: 4 with a winner, 2 tied, 0 both bad, 0 undecided." in done.stdout
    assert re.search(r"order in 2 of 6 judged pairs, which makes a tie: 33% \(95% interval \d+% to \d+%\)", done.stdout)
