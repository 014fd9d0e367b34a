"""Which model to call, and how: `PROVIDER/NAME[,OPTION=VALUE]...`."""

import ipaddress
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationError, field_serializer, field_validator

from appjudge.base import Frozen, InputError, explain, parse_json
from appjudge.models.client import ModelClient
from appjudge.models.providers import PROVIDERS, Effort, Provider, first_set, has_provider
from appjudge.plugins import REFERENCE, load, plugin_fingerprint

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Headers = tuple[tuple[str, str], ...]

HEADER_VALUE = re.compile(r"[ -~]+")
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_CLIENT_OPTIONS = ("images", "max_tokens", "temperature", "timeout", "price")
_OUR_FIELDS = {
    "model", "messages", "input", "system", "instructions", "stream", "n", "response_format", "output_config",
    "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort",
}  # fmt: skip


def _is_unset(value: object) -> bool:
    return not value


class ModelSpec(Frozen):
    """A model's settings. It names the variable that holds the key, and never holds the key itself."""

    provider: str
    """One of those in `PROVIDER/NAME`, or `custom`, which stands for a `ModelClient` of the user's."""
    name: str = Field(min_length=1)
    base_url: str | None = Field(default=None, repr=False)
    key_env: str | None = None
    images: bool = True
    max_tokens: int = Field(default=16_000, gt=0)
    temperature: float | None = Field(default=None, ge=0, le=2)
    timeout: float = Field(default=300, gt=0, le=86_400)
    price: tuple[Dollars, Dollars] | None = None
    """Dollars per million input and output tokens, in place of the list price."""
    effort: Effort | None = Field(default=None, exclude_if=_is_unset)
    """How much the model is to reason. By default, the server decides."""
    extra_body: str | None = Field(default=None, exclude_if=_is_unset)
    """Further fields of each request, as a JSON object. A dict is taken too."""
    header: Headers = Field(default=(), exclude=True, repr=False)
    """Further headers, as pairs of a name and a value. They are never stored."""
    header_env: Headers = Field(default=(), exclude_if=_is_unset)
    """Further headers, as pairs of a name and the variable that holds the value."""
    fingerprint: str | None = Field(default=None, exclude_if=_is_unset)
    """A hash of a custom client's code and arguments."""
    _client: ModelClient | None = PrivateAttr(default=None)

    @classmethod
    def parse(cls, text: str, base_url: str | None = None) -> Self:
        model, *options = _comma_separated(text)
        provider, _, name = model.partition("/")
        if provider not in PROVIDERS or not name:
            raise InputError(
                f"The model {model!r} has no known provider: write openai/NAME for any OpenAI-compatible server, or "
                f"PROVIDER/NAME with one of {', '.join(PROVIDERS)}."
            )
        fields: dict[str, Any] = {"base_url": base_url}
        known = [name for name in cls.model_fields if name not in ("provider", "name", "fingerprint")]
        for option in options:
            key, equals, value = option.partition("=")
            if not equals or (key := key.replace("-", "_")) not in known:
                raise InputError(f"{model}: options are OPTION=VALUE, among {', '.join(known)}.")
            if key in ("header", "header_env"):
                fields.setdefault(key, []).append([each.strip() for each in value.partition(":")[::2]])
            else:
                fields[key] = value.split("/") if key == "price" else value
        try:
            spec = cls.model_validate({"provider": provider, "name": name, **fields})
        except ValidationError as error:
            raise InputError(f"{model}: {explain(error)}.") from None
        if PROVIDERS[provider].sdk == "anthropic" and spec.temperature is not None:
            raise InputError(f"{model}: Anthropic's API takes no temperature. Leave it out.")
        if PROVIDERS[provider].sdk == "anthropic" and spec.effort in ("none", "minimal"):
            raise InputError(f"{model}: the lowest effort that Anthropic's API takes is low.")
        return spec

    @classmethod
    def of(cls, model: str | Self | ModelClient, base_url: str | None) -> Self:
        """`base_url` serves a provider's model that names no server of its own."""
        if isinstance(model, cls):
            return model if model.client else model.model_copy(update={"base_url": model.base_url or base_url})
        if isinstance(model, str) and ((has_provider(model) and ".py:" not in model) or not REFERENCE.fullmatch(model)):
            return cls.parse(model, base_url)
        client = load(model, ModelClient)
        options = {name: getattr(client, name) for name in _CLIENT_OPTIONS if hasattr(client, name)}
        try:
            spec = cls(provider="custom", name=client.name, fingerprint=plugin_fingerprint(client), **options)
        except ValidationError as error:
            raise InputError(f"{type(client).__name__}: {explain(error)}.") from None
        spec._client = client
        return spec

    @property
    def client(self) -> ModelClient | None:
        """The custom client that this was made from. A spec that was read from a run folder has none."""
        return self._client

    @field_validator("provider")
    @classmethod
    def _is_known(cls, provider: str) -> str:
        if provider not in (*PROVIDERS, "custom"):
            raise ValueError(f"the providers are {', '.join(PROVIDERS)}")
        return provider

    @field_validator("base_url")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url is not None and not (re.match(r"https?://[^/\s]", url) and urlsplit(url).port != 0):
            raise ValueError("a base URL starts with http:// or https://")
        return url

    @field_validator("key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not _VARIABLE.fullmatch(name):
            raise ValueError("give the name of an environment variable, such as MY_KEY, and not the key")
        return name

    @field_validator("header")
    @classmethod
    def _can_be_sent(cls, headers: Headers) -> Headers:
        if not all(_HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value) for name, value in headers):
            raise ValueError("write NAME:VALUE, in ASCII")
        return headers

    @field_validator("header_env")
    @classmethod
    def _name_variables(cls, headers: Headers) -> Headers:
        if not all(_HEADER_NAME.fullmatch(name) and _VARIABLE.fullmatch(value) for name, value in headers):
            raise ValueError("write NAME:VARIABLE, with the name of an environment variable, and not its value")
        return headers

    @field_validator("extra_body", mode="before")
    @classmethod
    def _as_sorted_json(cls, body: object) -> str | None:
        """As text it can be hashed, and with sorted keys their order changes no record's key."""
        if body is None:
            return None
        try:
            fields = parse_json(body) if isinstance(body, str) else body
            text = json.dumps(fields, sort_keys=True, allow_nan=False)
        except (ValueError, TypeError):
            fields = None
        if not isinstance(fields, dict):
            raise ValueError('give a JSON object, such as {"top_p": 0.9}, and put the whole model in single quotes')
        if ours := sorted(_OUR_FIELDS & fields.keys()):
            raise ValueError(f"appjudge sets {', '.join(ours)} itself, from the model's other options")
        if re.search(r'(api.?key|secret|secret.access.key|password|authorization)":', text, re.IGNORECASE):
            raise ValueError("it is stored with the run, so it must hold no key. Use key_env or header_env")
        return text if fields else None

    @field_serializer("base_url")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and public_url(url)

    @property
    def server(self) -> str | None:
        """The base URL in force. None is the provider's own."""
        if self.provider == "custom":
            return None
        return self.base_url or os.environ.get(PROVIDERS[self.provider].url_variable) or None

    @property
    def host(self) -> str:
        """The host and port of the base URL in force, if there is one."""
        return urlsplit(self.public_server or "").netloc.lower()

    @property
    def service(self) -> Provider:
        """The provider that serves the model. Under `openai/`, that is known from the server's address."""
        compatible = (each for each in PROVIDERS.values() if each.sdk == self.provider == "openai")
        found = (each for each in compatible if each.hosts and re.fullmatch(each.hosts, self.host))
        return next(found, PROVIDERS.get(self.provider, PROVIDERS["openai"]))

    @property
    def extra_fields(self) -> dict[str, Any] | None:
        return json.loads(self.extra_body) if self.extra_body else None

    @property
    def public_server(self) -> str | None:
        return self.server and public_url(self.server)

    @property
    def has_unusual_server(self) -> bool:
        """Whether its key would go to a server that is neither on this machine nor the one that it goes to anyway."""
        usual = self.model_copy(update={"base_url": None}).public_server
        return self.base_url is not None and self.base_url != usual and not _is_local(self.base_url)

    @property
    def key_variable(self) -> str:
        usual = PROVIDERS[self.provider].key_variables if self.provider in PROVIDERS else ("its client",)
        return self.key_env or first_set(*usual) or usual[0]

    @property
    def identity(self) -> dict[str, object]:
        """The settings that can change an answer. Moving the model to another server is not one."""
        fields = {"provider", "name", "images", "temperature", "effort", "extra_body", "fingerprint"}
        return self.model_dump(include=fields)

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"


AnyModel = str | ModelSpec | ModelClient
Models = AnyModel | Sequence[AnyModel]


def listed(models: Models) -> Sequence[AnyModel]:
    return models if isinstance(models, Sequence) and not isinstance(models, str) else [models]


def _comma_separated(text: str) -> Iterator[str]:
    """A comma within an option's JSON object separates nothing."""
    start = 0
    while start <= len(text):
        end = start
        if opening := re.compile(r"[^,=]*=(?=\{)").match(text, start):
            try:
                end = json.JSONDecoder().raw_decode(text, opening.end())[1]
            except (ValueError, RecursionError):
                end = len(text)  # Its validator says what is wrong.
        end = (text + ",").index(",", end)
        yield text[start:end].strip()
        start = end + 1


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def public_url(url: str) -> str:
    """The URL without a user, password or query, any of which may be a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
