"""How an app is served."""

from dataclasses import dataclass

from appjudge.browser.cdn.shelf import Shelf
from appjudge.tasks.app import App


@dataclass(frozen=True)
class Hosting:
    """Everything that answers a page's requests. All of an app's pages share one."""

    app: App
    """The files at the page's own origin."""
    shelf: Shelf
    """The files on CDNs."""
