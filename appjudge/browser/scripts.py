"""The JavaScript that runs in every page."""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from appjudge.browser.documents import MAX_BYTES

_PAINTING = ("painting", "painting-2d", "painting-webgl")
_PARTS = (
    "contain", "forms", "time", "animations", "work", "workers", *_PAINTING, "requests", "storage",
    "canvas", "clipboard", "downloads", "uploads", "calls",
    "generated", "scan", "names", "icons", "selectors", "aim", "find", "fields", "read", "watch", "snapshot",
    "alterations", "measure", "motion", "reuse",
)  # fmt: skip
_GLOBALS = (
    "AbortController", "Animation", "Array", "ArrayBuffer", "Blob", "Boolean", "CanvasGradient", "CanvasPattern",
    "ClipboardEvent", "ClipboardItem", "DataTransfer", "Date", "Document", "DragEvent", "Element", "Error",
    "ErrorEvent", "Event", "EventTarget", "File", "FileReader", "InputEvent", "KeyboardEvent", "Map", "Node",
    "NodeFilter", "Number", "Object", "PointerEvent", "Promise", "Proxy", "Response", "Set", "String", "Symbol",
    "URL", "VideoFrame", "WheelEvent", "CSS",
    "atob", "getComputedStyle", "getSelection", "navigator", "origin", "performance", "reportError",
)  # fmt: skip
"""Our scripts share a scope with the app, where its `class Node` hides the browser's. So they get these as they were
before the app ran. What changes, such as `innerWidth`, they read from `window`, which no declaration can hide."""
_NAMES = f"{{ {', '.join(_GLOBALS)} }}"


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
    keep = f"const {_NAMES} = globalThis;\nglobalThis.__appjudge.globals = {_NAMES};"
    return f"if (!globalThis.__appjudge.begin) {{\n{keep}\n{parts}\n}}"


def late(part: str) -> str:
    """An expression that runs a part after the app has started, and gives what the part returns."""
    script = read(f"js/{part}.js")
    return f"((api, {_NAMES}) => {{\n{script}\n}})(globalThis.__appjudge, globalThis.__appjudge.globals)"
