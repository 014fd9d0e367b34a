"""How many tokens a request holds, worked out before it is sent and with no provider's tokenizer."""

import re

from appjudge.models.prompt import Prompt, Text

IMAGE_TOKENS = 1400
"""About what both providers bill for a screenshot of 1280 by 800."""

_MAX_IMAGE_TOKENS = 2500
_FRAMING = 300
_LIKELY_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,9}| ?[A-Z]{1,4}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\s+|.")
_WORD = re.compile(r" ?[^\s\w]?[^\W\d]+| ?\d+| ?[^\s\w]+")
_SAFE_TOKEN = re.compile(rb" ?[A-Z]?[a-z]{1,3}|.", re.DOTALL)


def likely_tokens(text: str) -> int:
    return _LIKELY_TOKEN.subn("", text)[1]


def token_lower_bound(prompt: Prompt) -> int:
    """No tokenizer in use joins words. Some servers only estimate their counts, at four characters for a token."""
    text = f"{prompt.instructions} {prompt.text}"
    return int(0.8 * min(_WORD.subn("", text)[1], len(text) / 4))


def token_upper_bound(prompt: Prompt, schema: str) -> int:
    """Every byte counts as a token, but for letters, which count as one for three. That is about twice the bill."""
    parts = (each.text if isinstance(each, Text) else each.caption for each in prompt.parts)
    text = "".join((prompt.instructions, schema, *parts))
    written = _SAFE_TOKEN.subn(b"", text.encode(errors="replace"))[1]
    return _FRAMING + written + _MAX_IMAGE_TOKENS * len(prompt.images)
