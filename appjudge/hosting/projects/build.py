"""The result of building a project. A run folder stores it, so that everyone who looks later sees the same app."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import Field

from appjudge.base import Frozen
from appjudge.hosting.projects.failures import Blame
from appjudge.hosting.projects.packages import Dependencies, Folder
from appjudge.hosting.projects.recipes import Command
from appjudge.tasks.app import App


class Proxy(Frozen):
    """Paths that the project's development server would have passed on."""

    prefix: str
    target: str


class Launch(Frozen):
    """How to start an app's own server."""

    command: Command
    installs: dict[Folder, Dependencies] = Field(default_factory=dict)
    port: int
    proxies: tuple[Proxy, ...] = ()


class Summary(Frozen):
    blame: Blame | None = None
    """None if it was built."""
    reason: str = ""
    doubt: str | None = None
    """Why a failure of the built app might be caused by appjudge."""
    routes_itself: bool = False
    """Whether any address opens its first page, as under a development server."""
    launch: Launch | None = None
    installed: dict[Folder, Dependencies] = Field(default_factory=dict)
    """Each package's dependencies, locked to the versions that it was built with."""


@dataclass(frozen=True)
class Build:
    summary: Summary
    log: str = ""
    site: Mapping[str, bytes] = field(default_factory=dict)
    """Its static pages. Empty if its server makes them."""
    server: Mapping[str, bytes] = field(default_factory=dict)
    """The files that its server needs in order to run, if it has a server."""

    @cached_property
    def app(self) -> App:
        """Its static pages, to be served like any other app's."""
        return App(self.site)
