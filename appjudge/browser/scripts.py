"""The JavaScript that runs in every page."""

import json
from functools import cache
from importlib.resources import files

_PARTS = (
    "contain", "time", "animations", "workers", "canvas", "clipboard", "downloads", "uploads",
    "scan", "names", "selectors", "find", "fields", "read", "watch", "snapshot", "measure", "reuse",
)  # fmt: skip


@cache
def read(path: str) -> str:
    return files("appjudge.browser").joinpath(path).read_text(encoding="utf-8")


def harness(*, origin: str, channel: str, seed: int) -> str:
    """One init script that runs each part as a function of `api` and `config`."""
    config = json.dumps({"origin": origin, "channel": channel, "seed": seed})
    return "\n".join(
        f"((api, config) => {{\n{read(f'js/{part}.js')}\n}})(globalThis.__appjudge, {config});" for part in _PARTS
    )
