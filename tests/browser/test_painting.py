import io

import pytest
from PIL import Image

from appjudge import Task
from appjudge.agents.context import AppContext
from appjudge.agents.visit import visit
from appjudge.browser import scripts
from appjudge.browser.measurements import measure
from tests.helpers import FIXTURES, page, step

# It runs before appjudge's own scripts, so it counts the calls that reach the browser.
COUNT_PAINT = """globalThis.painted = {};
for (const [kind, name] of [
  [CanvasRenderingContext2D, "fill"], [WebGLRenderingContext, "drawArrays"], [WebGL2RenderingContext, "drawArrays"],
]) {
  const method = kind.prototype[name];
  kind.prototype[name] = function (...values) {
    painted[this.canvas.id] = (painted[this.canvas.id] ?? 0) + 1;
    method.apply(this, values);
  };
}"""


@pytest.fixture
def watched(browser, monkeypatch):
    """Let an app run. Returns two screenshots, its text, and how many shapes were painted on each canvas."""
    read = scripts.read
    monkeypatch.setattr(scripts, "read", lambda path: read(path) + (COUNT_PAINT if "natives" in path else ""))

    async def run(app, *, every_frame):
        monkeypatch.setenv("APPJUDGE_PAINT_EVERY_FRAME", str(int(every_frame)))
        context, screenshots = AppContext.of(Task(id="t", prompt="p"), app, browser), []
        async with visit(context, patient=True, new_tab=True) as current:
            for seconds in (0.6, 0.3):
                assert await current.run([step("wait", value=seconds)])
                await current.screenshot()
                screenshots.append(await current.page.raw.screenshot(type="png"))
            return screenshots, current.snapshot.lines, await current.evaluate("painted")

    return run


@pytest.mark.parametrize("kind", ["2d", "webgl"])
async def test_unseen_frames_are_not_painted_and_no_pixel_changes(watched, kind):
    app = page((FIXTURES / "painting" / f"{kind}.html").read_text())
    all_screenshots, all_lines, all_painted = await watched(app, every_frame=True)
    screenshots, lines, painted = await watched(app, every_frame=False)
    assert lines == all_lines
    assert screenshots == all_screenshots
    assert screenshots[0] != screenshots[1]
    shares = {name: painted[name] / count for name, count in all_painted.items() if name.startswith("redrawn")}
    assert max(shares.values()) < 0.15, shares


async def test_a_canvas_in_a_frame_is_painted_for_a_screenshot(watched):
    inner = """<canvas id=c></canvas><script>const g = c.getContext("2d");
    (function frame(now) { g.clearRect(0, 0, 300, 150); g.fillRect(now / 9, 9, 9, 9); requestAnimationFrame(frame) })(0)
    </script>"""
    app = page("<h1>Game</h1><iframe src=inner.html></iframe>", inner_html=inner)
    screenshots, _, _ = await watched(app, every_frame=False)
    assert screenshots[0] != screenshots[1]


@pytest.mark.parametrize("target", ["window", "visualViewport"])
async def test_the_screenshot_of_a_whole_page_does_not_make_the_app_clear_its_canvas(browser, target):
    app = page(f"""<canvas id=c style="height: 1500px; width: 100%"></canvas><script>
    {target}.addEventListener("resize", () => c.width = innerWidth);
    const pen = c.getContext("2d");
    (function draw() {{ pen.fillRect(0, 0, c.width, c.height); requestAnimationFrame(draw) }})()</script>""")
    async with visit(AppContext.of(Task(id="t", prompt="p"), app, browser)) as current:
        measured = await measure(current.page)
    assert Image.open(io.BytesIO(measured.whole)).convert("L").getpixel((200, 1200)) < 10
