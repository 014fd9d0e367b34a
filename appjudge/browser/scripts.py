"""The JavaScript that runs in every page."""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from appjudge.browser.documents import MAX_BYTES

_PAINTING = ("painting", "painting-2d", "painting-webgl")
_PARTS = (
    "contain", "time", "animations", "work", "workers", *_PAINTING, "requests", "storage",
    "canvas", "clipboard", "downloads", "uploads", "calls",
    "generated", "scan", "names", "icons", "selectors", "aim", "find", "fields", "read", "watch", "snapshot",
    "alterations", "measure", "motion", "reuse",
)  # fmt: skip


@cache
def read(path: str) -> str:
    return files("appjudge.browser").joinpath(path).read_text(encoding="utf-8")


def harness(*, origins: Sequence[str], channel: str, seed: int) -> str:
    """One init script that runs each part as a function of `api` and `config`, once for each window.

    `origins` are those that the page can reach, with the app's own first.
    """
    config = {"origin": origins[0], "origins": origins, "channel": channel, "seed": seed, "maxBytes": MAX_BYTES}
    extras = {"workers": {"insideWorker": read("js/work.js") + read("js/inside-worker.js")}}
    left_out = _PAINTING if os.environ.get("APPJUDGE_PAINT_EVERY_FRAME") == "1" else ()
    parts = "\n".join(
        f"((api, config) => {{\n{read(f'js/{part}.js')}\n}})"
        f"(globalThis.__appjudge, {json.dumps(config | extras.get(part, {}))});"
        for part in _PARTS
        if part not in left_out
    )
    return f"if (!globalThis.__appjudge.begin) {{\n{parts}\n}}"
