"""How predictions, limits and flaws beyond the checkpoints pass through the whole graph."""

import pytest

from appjudge.judges.citations import NOT_SHOWN
from appjudge.judges.verdicts import defects_in, standing_of
from tests.fake_model import Raw, diligent, listed_checkpoints, read_the_record, records, verdict
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, COUNTS, page, without_steps

TASK = without_steps(COUNTER_TASK)
BUG = {"kind": "bug", "severity": "major", "checkpoints": ["counts", "starts"], "file": "index.html", "line": 2}


def review(expected, *findings, sure=True):
    prediction = {"checkpoint": "counts", "reason": "Read it.", "verdict": expected, "sure": sure}
    return {"guide": "", "findings": list(findings), "predictions": [prediction], "leads": []}


def judging(**fields):
    return lambda request: {"verdicts": [each | fields for each in read_the_record(request)["verdicts"]]}


async def test_a_pass_goes_back_to_the_tester_until_a_step_has_tried_the_predicted_failure(judged, fake, models):
    predicts = review("no", BUG | {"text": "The third click adds two."})
    fake.answer = diligent(COUNTER_PLANS, review=predicts)
    evidence, checkpoints, _ = await judged(COUNTER, TASK, models())
    assert fake.roles == ["review", "plan", "judge", "plan", "judge"]
    assert "no step has tried what the source predicts in f1" in fake.of("plan")[1].text
    assert "f1 predicted bug (major) about counts, starts" in fake.of("judge")[0].text
    assert (checkpoints["counts"].predicted, evidence.review.predictions[0].sure) == ("no", True)
    assert standing_of("f1", checkpoints.values()) == "predicted"

    fake.requests.clear()
    fake.answer = diligent(COUNTER_PLANS, review=predicts, judge=judging(contradicted=["f1"]))
    _, checkpoints, result = await judged(COUNTER, TASK, models())
    assert (fake.roles, result.outcome) == (["review", "plan", "judge"], "pass")
    assert standing_of("f1", checkpoints.values()) == "contradicted"


async def test_the_reviewer_sees_the_date_and_the_first_screen_and_its_confidence_saves_turns(judged, fake, models):
    fake.answer = diligent({"counts": [{"do": "click"}]}, review=review("yes"), move={"steps": COUNTS, "more": True})
    await judged(COUNTER, TASK, models(), time_zone="Asia/Tokyo")
    (request,) = fake.of("review")
    assert "Wednesday 11 June 2025, 19:00 (Asia/Tokyo)" in request.text
    assert ('[button "Add"]' in request.text, request.images) == (True, 1)
    assert len(fake.of("move")) == 2


async def test_a_failure_that_was_predicted_costs_no_further_turn(judged, fake, models):
    predicts = review("no", BUG | {"text": "It adds two."})
    fake.answer = diligent(COUNTER_PLANS, review=predicts, judge=judging(confirmed=["f1"]))
    _, checkpoints, _ = await judged(BROKEN_COUNTER, TASK, models())
    assert (fake.roles, checkpoints["counts"].verdict) == (["review", "plan", "judge"], "no")
    assert standing_of("f1", checkpoints.values()) == "confirmed"


async def test_what_the_tester_cannot_test_is_not_tried_again(judged, fake, models):
    def plan(request):
        excuse = {"steps": [], "untestable": True, "note": "It needs a second device."}
        return {"plans": [{"checkpoint": id, **excuse} for id in listed_checkpoints(request)]}

    fake.answer = diligent({}, plan=plan, judge=lambda r: {"verdicts": [verdict(id, "unknown") for id in records(r)]})
    _, _, result = await judged(COUNTER, TASK, models())
    assert (fake.roles, result.outcome) == (["review", "plan", "judge"], "unscored")
    assert "cannot be tested here: It needs a second device." in fake.of("judge")[0].text


async def test_a_shared_set_up_may_seed_storage_and_the_verdict_says_so(judged, fake, models):
    plans = [{"checkpoint": id, "steps": ["use('sold out')", "expect('Stock: 0')"]} for id in ("starts", "counts")]
    setups = [{"name": "sold out", "steps": ["set_storage('stock', '0')"]}]
    fake.answer = diligent({}, plan={"setups": setups, "plans": plans})
    _, checkpoints, _ = await judged(
        "<script>document.write('Stock: ' + (localStorage.stock ?? 5))</script>", TASK, models()
    )
    assert [each.verdict for each in checkpoints.values()] == ["yes", "yes"]
    assert checkpoints["counts"].reason.endswith("The tester seeded the app's storage to reach this state.")


