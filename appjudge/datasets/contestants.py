"""The models under test, and the system names under which they are ranked."""

import re
from collections.abc import Mapping

from appjudge.base import FLAGS, InputError
from appjudge.models.spec import AnyModel, Models, ModelSpec, listed

Contestants = Models | Mapping[str, AnyModel]
"""Models, or a map from systems' names to models."""

# A whole app and the reasoning before it are far longer than a judge's reply.
_GENERATION_DEFAULTS = {"max_tokens": 32_000, "timeout": 1200}


def contestants(models: Contestants, base_url: str | None = None) -> dict[str, ModelSpec]:
    """Map each system's name to its model. By default a system is named after its model, made safe as a file name."""
    if isinstance(models, Mapping):
        for name in models:
            check_system_name(name)
        return {name: _spec(model, base_url) for name, model in models.items()}
    systems: dict[str, ModelSpec] = {}
    for spec in (_spec(model, base_url) for model in listed(models)):
        if (name := _file_name(spec.name) or "model") in systems:
            raise InputError(
                f"Two models would be the system {name!r}. Give each its own name {how_to_name_systems()}."
            )
        systems[name] = spec
    return systems


def how_to_name_systems() -> str:
    """The end of a sentence that tells the caller to name a system. The Python API has no argument for this."""
    return "by passing a dict from system names to models" if FLAGS.get() is None else "with --system"


def check_system_name(name: str) -> None:
    if name != _file_name(name) or not name:
        raise InputError(f"{name!r}: a system's name may contain only letters, digits and . _ + -")


def _spec(model: AnyModel, base_url: str | None) -> ModelSpec:
    spec = ModelSpec.of(model, base_url)
    defaults = {name: value for name, value in _GENERATION_DEFAULTS.items() if name not in spec.model_fields_set}
    return spec.model_copy(update=defaults)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", name).lstrip(".")[:100]
