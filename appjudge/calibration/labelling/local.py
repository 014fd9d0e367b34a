"""A local Label Studio on loopback. It needs its own environment, since its pinned dependencies conflict with ours."""

import json
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import platformdirs
from filelock import FileLock, Timeout

from appjudge.base import Frozen, SetupError, argument
from appjudge.cache_folder import cache_folder, claim
from appjudge.calibration.labelling.app_server import DOMAIN
from appjudge.runs.folder import read_model

VERSION = "1.23.2"
PORT = 8080

_STARTER = Path(__file__).with_name("assets") / "start_studio.py"
_STARTUP_SECONDS = 600
_ENVIRONMENT = ("PATH", "HOME", "LANG", "LC_", "TMP", "TEMP", "SYSTEMROOT", "USERPROFILE")

log = logging.getLogger("appjudge")


class Local(Frozen):
    """How to reach the local server. It holds secrets, so it is kept with the server's data and never in a run."""

    email: str = "owner@example.org"
    password: str
    token: str
    port: int = PORT
    apps_url: str = ""

    @property
    def url(self) -> str:
        """For browsers. It shares a site with the apps, which lets them keep their storage inside the form."""
        return f"http://ls.{DOMAIN}:{self.port}"

    @property
    def api_url(self) -> str:
        """Only browsers are sure to resolve names under .localhost."""
        return f"http://127.0.0.1:{self.port}"

    def get(self, path: str) -> bytes:
        headers = {"Authorization": f"Token {self.token}"}
        response = httpx.get(self.api_url + path, headers=headers, timeout=30, follow_redirects=True, trust_env=False)
        return response.raise_for_status().content

    def invite_link(self) -> str:
        return f"{self.url}/user/signup/?token={json.loads(self.get('/api/invite'))['token']}"


def data_folder() -> Path:
    return Path(os.environ.get("APPJUDGE_STUDIO_DATA") or platformdirs.user_data_path("appjudge") / "label-studio")


def last_started() -> Local | None:
    return read_model(file, Local) if (file := data_folder() / "appjudge.json").exists() else None


def install() -> Path:
    """The server's Python, installed on first use."""
    home = cache_folder() / f"label-studio-{VERSION}"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    claim(home)
    home.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        if (home / "ready").exists() and python.exists():
            return python
        log.warning(f"Installing Label Studio {VERSION} in {home}. This happens once, and takes a few minutes.")
        commands: list[list[str | Path]]
        if uv := shutil.which("uv"):
            commands = [[uv, "venv", "--clear", "--python", sys.executable, home], [uv, "pip", "install", "-p", python]]
        else:
            commands = [[sys.executable, "-m", "venv", "--clear", home], [python, "-m", "pip", "install"]]
        commands[-1].append(f"label-studio=={VERSION}")
        for command in commands:
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
            if done.returncode:
                raise SetupError(
                    f"Label Studio could not be installed: {_last_lines(done.stdout)} "
                    f"Fix that and try again, or use your own server with {argument('url')}."
                )
        (home / "ready").touch()
    return python


@contextmanager
def local_server(port: int, apps_url: str) -> Iterator[tuple[Local, "subprocess.Popen[bytes]"]]:
    """Run the server until the block ends. Accounts and labels stay in `data_folder()`."""
    data = data_folder()
    data.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        held = FileLock(data / "appjudge.lock", blocking=False).acquire()
    except Timeout:
        raise SetupError(
            f"Another `label serve` is using {data}. Stop it, or set APPJUDGE_STUDIO_DATA to another folder."
        ) from None
    with held:
        port, python = _check_port(port), install()
        local = last_started() or Local(password=secrets.token_urlsafe(12), token=secrets.token_hex(20))
        local = local.model_copy(update={"port": port, "apps_url": apps_url})
        with open(data / "appjudge.json", "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(local.model_dump_json(indent=1))
        with _started(python, local, data) as process:
            _wait_until_ready(local, process, data / "server.log")
            yield local, process


def _check_port(port: int) -> int:
    """Label Studio would silently use the next port if this one were taken."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise SetupError(
            f"Label Studio cannot use port {port} ({error.strerror}). Choose another with {argument('port')}."
        ) from None


@contextmanager
def _started(python: Path, local: Local, data: Path) -> Iterator["subprocess.Popen[bytes]"]:
    environment = {name: value for name, value in os.environ.items() if name.upper().startswith(_ENVIRONMENT)} | {
        "LABEL_STUDIO_BASE_DATA_DIR": str(data.resolve()),
        "LABEL_STUDIO_USERNAME": local.email,
        "LABEL_STUDIO_PASSWORD": local.password,
        "LABEL_STUDIO_USER_TOKEN": local.token,
        "ALLOWED_HOSTS": f"ls.{DOMAIN},127.0.0.1",
        "CORS_ALLOW_ALL_ORIGINS": "false",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "TASK_LOCK_TTL": "1800",  # A case that someone opened and left is otherwise held for a day.
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
    }
    command = [str(python), str(_STARTER), "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(local.port)]
    # It ends when its standard input closes, so it cannot outlive us even if we are killed.
    with (
        (data / "server.log").open("wb") as output,
        subprocess.Popen(
            command, env=environment, cwd=data, stdin=subprocess.PIPE, stdout=output, stderr=output
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def _wait_until_ready(local: Local, process: "subprocess.Popen[bytes]", output: Path) -> None:
    deadline = time.monotonic() + _STARTUP_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            local.get("/health/")
            return
        time.sleep(0.5)
    if (status := process.poll()) is None:
        raise SetupError(
            f"Label Studio timed out: it was still starting after {_STARTUP_SECONDS} s. A first start is slow on a "
            f"busy machine, since it sets up its database. Run the same command again. Its log is {output}."
        )
    said = _last_lines(output.read_text(errors="replace"))
    raise SetupError(f"Label Studio did not start, and ended with status {status}: {said} See {output}.")


def _last_lines(output: str) -> str:
    return " ".join(" ".join(output.strip().splitlines()[-3:]).split())[-600:]
