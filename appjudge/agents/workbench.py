"""What the agents work with while they examine one app."""

import hashlib
from dataclasses import dataclass, field

from appjudge.browser.chromium import Chromium
from appjudge.browser.observations import Conditions
from appjudge.models.model import Model
from appjudge.models.usage import Meter
from appjudge.tasks.app import App
from appjudge.tasks.task import Task


@dataclass
class Workbench:
    """The name of the system that wrote the app is deliberately not here."""

    task: Task
    app: App
    browser: Chromium
    conditions: Conditions = field(default_factory=Conditions)
    model: Model | None = None
    meter: Meter = field(default_factory=Meter)
    screenshots: dict[str, bytes] = field(default_factory=dict)

    def keep(self, jpeg: bytes) -> str:
        """Store a screenshot under a name made from its content, so that equal ones are kept once."""
        name = hashlib.sha256(jpeg).hexdigest()[:16] + ".jpg"
        self.screenshots[name] = jpeg
        return name
