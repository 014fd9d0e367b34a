"""How the providers differ: where they are, what they take, how they end a reply, and how they word an error."""

import os
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from appjudge.models.client import Problem

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True)
class Provider:
    sdk: Literal["openai", "anthropic"]
    key_variables: tuple[str, ...]
    """The first that is set holds the key."""
    url_variable: str
    url: str | None = None
    """The usual base URL, unless the SDK knows it."""
    path: str = ""
    """What is added to a base URL that has no path."""
    hosts: str | None = None
    """A pattern for the host and port of its servers, by which they are also known under `openai/`."""
    prices: str | None = None
    """Its id in genai-prices."""
    needs_key: Literal["always", "without_base_url", "never"] = "without_base_url"
    key_header: str | None = None
    """A header that carries the key too."""
    sign_in: str | None = None
    """The module with which the SDK finds the cloud's own credentials, when no key is set."""
    limit_field: str = "max_completion_tokens"
    """The field of a chat completion that limits the reply. Some servers silently ignore the other one."""
    cuts_input_at: tuple[int, ...] = ()
    """The default context lengths to which it silently cuts a request."""
    context_remedy: str = "Give the server a longer context"


PROVIDERS: dict[str, Provider] = {
    "openai": Provider("openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", prices="openai"),
    "anthropic": Provider("anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", prices="anthropic"),
    "gemini": Provider(
        "openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GEMINI_BASE_URL",
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        path="/v1beta/openai",
        prices="google",
    ),
    "openrouter": Provider(
        "openai",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        url="https://openrouter.ai/api/v1",
        prices="openrouter",
    ),
    "deepseek": Provider(
        "openai",
        ("DEEPSEEK_API_KEY",),
        "DEEPSEEK_BASE_URL",
        url="https://api.deepseek.com",
        hosts=r"api\.deepseek\.com",
        prices="deepseek",
        limit_field="max_tokens",
    ),
    "ollama": Provider(
        "openai",
        ("OLLAMA_API_KEY",),
        "OLLAMA_BASE_URL",
        url="http://localhost:11434/v1",
        path="/v1",
        hosts=r".+:11434|ollama\.com",
        needs_key="never",
        limit_field="max_tokens",
        cuts_input_at=(4096, 32_768, 262_144),
        context_remedy="Start Ollama with OLLAMA_CONTEXT_LENGTH=64000",
    ),
    "vllm": Provider(
        "openai",
        ("VLLM_API_KEY",),
        "VLLM_BASE_URL",
        url="http://localhost:8000/v1",
        path="/v1",
        needs_key="never",
        context_remedy="Start vLLM with a larger --max-model-len",
    ),
    "azure": Provider(
        "openai",
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        path="/openai/v1",
        hosts=r".+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
        prices="azure",
        needs_key="always",
        key_header="api-key",
    ),
    "bedrock": Provider(
        "anthropic",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "ANTHROPIC_BEDROCK_BASE_URL",
        hosts=r"(.+\.)?bedrock-runtime[\w-]*\.[\w.-]+\.amazonaws\.com",
        prices="aws",
        needs_key="never",
        sign_in="boto3",
    ),
    "vertex": Provider(
        "anthropic",
        ("CLOUDSDK_AUTH_ACCESS_TOKEN",),
        "ANTHROPIC_VERTEX_BASE_URL",
        path="/v1",
        hosts=r".+\.googleapis\.com",
        prices="google",
        needs_key="never",
        sign_in="google.auth",
    ),
}

TAKES_CACHE_BREAKPOINTS = re.compile(r"(^|/)gpt-(5\.([6-9]|\d\d)|[6-9])(?!\d)")
"""OpenAI's models from GPT-5.6 on, which bill extra for writing to the cache, and read it only at a breakpoint."""

STOP_REASONS: dict[str, Problem | None] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed")),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal", "content_filtered", "guardrail_intervened", "sensitive"), "refusal"),
    # Gemini's own words, which some gateways pass on.
    **dict.fromkeys(("recitation", "safety", "prohibited_content", "blocklist", "spii"), "refusal"),
    "model_context_window_exceeded": "too_long",
    "schema_enforcement_failed": "malformed",
    # Listed because a gateway may report them as `stop`, with the provider's own word beside it.
    **dict.fromkeys(("error", "network_error", "abort", "aborted", "insufficient_system_resource", "other"), "busy"),
}
"""Any other way of ending a reply, or none at all, is a fault of the server."""


