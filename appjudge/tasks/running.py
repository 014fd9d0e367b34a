"""An app that is already running: its address, the origins that its pages may reach, and its secrets."""

import re
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from appjudge.base import InputError, StrPath, argument, parse_json
from appjudge.tasks.readers.documents import read_text

HIDDEN = "[hidden]"

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z\d_.-]+|[a-f\d.]*:[a-f\d:.]+")
_BARE_ADDRESS = re.compile(r"(localhost|\d+(\.\d+){3}|\[[a-f\d:]+\]|[\w.-]+(?=:\d))(:\d+)?([/?#].*)?", re.IGNORECASE)
_SECRET_NAME = r"[\w.-]*(?:token|secret|passw|pwd|sess|sid\b|jwt|auth(?!or\b)|key\b|sig\b|signature|csrf|bypass)[\w.-]*"
_SECRET_PARAMETER = re.compile(rf"([?&#]{_SECRET_NAME}=)([^&#\s\"']+)", re.IGNORECASE)
_TOKEN_CHARACTER = r"[\w.~+/=%-]"
_JWT = r"eyJ[\w-]{8,}\.[\w.-]*"
_PREFIX = 12


def origin_of(url: str) -> str | None:
    """The origin as a browser writes it. A WebSocket counts as its server's. None if the URL has no such origin."""
    try:
        parts = urlsplit(url)
        scheme, port = parts.scheme.replace("ws", "http"), parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return None
    if scheme not in _PORTS or not _HOST.fullmatch(host):
        return None
    return f"{scheme}://{f'[{host}]' if ':' in host else host}" + ("" if port in (None, _PORTS[scheme]) else f":{port}")


def is_address(text: str) -> bool:
    """Whether what a person typed is a URL, or a host and port that is not the name of a file."""
    return bool(re.match(r"[a-zA-Z]+://", text) or (_BARE_ADDRESS.fullmatch(text) and not Path(text).exists()))


@dataclass(frozen=True, repr=False)
class RunningApp:
    """How to reach an app. It is never stored, so a run folder can neither leak a login nor run a command."""

    url: str
    origins: tuple[str, ...]
    """All that its pages may reach, with its own first."""
    credentials: tuple[str, str] | None = None
    """The user and password that the URL had."""
    reset: str | None = None
    login: Mapping[str, Any] | None = field(default=None, hash=False)
    insecure: bool = False

    @classmethod
    def parse(
        cls, url: str, allow_origins: Sequence[str], reset: str | None, login: StrPath | None, *, insecure: bool
    ) -> Self:
        url = _with_scheme(url)
        if (origin := origin_of(url)) is None or url.lower().startswith("ws"):
            raise InputError("The app's address is not a web URL. Give one such as http://localhost:3000.")
        parts, origins = urlsplit(url), [origin]
        for each in map(_with_scheme, [allow_origins] if isinstance(allow_origins, str) else allow_origins):
            if (other := origin_of(each)) is None or urlsplit(each).path.strip("/"):
                raise InputError(
                    f"{argument('allow_origins')} takes a scheme, a host and a port, with no path or wildcard, "
                    "such as http://localhost:8000."
                )
            origins.append(other)
        address = origin + urlunsplit(("", "", "/", parts.query, parts.fragment)).replace("/", parts.path or "/", 1)
        credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        state = None if login is None else _read_login(Path(login), origins)
        return cls(address, tuple(dict.fromkeys(origins)), credentials, reset or None, state, insecure)

    @property
    def endpoints(self) -> list[str]:
        """Each origin as `HOST:PORT`."""
        return [each.netloc + ("" if each.port else f":{_PORTS[each.scheme]}") for each in map(urlsplit, self.origins)]

    @property
    def public_url(self) -> str:
        return self.redact(self.url)

    def allows(self, url: str) -> bool:
        return origin_of(url) in self.origins

    def redact(self, text: str) -> str:
        """The text without the login's cookies and tokens, the URL's password, and any URL's secret parameters."""
        return self._secrets.sub(HIDDEN, _SECRET_PARAMETER.sub(rf"\1{HIDDEN}", text))

    @cached_property
    def _secrets(self) -> re.Pattern[str]:
        """A long secret is also known by its start, since a text may have been cut short in the middle of it."""
        forms = {form for each in self._secret_values() for form in (each, unquote(each), quote(each, safe=""))}
        whole = sorted((form for form in forms if len(form) >= _PREFIX // 2), key=len, reverse=True)
        starts = (f"{re.escape(form[:_PREFIX])}{_TOKEN_CHARACTER}*" for form in whole if len(form) > _PREFIX)
        return re.compile("|".join((_JWT, *map(re.escape, whole), *starts)))

    def _secret_values(self) -> Iterator[str]:
        yield from (match[2] for match in _SECRET_PARAMETER.finditer(self.url))
        if self.credentials:
            yield from (self.credentials[1], b64encode(":".join(self.credentials).encode()).decode())
        state = self.login or {"cookies": (), "origins": ()}
        for each in (*state["cookies"], *(item for site in state["origins"] for item in site["localStorage"])):
            if each.get("httpOnly") or re.fullmatch(_SECRET_NAME, each["name"], re.IGNORECASE):
                yield from re.findall(r"^[^{\[].*", each["value"].strip('"'))
            yield from re.findall(rf'"{_SECRET_NAME}":\s*"([^"]+)"', each["value"], re.IGNORECASE)
            yield from re.findall(r"(?=[\w+=%-]*\d)[\w+=%-]{20,}", each["value"])


def _with_scheme(address: str) -> str:
    return address.strip() if "://" in address else f"http://{address.strip()}"


def _read_login(path: Path, origins: Sequence[str]) -> dict[str, Any]:
    """Read a storage-state file. No message quotes it, since it holds secrets."""
    hosts = [f".{urlsplit(origin).hostname}" for origin in origins]
    save = f"`playwright codegen --save-storage=login.json {origins[0]}`"
    try:
        fields = parse_json(read_text(path))
        state = {"cookies": list(fields.get("cookies", ())), "origins": list(fields.get("origins", ()))}
        stored = (item for site in state["origins"] for item in site["localStorage"])
        if not all(isinstance(each[key], str) for each in (*state["cookies"], *stored) for key in ("name", "value")):
            raise TypeError
        domains = ((f".{each['domain'].strip('.[]')}", each) for each in state["cookies"])
        cookies = [each for domain, each in domains if any(host.endswith(domain) for host in hosts)]
        has_storage = any(site["origin"] in origins for site in state["origins"])
        has_expired = all(0 <= each.get("expires", -1) < time.time() for each in cookies)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: this is not a storage-state file of Playwright's. Save one with {save}.") from None
    if has_expired and not has_storage:
        problem = "this login has expired" if cookies else f"this login has no cookie or storage for {origins[0]}"
        raise InputError(f"{path}: {problem}. Save a new one with {save}.")
    return state
