"""What the agents and checks work with while they examine one app."""

import hashlib
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from appjudge.base import InputError, argument
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.hosting import Hosting
from appjudge.browser.traffic import Remote
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.cdn.library import Cdn, NoCdn
from appjudge.hosting.projects.build import Build
from appjudge.hosting.projects.builder import Builder
from appjudge.models.model import ChatModel, R
from appjudge.models.prompt import Prompt
from appjudge.models.usage import Meter
from appjudge.tasks.app import App
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.task import Task

if TYPE_CHECKING:
    from appjudge.agents.visit import Visit


@dataclass(frozen=True, repr=False)
class AppContext:
    """One app and its task, with the means to open it and to ask a model about it.

    The name of the system that wrote the app is deliberately not here.
    """

    task: Task
    hosting: Hosting
    browser: Chromium
    conditions: Conditions = field(default_factory=Conditions)
    model: ChatModel | None = None
    """The agents' model, if there is one."""
    meter: Meter = field(default_factory=Meter)
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    builder: Builder = field(default_factory=Builder)
    screenshots: dict[str, bytes] = field(default_factory=dict)
    """The JPEG files that the evidence names."""
    undecided: Mapping[str, str] = field(default_factory=dict)
    """On a second try, the checkpoints that the panel could not decide, each with the reason."""

    @classmethod
    def of(cls, task: Task, app: App, browser: Chromium, cdn: Cdn | None = None, **fields: Any) -> Self:
        remote = Remote(app.running) if app.running else None
        return cls(task, Hosting(app, AssetStore(cdn or NoCdn(), app), remote=remote), browser, **fields)

    @property
    def app(self) -> App:
        """The app's files, as they were written."""
        return self.hosting.source

    def with_build(self, build: Build) -> Self:
        return replace(self, hosting=replace(self.hosting, build=build))

    def keep(self, jpeg: bytes) -> str:
        """Store a screenshot under a name made from its content, so that equal ones are kept once."""
        name = hashlib.sha256(jpeg).hexdigest()[:16] + ".jpg"
        self.screenshots[name] = jpeg
        return name

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Visit"]:
        """Load the app on a fresh page, with empty storage and no network. Raises if the page does not load."""
        from appjudge.agents.visit import visit  # That module needs this one.

        async with visit(self, patient=True) as page:
            if page.broken:
                raise page.broken
            yield page

    async def ask(self, prompt: Prompt, shape: type[R]) -> R:
        """Ask the agents' model for a reply of this shape. The call is counted and cached like any other."""
        if self.model is None:
            raise InputError(f"The prompt {prompt.role!r} needs a model. Name one with {argument('models')}.")
        return (await self.model.ask(prompt, shape, self.meter)).reply