class Wording(NamedTuple):
    problem: Problem
    statuses: tuple[int, ...]
    pattern: str


_BAD_REQUEST = (200, 400, 422)
WORDINGS = (
    # DashScope words its limit on tokens a minute as OpenAI words an empty account, but for the link.
    Wording("rate_limit", (429,), r"^(?!.*free allocated).*(allocated quota exceeded|error-code#token-limit)"),
    Wording("rate_limit", (402,), r"in.flight.budget.exhausted"),
    Wording(
        "no_credit",
        (*_BAD_REQUEST, 403, 429),
        r"insufficient_quota|credit.balance|usage limits|usage_limit_exceeded|billing_hard_limit"  # OpenAI, Anthropic
        r"|spend(ing)?.(limit|cap)|insufficient.balance|arrearage"  # Also xAI, Moonshot and DashScope
        r"|\blimit: 0(?![\d.])|RequestsPerDay|credits are depleted"  # Gemini
        r"|budget.(limit |has been )?exceeded|exceeded.?budget|key limit exceeded",  # LiteLLM and OpenRouter
    ),
    Wording("wrong_key", _BAD_REQUEST, r"api.key not valid|invalid.api.key|incorrect api key|pass a valid api key"),
    Wording("no_chat", (400, 404), r"v1/responses|not a chat model|chatCompletion operation does not work"),
    Wording("no_breakpoints", _BAD_REQUEST, r"prompt_cache_(breakpoint|options)"),
    Wording(
        "too_many_images",
        (*_BAD_REQUEST, 500),
        r"at most [1-9]\d* image|too many images|too much media|number of images|only supports (one|a single) image",
    ),
    Wording(
        "no_images",
        (*_BAD_REQUEST, 404, 500),
        r"image.{0,60}(not|only) support|(not support|unsupported|unknown variant|that support).{0,40}(image|vision)"
        r"|not (a )?multi.?modal|at most 0 image",
    ),
    Wording(
        "wrong_model",
        _BAD_REQUEST,
        r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80}not (exist|found)"
        r"|model identifier is invalid",
    ),
    Wording("reply_limit", _BAD_REQUEST, r"max_(completion_|output_)?tokens"),
    Wording(
        "too_long",
        (*_BAD_REQUEST, 500),
        r"context.(length|size|window|limit)|too many tokens|request too large|maximum model length"
        r"|(?<!took )(?<!taking )(?<!takes )(?<!waited )too long"  # The others are time-outs.
        r"|range of input length|input token count.{0,30}exceeds|tokens \+ .max_new_tokens",  # DashScope, Gemini, TGI
    ),
    Wording("too_long", (429,), r"request too large"),  # It alone is over OpenAI's limit on tokens a minute.
    Wording("rejected", (400, 422), r"effort"),  # Anthropic has it in `output_config`, beside the schema.
    Wording(
        "no_schema", _BAD_REQUEST, r"response_format|json_schema|output_config|output.format|structured output|grammar"
    ),
    Wording("refusal", (*_BAD_REQUEST, 403), r"content.(filter|policy|management)|invalid_prompt|flagged"),
)
"""Servers agree on neither status codes nor error codes, so the wording is read first. The first match counts."""

STATUSES: dict[int, Problem] = {
    401: "wrong_key", 402: "no_credit", 403: "wrong_key", 404: "wrong_model", 405: "wrong_model",
    408: "busy", 409: "busy", 413: "too_long", 424: "busy", 429: "rate_limit",
}  # fmt: skip


def max_image_side(provider: str, name: str) -> int | None:
    """In pixels. Whoever serves Claude, it refuses a larger image in a request that has more than 20."""
    is_claude = "claude" in name.lower() or (provider in PROVIDERS and PROVIDERS[provider].sdk == "anthropic")
    return 2000 if is_claude else None


def has_provider(model: str) -> bool:
    return model.partition("/")[0] in PROVIDERS and "/" in model


def first_set(*variables: str) -> str | None:
    """The name of the first of these environment variables that has a value."""
    return next((name for name in variables if os.environ.get(name, "").strip()), None)
