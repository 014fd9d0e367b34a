"""What the agents work with while they examine one app."""

import hashlib
from dataclasses import dataclass, field

from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.hosting import Hosting
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.cdn.library import Cdn, NoCdn
from appjudge.hosting.projects.builder import Builder
from appjudge.models.model import ChatModel
from appjudge.models.usage import Meter
from appjudge.tasks.app import App
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.task import Task


@dataclass
class AppContext:
    """The name of the system that wrote the app is deliberately not here."""

    task: Task
    app: App
    browser: Chromium
    conditions: Conditions = field(default_factory=Conditions)
    model: ChatModel | None = None
    meter: Meter = field(default_factory=Meter)
    cdn: Cdn = field(default_factory=NoCdn)
    time_limit: TimeLimit = field(default_factory=TimeLimit)
    builder: Builder = field(default_factory=Builder)
    screenshots: dict[str, bytes] = field(default_factory=dict)
    hosting: Hosting = field(init=False)
    """How the app is served, where `app` is what was written."""

    def __post_init__(self) -> None:
        self.hosting = Hosting(self.app, AssetStore(self.cdn, self.app))

    def keep(self, jpeg: bytes) -> str:
        """Store a screenshot under a name made from its content, so that equal ones are kept once."""
        name = hashlib.sha256(jpeg).hexdigest()[:16] + ".jpg"
        self.screenshots[name] = jpeg
        return name
