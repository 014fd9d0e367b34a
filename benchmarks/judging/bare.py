"""Bare Playwright: one browser, a fresh context for each plan, and its steps once, with no record of them.

python -m benchmarks.judging.bare FOLDER

`real.py` writes the folder's `bare.json`, and reads each step's status from `statuses.json`. Nothing of appjudge is
imported here, so that its start-up is not counted.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Browser, Error, Page, Route, expect, sync_playwright

ORIGIN = "http://app.localhost"

# In milliseconds. The page times are those that appjudge gives an action and a key press.
_ACTION_TIMEOUT = 10_000
_EXPECT_TIMEOUT = 2000
_MOMENT = 50
_KEY_PRESS = 150


class Player:
    """An app that draws every frame is played on a paused clock, or a slower machine would give it more frames."""

    def __init__(self, browser: Browser, app: dict[str, Any], date: str) -> None:
        self._app = app
        self._answers: list[str | None] = []
        self.page: Page = browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-US", timezone_id="UTC")
        self.page.set_default_timeout(_ACTION_TIMEOUT)
        (self.page.clock.pause_at if app["is_animated"] else self.page.clock.install)(time=date)
        self.page.route("**/*", self._serve)
        self.page.on("dialog", self._answer)
        self.page.goto(ORIGIN + app["start"], timeout=0)
        self._pass(_MOMENT)

    def _serve(self, route: Route) -> None:
        url, files = route.request.url, self._app["files"]
        address = unquote(urlsplit(url).path) if url.startswith(ORIGIN) else url
        if address not in files and route.request.resource_type == "document":
            address = self._app["start"]
        if address in files:
            path, content_type = files[address]
            route.fulfill(path=path, content_type=content_type, headers={"Access-Control-Allow-Origin": "*"})
        else:
            route.abort()

    def _answer(self, dialog: Any) -> None:
        answer = self._answers.pop(0) if self._answers else dialog.default_value
        dialog.dismiss() if answer is None else dialog.accept(answer)

    def _pass(self, milliseconds: int) -> None:
        if self._app["is_animated"]:
            self.page.clock.run_for(milliseconds)

    def take(self, step: dict[str, Any]) -> str:
        try:
            if step["do"] == "expect":
                self._expect(step)
            elif step["do"] == "screenshot":
                self.page.screenshot(type="jpeg", quality=70, timeout=0)
            elif step["do"] == "wait":
                self.page.clock.run_for(round(float(step["value"]) * 1000))
            else:
                self._act(step)
                self._pass(_MOMENT)
        except AssertionError:
            return "unmet"
        except Error:
            return "missed"
        return "ok"

    def _expect(self, step: dict[str, Any]) -> None:
        if "value" in step:
            field = self.page.locator(step["target"])
            if field.evaluate("each => each.matches('select, [type=checkbox], [role]')"):
                shown = "each => [each.value, each.selectedOptions?.[0].label, `${each.checked}`, each.innerText]"
                assert step["value"] in field.evaluate(shown)
            else:
                expect(field).to_have_value(step["value"], timeout=_EXPECT_TIMEOUT)
            return
        body = expect(self.page.locator("body"))
        for name, check in (("text", body.to_contain_text), ("absent", body.not_to_contain_text)):
            if name in step:
                pattern = re.compile(r"\s*".join(map(re.escape, step[name].split())))
                check(pattern, ignore_case=name == "text", use_inner_text=True, timeout=_EXPECT_TIMEOUT)

    def _act(self, step: dict[str, Any]) -> None:
        page, do, target, value = self.page, step["do"], step.get("target", ""), step.get("value", "")
        if do in ("click", "double_click", "right_click", "hover"):
            self._point(step)
        elif do == "drag":
            page.mouse.move(*self._place(target))
            page.mouse.down()
            page.mouse.move(*self._place(step["to"]), steps=10)
            page.mouse.up()
        elif do == "scroll":
            page.mouse.move(*self._place(target or "point=25%,50%"))
            page.mouse.wheel(0, float(value))
        elif do in ("fill", "select"):
            self._fill(do, target, value)
        elif do in ("type", "press", "hold", "release"):
            self._use_keys(do, target, value)
        elif do in ("answer", "dismiss"):
            self._answers.append(step.get("value"))
        elif do == "resize":
            width, height = map(int, value.split("x"))
            page.set_viewport_size({"width": width, "height": height})
        else:
            {"reload": page.reload, "back": page.go_back}[do](timeout=0)

    def _point(self, step: dict[str, Any]) -> None:
        do, target = step["do"], step["target"]
        how: dict[str, Any] = {"click_count": 1 + (do == "double_click")}
        how["button"] = "right" if do == "right_click" else "left"
        if target.startswith("point=") or step["is_obstructed"] or self._app["is_animated"]:
            place = self._place(target)
            self.page.mouse.move(*place) if do == "hover" else self.page.mouse.click(*place, **how)
        else:
            self.page.hover(target) if do == "hover" else self.page.click(target, **how)

    def _place(self, target: str) -> tuple[float, float]:
        point = re.fullmatch(r"point=(.+?),(\S+)(?: in (.+))?", target)
        x, y, within = point.groups() if point else ("50%", "50%", target)
        box = {"x": 0, "y": 0, **(self.page.viewport_size or {})}
        if within:
            box = self.page.locator(within).evaluate(
                "each => (each.scrollIntoView({block: 'nearest', behavior: 'instant'}), each.getBoundingClientRect())"
            )

        def pixels(length: str, whole: float) -> float:
            return float(length[:-1]) * whole / 100 if length.endswith("%") else float(length)

        return box["x"] + pixels(x, box["width"]), box["y"] + pixels(y, box["height"])

    def _fill(self, do: str, target: str, value: str) -> None:
        field = self.page.locator(target)
        kind = field.evaluate("each => each.role ?? each.type")
        if kind in ("checkbox", "switch"):
            field.set_checked(value.lower() in ("true", "yes", "on", "checked", "1"), force=True)
        elif kind and kind.startswith("select"):
            labels = field.evaluate("each => [...each.options].map(option => [option.label, option.value])")
            closest = (
                at for test in (list.__contains__, _holds) for at, each in enumerate(labels) if test(each, value)
            )
            field.select_option(index=next(closest, len(labels)))
        elif do == "select":
            field.click()
            options = self.page.get_by_role("option", name=value, exact=True)
            (options if options.count() else self.page.get_by_role("option", name=value)).first.click()
        else:
            field.fill(f"{float(value):g}" if kind == "range" else value)

    def _use_keys(self, do: str, target: str, value: str) -> None:
        keyboard = self.page.keyboard
        if target:
            self.page.mouse.click(*self._place(target)) if target.startswith("point=") else self.page.focus(target)
        if do == "type":
            keyboard.type(value)
            return
        keys = re.split(r"(?<=[^+])\+(?=.)", value)
        for key in keys if do != "release" else ():
            keyboard.down(key)
        if do == "press":
            self._pass(_KEY_PRESS)
        for key in reversed(keys) if do != "hold" else ():
            keyboard.up(key)


def _holds(names: list[str], value: str) -> bool:
    return value.lower() in names[0].lower()


def main(folder: Path) -> None:
    work, statuses = json.loads((folder / "bare.json").read_text()), {}
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=work["browser"], args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        for app in work["apps"]:
            for id, steps in app["plans"].items():
                player = Player(browser, app, work["date"])
                statuses[id] = [player.take(step) for step in steps]
                player.page.close()
    (folder / "statuses.json").write_text(json.dumps(statuses))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
