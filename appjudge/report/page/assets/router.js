// Each view has an address after the #, which works from a file.

const VIEWS = { ranking() {}, apps: showGrid, failures() {}, compare: showComparison, trust() {}, methods() {} };
const appsByLink = new Map(index.apps.map((app) => [app.link, app]));
const reportTitle = document.title;

async function route({ moved }) {
  const [path, rest] = location.hash.split(/\?(.*)/s);
  const [app, query] = [appsByLink.get(path), new URLSearchParams(rest)];
  const name = app ? "app" : Object.hasOwn(VIEWS, path.slice(1)) ? path.slice(1) : "ranking";
  byId("enlarged").close();
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${name}`;
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.hash === `#${app ? "apps" : name}` ? "page" : null;
  document.title = app ? `${app.system} / ${taskName(app)} - ${reportTitle}` : reportTitle;
  const start = app ? await showApp(app, query) : (VIEWS[name](query), byId(`view-${name}`).querySelector("h2"));
  if (moved) scrollTo(0, 0);
  if (moved || query.has("at")) start?.focus({ preventScroll: !query.has("at") });
}

addEventListener("hashchange", () => route({ moved: true }));
route({ moved: false });
