// Finds a step's target.

const { aim, comparable, fold, isField, isToast, namesOf, scan, spots, textOf } = api;

// Without its case, and without the icons and punctuation around it: "▶ Start" and "Bill ($):" are still the word.
const loose = (text) =>
  text.toLowerCase().replace(/^[^\p{L}\p{N}]+(?=\p{L})|(?<=\p{L})[^\p{L}\p{N}]+$|[\s:：*]+$/gu, "");

const [EXACT, NEARLY, WORDS, SUBSTRING] = [0, 1, 2, 3];
const closeness = (text, wanted) => {
  [text, wanted] = [comparable(text), comparable(wanted)];
  if (text === wanted) return EXACT;
  if (loose(text) === wanted.toLowerCase().replace(/(?<=.):$/, "")) return NEARLY;
  const pieces = text.toLowerCase().split(wanted.toLowerCase());
  if (pieces.length === 1) return Infinity;
  const standsAlone = (after, at) => !/[\p{L}\p{N}]$/u.test(pieces[at]) && !/^[\p{L}\p{N}]/u.test(after);
  return pieces.slice(1).some(standsAlone) ? WORDS : SUBSTRING;
};

Object.assign(api, { closeness, NEARLY, SUBSTRING });

// The innermost elements that hold the text.
const holders = (node, wanted, found) => {
  const text = comparable(textOf(node, { faint: true }));
  if (
    !text.toLowerCase().includes(
      comparable(wanted)
        .toLowerCase()
        .replace(/(?<=.):$/, ""),
    )
  )
    return false;
  const inner = node.children.filter((child) => typeof child !== "string" && holders(child, wanted, found));
  if (!inner.length) found.set(node, closeness(text, wanted));
  return true;
};

const isOperable = (node) =>
  [node, node.parent, node.parent?.parent, node.parent?.parent?.parent].some((at) => at?.control || at?.clickable);

const takesText = (api.takesText = (element) =>
  isField(element) && !element.matches("select, [type=checkbox], [type=radio], [type=file]"));

