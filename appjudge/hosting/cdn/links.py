"""A page cannot be sent through a redirect, so a file that is behind one has its relative links made whole."""

import re
from urllib.parse import urljoin

from appjudge.hosting.files import File

_IMPORT = re.compile(rb"""(\b(?:from|import)\s*\(?\s*["'])(\.{0,2}/[!#-&(-~]+)(?=["'])""")
_CSS_URL = re.compile(rb"""(\burl\(\s*["']?)(?![a-z]+:|#)([!#-&*-~]+)""")


def moved_from(url: str, file: File) -> File:
    """The file, made to work from any address as it does from `url`."""
    if not re.search("css|javascript", file.content_type):
        return file
    links = _CSS_URL if "css" in file.content_type else _IMPORT
    return file._replace(content=links.sub(lambda link: link[1] + urljoin(url.encode(), link[2]), file.content))
