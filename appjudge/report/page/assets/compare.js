// Two systems, or two runs, side by side.

const VERDICTS = { y: "yes", p: "partial", n: "no", u: "unknown" };
const systemsInBoth = index.systems.filter((system) => index.earlier?.includes(system));
const changesBySystem = new Map(index.changes);

/** A side is one system's apps, or with no system, a whole run's. */
const sides = new Map([
  ...(systemsInBoth.length > 1 ? [["The earlier run", { earlier: true }], ["This run", { earlier: false }]] : []),
  ...index.systems.map((system) => [system, { system, earlier: false }]),
  ...(index.earlier ?? []).map((system) => [`${system} (earlier run)`, { system, earlier: true }]),
]);

const isRun = (side) => side.system === undefined;

/** A whole run's apps go by their system too. Beside one system, a run stands for that system's apps in it. */
function appsOf(side, other) {
  const system = side.system ?? other.system;
  const apps = index.apps.filter((app) => app.earlier === side.earlier && (system === undefined || app.system === system));
  return new Map(apps.map((app) => [system === undefined ? `${app.system} / ${taskName(app)}` : taskName(app), app]));
}

function comparisonOf(from, to) {
  if (from.earlier !== to.earlier) return (from.system ?? to.system) === (to.system ?? from.system) ? changesBySystem.get(to.system ?? from.system) : undefined;
  return from.earlier ? undefined : index.pairs.find(([a, b]) => (a === from.system && b === to.system) || (a === to.system && b === from.system))?.[2];
}

/** Each row is a heading and what to show for the two sides. Only the rows within the limit are built. */
function changeTable(title, items, row, names, query) {
  const rows = items.slice(0, rowLimit(query)).map(row).map(([heading, ...cells]) => {
    return make("tr", {}, make("th", { scope: "row" }, heading), cells.map((cell, at) => make("td", { "data-side": names[at + 1] }, cell)));
  });
  const head = make("thead", {}, make("tr", {}, names.map((name) => make("th", { scope: "col" }, name))));
  const table = rows.length ? make("table", { class: "changes" }, head, make("tbody", {}, rows)) : make("p", { class: "quiet" }, "None.");
  const more = make("button", { type: "button" }, `Show more (${(items.length - rows.length).toLocaleString("en")} left)`);
  more.onclick = () => showMoreRows("compare", query, drawComparison);
  return make("div", {}, make("h3", {}, `${title} `, make("small", {}, items.length.toLocaleString("en"))), table, items.length > rows.length ? make("p", {}, more) : []);
}

function outcomeRow([before, after, name]) {
  const side = (app) => [make("a", { href: app.link }, mark(app.outcome)), ...(app.outcome === "pass" ? [] : [make("small", {}, app.reason)])];
  return [name, side(before), side(after)];
}

function changedVerdicts([before, after, name]) {
  const differs = (at) => before.verdicts[at] !== after.verdicts[at] && before.verdicts[at] !== "-" && after.verdicts[at] !== "-";
  return [...after.verdicts].flatMap((_, at) => (differs(at) ? [[before, after, name, at]] : []));
}

function verdictRow([before, after, name, at]) {
  const [id, text] = tasks.get(after.task).checkpoints[at];
  const side = (app) => make("a", { href: withQuery(app.link, { at: id }) }, mark(VERDICTS[app.verdicts[at]]));
  return [[`${name} / ${id}`, make("small", {}, text)], side(before), side(after)];
}

function systemLine(system, pairs) {
  const own = pairs.filter(([, app]) => app.system === system);
  const changed = own.filter(([a, b]) => a.outcome !== b.outcome).length;
  const link = make("a", { href: withQuery("#compare", { from: `${system} (earlier run)`, to: system }) }, system);
  return make("li", {}, link, `: the outcome changed for ${changed.toLocaleString("en")} of ${counted(own.length, "app")}. `, changesBySystem.get(system) ?? "");
}

function drawComparison(query) {
  const names = [query.get("from"), query.get("to")];
  const [from, to] = names.map((name) => sides.get(name));
  if (from.earlier === to.earlier && (from === to || isRun(from) || isRun(to))) {
    const advice = index.earlier ? "Choose two different systems, or the two runs." : "Choose two different systems. To compare two runs, write the report with --against.";
    return byId("comparison").replaceChildren(make("p", { class: "quiet" }, advice));
  }
  const areRuns = isRun(from) && isRun(to);
  const unit = areRuns ? "app" : "task";
  const [before, after] = [appsOf(from, to), appsOf(to, from)];
  const pairs = [...after].filter(([name]) => before.has(name)).map(([name, app]) => [before.get(name), app, name]);
  const changed = pairs.filter(([a, b]) => a.outcome !== b.outcome);
  const verdicts = pairs.flatMap(changedVerdicts);
  const going = (was, is) => changed.filter(([a, b]) => a.outcome === was && b.outcome === is);
  const alone = before.size + after.size - 2 * pairs.length;
  const both = (outcome) => pairs.filter(([a, b]) => a.outcome === outcome && b.outcome === outcome).length.toLocaleString("en");
  const alike = `Of ${counted(pairs.length, `shared ${unit}`)}, both pass ${both("pass")}, both fail ${both("fail")}, and both are unscored on ${both("unscored")}.`;
  const overall = `Across ${counted(systemsInBoth.length, "system")}, ${counted(changed.length, "outcome")} and ${counted(verdicts.length, "checkpoint verdict")} changed.`;
  const outcomes = (title, items) => changeTable(title, items, outcomeRow, [areRuns ? "App" : "Task", ...names], query);
  byId("comparison").replaceChildren(
    make("p", { class: "lead" }, areRuns ? overall : (comparisonOf(from, to) ?? "")),
    make("p", { class: "quiet" }, alike, alone ? ` This excludes ${counted(alone, unit)} that only one side has.` : ""),
    areRuns ? make("ul", { class: "apart" }, systemsInBoth.map((system) => systemLine(system, pairs))) : "",
    outcomes("Newly failing", going("pass", "fail")),
    outcomes("Newly passing", going("fail", "pass")),
    outcomes("Unscored on one side", changed.filter(([a, b]) => a.outcome === "unscored" || b.outcome === "unscored")),
    pairs.some(([, app]) => /[^-]/.test(app.verdicts)) ? changeTable("Checkpoints with different verdicts", verdicts, verdictRow, ["Checkpoint", ...names], query) : "",
  );
}

/** With an earlier run, the comparison opens on all that the two runs share, even if no system kept its name. */
function defaultSides() {
  if (systemsInBoth.length > 1) return { from: "The earlier run", to: "This run" };
  if (index.earlier) return { from: `${systemsInBoth[0] ?? index.earlier[0]} (earlier run)`, to: systemsInBoth[0] ?? index.systems[0] };
  return { from: index.systems[1] ?? index.systems[0], to: index.systems[0] };
}

function showComparison(query) {
  const form = byId("sides");
  if (!form.children.length) {
    const choices = [...sides.keys()].map((name) => [name, name]);
    form.append(menu("from", "From", choices), menu("to", "To", choices));
    followForm(form, "compare", drawComparison);
  }
  for (const field of form.elements) {
    field.value = sides.has(query.get(field.name)) ? query.get(field.name) : defaultSides()[field.name];
    query.set(field.name, field.value);
  }
  drawComparison(query);
}
