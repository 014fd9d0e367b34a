// One app's page. Its markup was written, and its text escaped, with the rest of the report.

const pages = new Map();

function loadPage(name) {
  if (!index.folder) return JSON.parse(byId(`page-${name}`).textContent);
  return new Promise((resolve) => {
    const script = make("script", { src: `${index.folder}/${name}.js` });
    script.onload = script.onerror = () => (script.remove(), resolve(pages.get(name)));
    document.head.append(script);
  });
}

function screenshotUrl(name) {
  return index.folder ? `${index.folder}/${encodeURIComponent(name)}` : `data:image/jpeg;base64,${byId(`screenshot-${name}`).textContent}`;
}

const PREVIEW_LINES = 4;
const disagreements = [...document.querySelectorAll("#disagreements a.item")].map((link) => link.hash);
let shownApp;

const having = (name, value) => [...byId("view-app").querySelectorAll(`[data-${name}]`)].find((each) => each.dataset[name] === value);
const changeLine = (line) => make("small", { class: `change ${{ "+": "added", "-": "removed" }[line[0]] ?? ""}` }, line);

/** Show a step in brief, or whole: with every change in the page's order, and nothing cut. */
function drawFrame(frame, whole) {
  const lines = byId("view-app").querySelectorAll("template")[frame.dataset.changes]?.content.textContent.split("\n") ?? [];
  // A brief frame has room for few lines, so those that are only context come last.
  const shown = whole ? lines : [...lines].sort((a, b) => a.startsWith("= ") - b.startsWith("= ")).slice(0, PREVIEW_LINES);
  if (!frame.querySelector(".diff")) frame.append(make("div", { class: "diff" }), make("button", { type: "button", class: "unfold" }));
  frame.classList.toggle("whole", whole);
  frame.querySelector(".diff").replaceChildren(...shown.map(changeLine), whole && !lines.length ? make("small", {}, "No text on the page changed.") : "");
  const label = whole ? "Show less" : lines.length > shown.length ? `Show all ${counted(lines.length, "change")}` : "Show the whole step";
  Object.assign(frame.querySelector(".unfold"), { textContent: label, ariaExpanded: whole, hidden: !whole && !frame.querySelector(".change, .event, .detail") });
}

/** A failure is shown with the steps that led to it, and any other cited step with those that follow. */
function windFilm(film) {
  const frame = [".whole", ".cited.failed", ".cited", ".failed"].map((kind) => film.querySelector(kind)).find(Boolean);
  if (!frame || !film.clientWidth) return;
  const toEnd = frame.offsetLeft + frame.offsetWidth + 4 - film.clientWidth;
  const lastCited = [...film.querySelectorAll(".cited")].at(-1) ?? frame;
  const toLastCited = lastCited.offsetLeft + lastCited.offsetWidth + 4 - film.clientWidth;
  film.scrollLeft = Math.min(frame.offsetLeft - 4, Math.max(toEnd, toLastCited));
  film.dataset.wound = "";
}

/** Links to the neighbours in the list of disagreements, if this address is in it. */
function neighbours(path, item) {
  const at = disagreements.findIndex((each) => each.split("?")[0] === path && new URLSearchParams(each.split("?")[1]).get("at") === item);
  if (at < 0) return [];
  const link = (href, text) => (href ? make("a", { href }, text) : []);
  const list = link(`#trust?at=${at + 1}`, `Disagreement ${at + 1} of ${disagreements.length.toLocaleString("en")}`);
  return [make("p", { class: "neighbours" }, list, link(disagreements[at - 1], "Previous"), link(disagreements[at + 1], "Next"))];
}

