"""The models under test, and the names that they go by as systems."""

import re
from collections.abc import Mapping, Sequence

from appjudge.base import InputError
from appjudge.judges.settings import Models
from appjudge.models.spec import ModelSpec

Contestants = Models | Mapping[str, str | ModelSpec]
"""Models, or a map from systems' names to models."""

# A whole app, with the reasoning before it, is far longer than a judge's reply.
_ROOM_TO_WRITE = {"max_tokens": 32_000, "timeout": 1200}


def contestants(models: Contestants, base_url: str | None = None) -> dict[str, ModelSpec]:
    """Each system's model. A system is named after its model, in a form that can name a file."""
    if isinstance(models, Mapping):
        for name in models:
            check_system_name(name)
        return {name: _spec(model, base_url) for name, model in models.items()}
    listed: Sequence[str | ModelSpec] = [models] if isinstance(models, str | ModelSpec) else models
    systems: dict[str, ModelSpec] = {}
    for spec in (_spec(model, base_url) for model in listed):
        if (name := _file_name(spec.name) or "model") in systems:
            raise InputError(f"Two models would be the system {name!r}. Give each a name with --system.")
        systems[name] = spec
    return systems


def check_system_name(name: str) -> None:
    if name != _file_name(name) or not name:
        raise InputError(f"--system {name}: a system's name may hold letters, digits and . _ + - only.")


def _spec(model: str | ModelSpec, base_url: str | None) -> ModelSpec:
    spec = ModelSpec.of(model, base_url)
    unstated = {name: value for name, value in _ROOM_TO_WRITE.items() if name not in spec.model_fields_set}
    return spec.model_copy(update=unstated)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", name).lstrip(".")[:100]
