"""The models that the docs, the examples and the help name must exist today, by the installed libraries' account."""

import re
from pathlib import Path
from typing import get_args

import pytest
from anthropic._data import DEPRECATED_MODELS
from anthropic.types import Model as AnthropicModel
from openai.types.shared import chat_model

from appjudge import ModelSpec
from appjudge.models.providers import PROVIDERS
from appjudge.models.usage import Tokens, list_price

ROOT = Path(__file__).parents[2]
PAGES = ("*.md", "docs/*.md", "examples/**/*.md", "examples/**/*.py", "examples/**/*.yaml", "appjudge/**/*.py")
HOSTED = "|".join(name for name, provider in PROVIDERS.items() if provider.prices)
FAMILY = r"(?:gpt-|o\d|claude-|gemini-|deepseek-)"
NAMED = re.compile(
    rf"(?<![\w/.-])(?:{HOSTED})/(?:[\w-]+[/.]){{0,2}}{FAMILY}[\w.-]*\w|(?<=--model-name ){FAMILY}[\w.-]*\w"
)


def flaw(text):
    """A shutdown that is only announced counts too, so the result does not depend on today's date."""
    spec = ModelSpec.parse(text if "/" in text else f"openai/{text}")
    name = re.search(rf"{FAMILY}.*", spec.name)[0]
    name = name.replace(".", "-") if name.startswith("claude") else name
    openais_retired = Path(chat_model.__file__).read_text().partition("Deprecated values:")[2]
    if not (listed := list_price(spec, Tokens(1, 1))) or not listed.total_price:
        return "no price"
    if listed.model.deprecated or name in DEPRECATED_MODELS or f'"{name}"' in openais_retired:
        return "retired"
    in_sdks = (*get_args(chat_model.ChatModel), *get_args(get_args(AnthropicModel)[0]))
    return "retired" if name.startswith(("gpt", "o", "claude")) and name not in in_sdks else None


def test_no_model_that_we_name_is_retired_or_has_no_price():
    named = {name for pattern in PAGES for page in ROOT.glob(pattern) for name in NAMED.findall(page.read_text())}
    assert {name.partition("/")[0] for name in named} >= set(HOSTED.split("|"))
    assert {name: flaw(name) for name in named if flaw(name)} == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("--model openai/gpt-5,effort=low", "retired"),
        ("--model-name gpt-5.", "retired"),
        ("`gemini/gemini-3-pro-preview`", "retired"),
        ("anthropic/claude-opus-4-5", "retired"),
        ("bedrock/global.anthropic.claude-sonnet-4-20250514", "retired"),
        ("deepseek/deepseek-v99", "no price"),
    ],
)
def test_a_retired_or_unpriced_model_would_be_noticed(text, expected):
    assert [flaw(name) for name in NAMED.findall(text)] == [expected]


def test_the_docs_say_how_each_provider_was_checked():
    rows = (ROOT / "docs/models.md").read_text().splitlines()
    for name, provider in PROVIDERS.items():
        row = next(row for row in rows if row.startswith(f"| `{name}/"))
        assert all(word in row for word in (*provider.key_variables, provider.url_variable, "Docs and mock"))
