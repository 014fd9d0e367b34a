"""Prompts are template files. A missing variable raises, and an app's text is always fenced in as data."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
import jinja2.meta

from appjudge.base import clean, digest

_SHARED = "appjudge.agents"
"""The package whose templates every other package may include."""


def as_data(content: str | Iterable[str]) -> str:
    """Fence in text that came from the app, which must not be able to close the fence."""
    text = content if isinstance(content, str) else "\n".join(content)
    return "<app_data>\n" + re.sub(r"(?i)<(?=\s*/?\s*app_data)", "&lt;", text) + "\n</app_data>"


@cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name, "prompts") for name in dict.fromkeys((package, _SHARED))]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["data"] = as_data
    environment.filters["in_zone"] = lambda date, zone: date.astimezone(ZoneInfo(zone))
    return environment


def render(name: str, package: str = _SHARED, /, **values: Any) -> str:
    return clean(_environment(package).get_template(f"{name}.md").render(values).strip())


@cache
def fingerprint(package: str, *names: str) -> str:
    """A hash of the text of these templates, and of those that they include."""
    environment = _environment(package)
    assert environment.loader
    sources = [environment.loader.get_source(environment, f"{name}.md")[0] for name in names]
    included = (name for source in sources for name in jinja2.meta.find_referenced_templates(environment.parse(source)))
    return digest(sources, [fingerprint(package, name.removesuffix(".md")) for name in included if name])
