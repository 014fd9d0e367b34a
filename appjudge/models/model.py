"""Asking a model for a structured reply or for free text, with a bounded number of retries and repairs."""

import asyncio
import json
import logging
import os
import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, Literal, Protocol, TypeVar

from pydantic import ValidationError

from appjudge.base import SetupError, argument, clean, clip, digest, explain
from appjudge.models.client import CallFailed, Completion, ModelClient, Problem
from appjudge.models.prompt import Prompt, Reply, repair, strict_schema
from appjudge.models.sizes import token_upper_bound
from appjudge.models.spec import ModelSpec, public_url
from appjudge.models.throttle import MAX_PAUSE, Throttle
from appjudge.models.usage import BudgetSpent, Call, Meter, Usage, price

R = TypeVar("R", bound=Reply)

RETRIES: dict[Problem, int] = {
    "rate_limit": 6, "busy": 3, "unreachable": 3,
    "too_long": 4, "reply_limit": 4, "no_images": 1, "no_schema": 1,
    "malformed": 2, "cut_off": 1, "refusal": 1,
}  # fmt: skip
FIRST_PAUSE = 0.5


class ModelFault(Exception):
    """The model gave no usable reply. Whatever depended on it is unknown."""


@dataclass(frozen=True)
class Answer(Generic[R]):
    reply: R
    saw_images: bool
    shortened: bool


class Written(Reply):
    """Free text, as it came."""

    text: str
    stop: Literal["end", "cut_off", "refusal"] = "end"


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
        self.warnings: dict[Problem, str] = {}
        self._takes_schema = True
        self._max_tokens = spec.max_tokens
        self._rejections = 0
        self._reached = False
        self._key = _key_for(spec)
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
            request = prompt if self.takes_images else prompt.without_images()
            saw_images, name = bool(request.images), digest(self.spec.identity, request.fingerprint)
            if not self._takes_schema and shape is not Written:
                request = request.plus(repair("no_schema", schema=schema))
            # The room kept for the reply counts against the context too, and costs nothing to give up.
            max_tokens = min(self._max_tokens, 4000) if failures["too_long"] else self._max_tokens
            if shape is Written:  # There it costs a part of the reply, so it is given up by halves.
                max_tokens = max(self._max_tokens >> failures["too_long"], 1)
            try:
                if recalled := meter.recall(name):
                    reply = shape.model_validate_json(recalled)
                else:
                    reply = await self._call(request.plus(correction), name, shape, check, max_tokens, meter)
                return Answer(reply, saw_images, shortened=failures["too_long"] > 0)
            except CallFailed as failure:
                problem, detail, retry_after = failure.problem, self._scrubbed(failure.detail), failure.retry_after
                if failure.from_concurrency and retry_after <= MAX_PAUSE:
                    continue  # The throttle has narrowed. Only a call that is refused on its own uses up a retry.
            failures[problem] += 1
            exhausted = failures[problem] > RETRIES.get(problem, 0) or retry_after > MAX_PAUSE
            self._stop_if_fatal(problem, detail, exhausted)
            if exhausted:
                raise ModelFault(f"{self.spec} failed at {prompt.role}: {detail}")
            if problem == "no_images":
                self.takes_images = False
                self._warn(f"its server takes no images, so it judges without screenshots ({detail})", problem)
            elif problem == "no_schema":
                self._takes_schema = False
            elif problem == "reply_limit":
                self._max_tokens = min(self._max_tokens, max(max_tokens // 2, 1))
            elif shape is Written and problem in ("too_long", "refusal"):
                continue  # A contestant's prompt stays as it is.
            elif problem == "too_long":
                prompt = prompt.halved()
                self._warn("some requests are too long for it, so it sees only a part of them", problem)
            elif problem in ("malformed", "cut_off", "refusal"):
                correction = repair(problem, detail=detail, schema=schema)
            else:
                pause = max(retry_after, FIRST_PAUSE * 2 ** (failures[problem] - 1))
                await asyncio.sleep(pause * random.uniform(1, 1.25))

    def _warn(self, message: str, problem: Problem) -> None:
        if problem not in self.warnings:
            self.warnings[problem] = f"{self.spec}: {message}."
            logging.getLogger("appjudge").warning(self.warnings[problem])

    async def _call(
        self,
        prompt: Prompt,
        name: str,
        shape: type[R],
        check: Callable[[R], str | None] | None,
        max_tokens: int,
        meter: Meter,
    ) -> R:
        schema = strict_schema(shape) if self._takes_schema and shape is not Written else None
        max_input = cache(lambda: token_upper_bound(prompt, json.dumps(schema)))
        async with self.throttle.turn(), meter.account.holding(self.spec, max_input, max_tokens) as affordable:
            self._client = self._client or _connect(self.spec, self._key)
            completion, usable = None, None
            try:
                async with asyncio.timeout(self.spec.timeout):
                    completion = await self._client.complete(prompt, schema, affordable)
                if completion.problem == "cut_off" and affordable < max_tokens:
                    raise BudgetSpent  # The cap cut it off, which must not count against a model or an app.
                reply = _parse(completion, shape)
                if check and (flaw := check(reply)):
                    raise CallFailed("malformed", flaw)
                usable = reply.model_dump_json()
                return reply
            except TimeoutError:
                raise CallFailed("busy", f"no answer within {self.spec.timeout:g} s") from None
            finally:
                self._reached |= completion is not None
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
                    )
                )

    def _usage(self, completion: Completion | None, failed: bool) -> Usage:
        if completion is None or completion.tokens is None:
            return Usage(calls=1, failed_calls=int(failed), cost=0 if completion is None else None)
        tokens = completion.tokens
        return Usage(
            calls=1,
            failed_calls=int(failed),
            input_tokens=tokens.input,
            cached_tokens=tokens.cache_read,
            output_tokens=tokens.output,
            cost=price(self.spec, tokens),
        )

    def _stop_if_fatal(self, problem: Problem, detail: str, exhausted: bool) -> None:
        spec = self.spec
        server = public_url(spec.server) if spec.server else "its client" if spec.client else f"{spec.provider}'s API"
        remedies: dict[Problem, str] = {
            "wrong_key": f"{server} refused the key ({detail}). Put a valid key in {spec.key_variable}",
            "wrong_model": f"{server} has no such model ({detail}). Check the model's name and the base URL",
            "no_credit": f"the account has no credit left ({detail}). Add some, or raise its limit",
        }
        self._rejections += problem == "rejected"
        if not self._reached and self._rejections >= 3:
            remedies["rejected"] = f"{server} rejects every request ({detail}). Check the model's options"
        if exhausted and not self._reached:
            remedies["unreachable"] = f"cannot connect to {server} ({detail}). Start the server, or correct the URL"
        if problem in remedies:
            raise SetupError(f"{spec}: {remedies[problem]}.")

    def _scrubbed(self, detail: str) -> str:
        """Servers echo keys in their errors, and errors are stored."""
        if len(self._key) >= 8:
            detail = detail.replace(self._key, "[key]")
        if self.spec.server:
            detail = detail.replace(self.spec.server, public_url(self.spec.server))
        return clip(" ".join(clean(detail).split()), 300)


