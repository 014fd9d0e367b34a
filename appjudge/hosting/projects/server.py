"""An app's own server, running in the sandbox, and the bridge by which requests reach it."""

import asyncio
import contextlib
import json
import os
import stat
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import httpx

from appjudge.hosting.processes import Process
from appjudge.hosting.projects.build import Launch
from appjudge.hosting.projects.failures import Failure, diagnose
from appjudge.hosting.projects.installs import install_again
from appjudge.hosting.projects.recipes import SCRIPTS, Command
from appjudge.hosting.projects.sandbox import Sandbox, Workspace
from appjudge.tasks.conditions import Conditions

START_SECONDS = 60
RESPONSE_SECONDS = 30
MAX_RESPONSE_BYTES = 50 * 2**20

_SOCKETS = "appjudge-ports"
_OTHER_PORT_SECONDS = 1
_HOP_BY_HOP_HEADERS = ("connection", "keep-alive", "transfer-encoding", "content-length", "content-encoding")

Headers = Sequence[tuple[str, str]]


class ServerResponse(NamedTuple):
    status: int
    headers: Headers
    body: bytes

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")


class NoResponse(Exception):
    """The server broke the connection, or is not there."""


def environment_of(command: Command, workspace: Workspace) -> dict[str, str]:
    scripts = str(workspace.scripts)
    own = {name: value.replace(SCRIPTS, scripts) for name, value in command.environment.items()}
    return {SCRIPTS.removeprefix("$"): scripts, **own}


class Server:
    def __init__(self, process: Process, sockets: int, path: Path, launch: Launch) -> None:
        self.process = process
        self.launch = launch
        self.port = launch.port
        self._sockets = sockets
        self._path = path

    @property
    def ports(self) -> list[int]:
        names = os.listdir(self._sockets)  # noqa: PTH208 (by its descriptor, since the app can move it)
        return sorted(int(name) for name in names if name.isdecimal())

    async def wait_until_listening(self, *, on_any_port: bool) -> None:
        """With `on_any_port`, a server that has not taken the port that it was given may have another."""
        deadline, other_since = time.monotonic() + START_SECONDS, None
        while self.port not in (ports := self.ports):
            self.check()
            if "app crashed - waiting" in self.process.log:  # A file watcher outlives what it runs.
                raise diagnose("its server does not start", self.process.log)
            if on_any_port and ports:
                other_since = other_since or time.monotonic()
                if time.monotonic() - other_since > _OTHER_PORT_SECONDS:
                    self.port = next(filter(None, ports), 0)
            if time.monotonic() > deadline:
                raise Failure("fault", f"its server took no port within {START_SECONDS} s", self.process.log)
            await asyncio.sleep(0.02)

    def check(self) -> None:
        """Raises if it has ended."""
        if self.process.exceeded:
            raise Failure("limit", f"its server took over {self.process.exceeded}", self.process.log)
        if self.process.status is not None:
            raise diagnose("its server stopped", self.process.log, self.process.status)

    async def request(
        self, method: str, target: str, headers: Headers, body: bytes = b"", port: int | None = None
    ) -> ServerResponse:
        """Send one request unchanged: no cookie is kept and no redirect followed."""
        sent = [(name.encode(), value.encode()) for name, value in headers if name.lower() not in _HOP_BY_HOP_HEADERS]
        sent = [*(pair for pair in sent if pair[0].lower() != b"accept-encoding"), (b"accept-encoding", b"identity")]
        request = httpx.Request(
            method, "http://localhost", headers=sent, content=body, extensions={"target": target.encode()}
        )
        try:
            with self._socket(self.port if port is None else port) as path:
                async with (
                    asyncio.timeout(RESPONSE_SECONDS),
                    httpx.AsyncHTTPTransport(uds=path, verify=False) as bridge,
                ):
                    return await _read(await bridge.handle_async_request(request))
        except TimeoutError:
            raise Failure("fault", f"its server took over {RESPONSE_SECONDS} s to answer {target}") from None
        except (OSError, httpx.HTTPError) as error:
            raise NoResponse(str(error)) from None

    @contextlib.contextmanager
    def _socket(self, port: int) -> Iterator[str]:
        """The app could put a link to one of the user's sockets here, so the file is pinned before it is used."""
        if not hasattr(os, "O_PATH"):  # Not Linux, so not confined either.
            yield str(self._path / str(port))
            return
        pinned = os.open(str(port), os.O_PATH | os.O_NOFOLLOW, dir_fd=self._sockets)
        try:
            if not stat.S_ISSOCK(os.fstat(pinned).st_mode):
                raise NoResponse(f"port {port} is not a socket")
            yield f"/proc/self/fd/{pinned}"
        finally:
            os.close(pinned)


async def _read(response: httpx.Response) -> ServerResponse:
    if "text/event-stream" in response.headers.get("content-type", ""):
        raise Failure("limit", "its server streams events, which appjudge cannot pass on to the page")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise Failure("limit", f"its server sent an answer of over {MAX_RESPONSE_BYTES // 2**20} MiB")
    if response.headers.get("content-encoding", "identity") != "identity":
        raise Failure("limit", "its server compresses its answers unasked, which appjudge cannot pass on")
    headers = [(name, value) for name, value in response.headers.multi_items() if name not in _HOP_BY_HOP_HEADERS]
    return ServerResponse(response.status_code, headers, bytes(body))


@contextlib.asynccontextmanager
async def serve(
    sandbox: Sandbox,
    files: Mapping[str, bytes],
    launch: Launch,
    conditions: Conditions | None,
    *,
    on_any_port: bool = False,
) -> AsyncIterator[Server]:
    """A new server on a new copy of the files, so with fresh state. With no conditions, it has the real date."""
    installs = {folder: await install_again(wanted, sandbox.node) for folder, wanted in launch.installs.items()}
    async with sandbox.workspace(files, installs) as workspace, contextlib.AsyncExitStack() as stack:
        (path := workspace.temporary / _SOCKETS).mkdir()
        stack.callback(os.close, sockets := os.open(path, os.O_RDONLY | os.O_DIRECTORY))
        settings = {
            "sockets": _SOCKETS,
            "confined": workspace.confined,
            "date": conditions and conditions.date.timestamp() * 1000,
            "seed": conditions and conditions.seed,
        }
        environment = environment_of(launch.command, workspace) | {
            "PORT": str(launch.port),
            "TZ": conditions.time_zone if conditions else "UTC",
            "BROWSER": "none",
            "NODE_OPTIONS": f"--require {json.dumps(str(workspace.scripts / 'preload.cjs'))}",
            "APPJUDGE_SERVER": json.dumps(settings),
        }
        started = workspace.start(launch.command.line, folder=launch.command.folder, environment=environment)
        server = Server(await stack.enter_async_context(started), sockets, path, launch)
        await server.wait_until_listening(on_any_port=on_any_port)
        yield server
