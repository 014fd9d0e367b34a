"""Which model to call, and how: `PROVIDER/NAME[,OPTION=VALUE]...`."""

import os
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationError, field_serializer, field_validator

from appjudge.base import Frozen, InputError, explain
from appjudge.models.client import ModelClient
from appjudge.plugins import REFERENCE, load, plugin_fingerprint

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ModelSpec(Frozen):
    """A model's settings. It names the variable that holds the key, and never holds the key itself."""

    provider: Literal["openai", "anthropic", "custom"]
    """`custom` stands for a `ModelClient` of the user's."""
    name: str = Field(min_length=1)
    base_url: str | None = Field(default=None, repr=False)
    key_env: str | None = None
    images: bool = True
    max_tokens: int = Field(default=16_000, gt=0)
    temperature: float | None = Field(default=None, ge=0, le=2)
    timeout: float = Field(default=300, gt=0, le=86_400)
    price: tuple[Dollars, Dollars] | None = None
    """Dollars per million input and output tokens, in place of the list price."""
    fingerprint: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """A hash of a custom client's code and arguments."""
    _client: ModelClient | None = PrivateAttr(default=None)

    @classmethod
    def parse(cls, text: str, base_url: str | None = None) -> Self:
        model, *options = (part.strip() for part in text.split(","))
        provider, _, name = model.partition("/")
        if provider not in ("openai", "anthropic") or not name:
            raise InputError(
                f"The model {model!r} has no known provider: write openai/NAME (for any OpenAI-compatible server) or "
                "anthropic/NAME."
            )
        fields: dict[str, object] = {"base_url": base_url}
        known = cls._option_names()
        for option in options:
            key, equals, value = option.partition("=")
            if not equals or key.replace("-", "_") not in known:
                raise InputError(f"{model}: options are OPTION=VALUE, among {', '.join(known)}.")
            fields[key.replace("-", "_")] = value.split("/") if key == "price" else value
        try:
            spec = cls.model_validate({"provider": provider, "name": name, **fields})
        except ValidationError as error:
            raise InputError(f"{model}: {explain(error)}.") from None
        if spec.provider == "anthropic" and spec.temperature is not None:
            raise InputError(f"{model}: Anthropic's API takes no temperature. Leave it out.")
        return spec

    @classmethod
    def of(cls, model: str | Self | ModelClient, base_url: str | None) -> Self:
        """`base_url` serves a provider's model that names no server of its own."""
        if isinstance(model, cls):
            return model if model.client else model.model_copy(update={"base_url": model.base_url or base_url})
        if isinstance(model, str) and (model.startswith(("openai/", "anthropic/")) or not REFERENCE.fullmatch(model)):
            return cls.parse(model, base_url)
        client = load(model, ModelClient)
        names = (name for name in cls._option_names() if name not in ("base_url", "key_env"))
        options = {name: getattr(client, name) for name in names if hasattr(client, name)}
        try:
            spec = cls(provider="custom", name=client.name, fingerprint=plugin_fingerprint(client), **options)
        except ValidationError as error:
            raise InputError(f"{type(client).__name__}: {explain(error)}.") from None
        spec._client = client
        return spec

    @classmethod
    def _option_names(cls) -> list[str]:
        return [name for name in cls.model_fields if name not in ("provider", "name", "fingerprint")]

    @property
    def client(self) -> ModelClient | None:
        """The custom client that this was made from. A spec that was read from a run folder has none."""
        return self._client

    @field_validator("base_url")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url is not None and not (re.match(r"https?://[^/\s]", url) and urlsplit(url).port != 0):
            raise ValueError("a base URL starts with http:// or https://")
        return url

    @field_validator("key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of an environment variable, such as MY_KEY, and not the key")
        return name

    @field_serializer("base_url")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and public_url(url)

    @property
    def server(self) -> str | None:
        """The base URL in force. None is the provider's own."""
        return self.base_url or os.environ.get(f"{self.provider.upper()}_BASE_URL") or None

    @property
    def public_server(self) -> str | None:
        return self.server and public_url(self.server)

    @property
    def key_variable(self) -> str:
        return self.key_env or f"{self.provider.upper()}_API_KEY"

    @property
    def identity(self) -> dict[str, object]:
        """The settings that can change an answer. Moving the model to another server is not one."""
        return self.model_dump(include={"provider", "name", "images", "temperature", "fingerprint"})

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"


AnyModel = str | ModelSpec | ModelClient
Models = AnyModel | Sequence[AnyModel]


def listed(models: Models) -> Sequence[AnyModel]:
    return models if isinstance(models, Sequence) and not isinstance(models, str) else [models]


def public_url(url: str) -> str:
    """The URL without a user, password or query, any of which may be a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
