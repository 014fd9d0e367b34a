"""The `doctor` command: what is missing on this machine, and the command that fixes it."""

import asyncio
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from typing import Annotated

import typer

from appjudge.base import SetupError
from appjudge.browser import locate
from appjudge.cli import options
from appjudge.cli.doctor_models import Models, check_models, keys_line
from appjudge.cli.terminal import out, plain
from appjudge.hosting import apparmor

_PROGRAMS = {"bwrap": "bubblewrap", "npm": "npm"}
_FONTS = (
    ("Emoji font", ":charset=1f600", "fonts-noto-color-emoji"),
    ("Chinese, Japanese and Korean font", ":charset=4e2d", "fonts-noto-cjk"),
)


def doctor(
    install: Annotated[bool, typer.Option("--install", help="Install a missing browser, sandbox or npm.")] = False,
    models: Models = None,
    base_url: options.BaseUrl = None,
) -> None:
    """Say what is missing on this machine, and the command that fixes it."""
    if models or base_url:
        raise typer.Exit(0 if asyncio.run(check_models(models or [], base_url, install, _line)) else 2)
    _line("ok", f"Python {platform.python_version()}")
    try:
        browser, unsandboxed = _working_browser(install)
    except SetupError as error:
        _line("missing", str(error))
        raise typer.Exit(2) from None
    _line("ok", f"{browser} loads a page, takes a click and makes a screenshot")
    if unsandboxed:
        _line(
            "note",
            "Chromium's own sandbox does not start for this user. Pages still reach no network or file, but only the "
            f"sandbox contains a browser exploit. {unsandboxed}",
        )
    for name, pattern, package in _FONTS if shutil.which("fc-list") and platform.system() == "Linux" else ():
        if subprocess.run(["fc-list", pattern], capture_output=True).stdout.strip():
            _line("ok", name)
        else:
            _line("note", f"{name}: none, so judges would see boxes. On Debian: sudo apt-get install {package}")
    if install and (missing := [package for program, package in _PROGRAMS.items() if not shutil.which(program)]):
        locate.install_system_packages(*missing)
    _line(*asyncio.run(_try_sandbox()))
    if not shutil.which("npm"):
        _line("note", "Apps that load CDN libraries would be unscored. Install Node.js, or use --cdn live.")
    _line(*keys_line())


def _line(status: str, text: str) -> None:
    style = {"ok": "green", "note": "yellow", "missing": "red"}[status]
    out.print(plain(f"{status:8}", style) + plain(text), soft_wrap=True)


async def _try_sandbox() -> tuple[str, str]:
    from appjudge.hosting.projects.failures import Failure
    from appjudge.hosting.projects.sandbox import Sandbox

    try:
        sandbox = Sandbox.find()
    except Failure as failure:
        return "note", f"Projects, such as React apps, would be unscored, because {failure.reason}."
    async with sandbox.workspace({}) as workspace:
        done = await workspace.run("npm --version", seconds=60)
    if done.status:
        return "note", f"Projects would be unscored, because {sandbox.node.program} does not run in the sandbox."
    return "ok", f"Node.js {sandbox.node.version} and npm {done.log.strip()} run in a sandbox, for projects"


def _working_browser(install: bool) -> tuple[str, str | None]:
    # A browser that the user named is theirs to fix; another would not be used anyway.
    installed = _installations() if install and not os.environ.get(locate.SETTING) else iter(())
    while True:
        try:
            return asyncio.run(_try_browser())
        except SetupError as error:
            if any(installed):
                continue
            if install and not os.environ.get(locate.SETTING):
                raise SetupError(
                    f"No working browser could be installed. {str(error).removesuffix(locate.REMEDY)}Install Chromium "
                    "or Chrome (on Debian: sudo apt-get install chromium-headless-shell), and put it on PATH or name "
                    f"it in {locate.SETTING}."
                ) from None
            raise


def _installations() -> Iterator[bool]:
    """Take the next way of getting a browser each time, and yield whether it worked."""
    if locate.download_chromium():
        yield True
        yield locate.install_libraries()
    yield locate.install_system_chromium()


async def _try_browser() -> tuple[str, str | None]:
    """The browser's name, and what to do about its sandbox if that does not start."""
    from appjudge.agents.context import AppContext
    from appjudge.agents.visit import visit
    from appjudge.browser.chromium import Chromium
    from appjudge.tasks.app import App
    from appjudge.tasks.step import Step
    from appjudge.tasks.task import Task

    app = App({"index.html": b"<button onclick=\"this.textContent = 'Done'\">Go</button>"})
    async with Chromium() as browser:
        async with visit(AppContext.of(Task(id="doctor", prompt="A button."), app, browser), patient=True) as page:
            await page.run([Step(do="click", target="Go"), Step(do="expect", text="Done")], "last")
        name = f"Chromium {browser.version} ({browser.program or 'from Playwright'})"
        if (last := page.results[-1]).status != "ok" or not last.screenshot:
            raise SetupError(f"{name} starts but does not work ({last.detail or 'no screenshot'}). {locate.REMEDY}")
        if browser.sandboxed:
            return name, None
        if apparmor.restricts_namespaces():
            command = apparmor.profile_command(await browser.executable())
            return name, f"AppArmor restricts user namespaces here; allow them with `{command}`."
        return name, "It never starts for root. Run as another user, or in a container."
