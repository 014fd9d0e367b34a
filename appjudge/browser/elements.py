"""An element that a page's scripts have found.

It is kept in the page under a key. Playwright's own handles load its whole selector engine into each document.
"""

from dataclasses import dataclass
from typing import Any

from playwright.async_api import ElementHandle, FloatRect, Frame

from appjudge.browser.page import Page

Place = tuple[float, float]


@dataclass(frozen=True)
class Element:
    page: Page
    frame: Frame
    key: int

    async def call(self, name: str, *arguments: Any) -> Any:
        """Call one of our scripts' functions, with the element as its first argument."""
        return await self.page.call(self.frame, "withElement", self.key, name, *arguments)

    async def reach(self, *, whole: bool = False) -> tuple[FloatRect | None, dict[str, Any]]:
        """Scroll to it. Returns its box on the screen, if it has one, and where in the box to click."""
        reach = await self.call("reach", whole)
        if reach is None:  # Its frame has gone.
            return None, {}
        is_in_main_frame = self.frame is self.page.raw.main_frame
        return reach["box"] if is_in_main_frame else await (await self._handle()).bounding_box(), reach

    async def place(self) -> tuple[Place | None, str]:
        """Where to click on it, if it is drawn, and what is in the way."""
        box, reach = await self.reach()
        return ((box["x"] + reach["x"], box["y"] + reach["y"]), reach["obstacle"] or "") if box else (None, "")

    async def content_frame(self) -> Frame | None:
        return await (await self._handle()).content_frame() if self.frame.child_frames else None

    async def _handle(self) -> ElementHandle:
        handle = (await self.frame.evaluate_handle("key => __appjudge.elementOf(key)", self.key)).as_element()
        assert handle
        return handle
