"""The coding agents that do the tasks: a built-in one that calls a model, and a client of Web-Bench's HTTP protocol."""

import asyncio
import re
from typing import Any, Literal, Protocol

import httpx

from appjudge.base import Frozen, InputError, SetupError, argument, clean, parse_json
from appjudge.benches.web_bench.files import files_in
from appjudge.models.model import Model, ModelFault
from appjudge.models.prompt import Prompt, Text
from appjudge.models.spec import public_url
from appjudge.models.templates import fingerprint, render
from appjudge.models.usage import Meter, Usage, total

PROMPTS = "appjudge.benches.web_bench"
_STORED_AS = {"69378f4d583999dce47e169f": "f93fc6673b68d60fab52a7c9"}
"""Format 1 gave these same prompts another fingerprint. Keeping it spares its runs from paying for replies again."""
ANSWER_SECONDS = 1800
MAX_ANSWER_BYTES = 20 * 2**20
RETRY_DELAYS = (1.0, 4.0)


class AgentRequest(Frozen):
    """The body of the POST request that an external agent receives."""

    type: Literal["normal", "init"]
    task: str
    files: dict[str, str]
    error: str | None = None


class AgentAnswer(Frozen):
    reply: str
    """The raw reply, unchanged."""
    files: dict[str, str] | None
    """None if the reply does not follow the protocol."""
    usage: Usage
    cut_off: bool = False
    checked: bool = False
    """Whether a model's server was seen to end the reply properly. Earlier versions of appjudge did not look."""


class NoAnswer(Exception):
    """No answer arrived, for a reason that must not count against the agent."""


class CodingAgent(Protocol):
    @property
    def identity(self) -> object:
        """The settings that could change the agent's answers. They are part of a record's key."""

    async def answer(self, request: AgentRequest, meter: Meter) -> AgentAnswer: ...


class ModelAgent:
    """An agent that makes one model call for each try, with no conversation history."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def identity(self) -> object:
        prompts = fingerprint(PROMPTS, "instructions", "init", "request")
        return [self._model.spec.identity, self._model.spec.max_tokens, _STORED_AS.get(prompts, prompts)]

    async def answer(self, request: AgentRequest, meter: Meter) -> AgentAnswer:
        text = render("request", PROMPTS, **dict(request), fence=_fence)
        earlier = len(meter.calls)
        try:
            written = await self._model.write(Prompt("generate", render("instructions", PROMPTS), (Text(text),)), meter)
        except ModelFault as fault:
            raise NoAnswer(str(fault)) from None
        usage = total(call.usage for call in meter.calls[earlier:])
        return AgentAnswer(
            reply=written.text,
            files=files_in(written.text),
            usage=usage,
            cut_off=written.stop == "cut_off",
            checked=True,
        )


def _fence(text: str) -> str:
    return "`" + max(["``", *re.findall("`+", text)], key=len)


class HttpAgent:
    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host or not 0 < (self._url.port or 1) < 2**16:
            raise InputError(f"{argument('agents')} takes an agent's whole URL, such as http://localhost:8000/agent.")
        self._public_url = public_url(url)
        self._reached = False

    @property
    def name(self) -> str:
        return re.sub(r"[^\w.+-]+", "_", self._public_url.partition("://")[2]).strip("_.")[:100]

    @property
    def identity(self) -> object:
        return str(self._url.copy_with(userinfo=b""))

    async def answer(self, request: AgentRequest, meter: Meter) -> AgentAnswer:
        for delay in (*RETRY_DELAYS, None):
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    return _read_answer(await self._post(request))
            except TimeoutError:
                problem = f"gave no answer within {ANSWER_SECONDS:,} s"
                break
            except httpx.ConnectError as error:
                problem = f"cannot be reached ({error})"
                if delay is None and not self._reached:
                    raise SetupError(
                        f"The agent at {self._public_url} {problem}. Start it, or correct {argument('agents')}."
                    ) from None
            except httpx.HTTPError as error:
                problem = f"dropped the connection ({type(error).__name__})"
            except NoAnswer as error:
                problem = str(error)
            await asyncio.sleep(delay or 0)
        raise NoAnswer(f"the agent at {self._public_url} {problem}; fix it, and run the benchmark again")

    async def _post(self, request: AgentRequest) -> bytes:
        body = bytearray()
        # Like the `fetch` call in the original harness, this ignores proxies set in the environment.
        async with (
            httpx.AsyncClient(timeout=None, transport=httpx.AsyncHTTPTransport()) as client,
            client.stream("POST", self._url, json=request.model_dump(exclude_none=True)) as response,
        ):
            self._reached = True
            if response.status_code != httpx.codes.OK:
                raise NoAnswer(f"answered with HTTP status {response.status_code}")
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    raise NoAnswer(f"answered with over {MAX_ANSWER_BYTES // 2**20} MiB")
        return bytes(body)


def _read_answer(body: bytes) -> AgentAnswer:
    """Parse an external agent's response.

    JSON of the wrong shape counts as the agent's mistake. A body that is not JSON does not, since it may be a proxy's
    error page or come from a wrong URL.
    """
    try:
        data = parse_json(body)
    except ValueError:
        raise NoAnswer("answered with something other than JSON") from None
    fields: dict[str, Any] = data if isinstance(data, dict) else {}
    files = fields.get("files")
    is_valid = isinstance(files, dict) and all(isinstance(text, str) for text in files.values())
    read, written = (
        count if isinstance(count := fields.get(name), int) and count > 0 else 0
        for name in ("inputTokens", "outputTokens")
    )
    return AgentAnswer(
        reply=body.decode(errors="replace"),
        files={clean(path): clean(text) for path, text in fields["files"].items()} if is_valid else None,
        usage=Usage(calls=1, input_tokens=read, output_tokens=written, cost=None),
    )
