"""What it takes to reach a model's server, read from the environment before any call. None of it is ever stored."""

import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

from appjudge.base import SetupError, argument
from appjudge.models.client import ModelClient
from appjudge.models.providers import PROVIDERS, first_set
from appjudge.models.spec import HEADER_VALUE, ModelSpec, public_url

_NO_KEY = "none"
_SHORTEST_SECRET = 8


@dataclass(frozen=True, repr=False)
class Connection:
    key: str | None = None
    """None if the SDK is to sign in with the cloud's own credentials."""
    url: str | None = None
    """The base URL without its query. None is the one that the SDK knows."""
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    region: str = ""
    project: str = ""

    def scrubbed(self, text: str) -> str:
        """Servers echo keys and headers in their errors, and errors are stored."""
        tokens = (part for value in self.headers.values() for part in (value, *value.split()))
        query = (value for name, value in self.query.items() if name != "api-version")
        parts = urlsplit(self.url or "")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        plain = (self.key or "", password, *tokens, *query)
        # A query is sent percent-encoded, and a URL's user and password as basic authentication.
        secrets = {*plain, *map(quote_plus, plain), b64encode(f"{user}:{password}".encode()).decode()}
        if self.url:
            text = text.replace(self.url, public_url(self.url))
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_SECRET else text
        return text


def connection_for(spec: ModelSpec) -> Connection:
    """Raises `SetupError`, with the remedy, if something is missing."""
    if spec.provider == "custom":
        if spec.client is None:
            raise SetupError(f"{spec} is a model client of your own, so pass it again with {argument('clients')}.")
        return Connection()
    provider = PROVIDERS[spec.provider]
    parts = urlsplit(spec.server or provider.url or "")
    if not parts.netloc and (spec.server or spec.provider == "azure"):
        raise SetupError(
            f"{spec} needs its server's URL, starting with https://. Set {provider.url_variable}, or give "
            f"{argument('base_url')}."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or provider.path
    region, project = _place(spec)
    headers = dict(spec.header) | {name: _variable(spec, each, f"its header {name}") for name, each in spec.header_env}
    return Connection(
        key=_key(spec),
        url=f"{parts.scheme}://{parts.netloc}{path}" if parts.netloc else None,
        query=dict(parse_qsl(parts.query, keep_blank_values=True)),
        headers=headers,
        region=region,
        project=project,
    )


def connect(spec: ModelSpec, connection: Connection) -> ModelClient:
    # Each SDK takes seconds to import.
    if PROVIDERS[spec.provider].sdk == "anthropic":
        from appjudge.models.via_anthropic import AnthropicClient

        return AnthropicClient(spec, connection)
    from appjudge.models.via_openai import OpenAIClient

    return OpenAIClient(spec, connection)


def _variable(spec: ModelSpec, name: str, purpose: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise SetupError(f"{spec} needs {purpose}. Set {name}.")
    if not HEADER_VALUE.fullmatch(value):
        raise SetupError(f"{name} holds a character that cannot be sent. Copy it again.")
    return value


def _key(spec: ModelSpec) -> str | None:
    provider = PROVIDERS[spec.provider]
    if first_set(spec.key_variable) or spec.key_env or provider.needs_key == "always":
        return _variable(spec, spec.key_variable, "a key")
    if provider.needs_key == "without_base_url" and not spec.server:
        raise SetupError(
            f"{spec} needs a key. Set {spec.key_variable}, or give {argument('base_url')} for a server that needs none."
        )
    # A cloud's credentials open far more than a model, so they go to that cloud's own servers only.
    if not provider.sign_in or (spec.server and not re.fullmatch(provider.hosts or "", spec.host)):
        return _NO_KEY
    with suppress(ImportError):
        if find_spec(provider.sign_in):
            return None
    raise SetupError(
        f"{spec} needs a key. Set {spec.key_variable}, or, to sign in with the cloud's own credentials, install "
        f"appjudge's extra `{spec.provider}`."
    )


def _place(spec: ModelSpec) -> tuple[str, str]:
    """The region and the project of a model in a cloud."""
    if spec.provider == "vertex":
        project = _variable(spec, "ANTHROPIC_VERTEX_PROJECT_ID", "a Google Cloud project")
        return os.environ.get("CLOUD_ML_REGION") or "global", project
    if spec.provider == "bedrock":
        return _variable(spec, first_set("AWS_REGION", "AWS_DEFAULT_REGION") or "AWS_REGION", "a region"), ""
    return "", ""
