"""Each provider's differences, through the real SDKs. The errors are worded as the providers word them."""

import base64
import io
import json
import sys

import PIL.Image
import pytest

from appjudge import InputError, ModelSpec, SetupError
from appjudge.models.connection import connection_for
from appjudge.models.failures import from_status
from appjudge.models.model import RETRIES, Model, ModelFault
from appjudge.models.pool import make_models
from appjudge.models.prompt import Image, Prompt, Reply, Text
from appjudge.models.providers import PROVIDERS
from appjudge.models.sizes import token_lower_bound
from appjudge.models.usage import Account, Meter, Tokens, price, total
from tests.fake_model import OUTPUT_TOKENS, Raw


class Colour(Reply):
    name: str


RED = {"name": "red"}
PROMPT = Prompt("colour", "Name a colour.", (Text("The task.", cache=True), Text("The app.")))
KEY = "made-up-key-1234"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


def error(status, headers=None, **fields):
    return Raw(status=status, headers=headers or {}, body=json.dumps({"error": fields}))


def chat(**choice):
    return Raw(body=json.dumps({"choices": [choice], "usage": USAGE}))


def with_images(count, jpeg=b"jpeg"):
    return Prompt("colour", "", (Text("Look."), *(Image(f"Shot {number}:", jpeg) for number in range(count))))


