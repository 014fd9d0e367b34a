"""The sweep: a short crawl of the app that uses no model, and looks for errors and hangs.

On each screen it fills the forms with ordinary values, presses the buttons, and goes back to the forms with edge
values. Then it follows a link to the next route. Each step is chosen from the page as the last one left it.
On a server that is not reset, it only follows links, since whatever it changed would stay changed.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from appjudge.agents.context import AppContext
from appjudge.agents.dynamic import values
from appjudge.agents.dynamic.screens import Screens
from appjudge.agents.dynamic.uncovered import uncovered_functions
from appjudge.agents.dynamic.values import FormControls
from appjudge.agents.evidence import Screen, StepResult
from appjudge.agents.visit import Visit, visit
from appjudge.browser.hosting import Hosting
from appjudge.browser.observations import Control
from appjudge.tasks.step import Step

MAX_STEPS = 70
MAX_STEPS_WITH_MODEL = 130
"""The sweep goes further if a model explores next, since each screen that it reaches saves the model a turn."""
MAX_ROUTES = 5
MAX_FIELDS = 8
MAX_SIMILAR_CLICKS = 3
FIRST_SCREEN_CLICKS = 10
LATER_SCREEN_CLICKS = 4
MAX_FORMS = 2
"""The most forms to fill on one screen."""

_CANVAS_STEPS = (
    Step(do="click", target="point=50%,50% in css=canvas, svg"),
    *(Step(do="press", value=key) for key in ("Space", "ArrowRight", "ArrowUp")),
)


class SweepResult(NamedTuple):
    results: tuple[StepResult, ...]
    uncovered: tuple[str, ...]
    screens: tuple[Screen, ...]


async def sweep(context: AppContext, *, patient: bool, covered: bool = False) -> SweepResult:
    """Crawl the app. With `covered`, also collect the screens that were reached and the functions that never ran."""
    has_coverage = covered and not context.app.running
    async with visit(context, patient=patient, covered=has_coverage) as page:
        screens = Screens(page.snapshot)
        for step in _Crawler(page, context.hosting, 2 if covered else 1).steps(
            MAX_STEPS_WITH_MODEL if covered else MAX_STEPS
        ):
            await page.run([step], "none")
            if page.broken:
                break
            screens.see(page.results[-1], page.snapshot)
        uncovered = await uncovered_functions(context.hosting, page) if has_coverage else ()
        return SweepResult(tuple(page.results), uncovered, screens.best() if covered else ())


class _Crawler:
    def __init__(self, page: Visit, hosting: Hosting, thoroughness: int) -> None:
        self._origin, self._running = hosting.origin, hosting.source.running
        self._only_looks = self._running is not None and not self._running.reset
        self._thoroughness = thoroughness
        self._page = page
        self._used: list[Control] = []
        self._routes: set[str | None] = {None, ""}

    def steps(self, max_steps: int) -> Iterator[Step]:
        yield from itertools.islice(self._crawl(), max_steps)
        if self._page.snapshot.graphical and not self._only_looks:
            yield from _CANVAS_STEPS
        yield Step(do="wait", value="2")
        yield Step(do="reload")  # This makes the app read back whatever it stored.

    @property
    def _controls(self) -> tuple[Control, ...]:
        controls, running = self._page.snapshot.controls, self._running
        return tuple(each for each in controls if values.is_safe(each, running)) if running else controls

    def _crawl(self) -> Iterator[Step]:
        yield from self._screen(FIRST_SCREEN_CLICKS * self._thoroughness)
        for followed in range(MAX_ROUTES * self._thoroughness):
            if (followed or self._running) and not self._next_link() and self._page.snapshot.address:
                yield Step(do="back")
            if not (link := self._next_link()):
                return
            self._routes.add(self._route(link))
            yield Step(do="click", target=link.target)
            yield from self._screen(LATER_SCREEN_CLICKS * self._thoroughness)

    def _next_link(self) -> Control | None:
        return next((each for each in self._controls if self._route(each) not in self._routes), None)

    def _screen(self, clicks: int) -> Iterator[Step]:
        if self._only_looks:
            return
        forms: list[tuple[FormControls, Control | None]] = []
        last_clicked = None
        while clicks:
            fresh = [control for control in self._controls if control not in self._used]
            field = next(filter(self._is_worth_filling, fresh), None)
            if field and sum(not values.is_search(form.fields[0]) for form, _ in forms) < MAX_FORMS:
                form = values.form_from(field, self._controls)
                self._used += filter(None, (*form.fields, form.submit))
                forms.append((form := form._replace(fields=form.fields[:MAX_FIELDS]), last_clicked))
                yield from self._enter(form, list(map(values.ordinary, form.fields)))
                if values.is_search(field) and field in self._controls:  # Clear it, or it would hide rows.
                    yield Step(do="fill", target=field.target, value="")
            elif last_clicked := min(filter(self._is_worth_a_click, fresh), key=values.dismisses, default=None):
                self._used.append(last_clicked)
                clicks -= 1
                yield Step(do="click", target=last_clicked.target)
            elif self._is_in_a_menu:
                clicks -= 1
                yield Step(do="press", value="Escape")
            else:
                break
        for form, opener in forms:
            yield from self._edges(form, opener)
        if "[dialog]" in (line[:8] for line in self._page.snapshot.lines) or self._is_in_a_menu:
            yield Step(do="press", value="Escape")

    @property
    def _is_in_a_menu(self) -> bool:
        return bool(self._controls) and all(each.kind.startswith(("option", "menuitem")) for each in self._controls)

    def _edges(self, form: FormControls, opener: Control | None) -> Iterator[Step]:
        """Submit a form with edge values. If it has closed, repeat the click that first opened it."""
        reopened = False
        for index in range(values.EDGE_ROUNDS):
            if not any(steps := [values.edge(field, index) for field in form.fields]):
                return
            if form.fields[0] not in self._controls and opener and opener in self._controls:
                reopened = True
                yield Step(do="click", target=opener.target)
            yield from self._enter(form, steps)
        if reopened and form.fields[0] in self._controls:
            yield Step(do="press", value="Escape")

    def _enter(self, form: FormControls, steps: Sequence[Step | None]) -> Iterator[Step]:
        entered = False
        for field, step in zip(form.fields, steps, strict=True):
            if step and field in self._controls:
                entered = True
                yield step
        if entered and form.submit and form.submit in self._controls:
            yield Step(do="click", target=form.submit.target)
        elif entered and not form.submit and form.fields[-1].kind in ("text", "search", "number", "password"):
            yield Step(do="press", value="Enter")

    def _is_worth_filling(self, control: Control) -> bool:
        """Whether to fill a control. Only one search box is filled, since the same one is often on every screen."""
        return values.is_field(control) and not (values.is_search(control) and any(map(values.is_search, self._used)))

    def _is_worth_a_click(self, control: Control) -> bool:
        if not values.is_clickable(control, self._origin) or self._route(control) is not None:
            return False
        # Without a limit, a game board or a list of rows would use up the whole sweep.
        alike = [other for other in self._used if (other.kind, other.name) == (control.kind, control.name)]
        return not control.target.startswith("css=") or len(alike) < MAX_SIMILAR_CLICKS

    def _route(self, control: Control) -> str | None:
        return route_of(control.href) if control.href and values.is_clickable(control, self._origin) else None


def route_of(href: str) -> str | None:
    """A link's route pattern, so that /item/1 and /item/2 count as one. It is None if the link stays on the page."""
    parts = urlsplit(href)
    if "#" in href and not parts.fragment.startswith("/"):
        return None
    *folders, last = (parts.fragment or parts.path).strip("/").split("/")
    is_an_item = re.search(r"\d", last) or (folders and "." not in last)
    return "/".join((*folders, "*" if is_an_item else last.removesuffix("index.html")))
