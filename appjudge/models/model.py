"""Asking a model for a structured reply or for free text, with a bounded number of retries and repairs."""

import asyncio
import json
import logging
import random
import re
import sys
from asyncio import sleep
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, Protocol

from appjudge.base import SetupError, argument, clean, clip, digest
from appjudge.models.client import CallFailed, Completion, Problem
from appjudge.models.connection import connect, connection_for
from appjudge.models.parsing import ANSWERS, Written, parse
from appjudge.models.parsing import R as R
from appjudge.models.prompt import Prompt, repair, strict_schema
from appjudge.models.providers import PROVIDERS, max_image_side
from appjudge.models.sizes import token_lower_bound, token_upper_bound
from appjudge.models.spec import ModelSpec, public_url
from appjudge.models.throttle import MAX_PAUSE, Throttle
from appjudge.models.usage import BudgetSpent, Call, Meter, Usage, price

RETRIES: dict[Problem, int] = {
    "rate_limit": 7, "busy": 3, "unreachable": 3,
    "too_long": 4, "reply_limit": 4, "no_images": 1, "too_many_images": 4,
    "no_schema": 1, "no_chat": 1, "no_breakpoints": 1,
    "malformed": 2, "cut_off": 1, "refusal": 1,
}  # fmt: skip
FIRST_PAUSE = 0.5
"""Each pause is twice the last, so those for a rate limit outlast the minute over which providers count."""

_SHORTEST_CONTEXT = 2040
"""Fewer billed tokens than this are a server's way of counting, and not the size of its context."""


class ModelFault(Exception):
    """The model gave no usable reply. Whatever depended on it is unknown."""


@dataclass(frozen=True)
class Answer(Generic[R]):
    reply: R
    saw_images: bool
    shortened: bool
    screenshots: frozenset[str] = frozenset()
    """The names of the screenshots that the model was sent, which a server's limits may have made fewer."""


class ChatModel(Protocol):
    """What agents and judges need of a model, which may be asked through another process."""

    spec: ModelSpec
    takes_images: bool

    async def ask(
        self, prompt: Prompt, shape: type[R], meter: Meter, check: Callable[[R], str | None] | None = None
    ) -> Answer[R]: ...


