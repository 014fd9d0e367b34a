"""A request to a model, in parts that can be cut down when the model cannot take them whole."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from appjudge.base import digest

_SHORTEST_CUT = 1500


class Reply(BaseModel):
    """The base of every structured reply. Servers that ignore the schema may add fields; they are dropped."""

    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Text:
    """A part of a request that is text."""

    text: str
    cuttable: bool = False
    """Whether the middle may be left out if the request is too long."""
    cache: bool = False
    """Whether later requests will repeat everything up to here."""


@dataclass(frozen=True)
class Image:
    """A part of a request that is a screenshot."""

    caption: str
    jpeg: bytes
    screenshots: tuple[str, ...] = field(default=(), compare=False)
    """The names of the stored screenshots that it shows."""

    def within(self, side: int) -> Self:
        """Scaled down, if it is wider or taller than `side` pixels."""
        import PIL.Image

        with suppress(OSError), PIL.Image.open(io.BytesIO(self.jpeg)) as picture:  # The server may read what we cannot.
            if max(picture.size) > side:
                picture.thumbnail((side, side))
                picture.convert("RGB").save(smaller := io.BytesIO(), "JPEG", quality=85)
                return replace(self, jpeg=smaller.getvalue())
        return self


Part = Text | Image


@dataclass(frozen=True)
class Prompt:
    """One request to a model: a system message, and the parts of one user message."""

    role: str
    """What the call is for. It names the line in the bill."""
    instructions: str
    parts: tuple[Part, ...]
    family: str | None = None
    """The name of the reply's schema, if it is not the role. Only requests of one name share a cached prefix."""

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]

    @property
    def text(self) -> str:
        """The user message without its images."""
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def fingerprint(self) -> str:
        contents = [
            part.text if isinstance(part, Text) else hashlib.sha256(part.jpeg).hexdigest() for part in self.parts
        ]
        return digest(self.role, self.instructions, contents)

    def plus(self, text: str) -> Self:
        return replace(self, parts=(*self.parts, Text(text))) if text else self

    def without_images(self) -> Self:
        if not self.images:
            return self
        bare = replace(self, parts=tuple(part for part in self.parts if isinstance(part, Text)))
        return bare.plus(repair("no_images"))

    def with_images(self, most: int) -> Self:
        """The same request with at most so many images, evenly spread. A note stands where each of the others was."""
        if (count := len(self.images)) <= most:
            return self
        places = [at for at, part in enumerate(self.parts) if isinstance(part, Image)]
        kept, note = {places[number * count // most] for number in range(most)}, repair("too_long")
        parts = (
            Text(f"{part.caption} {note}") if isinstance(part, Image) and at not in kept else part
            for at, part in enumerate(self.parts)
        )
        return replace(self, parts=tuple(parts))

    def with_images_within(self, side: int) -> Self:
        return replace(self, parts=tuple(part.within(side) if isinstance(part, Image) else part for part in self.parts))

    def halved(self) -> Self:
        """The same request with half of each long, cuttable text, and half of its images."""
        parts = (_halve(part) if isinstance(part, Text) else part for part in self.parts)
        return replace(self, parts=tuple(parts)).with_images((len(self.images) + 1) // 2)


def _halve(part: Text) -> Text:
    if not part.cuttable or len(part.text) < _SHORTEST_CUT:
        return part
    keep = len(part.text) // 4
    return replace(part, text="\n".join((part.text[:keep], repair("too_long"), part.text[-keep:])))


def repair(problem: str, **values: str) -> str:
    """The sentence that a request gains after a call has failed with this problem."""
    from appjudge.models.templates import render  # Commands that call no model start faster without Jinja.

    return render("repair", "appjudge.models", problem=problem, **values)


def strict_schema(reply: type[Reply]) -> dict[str, Any]:
    """The reply's JSON schema in the subset that both providers enforce: closed, with every field required."""
    schema = reply.model_json_schema()
    definitions = schema.pop("$defs", {})

    def convert(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return convert(definitions[node["$ref"].rpartition("/")[2]])
        strict: dict[str, Any] = {key: node[key] for key in ("type", "enum") if key in node}
        if "const" in node:
            strict["enum"] = [node["const"]]
        if "anyOf" in node:
            strict["anyOf"] = [convert(option) for option in node["anyOf"]]
        if "items" in node:
            strict["items"] = convert(node["items"])
        if "properties" in node:
            fields = {name: convert(field) for name, field in node["properties"].items()}
            strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return strict

    return convert(schema)
