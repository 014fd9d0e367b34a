// The reader's place in a view is kept in its history entry, so that Back, Forward and reloading return to it.

history.scrollRestoration = "manual";
let settledAddress, pendingSave;

const shownView = () => document.querySelector("main > section:not([hidden])");
const within = (selector) => [...shownView().querySelectorAll(selector)];
const FOCUSABLE = "a:not(.return), summary, [data-evidence]";

function savePlace(focused = document.activeElement) {
  clearTimeout(pendingSave);
  if (settledAddress !== location.hash) return;
  const place = {
    top: scrollY,
    focus: within(FOCUSABLE).indexOf(focused),
    open: within("details").map((each) => each.open),
    whole: within(".film > li").flatMap((each, at) => (each.classList.contains("whole") ? [at] : [])),
    scrolled: within(".film, .tall").map((each) => (each.clientWidth ? [each.scrollLeft, each.scrollTop] : null)),
  };
  history.replaceState(place, "");
}

function restorePlace(place) {
  within("details").forEach((each, at) => (each.open = place.open[at] ?? each.open));
  within(".film > li").forEach((each, at) => each.classList.contains("whole") === place.whole.includes(at) || drawFrame(each, place.whole.includes(at)));
  within(".film, .tall").forEach((each, at) => {
    if (!place.scrolled[at]) return;
    each.scrollTo(...place.scrolled[at]);
    each.dataset.wound = "";
  });
  within(FOCUSABLE)[place.focus]?.focus({ preventScroll: true });
  scrollTo(0, place.top);
}

addEventListener("click", ({ target }) => target.closest("a") && savePlace(target.closest("a")), true);
for (const name of ["scroll", "toggle"]) {
  addEventListener(name, () => (clearTimeout(pendingSave), (pendingSave = setTimeout(savePlace, 150))), true);
}
