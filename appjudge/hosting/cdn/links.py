"""An intercepted request cannot be redirected, so the links in a file behind a redirect are made absolute."""

import re
from urllib.parse import urljoin

from appjudge.hosting.files import File

_IMPORT = re.compile(rb"""(\b(?:from|import)\s*\(?\s*["'])(\.{0,2}/[!#-&(-~]+)(?=["'])""")
_CSS_URL = re.compile(rb"""(\burl\(\s*["']?)(?![a-z]+:|#)([!#-&*-~]+)""")


def with_absolute_links(url: str, file: File) -> File:
    """The file, made to work from any address as it does from `url`."""
    if not re.search("css|javascript", file.content_type):
        return file
    links = _CSS_URL if "css" in file.content_type else _IMPORT
    return file._replace(content=links.sub(lambda link: link[1] + urljoin(url.encode(), link[2]), file.content))
