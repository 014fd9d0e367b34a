"""Routes a request to a project's static pages or to its server, both for the judge and for human raters."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from appjudge.hosting.files import file_at
from appjudge.hosting.projects.build import Build

LOCAL_SERVER = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d+)")
"""How a project's code names its own server."""


class Destination(NamedTuple):
    port: int | None
    """None for another host, which cannot be reached."""
    target: str


def destination_of_url(url: str) -> Destination:
    if local := LOCAL_SERVER.match(url):
        return Destination(int(local[1]), "/" + url[local.end() :].removeprefix("/"))
    return Destination(None, url)


def destination(build: Build, method: str, target: str, *, is_navigation: bool) -> Destination | None:
    """Where a request to the app's own origin goes. None if the static pages answer it."""
    if (launch := build.summary.launch) is None:
        return None
    for proxy in launch.proxies:
        if proxy.prefix.strip("/") and target.startswith(proxy.prefix):
            return destination_of_url(proxy.target + target.removeprefix(proxy.prefix))
    if build.site and method == "GET" and (is_navigation or file_at(build.app, urlsplit(target).path)):
        return None
    return Destination(launch.port, target)
