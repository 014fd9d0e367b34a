"""Who does the tasks: our own agent on a model, or an outside agent over Web-Bench's HTTP protocol."""

import asyncio
import json
import re
from typing import Any, Literal, Protocol

import httpx

from appjudge.agents.templates import fingerprint, render
from appjudge.base import Frozen, InputError, SetupError, clean
from appjudge.benches.web_bench.files import files_in
from appjudge.models.model import Model, ModelFault
from appjudge.models.prompt import Prompt, Text
from appjudge.models.spec import public_url
from appjudge.models.usage import Meter, Usage, total

PROMPTS = "appjudge.benches.web_bench"
ANSWER_SECONDS = 1800
MAX_ANSWER_BYTES = 20 * 2**20
PAUSES = (1.0, 4.0)


class Request(Frozen):
    """The body of a POST to an outside agent."""

    type: Literal["normal", "init"]
    task: str
    files: dict[str, str]
    error: str | None = None


class Answer(Frozen):
    reply: str
    """As it came."""
    files: dict[str, str] | None
    """None if the reply does not follow the protocol."""
    usage: Usage
    cut_off: bool = False


class NoAnswer(Exception):
    """Nothing came that could be held against the agent."""


class Agent(Protocol):
    @property
    def identity(self) -> object:
        """What could change its answers."""

    async def answer(self, request: Request, meter: Meter) -> Answer: ...


class ModelAgent:
    """One call for each try, with no history."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def identity(self) -> object:
        return [self._model.spec.identity, self._model.spec.max_tokens, fingerprint(PROMPTS)]

    async def answer(self, request: Request, meter: Meter) -> Answer:
        text = render("request", PROMPTS, **dict(request), fence=_fence)
        earlier = len(meter.calls)
        try:
            written = await self._model.write(Prompt("generate", render("instructions", PROMPTS), (Text(text),)), meter)
        except ModelFault as fault:
            raise NoAnswer(str(fault)) from None
        usage = total(call.usage for call in meter.calls[earlier:])
        return Answer(reply=written.text, files=files_in(written.text), usage=usage, cut_off=written.stop == "cut_off")


def _fence(text: str) -> str:
    return "`" + max(["``", *re.findall("`+", text)], key=len)


class HttpAgent:
    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host or not 0 < (self._url.port or 1) < 2**16:
            raise InputError("--agent takes the agent's whole URL, such as http://localhost:8000/agent.")
        self._shown = public_url(url)
        self._reached = False

    @property
    def name(self) -> str:
        return re.sub(r"[^\w.+-]+", "_", self._shown.partition("://")[2]).strip("_.")[:100]

    @property
    def identity(self) -> object:
        return str(self._url.copy_with(userinfo=b""))

    async def answer(self, request: Request, meter: Meter) -> Answer:
        for pause in (*PAUSES, None):
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    return _read_answer(await self._post(request))
            except TimeoutError:
                problem = f"gave no answer within {ANSWER_SECONDS:,} s"
                break
            except httpx.ConnectError as error:
                problem = f"cannot be reached ({error})"
                if pause is None and not self._reached:
                    raise SetupError(f"The agent at {self._shown} {problem}. Start it, or correct --agent.") from None
            except httpx.HTTPError as error:
                problem = f"broke off its answer ({type(error).__name__})"
            except NoAnswer as error:
                problem = str(error)
            await asyncio.sleep(pause or 0)
        raise NoAnswer(f"the agent at {self._shown} {problem}; see to it, and run the same command again")

    async def _post(self, request: Request) -> bytes:
        body = bytearray()
        # As with the original's `fetch`, no proxy is taken from the environment.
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


def _read_answer(body: bytes) -> Answer:
    """JSON of the wrong shape is the agent's mistake. Anything else may be a proxy's page, or a wrong URL."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        raise NoAnswer("answered with something other than JSON") from None
    fields: dict[str, Any] = data if isinstance(data, dict) else {}
    files = fields.get("files")
    is_sound = isinstance(files, dict) and all(isinstance(text, str) for text in files.values())
    read, written = (
        count if isinstance(count := fields.get(name), int) and count > 0 else 0
        for name in ("inputTokens", "outputTokens")
    )
    return Answer(
        reply=body.decode(errors="replace"),
        files={clean(path): clean(text) for path, text in fields["files"].items()} if is_sound else None,
        usage=Usage(calls=1, input_tokens=read, output_tokens=written, cost=None),
    )
