"""The protocol of a model client, and the kinds of failure that call for different remedies."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from appjudge.models.prompt import Prompt

Problem = Literal[
    "busy", "rate_limit", "unreachable",  # Wait, and try again.
    "too_long", "reply_limit", "no_images", "no_schema",  # Change the request.
    "refusal", "cut_off", "malformed",  # Ask for a better reply.
    "rejected",  # Give up on this call.
    "wrong_key", "wrong_model", "no_credit",  # Stop the run.
]  # fmt: skip


class Tokens(NamedTuple):
    """The size of one call. `input` includes the tokens that were read from or written to the provider's cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class CallFailed(Exception):
    """Raised by a model client when a request fails. `problem` decides whether and how it is sent again."""

    def __init__(self, problem: Problem, detail: str, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.problem: Problem = problem
        self.detail = detail
        self.retry_after = retry_after
        self.from_concurrency = False
        """Whether our own other calls may be the cause."""


@dataclass(frozen=True)
class Completion:
    """A model's reply. Without `tokens`, its cost is unknown."""

    text: str
    tokens: Tokens | None = None
    problem: Problem | None = None
    """`cut_off` or `refusal`, if the reply ended in one of those ways."""


@runtime_checkable
class ModelClient(Protocol):
    """Sends requests to one model. appjudge adds the retries, the parsing, the cache and the cost cap.

    A client may also have `images = False`, a `price` in dollars per million input and output tokens, and the other
    options of `ModelSpec`.
    """

    @property
    def name(self) -> str: ...

    async def complete(self, prompt: Prompt, schema: dict[str, Any] | None, max_tokens: int) -> Completion:
        """Send one request, with no retry. The reply is to be JSON that fits `schema`, if one is given."""
        ...


# Compatible servers agree on neither status codes nor error codes, so the wording has to be read too.
_BAD_REQUEST = (200, 400, 422)
_WORDINGS: tuple[tuple[Problem, tuple[int, ...], str], ...] = (
    ("no_credit", (*_BAD_REQUEST, 403, 429), r"insufficient_quota|credit balance|spend.limit|usage limits"),
    ("wrong_key", _BAD_REQUEST, r"api.key not valid|invalid.api.key|incorrect api key"),
    (
        "no_images",
        (*_BAD_REQUEST, 404, 500),
        r"image.{0,60}(not|only) support|(not support|unsupported|unknown variant|that support).{0,40}(image|vision)"
        r"|not (a )?multi.?modal|at most 0 image",
    ),
    ("wrong_model", _BAD_REQUEST, r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80}not (exist|found)"),
    ("reply_limit", _BAD_REQUEST, r"max_(completion_)?tokens"),
    ("too_long", (*_BAD_REQUEST, 500), r"context.(length|size|window|limit)|too (long|many tokens)|request too large"),
    ("no_schema", _BAD_REQUEST, r"response_format|json_schema|output_config|output.format|structured output|grammar"),
    ("refusal", (*_BAD_REQUEST, 403), r"content.(filter|policy|management)|invalid_prompt|flagged"),
)
_STATUSES: dict[int, Problem] = {
    401: "wrong_key", 402: "no_credit", 403: "wrong_key", 404: "wrong_model", 405: "wrong_model",
    408: "busy", 409: "busy", 413: "too_long", 429: "rate_limit",
}  # fmt: skip


def from_status(status: int, message: str, headers: Mapping[str, str]) -> CallFailed:
    worded = (each for each, statuses, wording in _WORDINGS if status in statuses and re.search(wording, message, re.I))
    problem = next(worded, None) or _STATUSES.get(status, "rejected" if 400 <= status < 500 else "busy")
    wait = 0.0
    with suppress(ValueError):
        wait = float(headers.get("retry-after", "0"))
    return CallFailed(problem, f"HTTP {status}: {message}", wait if math.isfinite(wait) else 0)


def from_connection(error: Exception) -> CallFailed:
    cause = error.__cause__
    problem: Problem = "unreachable" if type(cause).__name__ in ("ConnectError", "ConnectTimeout") else "busy"
    return CallFailed(problem, f"{error} {cause or ''}".strip())


def message_of(body: object, fallback: str) -> str:
    """The server's own words, out of whichever envelope they came in."""
    if isinstance(body, list) and body:
        return message_of(body[0], fallback)
    if isinstance(body, dict):
        if "error" in body:
            return message_of(body["error"], fallback)
        code = f" ({body['code']})" if isinstance(body.get("code"), str) else ""
        return f"{body.get('message') or body.get('detail') or fallback}{code}"
    return body if isinstance(body, str) and body else fallback
