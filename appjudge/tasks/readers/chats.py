"""Chat messages: in the columns of datasets, and in Bolt's exports, which WebGen-Bench keeps beside each site's zip."""

from pathlib import Path
from typing import Any, Literal

from appjudge.base import InputError, clean, parse_json
from appjudge.tasks.readers.bundles import MAX_APP_BYTES
from appjudge.tasks.readers.documents import decode, read_bytes


def chat_reply(path: Path) -> str | None:
    """All that the assistant said, in order. None if the file is not a chat export."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        return _said(parse_json(decode(read_bytes(path, MAX_APP_BYTES)))["messages"], "assistant")
    except (InputError, ValueError, LookupError, TypeError, AttributeError):
        return None


def chat_text(value: Any, role: Literal["user", "assistant"]) -> Any:
    """All that `role` said, if the value is a list of messages in which it speaks. Any other value is kept."""
    try:
        return _said(value, role) if any(message["role"] == role for message in value) else value
    except (LookupError, TypeError, AttributeError):
        return value


def _said(messages: list[dict[str, Any]], role: str) -> str:
    return clean("\n\n".join(_text(each.get("content") or "") for each in messages if each["role"] == role))


def _text(content: str | list[dict[str, str]]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
