"""The command that serves the judge to coding agents."""

import asyncio
import signal
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

import appjudge
from appjudge.base import SetupError
from appjudge.cli import running
from appjudge.cli.options import with_options
from appjudge.judges.options import JudgeOptions


@with_options(JudgeOptions)
def mcp(
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host",
            metavar="HOST[:PORT]",
            help="A host that the tool's URL may name, in place of this machine's loopback. The flag may be repeated.",
        ),
    ] = None,
    allow_origins: running.AllowOrigins = None,
    reset: running.Reset = None,
    login: running.Login = None,
    insecure: running.Insecure = False,
    **given: Any,
) -> None:
    """Serve a tool that checks apps to a coding agent, by MCP over standard input and output."""
    try:
        from appjudge.integrations.mcp import Checker
    except ImportError as error:  # An older SDK lacks some of the names.
        raise SetupError(
            f"This command needs the `mcp` extra ({error.msg}). In appjudge's folder, run: pip install '.[mcp]'"
        ) from None
    with redirect_stdout(sys.stderr):  # A plugin may print as it is loaded.
        judge = appjudge.Judge(**given)
    access = {"allow_origins": allow_origins or (), "reset": reset, "login": login, "insecure": insecure}
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Otherwise the SDK would wait for another line of input.
    asyncio.run(Checker(judge, hosts or (), **access).serve())
