// The grid of tasks by systems, with its filters.

const SIGNS = { pass: "✓", fail: "✗", unscored: "?" };

const tasks = new Map(index.tasks.map((task) => [task.id, task]));
const ownApps = index.apps.filter((app) => !app.earlier);
const unblinded = new Map(index.unblinded);
const tagsOf = (task) => Object.entries(task.tags).map(([name, value]) => `${name}: ${value}`);

const FILTERS = {
  q: (app, text) => `${taskName(app)}\n${app.system}\n${app.reason}\n${tasks.get(app.task).prompt}`.toLowerCase().includes(text.toLowerCase()),
  task: (app, task) => app.task === task,
  system: (app, system) => app.system === system,
  outcome: (app, outcome) => app.outcome === outcome,
  dimension: (app, dimension) => app.failsOn.includes(dimension),
  cause: (app, cause) => app.causes.includes(cause),
  tag: (app, tag) => tagsOf(tasks.get(app.task)).includes(tag),
  people: (app, wanted) => (wanted === "labelled" ? app.people !== null : app.people === wanted),
  unblinded: (app, kind) => unblinded.get(app.link)?.includes(kind),
};

function makeFilters() {
  const people = [["", "Any"], ["disagree", "They disagree"], ["agree", "They agree"], ["labelled", "Labelled"]];
  const failsOn = distinct(ownApps.flatMap((app) => app.failsOn));
  const kinds = [["overrule", "Overruled"], ["second look", "Second look"]].filter(([kind]) => ownApps.some((app) => FILTERS.unblinded(app, kind)));
  byId("filters").append(
    make("label", { class: "wide" }, "Search", make("input", { name: "q", type: "search", placeholder: "A task, a request or a reason" })),
    ...among("system", "System", index.systems),
    ...among("outcome", "Outcome", Object.keys(SIGNS)),
    ...among("dimension", "Fails on", distinct([...["intention", "static", "dynamic"].filter((name) => failsOn.includes(name)), ...failsOn.sort()])),
    ...among("cause", "Cause", distinct(ownApps.flatMap((app) => app.causes)).sort()),
    ...among("tag", "Tag", distinct(index.tasks.flatMap(tagsOf)).sort()),
    ...(ownApps.some((app) => app.people) ? [menu("people", "Judge and raters", people)] : []),
    ...(kinds.length ? [menu("unblinded", "Not blind", [["", "Any"], ...kinds])] : []),
  );
  followForm(byId("filters"), "apps", drawGrid);
}

function cell(app, matches, withReason) {
  if (!app) return make("td");
  const disputed = app.people === "disagree";
  const overruled = FILTERS.unblinded(app, "overrule");
  const label = `${app.system}, ${taskName(app)}: ${app.outcome}${disputed ? ", and the human label differs" : ""}${overruled ? ", with an overrule" : ""}`;
  const classes = `cell ${app.outcome}${matches ? "" : " faded"}${disputed ? " disputed" : ""}${overruled ? " overruled" : ""}`;
  const link = make("a", { href: app.link, class: classes, title: app.reason, "aria-label": label, tabindex: -1 }, SIGNS[app.outcome]);
  return make("td", withReason ? { class: "reason" } : {}, make("div", {}, link, withReason && (app.outcome !== "pass" || !index.hasDimensions) ? make("span", {}, app.reason) : []));
}

function drawGrid(query) {
  const limit = rowLimit(query);
  const active = [...query].filter(([name, value]) => value && Object.hasOwn(FILTERS, name));
  const matching = new Set(ownApps.filter((app) => active.every(([name, value]) => FILTERS[name](app, value))));
  const systems = query.get("system") ? [query.get("system")] : index.systems;
  const rows = new Map([...matching].map((app) => [taskName(app), { task: tasks.get(app.task), apps: new Map() }]));
  for (const app of ownApps) rows.get(taskName(app))?.apps.set(app.system, app);

  const body = [...rows].slice(0, limit).map(([name, { task, apps }]) => {
    const heading = make("th", { scope: "row" }, name, make("small", {}, task.prompt.slice(0, 160)));
    return make("tr", {}, heading, systems.map((system) => cell(apps.get(system), matching.has(apps.get(system)), systems.length === 1)));
  });
  const headings = systems.map((system) => make("th", { scope: "col" }, make("span", {}, system)));
  const grid = byId("grid");
  grid.className = systems.length > 7 ? "many" : systems.length === 1 ? "one" : "";
  grid.style.setProperty("--systems", systems.length);
  grid.replaceChildren(make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "Task"), headings)), make("tbody", {}, body));
  grid.parentElement.hidden = !rows.size;
  grid.querySelector("a.cell:not(.faded)")?.setAttribute("tabindex", 0);

  const legend = `✓ pass, ✗ fail, ? unscored${ownApps.some((app) => app.people === "disagree") ? "; a dot means that the human label differs from the judge's" : ""}${ownApps.some((app) => FILTERS.unblinded(app, "overrule")) ? "; a dashed border means that a person overruled a verdict" : ""}.`;
  const found = active.length ? `${matching.size.toLocaleString("en")} of ${counted(ownApps.length, "app")} match` : counted(ownApps.length, "app");
  byId("matches").replaceChildren(`${found}. ${legend} `, active.length ? make("a", { href: "#apps" }, "Clear the filters") : "");
  byId("more").hidden = rows.size <= limit;
  byId("more").textContent = `Show more (${counted(rows.size - limit, "task")} left)`;
  byId("more").onclick = () => showMoreRows("apps", query, drawGrid);
}

function showGrid(query) {
  if (!byId("filters").children.length) makeFilters();
  for (const field of byId("filters").elements) field.value = query.get(field.name) ?? "";
  drawGrid(query);
}

// The grid is one tab stop, since it can hold thousands of links.
byId("grid").addEventListener("focusin", ({ target }) => {
  byId("grid").querySelector("a[tabindex='0']")?.setAttribute("tabindex", -1);
  target.tabIndex = 0;
});

byId("grid").onkeydown = (event) => {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const from = event.target.closest("td");
  if (!step || !from || event.altKey || event.metaKey) return;
  event.preventDefault();
  let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
  for (let to; (to = byId("grid").rows[(row += step[0])]?.cells[(column += step[1])]); ) {
    const link = to.querySelector("a");
    if (link) return link.focus();
  }
};
