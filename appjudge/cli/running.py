"""The flags of `check` for an app that is already running."""

from pathlib import Path
from typing import Annotated, Any

import typer

import appjudge
from appjudge.base import InputError


def _flag(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="A running app")


AllowOrigins = Annotated[
    list[str] | None,
    _flag("--allow-origin", "ORIGIN", "Another origin that the page may reach. The flag may be repeated."),
]
Reset = Annotated[
    str | None, _flag("--reset", "COMMAND", "A shell command that resets the server's state before each fresh page.")
]
Login = Annotated[Path | None, _flag("--login", "FILE", "A saved login, as a storage-state file of Playwright's.")]
Insecure = Annotated[bool, _flag("--insecure", None, "Accept any TLS certificate, such as a self-signed one.")]


def path_or_url(
    app: str, allow_origins: list[str] | None, reset: str | None, login: Path | None, *, insecure: bool
) -> "Path | appjudge.App":
    from appjudge.tasks.running import is_address

    if is_address(app):
        return appjudge.App.at(app, allow_origins=allow_origins or (), reset=reset, login=login, insecure=insecure)
    if allow_origins or reset or login or insecure:
        raise InputError(f"{app}: this is not a URL, so leave out --allow-origin, --reset, --login and --insecure.")
    return Path(app)
