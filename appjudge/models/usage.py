"""Tokens, what they cost, and the cap on a run's spending."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from math import ceil
from typing import TYPE_CHECKING

from appjudge.base import Frozen, SetupError, argument
from appjudge.models.client import Tokens as Tokens
from appjudge.models.providers import PROVIDERS
from appjudge.models.spec import ModelSpec, public_url
from appjudge.tasks.grouping import grouped

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MIN_REPLY_TOKENS = 500


class Usage(Frozen):
    calls: int = 0
    """Requests sent, the failed ones included."""
    failed_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars. None if the price or the token count of any call is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            failed_calls=self.failed_calls + other.failed_calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=None if self.cost is None or other.cost is None else round(self.cost + other.cost, 12),
        )


class Call(Frozen):
    """One request that was sent. If the reply was usable, it is here with a hash of the request."""

    model: str
    role: str
    usage: Usage
    request: str | None = None
    reply: str | None = None
    server: str | None = None
    effort: str | None = None
    version: str | None = None
    """The model that answered, as the server names it."""
    checked: bool = False
    """False for a reply of an earlier appjudge, which took one for an answer however the server had ended it."""


def total(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())


def price(spec: ModelSpec, tokens: Tokens) -> float | None:
    """The stated price, else the server's list price, else the provider's for a model of that name."""
    if spec.price is not None:
        return (tokens.input * spec.price[0] + tokens.output * spec.price[1]) / 1e6
    return float(listed.total_price) if (listed := list_price(spec, tokens)) else None


def list_price(spec: ModelSpec, tokens: Tokens) -> "PriceCalculation | None":
    if spec.provider == "custom":
        return None
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    if spec.server:
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(usage, spec.name, provider_api_url=public_url(spec.server))
    if provider_id := PROVIDERS[spec.provider].prices:
        with suppress(LookupError, ValueError):
            return genai_prices.calc_price(usage, spec.name, provider_id=provider_id)
    return None


def how_to_price(spec: ModelSpec) -> str:
    """It has no numbers, which would be pasted whatever the model."""
    how = "give its client `price = (IN, OUT)`" if spec.client else f"write {spec},price=IN/OUT"
    return f"To state it, {how}, with the dollars per million input and output tokens in place of IN and OUT."


class BudgetSpent(Exception):
    """The cap allows no further call."""


class Account:
    """The dollars that a run has spent, including on apps that were interrupted or judged again."""

    def __init__(
        self, cap: float | None = None, spent: float = 0, on_call: Callable[[Call], None] | None = None
    ) -> None:
        self.cap = cap
        self.spent = spent
        self._on_call = on_call
        self._unpriced: str | None = None
        self._held: list[float] = []
        self._input_margin = self._output_margin = 1.0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def holding(self, spec: ModelSpec, max_input: Callable[[], int], max_tokens: int) -> AsyncIterator[int]:
        """Set aside the most that a call can cost, while it is in flight. Yields the longest reply that it may have.

        A call that does not fit waits for the others to end. If it still does not, its reply is kept shorter.
        """
        if self.cap is None:
            yield max_tokens
            return
        priced = cache(partial(price, spec))  # Each call that ends wakes every waiter, and the margins seldom move.

        def cost(reply: int) -> float:
            size = ceil(max_input() * self._input_margin)
            return priced(Tokens(size, ceil(reply * self._output_margin), cache_write=size)) or 0

        while self._held and not self.has_room_for(sum(self._held) + cost(max_tokens)):
            self._freed.clear()
            await self._freed.wait()
        most = cost(max_tokens)
        if not self.has_room_for(most):
            least, room = cost(0), self.cap - self.spent
            affordable = int(max_tokens * (room - least) / (most - least)) if most > least else 0
            if affordable < min(max_tokens, _MIN_REPLY_TOKENS):
                raise BudgetSpent
            most, max_tokens = room, affordable
        self._held.append(most)
        try:
            yield max_tokens
        finally:
            self._held.remove(most)
            self._freed.set()

    def allow_for(self, billed: Tokens, max_input: int, max_tokens: int) -> None:
        """A server that bills more tokens than a call allowed for may do so again."""
        self._input_margin = max(self._input_margin, billed.input / max_input)
        self._output_margin = max(self._output_margin, billed.output / max_tokens)

    def has_room_for(self, dollars: float) -> bool:
        if self.cap is not None and self._unpriced:
            raise SetupError(
                f"{self._unpriced}: the server reports no token counts, so {argument('max_cost')} cannot be kept. "
                "Leave it out."
            )
        return self.cap is None or (self.spent < self.cap and self.spent + dollars <= self.cap)

    def charge(self, call: Call) -> None:
        self.spent += call.usage.cost or 0
        if call.usage.cost is None:
            self._unpriced = call.model
        if self._on_call:
            self._on_call(call)


class Meter:
    """What one piece of work, such as one app, has used, by the role that each call played.

    It also holds replies, so that none is bought twice: the `earlier` ones of this work, which was interrupted, and
    the `cached` ones that other work has paid for.
    """

    def __init__(
        self,
        account: Account | None = None,
        earlier: Iterable[Call] = (),
        on_call: Callable[[Call], None] | None = None,
        cached: Iterable[Call] = (),
    ) -> None:
        self.account = account or Account()
        self.calls = list(earlier)
        self._on_call = on_call
        self._cached = list(cached)
        self.rewind()

    def rewind(self) -> None:
        """Begin the work again, with every reply that it has had so far ready to be recalled."""
        self.reused = Usage()
        """What the replies that came from the cache had cost."""
        self.server_failed = False
        """Whether a request was given up because its server was down or overloaded, and not for what it held."""
        self._recalled: list[Call] = []
        self._unused: defaultdict[str | None, deque[tuple[Call, bool]]] = defaultdict(deque)
        for calls, is_cached in ((self._cached, True), (self.calls, False)):
            for call in filter(lambda call: call.reply, calls):
                self._unused[call.request].append((call, is_cached))

    @property
    def by_role(self) -> dict[str, Usage]:
        return {role: total(used) for role, used in grouped((call.role, call.usage) for call in self.calls).items()}

    @property
    def versions(self) -> dict[str, tuple[str, ...]]:
        """For each model, the versions that its server said had answered."""
        calls = (call for call in (*self._recalled, *self.calls) if not call.usage.failed_calls)
        named = grouped((call.model, call.version) for call in calls if call.version)
        return {model: tuple(sorted(set(versions))) for model, versions in named.items()}

    def recall(self, request: str) -> Call | None:
        """The reply that this very request got before. Each is given once, so asking twice gets a second one."""
        if not (unused := self._unused.get(request)):
            return None
        call, is_cached = unused.popleft()
        if is_cached:
            self.reused += call.usage
            self._recalled.append(call)
        return call

    def charge(self, call: Call) -> None:
        self.calls.append(call)
        self.account.charge(call)
        if self._on_call:
            self._on_call(call)
