import json

import pytest

from appjudge import InputError, ModelSpec, read_tasks
from appjudge.task_sets import draft_async, expand_async
from tests.fake_model import Raw, diligent
from tests.helpers import cli

PENDULUM, POEM, TIDES = "Simulate a pendulum", "Write me a poem", "Show how the tides follow the moon"
ALIKE = {"reason": "", "same_intent": True, "same_difficulty": True, "stands_alone": True, "differs": True}


def sift(request):
    is_app = POEM not in request.text
    needs = {"needs_interaction": is_app, "needs_principle": is_app}
    return {"reason": "It is as it is.", **needs, "principle": "Gravity pulls.", "domain": "science", "level": "Mid"}


def in_turn(*replies):
    left = list(replies)
    return lambda _: left.pop(0)


@pytest.fixture
def requests(tmp_path):
    (file := tmp_path / "requests.txt").write_text(f"{PENDULUM}\n{POEM}\n\n{TIDES}\n")
    return file


@pytest.fixture
def options(fake, tmp_path):
    return {"model": "openai/m", "base_url": fake.url, "out": tmp_path / "out.jsonl"}


def test_draft_keeps_tags_and_explains_and_a_person_s_edits_outlast_a_second_run(requests, fake, tmp_path):
    fake.answer, out = diligent({}, sift=sift), tmp_path / "tasks.jsonl"
    command = ("tasks", "draft", requests, "--model", "openai/m", "--base-url", fake.url, "--out", out, "--json")
    [dropped] = json.loads(cli(*command).stdout)["dropped"]

    tasks = read_tasks(out)
    assert [task.prompt for task in tasks] == [PENDULUM, TIDES]
    assert (tasks[0].tags["domain"], tasks[0].tags["level"], len(tasks[0].checkpoints)) == ("Science", "Mid", 3)
    assert all("Gravity pulls." in request.text for request in fake.of("draft"))
    assert dropped["prompt"] == POEM
    assert "no interaction" in dropped["reason"]

    out.write_text(edited := out.read_text().replace("Drafted static.", "The bob is red."))
    asked = len(fake.requests)
    assert cli(*command).returncode == 0
    assert (out.read_text(), len(fake.requests)) == (edited, asked)


async def test_a_request_that_the_model_failed_on_is_tried_again_and_not_dropped(requests, fake, options):
    fake.answer = diligent({}, sift=lambda request: Raw(status=500) if TIDES in request.text else sift(request))
    built = await draft_async(requests, **options)
    assert [[each.prompt for each in group] for group in (built.faults, built.dropped)] == [[TIDES], [POEM]]

    fake.answer = diligent({}, sift=sift)
    await draft_async(requests, **options)
    assert [task.prompt for task in read_tasks(options["out"])] == [PENDULUM, TIDES]


async def test_a_tag_outside_the_choices_is_sent_back(tmp_path, fake, options):
    (file := tmp_path / "one.txt").write_text(PENDULUM)
    fake.answer = diligent(
        {}, sift=lambda request: sift(request) | ({"domain": "Physics"} if len(fake.requests) > 1 else {})
    )
    await draft_async(file, domains=["Physics", "Art"], **options)
    assert read_tasks(options["out"])[0].tags["domain"] == "Physics"


async def test_expand_rejects_a_copy_and_a_change_of_intent_and_writes_new_checkpoints(tmp_path, fake, options):
    parent = {"id": "p", "prompt": PENDULUM, "tags": {"level": "Mid"}}
    parent["checkpoints"] = [{"id": "long", "dimension": "dynamic", "text": "A longer rod swings slower."}]
    (file := tmp_path / "in.jsonl").write_text(json.dumps(parent))
    swing, copy, other = "Model a playground swing", "simulate a pendulum!", "Sell grandfather clocks"
    fake.answer = diligent(
        {},
        vary=in_turn(*({"request": each} for each in (copy, swing, other, other))),
        compare=in_turn(ALIKE, *[ALIKE | {"same_intent": False}] * 2),
    )
    built = await expand_async(file, variants=2, **options)

    original, variant = read_tasks(options["out"])
    assert original == read_tasks(file)[0]
    assert (variant.id, variant.prompt) == ("p-v1", swing)
    assert (variant.tags["variant_of"], variant.tags["level"]) == ("p", "Mid")
    assert all(each.text.startswith("Drafted") for each in variant.checkpoints)
    assert variant.checkpoints
    assert "near copy" in built.dropped[0].reason
    assert "changes the intent" in built.dropped[1].reason


async def test_the_input_is_never_written_over(tmp_path, options):
    (file := tmp_path / "in.jsonl").write_text(text := json.dumps({"id": "p", "prompt": PENDULUM}))
    with pytest.raises(InputError, match=r"in\.jsonl"):
        await expand_async(file, **options | {"out": file})
    assert file.read_text() == text


async def test_base_url_serves_a_model_that_is_given_as_a_spec(requests, fake, options):
    fake.answer = diligent({}, sift=sift)
    built = await draft_async(requests, **options | {"model": ModelSpec.parse("openai/m")})
    assert [task.prompt for task in built.added] == [PENDULUM, TIDES]
