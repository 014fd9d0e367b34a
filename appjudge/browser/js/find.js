// Finds a step's target, and where to put the mouse on it.

const { fold, isField, namesOf, scan, textOf } = api;

// Without its case, and without the icons and punctuation around it: "▶ Start" and "Bill ($):" are still the word.
const loose = (text) =>
  text.toLowerCase().replace(/^[^\p{L}\p{N}]+(?=\p{L})|(?<=\p{L})[^\p{L}\p{N}]+$|[\s:：*]+$/gu, "");

const [EXACT, NEARLY, WORDS, SUBSTRING] = [0, 1, 2, 3];
const closeness = (text, wanted) => {
  if (text === wanted) return EXACT;
  if (loose(text) === wanted.toLowerCase().replace(/(?<=.):$/, "")) return NEARLY;
  const pieces = text.toLowerCase().split(wanted.toLowerCase());
  if (pieces.length === 1) return Infinity;
  const standsAlone = (after, at) => !/[\p{L}\p{N}]$/u.test(pieces[at]) && !/^[\p{L}\p{N}]/u.test(after);
  return pieces.slice(1).some(standsAlone) ? WORDS : SUBSTRING;
};

Object.assign(api, { closeness, NEARLY, SUBSTRING });

const contains = (outer, inner) => {
  for (let at = inner; at; at = at.assignedSlot ?? at.parentNode ?? at.host) if (at === outer) return true;
  return false;
};

const elementAt = (x, y) => {
  let element = document.elementFromPoint(x, y);
  for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element;) element = inner;
  return element;
};

// Where a click on the element would land on it, and else what lies over it.
const aim = (element) => {
  const box =
    [...element.getClientRects()].find((part) => part.width && part.height) ?? element.getBoundingClientRect();
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
  if (left > right || top > bottom) return { x: left, y: top, cover: null }; // Off the screen, who knows.
  const places = [
    [0.5, 0.5],
    [0.5, 0.1],
    [0.5, 0.9],
    [0.1, 0.5],
    [0.9, 0.5],
  ].map(([across, down]) => {
    const [x, y] = [left + (right - left) * across, top + (bottom - top) * down];
    const hit = elementAt(x, y);
    // An ancestor is hit where the element takes no pointer events, and clicks bubble to it anyway.
    const reaches =
      !hit || contains(element, hit) || contains(hit, element) || hit.closest("label")?.control === element;
    return { x, y, cover: reaches ? null : hit };
  });
  return places.find((place) => !place.cover) ?? places[0];
};

api.isCovered = (element) => Boolean(aim(element).cover);

// `host >>> inner` steps into a shadow root; a plain selector is tried in all of them.
const select = (selector) => {
  let roots = [document, ...api.shadowRoots];
  let elements;
  for (const part of selector.split(">>>")) {
    elements = roots.flatMap((root) => [...root.querySelectorAll(part)]);
    roots = elements.map((element) => element.shadowRoot).filter(Boolean);
  }
  return new Set(elements);
};

// The innermost elements that hold the text.
const holders = (node, wanted, found) => {
  const text = fold(textOf(node, { faint: true }));
  if (!text.toLowerCase().includes(wanted.toLowerCase().replace(/(?<=.):$/, ""))) return false;
  const inner = node.children.filter((child) => typeof child !== "string" && holders(child, wanted, found));
  if (!inner.length) found.set(node, closeness(text, wanted));
  return true;
};

const isOperable = (node) =>
  [node, node.parent, node.parent?.parent, node.parent?.parent?.parent].some((at) => at?.control || at?.clickable);

const takesText = (api.takesText = (element) =>
  isField(element) && !element.matches("select, [type=checkbox], [type=radio], [type=file]"));

// Among equally close matches, how well the element suits what the step will do with it. Lower is better.
const misfit = (node, purpose) => {
  const { element } = node;
  if (purpose === "point" && takesText(element)) return 3;
  if (purpose !== "point" && isField(element)) return element.matches(":disabled, [readonly]") ? 1 : 0;
  if (node.control) return 1;
  if (!isOperable(node)) return 4;
  // A calculator's key is one of a set, unlike its display.
  const twins = [...element.parentNode.children].filter((each) => each.className === element.className);
  return node.style.cursor === "pointer" || twins.length > 2 ? 2 : 3;
};

const compare = (a, b) => a.rank.map((part, at) => part - b.rank[at]).find(Boolean) ?? 0;

