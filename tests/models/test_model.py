import pickle
import socket

import pytest

from appjudge import InputError, ModelSpec, SetupError
from appjudge.base import digest
from appjudge.models.model import RETRIES, Model, ModelFault
from appjudge.models.prompt import Image, Prompt, Reply, Text
from appjudge.models.usage import Account, BudgetSpent, Call, Meter, Usage, total
from tests.fake_model import Raw


class Colour(Reply):
    name: str
    shade: str | None = None


RED = {"name": "red"}
PROMPT = Prompt("colour", "Name a colour.", (Text("x" * 8000, cuttable=True, cache=True), Image("Look:", b"jpeg")))


@pytest.fixture(params=["openai/gpt-5", "anthropic/claude-sonnet-4-6"])
def ask(request, models):
    async def run(options="", check=None, account=None):
        run.model = run.model or models(request.param + options)
        run.meter = Meter(account)
        try:
            return await run.model.ask(PROMPT, Colour, run.meter, check)
        finally:
            run.usage = total(run.meter.by_role.values())

    run.model = None
    return run


async def test_both_sdks_send_a_strict_schema_and_the_image_and_count_tokens(fake, ask):
    fake.replies(RED)
    answer = await ask()
    (request,) = fake.requests
    assert (answer.reply.name, answer.saw_images, request.images) == ("red", True, 1)
    assert (request.schema["required"], request.schema["additionalProperties"]) == (["name", "shade"], False)
    assert "temperature" not in request.body
    assert (ask.usage.input_tokens, ask.usage.cached_tokens, ask.usage.output_tokens) == (1000, 200, 100)
    assert 0 < ask.usage.cost < 0.01


@pytest.mark.parametrize(
    "fault",
    [
        Raw("slow down", status=429, headers={"Retry-After": "0.01"}),
        Raw("oops", status=500),
        Raw("overloaded", status=529),
        Raw(body="<html>Bad gateway</html>"),
        Raw(body="{}"),
        Raw("Sorry.", stop="refusal"),
        Raw('{"name": "r', stop="length"),
        Raw("The colour is red."),
        Raw('{"colour": "red"}'),
        Raw("prompt is too long: maximum context length exceeded", status=400),
    ],
    ids=lambda fault: fault.text or fault.body,
)
async def test_a_fault_is_retried_a_bounded_number_of_times(fake, ask, fault):
    fake.replies(fault, RED)
    assert (await ask()).reply.name == "red"
    assert (ask.usage.calls, ask.usage.failed_calls) == (2, 1)

    fake.requests.clear()
    fake.replies(fault)
    with pytest.raises(ModelFault):
        await ask()
    assert 2 <= len(fake.requests) == ask.usage.calls == ask.usage.failed_calls <= max(RETRIES.values()) + 1


async def test_a_call_that_never_returns_is_given_up(fake, ask):
    fake.replies(Raw(delay=2))
    with pytest.raises(ModelFault):
        await ask(",timeout=0.2")
    assert ask.usage.calls == RETRIES["busy"] + 1


async def test_a_long_retry_after_is_not_slept_out(fake, ask):
    fake.replies(Raw("come back later", status=429, headers={"Retry-After": "600"}))
    with pytest.raises(ModelFault, match="come back later"):
        await ask()
    assert len(fake.requests) == 1


async def test_a_repair_names_the_flaw_and_the_failed_call_is_paid_for(fake, ask):
    fake.replies({"name": "loud"}, RED)
    await ask(",price=2/10", check=lambda reply: "loud is no colour" if reply.name == "loud" else None)
    assert "loud is no colour" in fake.requests[1].text
    assert ask.usage.cost == pytest.approx(2 * (1000 * 2 + 100 * 10) / 1e6)


async def test_an_over_long_input_is_shortened_and_the_answer_says_so(fake, ask):
    fake.answer = lambda request: RED if len(request.text) < 3000 else Raw("request too large", status=413)
    assert (await ask()).shortened
    assert "left out to fit" in fake.requests[-1].text


async def test_a_model_that_takes_no_images_is_sent_none_from_then_on(fake, ask):
    fake.answer = lambda request: Raw("image input is not supported", status=500) if request.images else RED
    assert not (await ask()).saw_images
    await ask()
    assert [request.images for request in fake.requests] == [1, 0, 0]
    assert "without screenshots" in ask.model.warnings["no_images"]


