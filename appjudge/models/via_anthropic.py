"""Anthropic's Messages API with a JSON schema, on its own servers, Amazon Bedrock and Google's Vertex AI."""

import base64
from collections.abc import Iterator
from typing import Any

import anthropic
from anthropic.types import ImageBlockParam, Message, TextBlockParam
from anthropic.types import Usage as MessageUsage

from appjudge.models.client import CallFailed, Completion, Tokens
from appjudge.models.connection import Connection
from appjudge.models.failures import ended, from_connection, from_error_in_reply, from_status, reading_reply
from appjudge.models.prompt import Prompt, Text
from appjudge.models.spec import ModelSpec

Sdk = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex


class AnthropicClient:
    def __init__(self, spec: ModelSpec, connection: Connection) -> None:
        self.name = str(spec)
        self._spec = spec
        self._signs_in = connection.key is None
        self._client = _sdk(spec, connection)

    async def complete(self, prompt: Prompt, schema: dict[str, Any] | None, max_tokens: int) -> Completion:
        output: Any = {"effort": self._spec.effort} if self._spec.effort else {}
        if schema is not None:
            output["format"] = {"type": "json_schema", "schema": schema}
        content = list(_content(prompt))
        try:
            response = await self._client.messages.create(
                model=self._spec.name,
                system=prompt.instructions or anthropic.omit,
                messages=[{"role": "user", "content": content}],
                output_config=output or anthropic.omit,
                max_tokens=max_tokens,
                extra_body=self._spec.extra_fields,
                timeout=self._spec.timeout,  # Without one here, the SDK demands streaming for long replies.
            )
        except anthropic.APIStatusError as error:
            raise from_status(error.status_code, error.body, error.message, error.response.headers) from None
        except (anthropic.APIError, ValueError) as error:
            raise from_connection(error) from None
        except Exception as error:
            if self._signs_in:  # boto3 and google-auth raise errors of their own when they find no credentials.
                raise CallFailed("wrong_key", f"signing in failed: {error}") from None
            raise
        with reading_reply():
            return _completion(response)

    async def close(self) -> None:
        await self._client.close()


def _sdk(spec: ModelSpec, to: Connection) -> Sdk:
    common: dict[str, Any] = {"default_headers": to.headers, "default_query": to.query, "max_retries": 0}
    if spec.provider == "vertex":
        return anthropic.AsyncAnthropicVertex(
            access_token=to.key, base_url=to.url, region=to.region, project_id=to.project, **common
        )
    url = to.url and to.url.removesuffix("/v1")  # The SDK adds the path itself, and people write /v1 by habit.
    if spec.provider == "bedrock":
        return anthropic.AsyncAnthropicBedrock(api_key=to.key, base_url=url, aws_region=to.region, **common)
    return anthropic.AsyncAnthropic(api_key=to.key, base_url=url, **common)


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


def _completion(message: Message) -> Completion:
    tokens = _tokens(message.usage)
    if error := getattr(message, "error", None):
        return from_error_in_reply(error, tokens)
    text = "".join(block.text for block in message.content if block.type == "text")
    details = message.stop_details
    explanation = ": ".join(filter(None, (details.category, details.explanation))) if details else ""
    return ended(text, tokens, message.stop_reason, message.model, explanation)


def _tokens(usage: MessageUsage | None) -> Tokens | None:
    if not usage:
        return None
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Tokens((usage.input_tokens or 0) + read + written, usage.output_tokens or 0, read, written)
