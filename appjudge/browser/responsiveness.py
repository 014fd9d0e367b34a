"""Whether any input could reach code of the app's that works, or a part of the page that needs none."""

from playwright.async_api import CDPSession

from appjudge.browser import scripts
from appjudge.browser.hosting import ORIGIN


async def may_respond(devtools: CDPSession) -> bool:
    """Send every element each kind of event that is listened for. The page is of no use afterwards.

    A library such as p5.js listens even when the app has failed to start, so what counts is that the app's own code
    runs, or that the page changes.
    """
    probe = {"expression": scripts.late("listeners"), "includeCommandLineAPI": True}
    if "exceptionDetails" in (prepared := await devtools.send("Runtime.evaluate", probe)):
        return True
    await devtools.send("Profiler.enable")
    await devtools.send("Profiler.startPreciseCoverage", {"callCount": True, "detailed": False})
    call = {"objectId": prepared["result"]["objectId"], "functionDeclaration": "function () { return this() }"}
    sent = await devtools.send("Runtime.callFunctionOn", {**call, "awaitPromise": True})
    covered = (await devtools.send("Profiler.takePreciseCoverage"))["result"]
    await devtools.send("Profiler.stopPreciseCoverage")
    own = (function for script in covered if script["url"].startswith(ORIGIN) for function in script["functions"])
    return sent["result"].get("value") is not False or any(function["ranges"][0]["count"] for function in own)
