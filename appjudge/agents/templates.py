"""Prompts are template files. A missing variable raises, and an app's text is always fenced in as data."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import jinja2

from appjudge.base import clean, digest


def as_data(content: str | Iterable[str]) -> str:
    """Fence in text that came from the app, which must not be able to close the fence."""
    text = content if isinstance(content, str) else "\n".join(content)
    return "<app_data>\n" + re.sub(r"(?i)<(?=\s*/?\s*app_data)", "&lt;", text) + "\n</app_data>"


@cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name, "prompts") for name in dict.fromkeys((package, "appjudge.agents"))]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data"] = as_data
    environment.filters["in_zone"] = lambda date, zone: date.astimezone(ZoneInfo(zone))
    return environment


def render(name: str, package: str = "appjudge.agents", /, **values: Any) -> str:
    return clean(_environment(package).get_template(f"{name}.md").render(values).strip())


@cache
def fingerprint(package: str) -> str:
    """Changes whenever a prompt does, so that a run knows which of its records are out of date."""
    environment = _environment(package)
    assert environment.loader
    return digest([environment.loader.get_source(environment, name)[0] for name in environment.list_templates()])