function drawApp(app, html) {
  const view = byId("view-app");
  view.innerHTML = html;
  view.style.setProperty("--viewport", view.querySelector("[data-viewport]").dataset.viewport);
  for (const image of view.querySelectorAll("img")) image.src = screenshotUrl(image.dataset.screenshot);
  view.querySelectorAll(".recording").forEach(addPlayer);
  for (const frame of view.querySelectorAll(".film > li")) drawFrame(frame, false);
  for (const frame of view.querySelectorAll(".film > .cited")) frame.querySelector("p").prepend(make("span", { class: "tag" }, "cited"), " ");
  for (const link of view.querySelectorAll("[data-cites]")) {
    link.href = withQuery(app.link, { at: link.closest(".checkpoint")?.dataset.checkpoint, evidence: link.dataset.cites });
  }
  view.querySelector("h2").after(...neighbours(app.link, null));
  for (const each of view.querySelectorAll(".checkpoint")) each.firstElementChild.after(...neighbours(app.link, each.dataset.checkpoint));
  const siblings = index.systems.flatMap((system) => ownApps.filter((other) => other.system === system && taskName(other) === taskName(app)));
  for (const other of siblings.length > 1 ? siblings : []) {
    const attributes = { href: other.link, class: other.outcome, "aria-current": other === app ? "page" : undefined };
    view.querySelector(".siblings").append(make("a", attributes, make("span", { role: "img", "aria-label": other.outcome }, SIGNS[other.outcome]), ` ${other.system}`));
  }
  view.querySelectorAll(".film").forEach(windFilm);
}

/** Open the checkpoint or the evidence that the address names, and return it. */
function reveal(app, query) {
  const view = byId("view-app");
  const [checkpoint, evidence] = [having("checkpoint", query.get("at")), having("evidence", query.get("evidence"))];
  view.querySelector(".return")?.remove();
  view.querySelector(".followed")?.classList.remove("followed");
  for (const each of [checkpoint, evidence]) {
    for (let details = each?.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
  }
  if (!evidence) return checkpoint?.querySelector("summary");
  evidence.classList.add("followed");
  if (checkpoint) evidence.append(make("a", { class: "return", href: withQuery(app.link, { at: query.get("at") }) }, "Back to the verdict"));
  if (evidence.matches(".film > li")) {
    for (const frame of evidence.parentElement.children) drawFrame(frame, frame === evidence);
    windFilm(evidence.parentElement);
  }
  return evidence;
}

/** Returns what the address points at within the page, if anything. */
async function showApp(app, query) {
  const [view, address] = [byId("view-app"), location.hash];
  if (shownApp !== app) {
    shownApp = undefined;
    view.replaceChildren();
    const html = await loadPage(app.page);
    if (location.hash !== address) return;
    if (html === undefined) {
      const advice = `Keep the folder ${decodeURIComponent(index.folder)} beside this page.`;
      return view.replaceChildren(make("h2", { tabindex: -1 }, "The evidence folder is missing"), make("p", {}, advice));
    }
    drawApp(app, html);
    shownApp = app;
  }
  return reveal(app, query);
}

// A filmstrip has no width until it is on show.
byId("view-app").addEventListener("toggle", ({ target }) => target.open && target.querySelectorAll(".film:not([data-wound])").forEach(windFilm), true);

function zoom(isFullSize) {
  byId("zoom").ariaPressed = isFullSize;
  byId("enlarged").classList.toggle("full", isFullSize);
}

document.addEventListener("click", async ({ target }) => {
  const dialog = byId("enlarged");
  const image = target.closest(".screenshot")?.querySelector("img");
  if (image) {
    Object.assign(dialog.querySelector("img"), { src: image.src, alt: image.alt });
    dialog.querySelector("p").textContent = image.alt;
    // Shrunk to a phone's width, a desktop page is too small to read.
    zoom(innerWidth < 0.7 * image.naturalWidth);
    dialog.showModal();
    dialog.querySelector(".scroll").scrollTo(0, 0);
  } else if (target.matches("#zoom, dialog img")) {
    zoom(!dialog.classList.contains("full"));
  } else if (target.matches("#close, dialog")) {
    dialog.close();
  } else if (target.matches(".unfold")) {
    const frame = target.parentElement;
    drawFrame(frame, !frame.classList.contains("whole"));
    frame.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (target.matches("[data-copy]")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    target.textContent = await (navigator.clipboard?.writeText(target.previousElementSibling.textContent) ?? Promise.reject()).then(() => "Copied", () => "Selected");
  }
});
