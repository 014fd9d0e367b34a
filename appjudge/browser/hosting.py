"""How an app is served."""

from dataclasses import dataclass

from appjudge.browser.relay import Relay
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.projects.build import Build
from appjudge.tasks.app import App


@dataclass(frozen=True)
class Hosting:
    """Everything that answers a page's requests. All of an app's pages share it, except for the relay."""

    source: App
    assets: AssetStore
    """The files that the app loads from CDNs."""
    build: Build | None = None
    """The result of building the source, if it is a project."""
    relay: Relay | None = None
    """The proxy to the page's own server, if the project has one."""

    @property
    def app(self) -> App:
        """The files at the page's own origin."""
        return self.build.app if self.build else self.source
