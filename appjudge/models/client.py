"""The protocol of a model client, and the kinds of failure that call for different remedies."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from appjudge.models.prompt import Prompt

Problem = Literal[
    "busy", "rate_limit", "unreachable",  # Wait, and try again.
    "too_long", "reply_limit", "no_images", "too_many_images",  # Send less.
    "no_schema", "no_chat", "no_breakpoints",  # Ask in another way.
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
    """`cut_off` or `refusal`, if the model ended it in one of those ways. With any other, the text is discarded."""
    detail: str = ""
    """What the server said of the problem."""
    version: str | None = None
    """The model that answered, as the server names it."""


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
