import threading

import pytest

from appjudge import App, app_from_reply
from tests.fake_model import Raw, diligent, read_the_record, records, verdict
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, page, without_steps

TASK = without_steps(COUNTER_TASK)
CANVAS = "<canvas id=c></canvas><script>c.getContext('2d').fillRect(9, 9, 40, 40)</script>"


async def test_a_first_plan_that_works_takes_three_calls(judged, fake, models):
    fake.answer = diligent(COUNTER_PLANS)
    _, checkpoints, result = await judged(COUNTER, TASK, models())
    assert (result.outcome, fake.roles) == ("pass", ["review", "plan", "judge"])
    assert (checkpoints["starts"].evidence, checkpoints["counts"].evidence) == (("page",), ("t2.2",))


async def test_scripted_checkpoints_cost_no_call_even_with_a_model(judged, fake, models):
    _, _, result = await judged(COUNTER, COUNTER_TASK, models())
    assert (result.outcome, fake.requests) == ("pass", [])


async def test_with_no_model_what_needs_one_is_unscored(judged):
    _, _, result = await judged(COUNTER, TASK)
    assert (result.outcome, result.reason) == (
        "unscored",
        "starts, counts: it has no steps, so it needs a model",
    )


async def test_the_two_first_agents_run_side_by_side_and_join_once(judged, fake, models):
    both_in_flight = threading.Barrier(2, timeout=60)

    def meet(reply):
        return lambda _: (both_in_flight.wait(), reply)[1]

    review, describe = meet({"guide": "Press Add.", "findings": [], "leads": []}), meet({"description": "A square."})
    fake.answer = diligent(COUNTER_PLANS, review=review, describe=describe)
    await judged(COUNTER + CANVAS, TASK, models())
    assert (sorted(fake.roles[:2]), fake.roles[2:]) == (["describe", "review"], ["plan", "judge"])
    assert "Press Add." in fake.of("plan")[0].text
    assert "A square." in fake.of("judge")[0].text


async def test_a_drawing_is_described_without_sight_of_the_request(judged, fake, models):
    fake.answer = diligent(COUNTER_PLANS)
    await judged(COUNTER + CANVAS, TASK, models())
    (request,) = fake.of("describe")
    assert request.images == 1
    assert "counter" not in str(request.body).lower()


@pytest.mark.parametrize(
    ("app", "outcome", "reason"),
    [
        (App(), "fail", "it is empty"),
        (app_from_reply("I cannot do that."), "fail", "the reply has no app in it"),
        (page("<div id=root></div><script>start()</script>"), "fail", "the page is empty (ReferenceError: start"),
        (page("<h1>Hi</h1><script>for (;;);</script>"), "fail", "while loading, the page stopped responding"),
        (page("<script src='https://cdn.invalid/p5.js'></script>" + COUNTER), "unscored", "https://cdn.invalid/p5.js"),
        (page("<script src='https://cdn.invalid/p5.js'></script><script>f(1,"), "fail", "cut off"),
        (
            page("<script>fetch('https://api.invalid/').then((r) => draw(r))</script>"),
            "unscored",
            "has no network here",
        ),
        (
            page("<script type=module src=main.tsx></script>", package_json='{"dependencies": {"vite": "7"}}'),
            "fail",
            "vite@7, which does not exist",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_app_that_does_not_start_costs_no_call(judged, fake, models, app, outcome, reason):
    _, checkpoints, result = await judged(app, TASK, models(), hang_seconds=1)
    assert (result.outcome, fake.requests, list(checkpoints)) == (outcome, [], ["starts", "counts"])
    assert reason in result.reason


async def test_an_unknown_checkpoint_goes_back_once_with_the_reason(judged, fake, models):
    def undecided(request):
        return {"verdicts": [verdict(id, "yes" if id == "starts" else "unknown", "page") for id in records(request)]}

    fake.answer = diligent(COUNTER_PLANS, judge=undecided)
    _, _, result = await judged(COUNTER, TASK, models())
    assert (result.outcome, fake.roles) == ("unscored", ["review", "plan", "judge", "plan", "judge"])
    assert "It is a unknown." in fake.of("plan")[1].text
    assert list(records(fake.of("judge")[1])) == ["counts"]


async def test_judges_who_abstained_are_not_asked_again_without_new_evidence(judged, fake, models):
    fake.answer = diligent({}, judge=lambda request: {"verdicts": [verdict(id, "unknown") for id in records(request)]})
    await judged(COUNTER, TASK, models())
    assert fake.roles == ["review", "plan", "judge", "plan"]


async def test_the_second_try_can_supply_the_evidence_that_the_first_lacked(judged, fake, models):
    lazy, thorough = diligent({}), diligent(COUNTER_PLANS)
    fake.answer = lambda request: (thorough if "second and last try" in request.text else lazy)(request)
    _, checkpoints, result = await judged(BROKEN_COUNTER, TASK, models())
    assert (result.outcome, checkpoints["counts"].verdict) == ("fail", "no")
    assert "cites nothing that was seen to work" in fake.of("judge")[1].text


@pytest.mark.parametrize("given", ["yes", "no"])
async def test_a_verdict_on_invented_evidence_is_not_accepted(judged, fake, models, given):
    def inventing(request):
        return {"verdicts": [verdict(id, given, "t99.1") for id in records(request)]}

    fake.answer = diligent(COUNTER_PLANS, judge=inventing)
    _, checkpoints, result = await judged(COUNTER, TASK, models())
    assert (result.outcome, checkpoints["counts"].verdict) == ("unscored", "unknown")
    assert "cites no recorded evidence" in result.reason


async def test_a_panel_sees_the_same_evidence_and_outvotes_one_member(judged, fake, models):
    def judge(request):
        if request.body["model"] == "kind":
            return {"verdicts": [verdict("starts", "yes", "page"), verdict("counts", "yes", "t2.1")]}
        return read_the_record(request)

    fake.answer = diligent(COUNTER_PLANS, judge=judge)
    _, checkpoints, result = await judged(
        BROKEN_COUNTER, TASK, models("openai/kind"), models("anthropic/b"), models("openai/c")
    )
    assert [vote.verdict for vote in checkpoints["counts"].votes] == ["yes", "no", "no"]
    assert (result.outcome, checkpoints["counts"].split, checkpoints["starts"].split) == ("fail", True, False)
    assert len({request.text for request in fake.of("judge")}) == 1
    assert {request.body["model"] for request in fake.requests if request.role != "judge"} == {"kind"}


@pytest.mark.parametrize(("failing", "outcome"), [("c", "pass"), ("bc", "unscored")])
async def test_failed_members_matter_only_if_they_could_have_changed_the_verdict(
    judged, fake, models, failing, outcome
):
    def judge(request):
        return Raw("down", status=500) if request.body["model"] in failing else read_the_record(request)

    fake.answer = diligent(COUNTER_PLANS, judge=judge)
    _, _, result = await judged(COUNTER, TASK, *(models(f"openai/{name}") for name in "abc"))
    assert result.outcome == outcome


@pytest.mark.parametrize("app", [COUNTER, BROKEN_COUNTER], ids=["working", "broken"])
async def test_a_model_that_only_fails_never_scores_an_app(judged, fake, models, app):
    fake.replies(Raw("not JSON"))
    evidence, _, result = await judged(app, TASK, models())
    assert (result.outcome, result.scores.dynamic) == ("unscored", None)
    assert evidence.faults
