// Each pair of apps side by side, with what the judges said of it.

const PAIRS_AT_ONCE = 30;
const WINNERS = { model_a: "App A", model_b: "App B", tie: "a tie", "tie (bothbad)": "both bad" };

const asTie = (winner) => (winner.startsWith("tie") ? "tie" : winner);
const RESULTS = {
  "A winner": (pair) => pair.winner?.startsWith("model"),
  "A tie": (pair) => pair.winner === "tie",
  "Both bad": (pair) => pair.winner === "tie (bothbad)",
  "Changed with the order": (pair) => pair.follows_order,
  Undecided: (pair) => pair.winner === null,
  "A rater disagrees": (pair) => pair.winner && Object.keys(pair.people).some((winner) => asTie(winner) !== asTie(pair.winner)),
};
const PAIR_FILTERS = {
  task: (pair, task) => pair.task === task,
  system: (pair, system) => [pair.a, pair.b].some((at) => ownApps[at].system === system),
  result: (pair, result) => Object.hasOwn(RESULTS, result) && RESULTS[result](pair),
};

function sideOf(pair, side) {
  const [app, name] = [ownApps[pair[side]], WINNERS[`model_${side}`]];
  const pictures = Object.entries(app.screens).map(([width, file]) => {
    const image = make("img", { src: screenshotUrl(file), alt: `${app.system} / ${taskName(app)} as it opens, at ${width} width`, loading: "lazy" });
    return make("div", { class: width }, make("button", { type: "button", class: "screenshot" }, image));
  });
  const cited = distinct(pair.choices.flatMap((choice) => choice[`evidence_${side}`]));
  const isCheckpoint = (id) => tasks.get(app.task).checkpoints.some(([other]) => other === id);
  const links = cited.flatMap((id) => [" ", make("a", { href: withQuery(app.link, { [isCheckpoint(id) ? "at" : "evidence"]: id }) }, id)]);
  const won = pair.winner === `model_${side}`;
  return make(
    "div",
    { class: won ? "side preferred" : "side" },
    make("p", {}, make("b", {}, `${name}: `), make("a", { href: app.link }, app.system + (app.sample === null ? "" : `, sample ${app.sample}`)), " ", mark(app.outcome), won ? [" ", make("span", { class: "tag good" }, "preferred")] : []),
    pictures.length ? make("div", { class: "screens" }, pictures) : make("p", { class: "quiet" }, app.reason),
    cited.length ? make("p", { class: "cites" }, "Cites", links) : [],
  );
}

function pairItem(pair) {
  const said = (winner) => WINNERS[winner] ?? "undecided";
  const people = Object.entries(pair.people).map(([winner, count]) => `${said(winner)} (${count})`);
  const answers = pair.choices.map((choice) => make("p", { class: "quiet" }, make("b", {}, `${choice.model}, shown ${said(choice.first)} first: ${said(choice.winner)}. `), choice.reason));
  return make(
    "li",
    {},
    make("p", {}, make("span", { class: "item" }, pair.task), make("span", { class: "verdicts" }, make("span", {}, `Judge: ${said(pair.winner)}`), people.length ? make("span", {}, `People: ${people.join(", ")}`) : [])),
    make("div", { class: "sides" }, sideOf(pair, "a"), sideOf(pair, "b")),
    make("p", {}, pair.reason),
    answers.length ? make("details", { open: pair.follows_order ? "" : undefined }, make("summary", {}, "Each answer"), answers) : [],
  );
}

function drawPairs(query) {
  const limit = rowLimit(query, PAIRS_AT_ONCE);
  const active = [...query].filter(([name, value]) => value && Object.hasOwn(PAIR_FILTERS, name));
  const matching = index.preferences.filter((pair) => active.every(([name, value]) => PAIR_FILTERS[name](pair, value)));
  byId("pairs").replaceChildren(...matching.slice(0, limit).map(pairItem));
  byId("pair-count").textContent = (active.length ? `${matching.length.toLocaleString("en")} of ` : "") + index.preferences.length.toLocaleString("en");
  byId("more-pairs").hidden = matching.length <= limit;
  byId("more-pairs").onclick = () => showMoreRows("preferences", query, drawPairs, PAIRS_AT_ONCE);
}

function showPreferences(query) {
  const form = byId("pair-filters");
  if (!form.children.length) {
    form.append(
      ...among("task", "Task", distinct(index.preferences.map((pair) => pair.task))),
      ...among("system", "System", index.systems),
      ...among("result", "Result", Object.keys(RESULTS).filter((name) => index.preferences.some(RESULTS[name]))),
    );
    followForm(form, "preferences", drawPairs);
  }
  for (const field of form.elements) field.value = query.get(field.name) ?? "";
  drawPairs(query);
}
