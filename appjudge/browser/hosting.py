"""How an app is served."""

from dataclasses import dataclass

from appjudge.browser.relay import Relay
from appjudge.browser.traffic import Remote, Traffic
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.projects.build import Build
from appjudge.tasks.app import App

# A real origin gives the page storage, and *.localhost is a secure context. No socket is behind it.
ORIGIN = "http://app.localhost"


@dataclass(frozen=True)
class Hosting:
    """Everything that answers a page's requests. All of an app's pages share it, except for the relay."""

    source: App
    assets: AssetStore
    """The files that the app loads from CDNs."""
    build: Build | None = None
    """The result of building the source, if it is a project."""
    relay: Relay | Traffic | None = None
    """What stands between the page and its server, if it has one."""
    remote: Remote | None = None
    """The app's server, if it was already running."""

    @property
    def origin(self) -> str:
        return self.remote.app.origins[0] if self.remote else ORIGIN

    def redact(self, text: str) -> str:
        return self.remote.app.redact(text) if self.remote else text

    @property
    def app(self) -> App:
        """The files at the page's own origin."""
        return self.build.app if self.build else self.source
