"""Chat completions with a JSON schema: the one request that every OpenAI-compatible server takes."""

import base64
from collections.abc import Iterator
from typing import Any

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion, ChatCompletionContentPartParam, ChatCompletionSystemMessageParam

from appjudge.models.client import CallFailed, Completion, from_connection, from_status, message_of
from appjudge.models.prompt import Prompt, Text
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Tokens


class OpenAIClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self.name = str(spec)
        self._spec = spec
        self._client = openai.AsyncOpenAI(api_key=key, base_url=spec.server, max_retries=0, timeout=spec.timeout)

    async def complete(self, prompt: Prompt, schema: dict[str, Any] | None, max_tokens: int) -> Completion:
        system: list[ChatCompletionSystemMessageParam] = []
        if prompt.instructions:
            system.append({"role": "system", "content": prompt.instructions})
        name = prompt.family or prompt.role
        try:
            response = await self._client.chat.completions.create(
                model=self._spec.name,
                messages=[
                    *system,
                    # Text-only servers often take nothing but a string.
                    {"role": "user", "content": list(_content(prompt)) if prompt.images else prompt.text},
                ],
                response_format=openai.omit
                if schema is None
                else {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": True}},
                max_completion_tokens=max_tokens,
                temperature=openai.omit if self._spec.temperature is None else self._spec.temperature,
            )
        except openai.APIStatusError as error:
            message = message_of(error.body, error.message)
            raise from_status(error.status_code, message, error.response.headers) from None
        except (openai.APIError, ValueError) as error:
            raise from_connection(error) from None
        # The SDK hands back whatever came with status 200, such as a gateway's error page.
        if not isinstance(response, ChatCompletion):
            raise CallFailed("busy", "the server's answer is not a chat completion")
        choice, tokens = next(iter(response.choices or ()), None), _tokens(response.usage)
        if not choice or not choice.message:
            if tokens:
                return Completion("", tokens)
            raise from_status(200, message_of(response.model_extra, "the answer has no message in it"), {})
        content: Any = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Completion(choice.message.refusal or text, tokens, "refusal")
        return Completion(text, tokens, "cut_off" if choice.finish_reason == "length" else None)

    async def close(self) -> None:
        await self._client.close()


def _content(prompt: Prompt) -> Iterator[ChatCompletionContentPartParam]:
    for part in prompt.parts:
        if isinstance(part, Text):
            yield {"type": "text", "text": part.text}
        else:
            yield {"type": "text", "text": part.caption}
            url = "data:image/jpeg;base64," + base64.b64encode(part.jpeg).decode()
            yield {"type": "image_url", "image_url": {"url": url}}


def _tokens(usage: CompletionUsage | None) -> Tokens | None:
    if not usage or not usage.prompt_tokens:
        return None
    details = usage.prompt_tokens_details
    # Some servers count reasoning tokens, which are billed as output, only in the total.
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - usage.prompt_tokens)
    if details is None:
        return Tokens(usage.prompt_tokens, output)
    return Tokens(usage.prompt_tokens, output, details.cached_tokens or 0, details.cache_write_tokens or 0)