async def test_a_plan_goes_past_an_unmet_expectation_but_not_past_a_covered_click(judged, fake, models):
    steps = ["expect('Nowhere')", "click('css=button')", "click('Hidden')", "reload()"]
    fake.answer = diligent({"counts": steps})
    cover = (
        "<p style='position: relative'><button>Hidden</button><b style='position: absolute; inset: -5px'>Advert</b></p>"
    )
    evidence, _, _ = await judged(COUNTER + cover, TASK, models())
    assert [each.detail for each in evidence.trials_of("counts")[0].steps][1:] == ["", 'it is covered by "Advert"']
    assert 'click (button "Add"' in fake.of("judge")[0].text
    assert "css=" not in fake.of("judge")[0].text


async def test_a_flaw_beyond_the_checkpoints_is_kept_with_its_steps_and_changes_no_verdict(judged, fake, models):
    flaws = [
        {"text": "The count is not announced.", "severity": "minor", "evidence": ["t2.1"]},
        {"text": "Invented.", "severity": "critical", "evidence": ["t9.9"]},
    ]
    fake.answer = diligent(COUNTER_PLANS, judge=judging(defects=flaws))
    _, checkpoints, result = await judged(COUNTER, TASK, models("openai/a"), models("openai/b"), models("openai/c"))
    (defect,) = defects_in(checkpoints.values())
    assert (result.outcome, defect.severity, [str(each) for each in defect.steps]) == ("pass", "minor", ['click "Add"'])


async def test_a_crash_on_the_way_to_a_feature_fails_its_checkpoint(judged, fake, models):
    def judge(request):
        return {"verdicts": [verdict(id, "no", "t2.1") for id in records(request)]}

    fake.answer = diligent({"counts": ["click('Next')", "click('Add')"]}, judge=judge, move={"steps": []})
    _, checkpoints, _ = await judged("<button onclick='document.body.remove(); null.x'>Next</button>", TASK, models())
    assert checkpoints["counts"].verdict == "no"


WEATHER = "<script>fetch('https://api.invalid/weather').then((reply) => reply.json(), () => {})</script>"


@pytest.mark.parametrize(("limit", "given"), [("harmless", "no"), ("matters", "unknown"), ("none", "unknown")])
@pytest.mark.parametrize("task", [TASK, COUNTER_TASK], ids=["planned", "scripted"])
async def test_the_judge_says_whether_a_blocked_request_could_have_caused_a_failure(
    judged, fake, models, task, limit, given
):
    fake.answer = diligent(COUNTER_PLANS, judge=judging(limit=limit))
    _, checkpoints, _ = await judged(BROKEN_COUNTER + WEATHER, task, models())
    assert checkpoints["counts"].verdict == given
    assert "LIMIT of the test" in fake.of("judge")[0].text


async def test_a_pass_that_a_limit_could_have_produced_is_no_pass(judged):
    quiet = {"id": "quiet", "dimension": "dynamic", "text": "No storm.", "steps": [{"do": "expect", "absent": "Storm"}]}
    _, checkpoints, _ = await judged(
        COUNTER + WEATHER, {**COUNTER_TASK, "checkpoints": [*COUNTER_TASK["checkpoints"], quiet]}
    )
    assert [each.verdict for each in checkpoints.values()] == ["yes", "yes", "unknown"]


async def test_a_search_reads_the_apps_own_code_and_counts_what_it_leaves_out(judged, fake, models):
    app = page(COUNTER + "\n<!-- undo -->" * 20, README_md="Redo is planned.")
    plans = [{"checkpoint": id, "steps": [], "search": [word]} for id, word in (("starts", "undo"), ("counts", "redo"))]
    fake.answer = diligent({}, plan={"plans": plans})
    evidence, _, _ = await judged(app, TASK, models())
    assert [(len(each.hits), each.more_hits) for each in evidence.exploration.searches[:2]] == [(8, 12), (0, 0)]


async def test_a_verdict_rests_on_a_screenshot_only_if_its_judge_was_sent_it(judged, fake, models):
    errors = {"few": "At most 1 image(s) may be provided in one request.", "short": "The prompt is too long."}

    def judge(request):
        if request.images > 1 and (error := errors.get(request.body["model"])):
            return Raw(error, status=400)
        return read_the_record(request)  # It cites the last step.

    fake.answer = diligent({"counts": [COUNTS[0], {"do": "screenshot"}]}, judge=judge)
    members = [models(f"openai/{name}") for name in ("all", "few", "short", "blind,images=no")]
    _, checkpoints, _ = await judged(COUNTER, TASK, *members)
    assert [vote.rejected for vote in checkpoints["counts"].votes] == [None, NOT_SHOWN, NOT_SHOWN, NOT_SHOWN]
    assert [vote.rejected for vote in checkpoints["starts"].votes] == [None] * 4
