"""Anthropic's Messages API with a JSON schema."""

import base64
from collections.abc import Iterator
from typing import Any

import anthropic
from anthropic.types import ImageBlockParam, Message, TextBlockParam
from anthropic.types import Usage as MessageUsage

from appjudge.models.client import CallFailed, Completion, Problem, from_connection, from_status, message_of
from appjudge.models.prompt import Prompt, Text
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Tokens

_STOPS: dict[str | None, Problem] = {
    "refusal": "refusal",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "too_long",
}


class AnthropicClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self.name = str(spec)
        self._spec = spec
        # The SDK adds /v1 itself, and people write it by habit.
        server = spec.server and spec.server.rstrip("/").removesuffix("/v1")
        self._client = anthropic.AsyncAnthropic(api_key=key, base_url=server, max_retries=0, timeout=spec.timeout)

    async def complete(self, prompt: Prompt, schema: dict[str, Any] | None, max_tokens: int) -> Completion:
        try:
            response = await self._client.messages.create(
                model=self._spec.name,
                system=prompt.instructions or anthropic.omit,
                messages=[{"role": "user", "content": list(_content(prompt))}],
                output_config=anthropic.omit
                if schema is None
                else {"format": {"type": "json_schema", "schema": schema}},
                max_tokens=max_tokens,
                timeout=self._spec.timeout,  # Without one here, the SDK demands streaming for long replies.
            )
        except anthropic.APIStatusError as error:
            message = message_of(error.body, error.message)
            raise from_status(error.status_code, message, error.response.headers) from None
        except (anthropic.APIError, ValueError) as error:
            raise from_connection(error) from None
        if not isinstance(response, Message) or not isinstance(response.content, list):
            raise CallFailed("busy", "the server's answer is not a message")
        text = "".join(block.text for block in response.content if block.type == "text")
        return Completion(text, _tokens(response.usage), _STOPS.get(response.stop_reason))

    async def close(self) -> None:
        await self._client.close()


def _content(prompt: Prompt) -> Iterator[TextBlockParam | ImageBlockParam]:
    for part in prompt.parts:
        if not isinstance(part, Text):
            data = base64.b64encode(part.jpeg).decode()
            yield {"type": "text", "text": part.caption}
            yield {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
        elif part.cache:
            yield {"type": "text", "text": part.text, "cache_control": {"type": "ephemeral"}}
        else:
            yield {"type": "text", "text": part.text}


def _tokens(usage: MessageUsage | None) -> Tokens | None:
    if not usage:
        return None
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Tokens((usage.input_tokens or 0) + read + written, usage.output_tokens or 0, read, written)
