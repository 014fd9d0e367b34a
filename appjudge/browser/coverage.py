"""Which of a page's functions have run, from V8's own record."""

from typing import Any, NamedTuple

from playwright.async_api import CDPSession

from appjudge.browser.hosting import ORIGIN


class Function(NamedTuple):
    url: str
    name: str
    line: int
    """The line in the file at `url`, counted from 1."""
    ran: bool


async def start_coverage(devtools: CDPSession) -> None:
    # Counting calls would switch the optimiser off. Noting the first call of each function does not.
    await devtools.send("Profiler.enable")
    await devtools.send("Profiler.startPreciseCoverage", {"callCount": False, "detailed": False})


async def take_coverage(devtools: CDPSession) -> list[Function]:
    """The functions of the app's scripts, except for those inside one that never ran. It ends the recording."""
    scripts = (await devtools.send("Profiler.takePreciseCoverage"))["result"]
    await devtools.send("Profiler.stopPreciseCoverage")
    await devtools.send("Profiler.disable")
    first_lines: dict[str, int] = {}

    def note(script: dict[str, Any]) -> None:
        first_lines[script["scriptId"]] = script["startLine"]

    functions: dict[tuple[str, int, int], Function] = {}
    devtools.on("Debugger.scriptParsed", note)
    try:
        await devtools.send("Debugger.enable")
        await devtools.send("Debugger.setSkipAllPauses", {"skip": True})
        for script in scripts:
            if script["url"].startswith(ORIGIN) and (first := first_lines.get(script["scriptId"])) is not None:
                reply = await devtools.send("Debugger.getScriptSource", {"scriptId": script["scriptId"]})
                for offset, function in _functions(script, reply["scriptSource"], first):
                    # Each load may compile the script anew, and a function has run if it did in any of them.
                    if not (earlier := functions.get(key := (function.url, first, offset))) or not earlier.ran:
                        functions[key] = function
    finally:
        devtools.remove_listener("Debugger.scriptParsed", note)
    await devtools.send("Debugger.disable")
    return list(functions.values())


def _functions(script: dict[str, Any], source: str, first_line: int) -> list[tuple[int, Function]]:
    units = source.encode("utf-16-le", "surrogatepass")  # V8 counts offsets in these.
    url, line, at = script["url"].partition("#")[0].partition("?")[0], first_line + 1, 0
    functions = []
    for each in sorted(script["functions"], key=lambda each: each["ranges"][0]["startOffset"]):
        whole = each["ranges"][0]
        line += units[2 * at : 2 * whole["startOffset"]].decode("utf-16-le", "replace").count("\n")
        at = whole["startOffset"]
        is_the_script = not each["functionName"] and 2 * (whole["endOffset"] - at) == len(units)
        if not is_the_script:
            functions.append((at, Function(url, each["functionName"], line, bool(whole["count"]))))
    return functions