@pytest.fixture(autouse=True)
def clouds(monkeypatch):
    """Without these modules, no SDK can look for a cloud's credentials."""
    for module in ("boto3", "botocore", "google.auth"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "shop")


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, at their real length. None is slept."""
    pauses = []

    async def note(seconds):
        pauses.append(seconds)

    monkeypatch.setattr("appjudge.models.model.FIRST_PAUSE", 0.5)
    monkeypatch.setattr("appjudge.models.model.sleep", note)
    monkeypatch.setattr("appjudge.models.throttle.MAX_PAUSE", -1)  # So the throttle does not wait either.
    return pauses


VERTEX_PATH = "/v1/projects/shop/locations/global/publishers/anthropic/models/m:rawPredict"
REQUESTS = {
    "openai": ("OPENAI_API_KEY", "/chat/completions", "max_completion_tokens"),
    "anthropic": ("ANTHROPIC_API_KEY", "/v1/messages", "max_tokens"),
    "gemini": ("GEMINI_API_KEY", "/v1beta/openai/chat/completions", "max_completion_tokens"),
    "openrouter": ("OPENROUTER_API_KEY", "/chat/completions", "max_completion_tokens"),
    "deepseek": ("DEEPSEEK_API_KEY", "/chat/completions", "max_tokens"),
    "ollama": ("OLLAMA_API_KEY", "/v1/chat/completions", "max_tokens"),
    "vllm": ("VLLM_API_KEY", "/v1/chat/completions", "max_completion_tokens"),
    "azure": ("AZURE_OPENAI_API_KEY", "/openai/v1/chat/completions", "max_completion_tokens"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "/model/m/invoke", "max_tokens"),
    "vertex": ("CLOUDSDK_AUTH_ACCESS_TOKEN", VERTEX_PATH, "max_tokens"),
}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_each_provider_gets_its_own_key_and_the_options_in_its_own_words(fake, monkeypatch, provider):
    variable, path, limit = REQUESTS[provider]
    for other in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", *["OPENAI_ORG_ID"] * (provider != "openai")):
        monkeypatch.setenv(other, "meant-for-another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "" if provider == "openai" else "X-Own: meant-for-another")
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("TEAM", "blue")
    monkeypatch.setenv(PROVIDERS[provider].url_variable, fake.url.removesuffix("/v1"))
    fake.replies(RED)
    options = 'effort=low,extra_body={"top_k": 5, "order": ["a", "b"]},header=X-Title:judge,header_env=X-Team:TEAM'
    model = Model(ModelSpec.of(f"{provider}/m,{options}", None))
    assert (await model.ask(PROMPT, Colour, meter := Meter())).reply.name == "red"
    await model.close()

    (request,) = fake.requests
    body, headers = request.body, request.headers
    assert (request.path, body[limit], body["top_k"], body["order"]) == (path, 16_000, 5, ["a", "b"])
    assert (body.get("reasoning_effort") or body["output_config"]["effort"], bool(request.schema)) == ("low", True)
    assert (headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")) == KEY
    assert (headers["x-title"], headers["x-team"], "api-key" in headers) == ("judge", "blue", provider == "azure")
    assert "meant-for-another" not in str(headers)
    assert meter.versions == {f"{provider}/m": ("claude-0101" if provider in ("bedrock", "vertex") else "m-0101",)}


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("gemini/m", "Set GEMINI_API_KEY"),
        ("azure/m", "Set AZURE_OPENAI_ENDPOINT"),
        ("azure/m,base_url=https://shop.openai.azure.com", "Set AZURE_OPENAI_API_KEY"),
        ("bedrock/m", "Set AWS_BEARER_TOKEN_BEDROCK, or.*extra `bedrock`"),
        ("vertex/m", "Set CLOUDSDK_AUTH_ACCESS_TOKEN, or.*extra `vertex`"),
        ("ollama/m,header_env=X-Team:NO_SUCH_TEAM", "its header X-Team. Set NO_SUCH_TEAM"),
    ],
)
def test_what_a_provider_lacks_is_named_before_any_call(text, remedy):
    with pytest.raises(SetupError, match=remedy):
        Model(ModelSpec.parse(text))


@pytest.mark.parametrize(
    ("provider", "own"),
    [("bedrock", "https://bedrock-runtime.eu-west-1.amazonaws.com"), ("vertex", "https://aiplatform.googleapis.com")],
)
def test_a_clouds_own_credentials_are_for_its_own_servers_only(monkeypatch, provider, own):
    monkeypatch.setattr("appjudge.models.connection.find_spec", lambda _: True)
    keys = [connection_for(ModelSpec.parse(f"{provider}/m", url)).key for url in (None, own, f"{own}.invalid")]
    assert keys == [None, None, "none"]


def test_a_provider_is_known_by_its_address_under_openai():
    assert ModelSpec.parse("openai/m", "https://api.deepseek.com/v1").service is PROVIDERS["deepseek"]
    assert ModelSpec.parse("openai/m", "http://localhost:11434/v1").service is PROVIDERS["ollama"]
    assert ModelSpec.parse("anthropic/m", "https://api.deepseek.com/anthropic").service is PROVIDERS["anthropic"]


def test_only_options_that_can_change_an_answer_change_a_models_identity():
    def identity(options):
        return ModelSpec.parse(f"openai/m{options}").identity

    released = {"provider": "openai", "name": "m", "images": True, "temperature": None}
    assert identity("") == identity(",header=A:b,header_env=C:D,extra_body={}") == released
    assert identity(',extra_body={"a": 1, "b": 2}') == identity(',extra_body={"b":2,"a":1}') != released
    assert identity(",effort=low") != released


HALF = '{"name": "red"}'
SERVER_FAULTS = {
    **{f"openai {stop}": Raw(HALF, stop=stop) for stop in ("error", "abort", "insufficient_system_resource", None)},
    "openai error and no choices": Raw(body=json.dumps({"error": {"code": 502, "message": "Down"}, "usage": USAGE})),
    "openai no choices": Raw(body=json.dumps({"choices": [], "usage": USAGE})),
    "openai error in the choice": chat(message={"content": HALF}, finish_reason="stop", error={"message": "Down"}),
    "openai content that is an object": chat(message={"content": RED}, finish_reason="stop"),
    "openai error that a gateway calls stop": chat(
        message={"content": HALF}, finish_reason="stop", native_finish_reason="error"
    ),
    "openai error that LiteLLM calls stop": chat(
        message={"content": HALF}, finish_reason="stop", provider_specific_fields={"native_finish_reason": "OTHER"}
    ),
    "openai no message": chat(finish_reason="stop"),
    **{f"anthropic {stop}": Raw(HALF, stop=stop) for stop in ("schema_enforcement_failed", "pause_turn", "new", None)},
}


@pytest.mark.parametrize("case", SERVER_FAULTS)
async def test_a_reply_that_did_not_end_well_is_paid_for_and_is_never_an_answer(fake, models, case):
    model, meter = models(f"{case.split()[0]}/m,price=1/1"), Meter()
    fake.replies(SERVER_FAULTS[case], {"name": "blue"})
    assert (await model.ask(PROMPT, Colour, meter)).reply.name == "blue"
    assert [(call.usage.cost, bool(call.reply)) for call in meter.calls] == [(0.0011, False), (0.0011, True)]

    fake.replies(SERVER_FAULTS[case])
    with pytest.raises(ModelFault):
        await model.write(PROMPT, meter)
    assert {request.text for request in fake.requests[2:]} == {PROMPT.text}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(
    "body", ["[]", "null", '{"choices": [1], "content": [1]}', '{"choices": "a", "content": "a"}', '{"error": "Down"}']
)
async def test_an_answer_in_another_form_is_a_fault_that_leaves_the_cap_in_force(fake, models, provider, body):
    fake.replies(Raw(body=body), RED)
    answer = await models(f"{provider}/m,price=1/1").ask(PROMPT, Colour, Meter(Account(cap=1)))
    assert (answer.reply.name, len(fake.requests)) == ("red", 2)


@pytest.mark.parametrize(
    ("reply", "stop"),
    [
        (chat(message={"role": "assistant"}, finish_reason="content_filter: RECITATION"), "refusal"),
        (chat(finish_reason="SAFETY"), "refusal"),
        (chat(message={"content": "Blocked."}, finish_reason="guardrail_intervened"), "refusal"),
        (chat(finish_reason="length"), "cut_off"),
        (chat(message={"content": "Hi"}, finish_reason="stop", native_finish_reason="MAX_TOKENS"), "cut_off"),
        (chat(message={"content": "Hi"}, finish_reason="stop", native_finish_reason="a word of its own"), "end"),
        (chat(message={"content": "Hi"}, finish_reason="COMPLETE"), "end"),
        (chat(message={"content": ""}, finish_reason="stop"), "end"),
        (chat(message={"content": [{"type": "thinking"}, {"text": "Hi"}]}, finish_reason="eos"), "end"),
    ],
)
async def test_other_words_for_a_refusal_a_cut_off_and_an_end_are_understood(fake, models, reply, stop):
    fake.replies(reply)
    assert (await models("gemini/m").write(PROMPT, Meter())).stop == stop


async def test_a_schema_that_was_enforced_through_a_tool_gives_an_answer(fake, models):
    fake.replies(Raw(HALF, stop="tool_calls"))
    assert (await models().ask(PROMPT, Colour, Meter())).reply.name == "red"
    with pytest.raises(ModelFault, match="tool_calls"):
        await models().write(PROMPT, Meter())


EMPTY = [{"message": {"content": None}, "finish_reason": "stop"}]


@pytest.mark.parametrize(
    "reply",
    [
        Raw(body=json.dumps({"choices": EMPTY, "usage": {"prompt_tokens": 9, "completion_tokens": 0}})),
        Raw(body=json.dumps({"choices": EMPTY, "usage": {"prompt_tokens": 0, "completion_tokens": 0}})),
        error(200, code=504, message="The upstream request took too long"),
        error(500, message="Inference is taking too long"),
        error(200, code=502, message="Provider returned error", metadata={"raw": "Invalid API key"}),
        error(200, code="503", message="model replica not found"),
    ],
)
async def test_an_outage_neither_stops_the_run_nor_costs_a_contestant_its_reply_or_any_room(fake, models, reply):
    fake.replies(reply, Raw("Whole"))
    assert (await models("openai/m,price=1/1").write(PROMPT, Meter(Account(cap=1)))).text == "Whole"
    assert fake.requests[0].body == fake.requests[1].body


async def test_anthropics_reason_for_a_refusal_is_given(fake, models):
    details = {"type": "refusal", "category": "cyber", "explanation": "It looks like malware."}
    fake.replies(Raw(body=json.dumps({"content": [], "stop_reason": "refusal", "stop_details": details})))
    with pytest.raises(ModelFault, match="cyber: It looks like malware"):
        await models("anthropic/m").ask(PROMPT, Colour, Meter())


@pytest.mark.parametrize("spec", ["anthropic/m", "openrouter/anthropic/claude-x", "openai/m"])
async def test_claude_is_sent_no_image_over_2000_pixels_a_side(fake, models, spec):
    PIL.Image.new("RGB", (400, 4000)).save(tall := io.BytesIO(), "JPEG")
    fake.replies(RED)
    await models(spec).ask(with_images(1, tall.getvalue()), Colour, Meter())
    part = fake.requests[0].parts[-1]
    data = part["source"]["data"] if "source" in part else part["image_url"]["url"].partition(",")[2]
    assert PIL.Image.open(io.BytesIO(base64.b64decode(data))).size == (
        (400, 4000) if spec == "openai/m" else (200, 2000)
    )


QUOTA = "You exceeded your current quota, please check your plan and billing details."
GEMINI_QUOTA = QUOTA + "\n* Quota exceeded for metric: generate_content_free_tier_requests, limit: {}, model: m"


@pytest.mark.parametrize(
    "reply",
    [
        error(429, message="You have no credits remaining.", code="credit_balance_exhausted"),
        error(429, message="You have no credits remaining.", type="insufficient_quota"),
        Raw(status=429, body=json.dumps([{"error": {"code": 429, "message": GEMINI_QUOTA.format(0)}}])),
        error(429, message=GEMINI_QUOTA.format(20), details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]),
        error(429, message="Budget has been exceeded! Current cost: 5.0, Max budget: 1.0", type="budget_exceeded"),
        error(400, message="ExceededBudget: Crossed spend within team"),
        error(403, message="Budget limit exceeded"),
        error(402, message="Insufficient credits"),
        error(403, message="Key limit exceeded (total limit)"),
        error(429, message="Rate limit exceeded: free-models-per-day"),
        error(429, message="Rate limit reached on tokens per day (TPD). Please try again in 17m12.5s."),
        error(429, message="Your prepayment credits are depleted."),
        error(429, message="Your project has exceeded its monthly spending cap."),
        error(429, message="Your team has either used all available credits or reached its monthly spending limit."),
        error(429, message="Your account is suspended due to insufficient balance"),
        error(400, message="Billing hard limit has been reached", code="billing_hard_limit_reached"),
        error(400, message="Access denied, please make sure your account is in good standing.", code="Arrearage"),
        error(429, message="Free allocated quota exceeded.", code="insufficient_quota"),
    ],
)
async def test_an_empty_account_stops_the_run_at_once(fake, models, reply):
    fake.replies(reply)
    with pytest.raises(SetupError, match="no credit left"):
        await models().ask(PROMPT, Colour, Meter())
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (error(402, {"Retry-After": "7"}, message="This request would exceed your credits"), 7),
        (error(429, message="Allocated quota exceeded, please increase your quota.", code="insufficient_quota"), 0.5),
        (error(429, message=f"{QUOTA} See model-studio/error-code#token-limit", code="insufficient_quota"), 0.5),
        (error(429, message=GEMINI_QUOTA.format(10) + "\nPlease retry in 57.2s."), 57.2),
        (error(429, message=QUOTA, details=[{"@type": "google.rpc.RetryInfo", "retryDelay": "41s"}]), 41),
        (error(429, message="Rate limit reached. Please try again in 20ms."), 0.5),
        (error(429, message="Your plan allows 10 requests per minute and 1000 per day."), 0.5),
        (error(429, message="Rate limit reached on requests per day (RPD). Please try again in 864ms."), 0.864),
        (error(429, message="Rate limit reached on tokens per day (TPD). Please try again in 1m5s."), 65),
    ],
)
async def test_a_passing_limit_is_waited_out_for_as_long_as_the_server_says(fake, models, pauses, reply, wait):
    fake.replies(reply, RED)
    assert (await models().ask(PROMPT, Colour, Meter())).reply.name == "red"
    assert wait <= sum(pauses) <= wait * 1.25


async def test_backing_off_outlasts_a_minute_and_stops_the_run_only_if_no_call_has_succeeded(fake, models, pauses):
    model, limited = models(), Raw("slow down", status=429)
    fake.replies(limited)
    with pytest.raises(SetupError, match=r"answered no request.*slow down.*credit and quota"):
        await model.ask(PROMPT, Colour, Meter())
    assert (sum(pauses) > 60, len(pauses)) == (True, RETRIES["rate_limit"])

    fake.replies(RED, limited)
    await model.ask(PROMPT, Colour, Meter())
    with pytest.raises(ModelFault):
        await model.ask(PROMPT, Colour, Meter())


@pytest.mark.parametrize(
    "reply",
    [
        error(400, message="Range of input length should be [1, 30720]", code="invalid_parameter_error"),
        error(400, message="The input token count (9000) exceeds the maximum number of tokens allowed (8000)."),
        error(400, message="Provider returned error", metadata={"raw": '{"error": {"message": "prompt is too long"}}'}),
        error(422, message="Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8000."),
        error(429, message="Request too large for m on tokens per min (TPM)"),
    ],
)
async def test_a_request_that_is_too_long_in_any_servers_words_is_shortened_and_the_cause_shown(fake, models, reply):
    fake.replies(reply, RED)
    model = models()
    assert (await model.ask(PROMPT, Colour, Meter())).shortened
    assert any(cause in model.warnings["too_long"] for cause in ("30720", "8000", "prompt is too long", "TPM"))


@pytest.mark.parametrize(
    ("message", "most", "sent"),
    [
        ("At most 1 image(s) may be provided in one request.", 1, [40, 1, 1]),
        ("Too many images", 10, [40, 20, 10, 10]),
        ("Total number of images exceeds the maximum allowed of 8", 5, [40, 20, 10, 5, 5]),
        ("this model only supports one image while more than one image requested", 1, [40, 1, 1]),
    ],
)
async def test_a_limit_on_images_is_remembered_and_the_model_is_told_what_it_lacks(fake, models, message, most, sent):
    fake.answer, model = lambda request: RED if request.images <= most else Raw(message, status=400), models("vllm/m")
    for _ in range(2):
        assert (await model.ask(with_images(40), Colour, Meter())).saw_images
    assert [request.images for request in fake.requests] == sent
    assert fake.requests[-1].text.count("left out to fit") == 40 - most
    assert message in model.warnings["too_many_images"]


@pytest.mark.parametrize("refusal", [None, "max_tokens is too large", "This model's maximum context length is 20000"])
async def test_a_reply_that_was_cut_off_gets_twice_the_room_if_the_server_has_it(fake, models, refusal):
    fake.replies(Raw(stop="length"), *[Raw(refusal, status=400)] * bool(refusal), RED)
    assert not (await models().ask(PROMPT, Colour, Meter())).shortened
    limits = [request.body["max_completion_tokens"] for request in fake.requests]
    assert limits == [16_000, 32_000, *[16_000] * bool(refusal)]


def test_an_effort_that_the_model_lacks_is_not_taken_for_a_lack_of_schemas():
    assert from_status(400, "output_config.effort: not supported by this model", "", {}).problem == "rejected"


@pytest.mark.parametrize(("name", "marked"), [("gpt-6.2-sol", True), ("gpt-5.6-luna", True), ("gpt-5.5", False)])
async def test_newer_openai_models_are_told_where_the_shared_prefix_ends(fake, models, name, marked):
    fake.replies(RED)
    await models(f"openai/{name}").ask(PROMPT, Colour, Meter())
    (request,) = fake.requests
    assert request.body.get("prompt_cache_options") == ({"mode": "explicit"} if marked else None)
    assert [part["text"] for part in request.parts if "prompt_cache_breakpoint" in part] == ["The task."] * marked


async def test_a_gateway_that_takes_no_breakpoints_is_sent_none_from_then_on(fake, models):
    fake.answer = lambda it: Raw("Unknown: prompt_cache_options", status=400) if "prompt_cache" in str(it.body) else RED
    model = models("openai/gpt-6.2-sol")
    for _ in range(2):
        await model.ask(PROMPT, Colour, Meter())
    assert len(fake.requests) == 3


def test_writing_to_openais_cache_costs_a_quarter_more():
    spec = ModelSpec.parse("openai/gpt-6.2-sol")
    assert price(spec, Tokens(1000, 0, cache_write=1000)) == pytest.approx(1.25 * price(spec, Tokens(1000, 0)))


@pytest.mark.parametrize(
    "message",
    [
        "This model is only supported in v1/responses and not in v1/chat/completions.",
        "This is not a chat model and thus not supported in the v1/chat/completions endpoint.",
    ],
)
async def test_a_model_with_no_chat_completions_is_asked_through_the_responses_api(fake, models, message):
    replies = [RED, Raw("Half", stop="length"), Raw("No.", stop="refusal"), Raw("Half", stop="steered"), Raw("Whole")]
    fake.answer = lambda request: Raw(message, status=404) if request.provider == "openai" else replies.pop(0)
    model, meter = models("openai/pro,effort=high"), Meter()
    assert (await model.ask(with_images(1), Colour, meter)).reply.name == "red"
    request = fake.requests[1]
    assert (request.images, request.schema["required"], request.body["reasoning"]) == (1, ["name"], {"effort": "high"})
    assert (request.body["store"], total(call.usage for call in meter.calls).cached_tokens) == (False, 200)

    written = [await model.write(PROMPT, meter) for _ in range(3)]
    assert [(each.text, each.stop) for each in written] == [("Half", "cut_off"), ("No.", "refusal"), ("Whole", "end")]
    assert [request.provider for request in fake.requests].count("openai") == 1


@pytest.mark.parametrize(("provider", "words", "context"), [("openai", 20_000, 4000), ("ollama", 4500, 4096)])
async def test_a_request_that_the_server_silently_cut_is_too_long(fake, models, provider, words, context):
    def answer(request):
        size = len(request.text.split())
        return Raw(json.dumps({"name": "guess" if size > context else "red"}), input_tokens=min(size, context))

    fake.answer, model = answer, models(f"{provider}/m")
    answer = await model.ask(Prompt("colour", "", (Text("word " * words, cuttable=True),)), Colour, Meter())
    assert (answer.reply.name, answer.shortened) == ("red", True)
    assert f"read only {context:,} tokens" in model.warnings["too_long"]
    assert ("OLLAMA_CONTEXT_LENGTH" in model.warnings["too_long"]) == (provider == "ollama")


@pytest.mark.parametrize("cached", ["cached_tokens", "cache_write_tokens"])
async def test_a_gateway_that_counts_cached_tokens_apart_has_not_cut_the_request(fake, models, cached):
    usage = {"prompt_tokens": 3000, "completion_tokens": 5, "prompt_tokens_details": {cached: 17_000}}
    choices = [{"message": {"content": HALF}, "finish_reason": "stop"}]
    fake.replies(Raw(body=json.dumps({"choices": choices, "usage": usage})))
    assert not (await models().ask(Prompt("colour", "", (Text("word " * 20_000),)), Colour, Meter())).shortened


async def test_a_reply_that_filled_ollamas_default_context_is_not_the_contestants_cut_off(fake, models):
    fake.replies(Raw("Half", stop="length", input_tokens=4096 - OUTPUT_TOKENS))
    with pytest.raises(ModelFault, match=r"filled the server's context.*OLLAMA_CONTEXT_LENGTH"):
        await models("ollama/m").write(PROMPT, Meter())


async def test_a_server_with_neither_api_stops_the_run(fake, models):
    fake.replies(Raw("This is not a chat model", status=404))
    model = models()
    for expected in (ModelFault, ModelFault, SetupError):
        with pytest.raises(expected, match="not a chat model"):
            await model.ask(PROMPT, Colour, Meter())


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("1,2,3," * 4000, 6000), ("Это обычные слова. " * 1000, 4000), ("计算器" * 4000, 4000), (" " * 40_000, 400)],
    ids=["a quarter of the characters", "Russian", "Chinese", "spaces"],
)
def test_a_server_that_counts_few_tokens_is_not_taken_to_have_cut_the_request(text, tokens):
    assert token_lower_bound(Prompt("colour", "", (Text(text),))) < tokens


def test_the_hint_for_an_unknown_price_cannot_be_pasted_as_it_is():
    with pytest.raises(InputError, match="write ollama/m,price=IN/OUT"):
        make_models([ModelSpec.parse("ollama/m")], max_cost=1)
    with pytest.raises(InputError, match="price"):
        ModelSpec.parse("ollama/m,price=IN/OUT")