async def test_a_limit_on_the_reply_is_remembered_and_costs_none_of_the_input(fake, ask):
    def answer(request):
        asked = request.body.get("max_tokens") or request.body["max_completion_tokens"]
        return RED if asked <= 4096 else Raw("max_tokens is too large: at most 4096", status=400)

    fake.answer = answer
    assert not (await ask()).shortened
    await ask()
    assert (ask.usage.calls, fake.requests[-1].text) == (1, fake.requests[0].text)


@pytest.mark.parametrize(
    "fault", [Raw("Rate limit for phi-multimodal", status=429), Raw("image exceeds allowed size", status=503)]
)
async def test_other_errors_that_mention_images_do_not_turn_them_off(fake, ask, fault):
    fake.replies(fault, RED)
    assert (await ask()).saw_images


async def test_a_server_that_rejects_every_request_stops_the_run(fake, ask):
    fake.replies(Raw("Unsupported value: temperature", status=400))
    for _ in range(2):
        with pytest.raises(ModelFault):
            await ask()
    with pytest.raises(SetupError, match="rejects every request"):
        await ask()


async def test_the_last_fitting_object_in_a_wordy_reply_is_the_answer(fake, ask):
    fake.replies(Raw('As in {"name": "example"} or {x}, mine is {"name": "red"}.'))
    assert (await ask()).reply.name == "red"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('<think>Perhaps {"name": "draft"}', "asked again"),
        ('[THINK]Perhaps {"name": "draft"}', "asked again"),
        ('{"name": "draft"}</think>I cannot tell.', "asked again"),
        ('<thought>{"name": "draft"}</thought>I cannot tell.', "asked again"),
        ('{"name": "red"}<think>Or {"name": "draft"}', "red"),
        ('{"name": "<think>"}', "<think>"),
        ('<think>Hm.</think>{"name": "</think>"}', "</think>"),
    ],
)
async def test_a_draft_in_the_reasoning_is_no_answer(fake, models, text, answer):
    fake.replies(Raw(text), {"name": "asked again"})
    assert (await models().ask(PROMPT, Colour, Meter())).reply.name == answer


async def test_a_server_that_takes_no_schema_is_told_it_in_words(fake, ask):
    reply = Raw('<think>{hmm}</think>Sure:\n```json\n{"name": "red", "extra": 1}\n```')
    fake.answer = lambda request: Raw("response_format is unavailable", status=400) if request.schema else reply
    assert (await ask()).reply.name == "red"
    assert '"required": ["name", "shade"]' in fake.requests[-1].text


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (Raw("Incorrect key sk-very-secret", status=401), "Put a valid key in MY_KEY"),
        (Raw("no such model", status=404), "Check the model's name"),
        (Raw("The model `x` does not exist", status=400), "Check the model's name"),
        (Raw("insufficient_quota", status=429), "no credit left"),
    ],
)
async def test_a_hopeless_call_stops_at_once_with_the_remedy(fake, ask, monkeypatch, fault, remedy):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    fake.replies(fault)
    with pytest.raises(SetupError, match=remedy) as stop:
        await ask(",key_env=MY_KEY")
    (request,) = fake.requests
    assert "sk-very-secret" in str(request.headers)
    assert "sk-very-secret" not in str(stop.value)


