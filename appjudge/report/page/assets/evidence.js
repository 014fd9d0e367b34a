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

/** Returns what should get the focus, or nothing if the reader has moved on meanwhile. */
async function showApp(app, query) {
  const [view, address] = [byId("view-app"), location.hash];
  view.replaceChildren();
  const html = await loadPage(app.page);
  if (location.hash !== address) return;
  if (html === undefined) {
    const advice = `Keep the folder ${decodeURIComponent(index.folder)} beside this page.`;
    view.append(make("h2", { tabindex: -1 }, "The evidence folder is missing"), make("p", {}, advice));
    return view.firstChild;
  }
  view.innerHTML = html;
  for (const image of view.querySelectorAll("img")) image.src = screenshotUrl(image.dataset.screenshot);
  const siblings = index.systems.flatMap((system) => ownApps.filter((other) => other.system === system && taskName(other) === taskName(app)));
  for (const other of siblings.length > 1 ? siblings : []) {
    const attributes = { href: other.link, class: other.outcome, "aria-current": other === app ? "page" : undefined };
    view.querySelector(".siblings").append(make("a", attributes, make("span", { role: "img", "aria-label": other.outcome }, SIGNS[other.outcome]), ` ${other.system}`));
  }
  for (const film of view.querySelectorAll(".film")) {
    const failed = film.querySelector(".failed");
    if (failed) film.scrollLeft = failed.offsetLeft + failed.offsetWidth - film.clientWidth;
  }
  const wanted = [...view.querySelectorAll(".checkpoint")].find((each) => each.dataset.checkpoint === query.get("at"));
  if (wanted) wanted.open = true;
  return wanted?.querySelector("summary") ?? view.querySelector("h2");
}

document.addEventListener("click", async ({ target }) => {
  const dialog = byId("enlarged");
  const image = target.closest(".screenshot")?.querySelector("img");
  if (image) {
    Object.assign(dialog.querySelector("img"), { src: image.src, alt: image.alt });
    dialog.querySelector("p").textContent = image.alt;
    dialog.showModal();
  } else if (dialog.contains(target)) {
    dialog.close();
  } else if (target.matches("[data-copy]")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    target.textContent = await (navigator.clipboard?.writeText(target.previousElementSibling.textContent) ?? Promise.reject()).then(() => "Copied", () => "Selected");
  }
});
