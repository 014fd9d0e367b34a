"""Nothing is paid for twice, and what is to be paid can be told beforehand."""

import pytest

import appjudge
from appjudge.browser.chromium import Chromium
from appjudge.models.sizes import IMAGE_TOKENS, likely_tokens
from appjudge.tasks.task import DIMENSIONS
from tests.fake_model import FakeModel
from tests.helpers import COUNTER, COUNTER_TASK, cli, outcomes, without_steps, write

pytestmark = pytest.mark.end_to_end


def test_identical_apps_are_judged_once_now_and_later(tmp_path, judge, fake, monkeypatch):
    write(tmp_path, {"apps/wordy/counter.md": f"Here you are.\n\n```html\n{COUNTER}\n```\n"})
    page = appjudge.read_app(tmp_path / "apps/wordy/counter.md").files["index.html"]
    write(tmp_path, {"apps/good/counter.html": page})
    run = judge()
    good, wordy = run.record("good", "counter"), run.record("wordy", "counter")
    assert len(fake.of("review")) == 2
    assert (wordy.same_as, wordy.checkpoints, wordy.reused, wordy.usage.calls) == (
        "good/counter",
        good.checkpoints,
        good.usage,
        0,
    )
    assert (run.evidence(wordy), run.screenshots(wordy).keys()) == (run.evidence(good), run.screenshots(good).keys())
    assert sum(record.usage.calls for record in run.records) == run.spent.calls == len(fake.requests)

    write(tmp_path, {"apps/late/counter.html": page})
    monkeypatch.delattr(Chromium, "start")
    assert (outcomes(judge())["late/counter"], fake.requests) == ("pass", [])


def test_a_new_judge_buys_only_its_own_verdicts_and_each_repeat_gets_replies_of_its_own(judge, fake):
    judge()
    run = judge(models=["openai/gpt-5", "openai/gpt-5-mini", "openai/gpt-5-nano"])
    assert {(request.role, request.body["model"]) for request in fake.requests} == {
        ("judge", "gpt-5-mini"),
        ("judge", "gpt-5-nano"),
    }
    good = run.record("good", "counter")
    assert (good.usage.calls, good.reused.calls) == (2, 3)
    judge(repeats=2)
    assert sorted(fake.roles) == ["judge", "judge", "move", "plan", "plan", "review", "review"]


def test_runs_share_replies_only_when_asked_to_and_only_from_the_same_server(tmp_path, judge, fake):
    write(tmp_path, {"tasks.json": [{"id": "counter", "prompt": "A tally."}]})
    first = judge(cache=tmp_path / "cache")
    second = judge(cache=tmp_path / "cache", out=tmp_path / "second")
    assert (fake.requests, outcomes(second), second.spent.calls) == ([], outcomes(first), 0)
    assert judge(out=tmp_path / "third").spent == first.spent
    other = FakeModel()
    other.answer = fake.answer
    judge(cache=tmp_path / "cache", out=tmp_path / "fourth", base_url=other.url)
    other.close()
    assert len(other.requests) == first.spent.calls


def test_an_estimate_brackets_what_is_then_sent_and_counts_only_what_is_left(tmp_path, judge, fake):
    def estimate():
        return appjudge.estimate(
            tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run", models="openai/gpt-5"
        )

    write(tmp_path, {"apps/same/counter.html": COUNTER})
    before = estimate()
    assert (before.apps, before.identical, (tmp_path / "run").exists()) == (2, 1, False)
    judge()
    sent = sum(
        likely_tokens(each.body["messages"][0]["content"] + each.text) + IMAGE_TOKENS * each.images
        for each in fake.requests
    )
    assert before.low.calls <= len(fake.requests) <= before.high.calls
    assert 0.8 * before.low.input_tokens < sent < before.high.input_tokens
    assert 0 < before.low.cost < before.high.cost
    assert (estimate().apps, estimate().settled, estimate().high.calls) == (0, 3, 0)


def test_a_dry_run_needs_no_key_and_says_when_a_price_is_unknown(tmp_path):
    write(tmp_path, {"tasks.json": [without_steps(COUNTER_TASK)], "apps/a/counter.html": COUNTER})
    done = cli("judge", "tasks.json", "apps", "--out", "run", "--model", "openai/home-made", "--dry-run", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "run").exists()) == (0, False)
    assert ("To judge: 1 app" in done.stdout, "A price is unknown" in done.stdout) == (True, True)


def test_a_holistic_judge_is_estimated_at_one_call_and_three_scores_however_many_checkpoints(tmp_path):
    checkpoints = [{"id": f"c{at}", "dimension": DIMENSIONS[at % 3], "text": "It counts."} for at in range(30)]
    write(tmp_path, {"tasks.json": [COUNTER_TASK | {"checkpoints": checkpoints}], "apps/a/counter.html": COUNTER})
    usual, holistic = (
        appjudge.estimate(tmp_path / "tasks.json", tmp_path / "apps", models="openai/gpt-5", **options).low
        for options in ({}, {"scorer": "holistic"})
    )
    assert usual.calls - holistic.calls == 1
    assert usual.output_tokens - holistic.output_tokens == (30 - 3) * 50