// Among equally close matches, how well the element suits what the step will do with it. Lower is better.
const unsuitability = (node, purpose) => {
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
api.keepElement = (key, element) => void found.set(key, element);
api.elementOf = (key) => {
  if (!found.has(key)) throw new Error("the element's page has gone");
  return found.get(key);
};
api.withElement = (key, name, ...values) => api[name](api.elementOf(key), ...values);

// What Playwright's own engine matched, for a selector that the browser does not know.
let preselected = null;
api.preselect = (elements) => void (preselected = new Set(elements));

// How close each node comes to being called `wanted`. A control with no name at all goes by its kind.
const byWords = (nodes, wanted) => {
  const texts = new Map();
  if (nodes.length) holders(nodes[0], wanted, texts);
  return (node) => {
    const names = namesOf(node);
    const kind =
      node.control && api.kindOf(node) === wanted.toLowerCase() ? (names.length ? SUBSTRING : NEARLY) : Infinity;
    let drawn = Infinity;
    for (const place of node.element.localName === "canvas" ? api.drawnPlaces(node.element) : []) {
      if (closeness(place.text, wanted) < drawn) [drawn, node.spot] = [closeness(place.text, wanted), place];
    }
    return Math.min(texts.get(node) ?? Infinity, kind, drawn, ...names.map((name) => closeness(name, wanted)));
  };
};

// For each node that encloses the text `near`, how many elements it holds.
const enclosing = (nodes, near) => {
  const closenessOf = byWords(nodes, near);
  const valueOf = ({ element }) => (takesText(element) ? closeness(api.fieldValue(element), near) : Infinity);
  const rated = nodes
    .filter((node) => node.shown)
    .map((node) => ({ node, rank: [Math.max(Math.min(closenessOf(node), valueOf(node)), NEARLY)] }))
    .filter(({ rank }) => rank[0] < Infinity);
  const inFront = rated.filter(({ node }) => !node.behind);
  const anchors = (inFront.length ? inFront : rated).sort(compare);
  const sizes = new Map();
  for (const { node } of anchors.filter((anchor) => !compare(anchor, anchors[0]))) {
    for (let at = node; at && !sizes.has(at); at = at.parent) sizes.set(at, at.element.querySelectorAll("*").length);
  }
  return sizes;
};

// A file input, or the text area behind an editor, is meant even though it is hidden.
const hiddenField = (target, purpose, selected) => {
  const labels = () => [...document.querySelectorAll("label")].filter((label) => label.checkVisibility());
  const named = () => labels().filter((label) => closeness(label.textContent, target) <= NEARLY);
  const kind = purpose === "file" ? "[type=file]" : "textarea";
  return (selected ? [...selected] : named().map((label) => label.control)).find((each) => each?.matches(kind));
};

// The matches of a target, best first, or null if it is a selector that the browser does not know.
const matchesOf = ({ target, selector, near, purpose, follows }) => {
  let selected = selector && preselected;
  preselected = null;
  try {
    selected ||= selector && api.select(selector);
  } catch {
    return null;
  }
  const after = found.get(follows);
  const nodes = scan();
  const closenessOf = selected
    ? (node) => (selected.has(node.element) ? EXACT : Infinity)
    : byWords(nodes, fold(target));
  const sizes = near && enclosing(nodes, fold(near));
  const matches = [];
  for (const [order, node] of nodes.entries()) {
    const fit = closenessOf(node);
    const handle = fit < Infinity && (node.control ? api.handleOf(node, nodes) : (node.shown || node.faint) && node);
    if (!handle || !(handle.shown || selected || isOperable(node)) || sizes?.size === 0) continue;
    let shared = node;
    while (sizes && !sizes.has(shared)) shared = shared.parent;
    const takesValues = isField(node.element) || /^(combobox|slider|switch|checkbox)$/.test(node.element.role ?? "");
    const precedes = after?.ownerDocument === document && after.compareDocumentPosition(node.element) & 2;
    const isOutOfReach = Boolean(purpose !== "read" && (node.behind || fit === SUBSTRING));
    const isInert = purpose === "point" && !isOperable(node);
    const rank = [
      Boolean(precedes),
      !selected && purpose === "field" && !takesValues,
      isOutOfReach,
      ...(sizes ? [fit === SUBSTRING, isInert, sizes.get(shared)] : []),
      fit === NEARLY ? EXACT : fit,
      !handle.shown,
      selected ? 0 : unsuitability(node, purpose),
      fit,
    ];
    // Where only a part of a name matches, a label is likelier to be meant than a placeholder or a tooltip.
    const isByLabel = fit < WORDS || closeness(namesOf(node)[0] ?? "", fold(target)) === fit;
    matches.push({ node, handle, order, fit, isByLabel, rank: rank.map(Number) });
  }
  matches.sort((a, b) => compare(a, b) || b.isByLabel - a.isByLabel);
  const isWeak = !matches.length || (!selected && !isField(matches[0].node.element));
  const hidden = /field|file/.test(purpose) && isWeak && !near && hiddenField(target, purpose, selected);
  return Object.assign(matches, { hidden });
};

// The matches that are as good as the best, in the page's order. One that shows only on hover is as good as any.
const equals = (matches) => {
  const tier = ({ rank }) => String(rank.toSpliced(-3, 1).slice(0, -1));
  return matches.filter((match) => tier(match) === tier(matches[0])).sort((a, b) => a.order - b.order);
};

api.count = (query) => {
  const matches = matchesOf(query);
  return matches ? { count: equals(matches).length } : { invalid: true };
};

// `purpose` is "point" (to click or drag), "field" (to fill or select), "file" (to upload) or "read" (to look within
// or focus). With the key `follows`, matches after that element come first. Returns {rank} and keeps the element under
// `key`, or returns {} if none matches. `described` says what was found, if the target's own words leave that open.
api.find = (query) => {
  const { purpose, nth, near, key } = query;
  const matches = matchesOf(query);
  if (!matches) return { invalid: true };
  if (matches.hidden) {
    found.set(key, matches.hidden);
    return { rank: [0] };
  }

  // A control behind a modal dialog is not the one that a person sees, even if its name is the closer.
  const isCandidate = (match) =>
    !compare(match, matches[0]) || (!near && match.fit <= WORDS && match.node.control && matches[0].node.control);
  const candidates = matches.slice(0, 50).filter(isCandidate);
  const uncovered =
    candidates.length > 1 &&
    !isToast(aim(matches[0].handle.element).cover) &&
    candidates.find((match) => !aim(match.handle.element).cover);
  const best = Number.isInteger(nth) ? equals(matches).at(nth) : uncovered || matches[0];
  if (!best) return {};
  const { element } = /point|file/.test(purpose) ? best.handle : best.node;
  found.set(key, element);
  spots.set(element, best.node.spot);
  const alike = equals(matches).length;
  const isPlain = !query.selector && best.fit <= NEARLY && alike === 1 && !near;
  const which = alike > 1 && !Number.isInteger(nth) ? `, one of ${alike} that match` : "";
  const isElsewhere = near && !api.describe(best.node).includes(fold(near).slice(0, 20));
  const isClear = near && best.fit <= NEARLY && alike === 1 && !query.selector && !isElsewhere;
  const placed = Boolean(alike > 1 || near || query.selector);
  return {
    rank: best.rank,
    described: isPlain || isClear || best.node.spot ? "" : api.describe(best.node, { placed }) + which,
  };
};

api.exists = (selector) => {
  try {
    return api.select(selector).size > 0;
  } catch {
    return false;
  }
};

// The controls that show only an icon, one of each kind. Hovering over them may bring up their names.
api.keepIconButtons = (firstKey, most, near) => {
  const nodes = scan();
  const sizes = near && enclosing(nodes, fold(near));
  const distance = (node) => (!sizes ? 0 : node ? (sizes.get(node) ?? distance(node.parent)) : Infinity);
  const isBare = (node) =>
    node.control && !isField(node.element) && !/\p{L}/u.test(textOf(node)) && node.element.querySelector("svg, i, img");
  const bare = nodes.filter((node) => node.shown && !node.behind && isBare(node) && distance(node) < Infinity);
  const kinds = new Map();
  for (const { element } of bare.sort((a, b) => distance(a) - distance(b))) {
    if (kinds.size < most && !kinds.has(element.innerHTML)) kinds.set(element.innerHTML, element);
  }
  [...kinds.values()].forEach((element, at) => found.set(firstKey + at, element));
  return kinds.size;
};
