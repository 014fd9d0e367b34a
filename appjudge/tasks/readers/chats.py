"""Bolt's chat exports, which WebGen-Bench keeps beside each site's zip."""

from pathlib import Path

from appjudge.base import InputError, clean, parse_json
from appjudge.tasks.readers.bundles import MAX_APP_BYTES
from appjudge.tasks.readers.documents import decode, read_bytes


def chat_reply(path: Path) -> str | None:
    """All that the assistant said, in order. None if the file is not a chat export."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        messages = parse_json(decode(read_bytes(path, MAX_APP_BYTES)))["messages"]
        return clean("\n\n".join(_text(each["content"]) for each in messages if each["role"] == "assistant"))
    except (InputError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _text(content: str | list[dict[str, str]]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
