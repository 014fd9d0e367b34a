// Each view has an address after the #, which works from a file.

/** `at` is the name of a heading, or the number of a disagreement. */
function showTrust(query) {
  const heading = within("[data-place]").find((each) => each.dataset.place === query.get("at"));
  return heading ?? within("#disagreements a.item")[query.get("at") - 1];
}

const VIEWS = { ranking() {}, apps: showGrid, failures() {}, compare: showComparison, trust: showTrust, methods() {} };
if (index.preferences.length) VIEWS.preferences = showPreferences;
const appsByLink = new Map(index.apps.map((app) => [app.link, app]));
const reportTitle = document.title;

async function route({ moved, place = history.state }) {
  const address = location.hash;
  const [path, rest] = address.split(/\?(.*)/s);
  const [app, query] = [appsByLink.get(path), new URLSearchParams(rest)];
  const name = app ? "app" : Object.hasOwn(VIEWS, path.slice(1)) ? path.slice(1) : "ranking";
  settledAddress = undefined;
  byId("enlarged").close();
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${name}`;
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.hash === `#${app ? "apps" : name}` ? "page" : null;
  document.title = app ? `${app.system} / ${taskName(app)} - ${reportTitle}` : reportTitle;
  const target = app ? await showApp(app, query) : VIEWS[name](query);
  if (location.hash !== address) return;
  if (place) {
    restorePlace(place);
  } else if (target) {
    if (!target.matches("a, summary")) target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: "start", inline: "nearest" });
  } else if (moved) {
    scrollTo(0, 0);
    shownView().querySelector("h2").focus({ preventScroll: true });
  }
  settledAddress = address;
}

addEventListener("hashchange", () => route({ moved: true }));
// A link to the present address fires no event, though the reader may have scrolled away from its target.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash !== location.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  route({ moved: true, place: null });
});
route({ moved: false });
