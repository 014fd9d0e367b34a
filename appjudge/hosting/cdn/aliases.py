"""Local host names that replace an app's CDNs, for a rater's browser, whose requests we cannot intercept."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from appjudge.hosting.cdn.library import Library
from appjudge.hosting.files import File


class Aliases:
    """Each CDN gets a host of its own, so that paths and the rules between origins stay as they were.

    `pattern` is a host with `{}` where a number goes.
    """

    def __init__(self, libraries: Iterable[Library], pattern: str) -> None:
        urls = [library.url for library in libraries if library.sha256]
        cdns = sorted({urlsplit(url).netloc for url in urls})
        self._aliases = {cdn: pattern.replace("{}", str(number)) for number, cdn in enumerate(cdns)}
        self._mention = re.compile(rf"(?:https?:)?//({'|'.join(map(re.escape, cdns))})(?![\w.:-])".encode())
        self._urls = {self._aliases[urlsplit(url).netloc] + url[url.index("/", len("https://")) :]: url for url in urls}

    @property
    def hosts(self) -> list[str]:
        return list(self._aliases.values())

    def original_url(self, host: str, path_and_query: str) -> str | None:
        return self._urls.get(host + path_and_query)

    def rewrite(self, file: File) -> File:
        """The file, with an alias wherever it names one of the CDNs."""
        if not (self._aliases and re.search("html|css|javascript|json", file.content_type)):
            return file
        content = self._mention.sub(lambda cdn: f"http://{self._aliases[cdn[1].decode()]}".encode(), file.content)
        return file._replace(content=content)
