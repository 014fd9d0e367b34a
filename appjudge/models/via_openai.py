"""Chat completions, which every OpenAI-compatible server takes, and the Responses API for models that have no other."""

import base64
import os
from collections.abc import Iterator
from typing import Any

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion
from openai.types.chat.chat_completion import Choice
from openai.types.responses import Response, ResponseUsage

from appjudge.models.client import Completion, Tokens
from appjudge.models.connection import Connection
from appjudge.models.failures import ended, from_connection, from_error_in_reply, from_status, reading_reply
from appjudge.models.prompt import Image, Prompt
from appjudge.models.providers import STOP_REASONS, TAKES_CACHE_BREAKPOINTS
from appjudge.models.spec import ModelSpec

Fields = dict[str, Any]

_EXPLICIT = {"mode": "explicit"}


class OpenAIClient:
    """When the server turns out to lack chat completions or cache breakpoints, later requests do without them."""

    def __init__(self, spec: ModelSpec, connection: Connection) -> None:
        self.name = str(spec)
        self._spec = spec
        self._takes_chat = True
        self._takes_breakpoints = bool(TAKES_CACHE_BREAKPOINTS.search(spec.name))
        self._client = openai.AsyncOpenAI(
            api_key=connection.key,
            base_url=connection.url,
            default_headers=_headers(spec, connection),
            default_query=connection.query,
            max_retries=0,
            timeout=spec.timeout,
        )

    async def complete(self, prompt: Prompt, schema: Fields | None, max_tokens: int) -> Completion:
        format = schema and {"name": prompt.family or prompt.role, "schema": schema, "strict": True}
        try:
            return await (self._chat if self._takes_chat else self._respond)(prompt, format, max_tokens)
        except openai.APIStatusError as error:
            failure = from_status(error.status_code, error.body, error.message, error.response.headers)
        except (openai.APIError, ValueError) as error:
            failure = from_connection(error)
        self._takes_chat &= failure.problem != "no_chat"
        self._takes_breakpoints &= failure.problem != "no_breakpoints"
        raise failure

    async def close(self) -> None:
        await self._client.close()

    async def _chat(self, prompt: Prompt, format: Fields | None, max_tokens: int) -> Completion:
        # Text-only servers often take nothing but a string.
        content = list(self._parts(prompt, "text")) if prompt.images or self._takes_breakpoints else prompt.text
        system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
        request = self._request(
            messages=[*system, {"role": "user", "content": content}],
            response_format=format and {"type": "json_schema", "json_schema": format},
            reasoning_effort=self._spec.effort,
            **{self._spec.service.limit_field: max_tokens},
        )
        reply = await self._client.chat.completions.create(**request)
        with reading_reply():
            return _from_chat(reply, has_schema=format is not None)

    async def _respond(self, prompt: Prompt, format: Fields | None, max_tokens: int) -> Completion:
        request = self._request(
            instructions=prompt.instructions or None,
            input=[{"role": "user", "content": list(self._parts(prompt, "input_text"))}],
            text=format and {"format": {"type": "json_schema", **format}},
            reasoning=self._spec.effort and {"effort": self._spec.effort},
            max_output_tokens=max_tokens,
            store=False,
        )
        reply = await self._client.responses.create(**request)
        with reading_reply():
            return _from_response(reply)

    def _request(self, **fields: object) -> Fields:
        spec = self._spec
        fields |= {"model": spec.name, "temperature": spec.temperature, "extra_body": spec.extra_fields}
        if self._takes_breakpoints:  # Otherwise the whole request is written to the cache, which costs extra.
            fields["prompt_cache_options"] = _EXPLICIT
        return {name: value for name, value in fields.items() if value is not None}

    def _parts(self, prompt: Prompt, text_type: str) -> Iterator[Fields]:
        for part in prompt.parts:
            if isinstance(part, Image):
                url = "data:image/jpeg;base64," + base64.b64encode(part.jpeg).decode()
                yield {"type": text_type, "text": part.caption}
                if text_type == "text":
                    yield {"type": "image_url", "image_url": {"url": url}}
                else:
                    yield {"type": "input_image", "image_url": url, "detail": "auto"}
            elif part.cache and self._takes_breakpoints:
                yield {"type": text_type, "text": part.text, "prompt_cache_breakpoint": _EXPLICIT}
            else:
                yield {"type": text_type, "text": part.text}


def _headers(spec: ModelSpec, connection: Connection) -> Fields:
    headers: Fields = {}
    if spec.provider != "openai":  # The SDK reads these from the environment, where they are meant for OpenAI.
        custom = (line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
        headers = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project", *filter(None, custom)), openai.omit)
        headers["Authorization"] = f"Bearer {connection.key}"
    if spec.service.key_header:
        headers[spec.service.key_header] = connection.key
    return headers | connection.headers


def _from_chat(reply: ChatCompletion, *, has_schema: bool) -> Completion:
    choice, tokens = next(iter(reply.choices or ()), None), _chat_tokens(reply.usage)
    error = getattr(reply, "error", None) or getattr(choice, "error", None)
    if error or not choice:
        return from_error_in_reply(error or reply.model_extra, tokens)
    message, reason = choice.message, _stop_reason(choice, has_schema)
    if message and message.refusal:
        return ended(str(message.refusal), tokens, "refusal", reply.model)
    content: Any = message.content or "" if message else ""
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = "".join(part.get("text") or "" for part in content)
    completion = ended(content, tokens, reason, reply.model)
    if not isinstance(content, str) or not (message or completion.problem):
        return Completion("", tokens, "malformed", "the reply's content is not text")
    return completion


def _stop_reason(choice: Choice, has_schema: bool) -> str:
    """OpenRouter and LiteLLM put their own word in `finish_reason`, and keep the provider's beside it."""
    extra = choice.model_extra or {}
    native = (extra | (extra.get("provider_specific_fields") or {})).get("native_finish_reason")
    if choice.finish_reason == "stop" and str(native).lower() in STOP_REASONS:
        return str(native)
    # Some gateways enforce a schema through a tool, and move its arguments to the content.
    return "stop" if has_schema and choice.finish_reason == "tool_calls" else choice.finish_reason


def _from_response(reply: Response) -> Completion:
    tokens = _response_tokens(reply.usage)
    if reply.error:
        return from_error_in_reply(reply.error.to_dict(warnings=False), tokens)
    parts = [part for item in reply.output if item.type == "message" for part in item.content]
    if refusals := [part.refusal for part in parts if part.type == "refusal"]:
        return ended("".join(refusals), tokens, "refusal", reply.model)
    reason = reply.incomplete_details.reason if reply.incomplete_details else reply.status
    return ended(reply.output_text, tokens, reason, reply.model)


def _chat_tokens(usage: CompletionUsage | None) -> Tokens | None:
    if not usage or not usage.prompt_tokens:
        return None
    # Some servers count reasoning tokens, which are billed as output, only in the total.
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - usage.prompt_tokens)
    return Tokens(usage.prompt_tokens, output, *_cached(usage.prompt_tokens_details))


def _response_tokens(usage: ResponseUsage | None) -> Tokens | None:
    if not usage or not usage.input_tokens:
        return None
    return Tokens(usage.input_tokens, usage.output_tokens or 0, *_cached(usage.input_tokens_details))


def _cached(details: Any) -> tuple[int, int]:
    return (details.cached_tokens or 0, details.cache_write_tokens or 0) if details else (0, 0)