def _key_for(spec: ModelSpec) -> str:
    if spec.provider == "custom":
        if spec.client is None:
            raise SetupError(f"{spec} is a model client of your own, so pass it again with {argument('clients')}.")
        return ""
    key = os.environ.get(spec.key_variable, "").strip()
    if not key and (spec.key_env or not spec.server):
        raise SetupError(
            f"{spec} needs a key. Set {spec.key_variable}, or give {argument('base_url')} for a server that needs none."
        )
    if not re.fullmatch(r"[ -~]*", key):
        raise SetupError(f"{spec.key_variable} holds a character that no key has. Copy the key again.")
    return key or "none"


def _connect(spec: ModelSpec, key: str) -> ModelClient:
    # Each SDK takes seconds to import.
    if spec.provider == "anthropic":
        from appjudge.models.via_anthropic import AnthropicClient

        return AnthropicClient(spec, key)
    from appjudge.models.via_openai import OpenAIClient

    return OpenAIClient(spec, key)


def _parse(completion: Completion, shape: type[R]) -> R:
    if shape is Written and completion.problem != "too_long":
        return shape.model_validate({"text": clean(completion.text), "stop": completion.problem or "end"})
    if completion.problem == "refusal":
        raise CallFailed("refusal", f"it refused ({completion.text or 'no reason given'})")
    if completion.problem:
        raise CallFailed(completion.problem, "the reply was cut off")
    # Servers that do not enforce the schema let reasoning, prose and fences through.
    text = completion.text.strip()
    text = text if text.startswith("{") else text.rpartition("</think>")[2]
    problem, position, replies = "the reply is not valid JSON", 0, []
    while (position := text.find("{", position)) >= 0:
        try:
            data, end = json.JSONDecoder(parse_float=str).raw_decode(text, position)
        except (ValueError, RecursionError):
            position += 1
            continue
        position = end
        try:
            replies.append(shape.model_validate_json(clean(json.dumps(data, ensure_ascii=False))))
        except ValidationError as error:
            problem = explain(error)
    if not replies:
        raise CallFailed("malformed", problem)
    return replies[-1]  # An earlier one is a draft, or an example of the format.