const found = new Map();
api.elementOf = (key) => {
  if (!found.has(key)) throw new Error("the element's page has gone");
  return found.get(key);
};
api.withElement = (key, name, ...values) => api[name](api.elementOf(key), ...values);

// `purpose` is "point" (to click or drag), "field" (to fill or select) or "read" (to look within or focus).
// With the key `follows`, matches after that element come first. Returns {rank} and keeps the element under `key`,
// or returns {} if none matches.
api.find = ({ target, purpose, follows, key }) => {
  const after = found.get(follows);
  const nodes = scan();
  const bySelector = target.startsWith("css=");
  let closenessOf;
  if (bySelector) {
    let selected;
    try {
      selected = select(target.slice(4));
    } catch {
      return { invalid: true };
    }
    closenessOf = (node) => (selected.has(node.element) ? EXACT : Infinity);
  } else {
    const [wanted, texts] = [fold(target), new Map()];
    if (nodes.length) holders(nodes[0], wanted, texts);
    closenessOf = (node) =>
      Math.min(texts.get(node) ?? Infinity, ...namesOf(node).map((name) => closeness(name, wanted)));
  }

  const matches = [];
  for (const node of nodes) {
    const near = closenessOf(node);
    const handle = near < Infinity && (node.control ? api.handleOf(node, nodes) : (node.shown || node.faint) && node);
    if (!handle || !(handle.shown || bySelector || isOperable(node))) continue;
    const notAField = purpose === "field" && !isField(node.element) && node.element.role !== "combobox";
    const precedes = after?.ownerDocument === document && after.compareDocumentPosition(node.element) & 2;
    const byName = [notAField, near === NEARLY ? EXACT : near, !handle.shown, misfit(node, purpose), near];
    const rank = (bySelector ? [!handle.shown] : [Boolean(precedes), ...byName]).map(Number);
    matches.push({ node, handle, rank, near });
  }
  matches.sort(compare);

  // A control behind a modal dialog is not the one that a person sees, even if its name is the closer.
  const rivals = matches
    .slice(0, 50)
    .filter(
      (match) => !compare(match, matches[0]) || (match.near <= WORDS && match.node.control && matches[0].node.control),
    );
  const best = (rivals.length > 1 && rivals.find((match) => !aim(match.handle.element).cover)) || matches[0];
  if (!best) return {};
  found.set(key, (purpose === "point" ? best.handle : best.node).element);
  return { rank: best.rank };
};

api.exists = (target) => target.startsWith("css=") && select(target.slice(4)).size > 0;

let dragging = false;
addEventListener("dragstart", () => (dragging = true), true);
addEventListener("dragend", () => (dragging = false), true);

// To drop on a column's heading is to drop on the list beneath it.
const dropZone = (element) => {
  const takesDrops = (each) => {
    const react = Object.keys(each).filter((key) => key.startsWith("__react"));
    if (react.length) return react.some((key) => key.startsWith("__reactProps") && each[key].onDrop);
    return Boolean(each.ondrop) || api.takingDrops.has(each);
  };
  if (!dragging) return element;
  for (let at = element; at; at = at.parentElement) if (takesDrops(at)) return element;
  for (let at = element, climbs = 0; at !== document.body && at && climbs < 3; at = at.parentElement, climbs++) {
    const zones = [...at.querySelectorAll("*")].filter(takesDrops);
    if (zones.length) return zones.every((zone) => zones[0].contains(zone)) ? zones[0] : element;
  }
  return element;
};

api.moveToDropZone = (element, key) => void found.set(key, dropZone(element));

// Scrolls to the element, or to the `whole` of it, and says where to click, measured from the top left of its box.
api.reach = (element, whole) => {
  const before = element.getBoundingClientRect();
  const inView = before.top >= 0 && before.left >= 0 && before.bottom <= innerHeight && before.right <= innerWidth;
  const centre = aim(element);
  if ((whole && !inView) || centre.cover || !contains(element, elementAt(centre.x, centre.y))) {
    element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  }
  const { x, y, cover } = aim(element);
  const box = element.getBoundingClientRect();
  const control = element.control ?? element.closest("button") ?? element;
  const disabled = control.matches(":disabled, [aria-disabled=true]");
  const obstacle = disabled ? "it is disabled" : cover ? `it is covered by ${api.selectorOf(cover)}` : null;
  const drawn = element.getClientRects().length ? { x: box.x, y: box.y, width: box.width, height: box.height } : null;
  return { x: x - box.left, y: y - box.top, obstacle, box: drawn };
};
