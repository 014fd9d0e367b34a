// Two systems, or one system in two runs, side by side.

const sides = new Map([
  ...index.systems.map((system) => [system, { system, earlier: false }]),
  ...(index.earlier ?? []).map((system) => [`${system} (earlier run)`, { system, earlier: true }]),
]);

function appsOf({ system, earlier }) {
  return new Map(index.apps.filter((app) => app.system === system && app.earlier === earlier).map((app) => [taskName(app), app]));
}

function comparisonOf(from, to) {
  if (from.earlier !== to.earlier) return from.system === to.system ? new Map(index.changes).get(to.system) : undefined;
  return from.earlier ? undefined : index.pairs.find(([a, b]) => (a === from.system && b === to.system) || (a === to.system && b === from.system))?.[2];
}

function changeTable(title, pairs, names) {
  const side = (app) => make("td", {}, make("a", { href: app.link, class: "plain" }, mark(app.outcome)), app.outcome === "pass" ? [] : make("small", {}, app.reason));
  const rows = pairs.map(([before, after]) => make("tr", {}, make("th", { scope: "row" }, taskName(after)), side(before), side(after)));
  const head = make("thead", {}, make("tr", {}, ["Task", ...names].map((name) => make("th", { scope: "col" }, name))));
  const table = pairs.length ? make("table", { class: "changes" }, head, make("tbody", {}, rows)) : make("p", { class: "quiet" }, "None.");
  return make("div", {}, make("h3", {}, `${title} `, make("small", {}, pairs.length.toLocaleString("en"))), table);
}

function drawComparison(query) {
  const names = [query.get("from"), query.get("to")];
  const [from, to] = names.map((name) => sides.get(name));
  if (from === to) return byId("comparison").replaceChildren(make("p", { class: "quiet" }, "Choose two different systems. To compare two runs, write the report with --against."));
  const [before, after] = [appsOf(from), appsOf(to)];
  const pairs = [...after].filter(([name]) => before.has(name)).map(([name, app]) => [before.get(name), app]);
  const changed = pairs.filter(([a, b]) => a.outcome !== b.outcome);
  const going = (was, is) => changed.filter(([a, b]) => a.outcome === was && b.outcome === is);
  const alone = before.size + after.size - 2 * pairs.length;
  const both = (outcome) => pairs.filter((pair) => pair.every((app) => app.outcome === outcome)).length.toLocaleString("en");
  const alike = `Of ${counted(pairs.length, "shared task")}, both pass ${both("pass")}, both fail ${both("fail")}, and both are unscored on ${both("unscored")}.`;
  byId("comparison").replaceChildren(
    make("p", { class: "lead" }, comparisonOf(from, to) ?? ""),
    make("p", { class: "quiet" }, alike, alone ? ` This excludes ${counted(alone, "task")} that only one side has.` : ""),
    changeTable("Newly failing", going("pass", "fail"), names),
    changeTable("Newly passing", going("fail", "pass"), names),
    changeTable("Unscored on one side", changed.filter((pair) => pair.some((app) => app.outcome === "unscored")), names),
  );
}

function showComparison(query) {
  const form = byId("sides");
  const names = [...sides.keys()];
  if (!form.children.length) {
    const choices = names.map((name) => [name, name]);
    form.append(menu("from", "From", choices), menu("to", "To", choices));
    followForm(form, "compare", drawComparison);
  }
  const inBoth = index.systems.find((system) => index.earlier?.includes(system));
  const defaults = { from: inBoth ? `${inBoth} (earlier run)` : (names[1] ?? names[0]), to: inBoth ?? names[0] };
  for (const field of form.elements) field.value = sides.has(query.get(field.name)) ? query.get(field.name) : defaults[field.name];
  drawComparison(new URLSearchParams(new FormData(form)));
}