class Model:
    """One model on one server. It remembers what the server turned out not to support."""

    def __init__(self, spec: ModelSpec, max_calls: int | None = None) -> None:
        self.spec = spec
        self.throttle = Throttle(max_calls)
        self.takes_images = spec.images
        self.takes_schema = True
        self.warnings: dict[str, str] = {}
        self._most_tokens = self._most_images = sys.maxsize
        self._cuts_input_at = set(spec.service.cuts_input_at)
        self._rejections = 0
        self._reached = False
        self._connection = connection_for(spec)
        self._client = spec.client

    async def close(self) -> None:
        """A custom client belongs to its user, and is left open."""
        if self._client and not self.spec.client:
            await self._client.close()  # type: ignore[attr-defined]

    async def write(self, prompt: Prompt, meter: Meter) -> Written:
        """A reply that is cut off, empty or a refusal is the model's answer, and is not asked for again.

        Raises as `ask` does.
        """
        return (await self.ask(prompt, Written, meter)).reply

    async def ask(
        self, prompt: Prompt, shape: type[R], meter: Meter, check: Callable[[R], str | None] | None = None
    ) -> Answer[R]:
        """`check` may name a flaw in a reply of the right shape, and the model is asked to fix it.

        Raises `ModelFault` when the retries run out, and `SetupError` when no call could succeed.
        """
        schema = json.dumps(strict_schema(shape))
        failures: Counter[Problem] = Counter()
        correction = ""
        while True:
            request = prompt.with_images(self._most_images) if self.takes_images else prompt.without_images()
            images, name = len(request.images), digest(self.spec.identity, request.fingerprint)
            if not self.takes_schema and shape is not Written:
                request = request.plus(repair("no_schema", schema=schema))
            max_tokens = self._reply_limit(shape is Written, failures)
            try:
                if (recalled := meter.recall(name)) and recalled.reply:
                    reply = shape.model_validate_json(recalled.reply)
                    if not recalled.checked:
                        self._warn(_unchecked(), "unchecked")
                else:
                    reply = await self._call(request.plus(correction), name, shape, check, max_tokens, meter)
                sent = frozenset(each for image in request.images for each in image.screenshots)
                return Answer(reply, images > 0, shortened=failures["too_long"] > 0, screenshots=sent)
            except CallFailed as failure:
                problem, detail, retry_after = failure.problem, self._scrubbed(failure.detail), failure.retry_after
                if failure.from_concurrency and retry_after <= MAX_PAUSE:
                    continue  # The throttle has narrowed. Only a call that is refused on its own uses up a retry.
            if problem == "too_long" and max_tokens > self.spec.max_tokens:
                problem = "reply_limit"  # The same request fitted before its limit was raised.
            failures[problem] += 1
            ran_out = failures[problem] > RETRIES.get(problem, 0)
            if ran_out and problem in ("no_schema", "no_chat", "no_breakpoints", "reply_limit"):
                problem = "rejected"  # Changing the request did not help.
            self._stop_if_fatal(problem, detail, ran_out, turned_away=problem == "rejected" or retry_after > MAX_PAUSE)
            if ran_out or retry_after > MAX_PAUSE:
                is_outage = problem in ("busy", "rate_limit", "unreachable")
                meter.server_failed |= is_outage and prompt.role != "appearance"  # No verdict rests on that grade.
                raise ModelFault(f"{self.spec} failed at {prompt.role}: {detail}")
            if problem == "no_images":
                self.takes_images = False
                self._warn(f"its server takes no images, so it judges without screenshots ({detail})", problem)
            elif problem == "too_many_images":
                stated = re.search(r"(?:at most (\d+)|supports (?:one|a single)) image", detail, re.IGNORECASE)
                self._most_images = max(min(self._most_images, int(stated[1] or 1) if stated else images // 2), 1)
                self._warn(f"its server takes few images, so it sees only some of the screenshots ({detail})", problem)
            elif problem == "no_schema":
                self.takes_schema = False
            elif problem == "reply_limit":
                self._most_tokens = min(self._most_tokens, max(max_tokens // 2, 1))
            elif problem in ("no_chat", "no_breakpoints"):
                continue  # The client has changed how it asks.
            elif shape is Written and problem in ("too_long", "refusal", "malformed"):
                continue  # A contestant's prompt stays as it is.
            elif problem == "too_long":
                prompt = prompt.halved()
                self._warn(f"some requests are too long for it, so it sees only a part of them ({detail})", problem)
            elif problem in ("malformed", "cut_off", "refusal"):
                correction = repair(problem, detail=detail, schema=schema)
            else:
                pause = max(retry_after, FIRST_PAUSE * 2 ** (failures[problem] - 1))
                await sleep(pause * random.uniform(1, 1.25))

    def _reply_limit(self, is_written: bool, failures: Counter[Problem]) -> int:
        """Reasoning counts against the limit, so a reply that was cut off gets twice the room.

        That room counts against the context. Giving it up costs a contestant a part of its reply, so it goes by halves.
        """
        limit = min(self.spec.max_tokens << failures["cut_off"], self._most_tokens)
        if is_written:
            return max(limit >> failures["too_long"], 1)
        return min(limit, 4000 << failures["cut_off"]) if failures["too_long"] else limit

    def _warn(self, message: str, topic: str) -> None:
        if topic not in self.warnings:
            self.warnings[topic] = f"{self.spec}: {message}."
            logging.getLogger("appjudge").warning(self.warnings[topic])

    async def _call(
        self,
        prompt: Prompt,
        name: str,
        shape: type[R],
        check: Callable[[R], str | None] | None,
        max_tokens: int,
        meter: Meter,
    ) -> R:
        schema = strict_schema(shape) if self.takes_schema and shape is not Written else None
        if prompt.images and (side := max_image_side(self.spec.provider, self.spec.name)):
            prompt = await asyncio.to_thread(prompt.with_images_within, side)
        max_input = cache(lambda: token_upper_bound(prompt, json.dumps(schema)))
        async with self.throttle.turn(), meter.account.holding(self.spec, max_input, max_tokens) as affordable:
            self._client = self._client or connect(self.spec, self._connection)
            completion, usable = None, None
            try:
                async with asyncio.timeout(self.spec.timeout):
                    completion = await self._client.complete(prompt, schema, affordable)
                if completion.problem == "cut_off" and affordable < max_tokens:
                    raise BudgetSpent  # The cap cut it off, which must not count against a model or an app.
                self._check_all_was_read(prompt, completion)
                reply = parse(completion, shape)
                if check and (flaw := check(reply)):
                    raise CallFailed("malformed", flaw)
                usable = reply.model_dump_json()
                return reply
            except TimeoutError:
                raise CallFailed("busy", f"no answer within {self.spec.timeout:g} s") from None
            finally:
                self._reached |= completion is not None and completion.problem in ANSWERS
                if completion and completion.tokens and meter.account.cap is not None:
                    meter.account.allow_for(completion.tokens, max_input(), affordable)
                meter.charge(
                    Call(
                        model=str(self.spec),
                        role=prompt.role,
                        usage=self._usage(completion, failed=usable is None),
                        request=usable and name,
                        reply=usable,
                        server=self.spec.public_server,
                        effort=self.spec.effort,
                        version=completion.version if completion else None,
                        checked=True,
                    )
                )

    def _check_all_was_read(self, prompt: Prompt, completion: Completion) -> None:
        """Some servers cut a request to their context without a word, and only the tokens that they bill show it.

        A request that was only a little too long is known by being billed at the same count as one that was cut.
        """
        if self.spec.client or not (tokens := completion.tokens) or completion.problem not in ANSWERS:
            return
        # Some gateways leave the cached tokens out of the count.
        read = tokens.input + tokens.cache_read + tokens.cache_write
        if tokens.input >= _SHORTEST_CONTEXT and read < token_lower_bound(prompt):
            self._cuts_input_at.add(tokens.input)
        remedy, both = self.spec.service.context_remedy, tokens.input + tokens.output
        if completion.problem == "cut_off" and both in self._cuts_input_at:
            raise CallFailed("too_long", f"the reply filled the server's context of {both:,} tokens. {remedy}")
        if tokens.input in self._cuts_input_at:
            raise CallFailed("too_long", f"the server read only {tokens.input:,} tokens of the request. {remedy}")

    def _usage(self, completion: Completion | None, failed: bool) -> Usage:
        if completion is None or completion.tokens is None:
            was_answered = completion is not None and completion.problem in ANSWERS
            return Usage(calls=1, failed_calls=int(failed), cost=None if was_answered else 0)
        tokens = completion.tokens
        return Usage(
            calls=1,
            failed_calls=int(failed),
            input_tokens=tokens.input,
            cached_tokens=tokens.cache_read,
            output_tokens=tokens.output,
            cost=price(self.spec, tokens),
        )

    def _stop_if_fatal(self, problem: Problem, detail: str, ran_out: bool, turned_away: bool) -> None:
        spec = self.spec
        url = spec.server or (None if spec.client else PROVIDERS[spec.provider].url)
        server = public_url(url) if url else "its client" if spec.client else f"{spec.provider}'s API"
        remedies: dict[Problem, str] = {
            "wrong_key": f"{server} refused the key ({detail}). Put a valid key in {spec.key_variable}",
            "wrong_model": f"{server} has no such model ({detail}). Check the model's name and the base URL",
            "no_credit": f"the account has no credit left ({detail}). Add some, or raise its limit",
        }
        self._rejections += turned_away
        if not self._reached and (ran_out or self._rejections >= 3):
            remedies["rate_limit"] = (
                f"{server} has answered no request, and each was over a limit ({detail}). Check the account's credit "
                "and quota, or try later"
            )
        if not self._reached and self._rejections >= 3:
            remedies["rejected"] = f"{server} rejects every request ({detail}). Check the model's options"
        if not self._reached and ran_out:
            remedies["unreachable"] = f"cannot connect to {server} ({detail}). Start the server, or correct the URL"
        if problem in remedies:
            raise SetupError(f"{spec}: {remedies[problem]}.")

    def _scrubbed(self, detail: str) -> str:
        return clip(" ".join(clean(self._connection.scrubbed(detail)).split()), 500)


def _unchecked() -> str:
    return (
        "some of its replies were cached by an earlier version of appjudge, which also kept drafts and what a server's "
        f"fault had ended. To ask for them again, give {argument('out')} and any {argument('cache')} new folders"
    )