async def test_a_server_that_was_never_there_stops_the_run(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(SetupError, match="cannot connect"):
            await ask(f",base_url=http://127.0.0.1:{unused.getsockname()[1]}/v1")


async def test_no_call_is_made_once_the_cap_is_reached(fake, ask):
    with pytest.raises(BudgetSpent):
        await ask(account=Account(cap=1, spent=1))
    assert not fake.requests


@pytest.mark.parametrize(("spec", "usage"), [("openai/home-made", True), ("openai/gpt-5", False)])
async def test_an_unknown_price_or_token_count_is_an_unknown_cost(fake, models, spec, usage):
    fake.replies(Raw('{"name": "red"}', usage=usage))
    await models(spec).ask(PROMPT, Colour, meter := Meter())
    assert meter.by_role["colour"].cost is None


def test_a_hosted_model_needs_its_key():
    with pytest.raises(SetupError, match="Set ANTHROPIC_API_KEY"):
        Model(ModelSpec.parse("anthropic/claude-sonnet-4-6"))


def test_a_spec_keeps_slashes_in_the_name_and_stores_no_credentials():
    spec = ModelSpec.parse("openai/org/model,base_url=https://me:pw@host.invalid/v1?key=k,images=no", "http://other")
    assert (spec.name, spec.images) == ("org/model", False)
    assert spec.model_dump()["base_url"] == "https://host.invalid/v1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpt-5", "write openai/NAME"),
        ("google/gemini", "write openai/NAME"),
        ("openai/x,key=sk-secret", "among base_url, key_env"),
        ("openai/x,key_env=sk-secret", "not the key"),
        ("openai/x,base_url=localhost:1", "starts with http"),
        ("anthropic/x,temperature=0", "takes no temperature"),
        ("vertex/x,effort=none", "lowest effort"),
        ("openai/x,effort=lots", "'low', 'medium'"),
        ("openai/x,header=sk-secret", "write NAME:VALUE"),
        ("openai/x,header=X-Key:sk-secret\nHost: other", "write NAME:VALUE"),
        ("openai/x,header_env=X-Key:sk-secret", "not its value"),
        ("openai/x,extra_body={top_p:1,key:sk-secret}", "give a JSON object"),
        ("openai/x,extra_body=[]", "give a JSON object"),
        ('openai/x,extra_body={"max_tokens": 1}', "sets max_tokens itself"),
        ('openai/x,extra_body={"api_key": "sk-secret"}', "must hold no key"),
    ],
)
def test_a_bad_spec_is_explained_without_echoing_a_secret(text, message):
    with pytest.raises(InputError, match=message) as error:
        ModelSpec.parse(text)
    assert "sk-secret" not in str(error.value)


async def test_a_secret_in_a_header_or_a_query_is_sent_and_never_stored_or_shown(fake, models, monkeypatch):
    monkeypatch.setenv("TEAM", "secret-in-a-variable")
    url = f"{fake.url}/chat/completions?api-version=2024-10-21&code=secret-in-the-query"
    model = models(f"openai/m,base_url={url},header=X-Key:Token secret-in-a-header,header_env=X-Team:TEAM")
    fake.answer = lambda it: Raw(f"{it.path} {it.headers['x-key'][6:]} {it.headers['x-team']}", status=400)
    with pytest.raises(ModelFault, match=r"api-version=2024-10-21&code=\[key\] \[key\] \[key\]") as fault:
        await model.ask(PROMPT, Colour, meter := Meter())
    assert fake.requests[0].path == "/v1/chat/completions?api-version=2024-10-21&code=secret-in-the-query"
    assert "secret" not in f"{fault.value} {model.spec!r} {model.spec.model_dump_json()} {meter.calls}"
    assert pickle.loads(pickle.dumps(model.spec)) == model.spec  # As Ray's workers get it.


async def test_a_secret_in_the_base_url_is_also_removed_in_the_form_in_which_it_was_sent(fake, models):
    fake.answer = lambda it: Raw(f"{it.path} {it.headers['authorization']}", status=400)
    url = fake.url.replace("//", "//me:pass%40word@") + "?code=a/secret=="
    with pytest.raises(ModelFault, match=r"code=\[key\] Basic \[key\]"):
        await models(f"openai/m,base_url={url}").ask(PROMPT, Colour, Meter())


@pytest.mark.parametrize("checked", [False, True])
async def test_a_cached_reply_keeps_its_version_and_one_that_was_never_checked_is_pointed_out(fake, models, checked):
    model = models("openai/m")
    stored = {"request": digest(model.spec.identity, PROMPT.fingerprint), "reply": '{"name": "red"}', "version": "m-1"}
    meter = Meter(cached=[Call(model="openai/m", role="colour", usage=Usage(calls=1), checked=checked, **stored)])
    await model.ask(PROMPT, Colour, meter)
    assert (fake.requests, meter.versions) == ([], {"openai/m": ("m-1",)})
    assert ("To ask for them again" in model.warnings.get("unchecked", "")) != checked
