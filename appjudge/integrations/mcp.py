"""An MCP server over standard input and output, with one tool that checks an app. `appjudge mcp` starts it."""

import asyncio
import sys
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path
from typing import Any, Self

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import Field, ValidationError, model_validator

from appjudge import __version__
from appjudge.base import AppjudgeError, Frozen, InputError, argument, explain, listing
from appjudge.judges.inputs import AnyApp
from appjudge.judges.judge import Judge
from appjudge.judges.record import Judgment
from appjudge.models.queue import REPORT_SECONDS
from appjudge.models.templates import render
from appjudge.report.feedback.fields import Feedback
from appjudge.report.feedback.gathering import feedback
from appjudge.tasks.app import App
from appjudge.tasks.running import RunningApp
from appjudge.tasks.step import SIGNATURES
from appjudge.tasks.task import Checkpoint, Task

TOOL = "check_app"
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_PACKAGE = "appjudge.integrations"
_MAX_SCREENSHOTS = 3


class Arguments(Frozen):
    path: str | None = Field(None, description="The absolute path of an HTML file, a zip, or a site or npm project.")
    url: str | None = Field(None, description="The address of an app that is already running.")
    html: str | None = Field(None, description="The source of a whole page.")
    prompt: str = Field("", description="What the app is meant to do.")
    checkpoints: tuple[Checkpoint, ...] = Field((), description=render("checkpoints", _PACKAGE, signatures=SIGNATURES))
    conditions: dict[str, Any] = Field(
        {}, description='Any of viewport ("390x844"), touch, locale, time_zone, date and location ("48.85,2.35").'
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if sum(map(bool, (self.path, self.url, self.html))) != 1:
            raise ValueError("give exactly one of `path`, `url` and `html`")
        if not self.prompt.strip() and not self.checkpoints:
            raise ValueError("say what the app is meant to do, with `prompt`, `checkpoints` or both")
        return self


class Checker:
    """Runs the tool. A model writes the arguments, so what a URL may name, reach or run is fixed here."""

    def __init__(self, judge: Judge, hosts: Sequence[str], **access: Any) -> None:
        """`hosts` are each HOST or HOST:PORT, and `access` holds the keyword arguments of `App.at`."""
        self.judge, self._hosts, self._access = judge, [each.lower() for each in hosts or LOOPBACK], access
        self._turn = asyncio.Lock()  # Two checks of one running app would change each other's data.

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        facts = {"has_model": bool(self.judge.models), "hosts": self._hosts, "resets": self._access.get("reset")}
        tool = types.Tool(
            name=TOOL,
            description=render(TOOL, _PACKAGE, **facts),
            input_schema=Arguments.model_json_schema(),
            output_schema=Feedback.model_json_schema(mode="serialization"),
        )
        return types.ListToolsResult(tools=[tool])

    async def call_tool(self, context: ServerRequestContext, call: types.CallToolRequestParams) -> types.CallToolResult:
        # In a task of its own, it is cancelled only once, and so can still close its pages.
        check = asyncio.create_task(self._check(call.name, call.arguments or {}))
        try:
            for seconds in count(0, REPORT_SECONDS):
                await context.session.report_progress(seconds, None, f"Checking the app ({seconds} s)")
                if (await asyncio.wait([check], timeout=REPORT_SECONDS))[0]:
                    break
            return check.result()
        except (AppjudgeError, OSError, ValueError) as error:
            message = f"{explain(error)}." if isinstance(error, ValidationError) else str(error)
            return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)
        finally:
            check.cancel()

    async def serve(self) -> None:
        """Answer until standard input closes, and then close the judge."""
        server = Server("appjudge", version=__version__, on_list_tools=self.list_tools, on_call_tool=self.call_tool)
        async with stdio_server() as streams, self.judge:
            with redirect_stdout(sys.stderr):
                await server.run(*streams, server.create_initialization_options())
                await self._turn.acquire()

    async def _check(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name != TOOL:
            raise InputError(f"There is no tool {name!r}. Call {TOOL}.")
        given = Arguments.model_validate({name: value for name, value in arguments.items() if value is not None})
        prompt = given.prompt.strip() or "\n".join(each.text for each in given.checkpoints)
        task = Task(id="task", prompt=prompt, checkpoints=given.checkpoints, conditions=given.conditions)
        app = self._app(given)
        async with self._turn:
            (judgment,) = await self.judge.evaluate_async([(task, app)])
        found = feedback(judgment, app)
        return types.CallToolResult(
            content=[types.TextContent(text=str(found)), *_screenshots(judgment)],
            structured_content=found.model_dump(mode="json"),
        )

    def _app(self, given: Arguments) -> AnyApp:
        if not given.url:
            return Path(given.path).expanduser() if given.path else App({"index.html": (given.html or "").encode()})
        endpoint = RunningApp.parse(given.url, (), None, None, insecure=False).endpoints[0]
        if {endpoint, endpoint.rpartition(":")[0]}.isdisjoint(self._hosts):
            raise InputError(
                f"This server opens only URLs on {listing(self._hosts)}. "
                f"Whoever starts it can allow another with {argument('hosts', endpoint)}."
            )
        return App.at(given.url, **self._access)


def _screenshots(judgment: Judgment) -> Iterator[types.TextContent | types.ImageContent]:
    """The app as it opens, and where its first failed checkpoints ended."""
    if (evidence := judgment.evidence) is None:
        return
    captions = {evidence.opening.screenshot: "The app as it opens:"}
    for result in (each for each in judgment.record.checkpoints if each.verdict in ("no", "partial")):
        for trial in evidence.trials_of(result.id):
            captions.setdefault((trial.repeat or trial.steps)[-1].screenshot, f"At the end of {result.id}:")
    for name in [name for name in captions if name and name in judgment.screenshots][:_MAX_SCREENSHOTS]:
        yield types.TextContent(text=captions[name])
        yield types.ImageContent(data=b64encode(judgment.screenshots[name]).decode(), mime_type="image/jpeg")
