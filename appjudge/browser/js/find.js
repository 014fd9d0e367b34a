// Finds a step's target.

const MAX_BUTTON_HEIGHT = 40;

const { aim, comparable, fold, get, is, isField, isToast, namesOf, scan, spots, textOf } = api;

// Without its case, and without the icons and punctuation around it: "▶ Start" and "Bill ($):" are still the word.
const loose = (text) =>
  text.toLowerCase().replace(/^[^\p{L}\p{N}]+(?=\p{L})|(?<=\p{L})[^\p{L}\p{N}]+$|[\s:：*]+$/gu, "");

// A FRAGMENT is a part of a word or of a number. A SUBSTRING may be a whole word in a script that has no spaces.
const [EXACT, NEARLY, WORDS, SUBSTRING, FRAGMENT] = [0, 1, 2, 3, 4];
const joins = (before, after) => /^(\p{LC}{2}|\p{N}{2})$/u.test(before.slice(-1) + after.slice(0, 1));
const closeness = (text, wanted) => {
  [text, wanted] = [comparable(text), comparable(wanted)];
  if (text === wanted) return EXACT;
  if (loose(text) === wanted.toLowerCase().replace(/(?<=.):$/, "")) return NEARLY;
  const pieces = text.toLowerCase().split(wanted.toLowerCase());
  if (pieces.length === 1) return Infinity;
  const standsAlone = (after, at) => !/[\p{L}\p{N}]$/u.test(pieces[at]) && !/^[\p{L}\p{N}]/u.test(after);
  if (pieces.slice(1).some(standsAlone)) return WORDS;
  return pieces.slice(1).every((after, at) => joins(pieces[at], wanted) || joins(wanted, after)) ? FRAGMENT : SUBSTRING;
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
  isField(element) && !is(element, "select, [type=checkbox], [type=radio], [type=file]"));

// Among equally close matches, how well the element suits what the step will do with it. Lower is better.
const unsuitability = (node, purpose, twice) => {
  const { element } = node;
  // Two clicks leave a checkbox as it was, so the words beside it are meant.
  if (twice && is(element, "[type=checkbox], [role=checkbox]")) return 5;
  if (purpose === "point" && takesText(element)) return 3;
  if (purpose === "state" && node.control) {
    const isLabelled = isField(element) && namesOf(node)[0] !== fold(element.getAttribute("placeholder") ?? "");
    return isLabelled || api.kindOf(node) === "button" ? 0 : 1;
  }
  if (purpose !== "point" && isField(element)) return 0;
  if (node.control) return 1;
  if (!isOperable(node)) return 4;
  // A calculator's key is one of a set, unlike its display.
  const twins = [...get(element.parentNode, "children")].filter((each) => each.className === element.className);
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

// How close each node comes to being called `wanted`. A control with no name at all goes by its kind. So does one with
// a name, if the target `isPlaced` by `near` and nothing else is called so.
const byWords = (nodes, wanted, isPlaced) => {
  const texts = new Map();
  if (nodes.length) holders(nodes[0], wanted, texts);
  const isCalled = (node) =>
    texts.get(node) <= NEARLY || (isOperable(node) && namesOf(node).some((name) => closeness(name, wanted) <= WORDS));
  let ifNamed; // Few targets are a kind of control, so it is worked out only for those.
  const byKind = (names) =>
    names.length ? (ifNamed ??= isPlaced && !nodes.some(isCalled) ? NEARLY : SUBSTRING) : NEARLY;
  return (node) => {
    const names = namesOf(node);
    const kind = node.control && api.kindOf(node) === wanted.toLowerCase() ? byKind(names) : Infinity;
    let drawn = Infinity;
    for (const place of node.element.localName === "canvas" ? api.drawnPlaces(node.element) : []) {
      if (closeness(place.text, wanted) < drawn) [drawn, node.spot] = [closeness(place.text, wanted), place];
    }
    return Math.min(texts.get(node) ?? Infinity, kind, drawn, ...names.map((name) => closeness(name, wanted)));
  };
};

// For each node that encloses one of the anchors, how many elements it holds.
const sizesAround = (anchors) => {
  const sizes = new Map();
  for (const { node } of anchors) {
    for (let at = node; at && !sizes.has(at); at = at.parent) sizes.set(at, at.element.querySelectorAll("*").length);
  }
  return sizes;
};

const sharedSize = (node, sizes) => (node ? (sizes.get(node) ?? sharedSize(node.parent, sizes)) : Infinity);

// The sizes of the nodes that enclose the text `near`: its `closest` occurrences, and `all` that are whole words.
const enclosing = (nodes, near, isBehind) => {
  const closenessOf = byWords(nodes, near);
  const valueOf = ({ element }) => (takesText(element) ? closeness(api.fieldValue(element), near) : Infinity);
  const rated = nodes
    .filter((node) => node.shown)
    .map((node) => ({ node, text: Math.max(closenessOf(node), NEARLY), value: Math.max(valueOf(node), NEARLY) }))
    .filter(({ text, value }) => Math.min(text, value) < Infinity);
  const inFront = rated.filter(({ node }) => !isBehind(node));
  const anchors = inFront.length ? inFront : rated;
  const [bestText, bestValue] = ["text", "value"].map((key) => Math.min(...anchors.map((anchor) => anchor[key])));
  // A form or a search box may still hold the very words by which a row is meant, so it does not displace that row.
  const textLimit = Math.min(bestText, Math.max(bestValue, WORDS));
  return {
    closest: sizesAround(
      anchors.filter(({ text, value }) => text <= textLimit || value <= Math.min(bestText, bestValue)),
    ),
    all: sizesAround(anchors.filter(({ text, value }) => Math.min(text, value) <= WORDS)),
  };
};

// A file input, or the text area behind an editor, is meant even though it is hidden.
const hiddenField = (target, purpose, selected) => {
  const labels = () => [...document.querySelectorAll("label")].filter((label) => label.checkVisibility());
  const named = () => labels().filter((label) => closeness(label.textContent, target) <= NEARLY);
  const kind = purpose === "file" ? "[type=file]" : "textarea";
  return (selected ? [...selected] : named().map((label) => label.control)).find((each) => is(each, kind));
};

const showsOption = (element, wanted) =>
  is(element, "select") && closeness(fold(element.selectedOptions[0]?.label ?? ""), wanted) <= NEARLY;

// The matches of a target, best first, or null if it is a selector that the browser does not know.
const matchesOf = ({ target, selector, near, purpose, twice, follows }) => {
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
    : byWords(nodes, fold(target), Boolean(near));
  const isBehind = api.backdropTest(nodes);
  const sizes = near && enclosing(nodes, fold(near), isBehind);
  const matches = [];
  for (const [order, node] of nodes.entries()) {
    // A drop-down also goes by the option that it shows, but after any field or caption of that name.
    const named = closenessOf(node);
    const isByOption =
      !selected && purpose === "field" && named === Infinity && showsOption(node.element, fold(target));
    const fit = isByOption ? WORDS : named;
    const handle = fit < Infinity && (node.control ? api.handleOf(node, nodes) : (node.shown || node.faint) && node);
    if (!handle || !(handle.shown || selected || isOperable(node)) || sizes?.closest.size === 0) continue;
    const takesValues = isField(node.element) || /^(combobox|slider|switch|checkbox)$/.test(node.element.role ?? "");
    const precedes = after?.ownerDocument === document && after.compareDocumentPosition(node.element) & 2;
    const isOutOfReach = Boolean(!/read|state/.test(purpose) && (node.behind || fit >= SUBSTRING));
    const isInert = purpose === "point" && !isOperable(node);
    const leading = [
      Boolean(precedes),
      !selected && purpose === "field" && (isByOption || !takesValues),
      isOutOfReach,
      ...(sizes ? [fit >= SUBSTRING, isInert, sharedSize(node, sizes.closest)] : []),
      fit === NEARLY ? EXACT : fit,
    ];
    const unsuited = selected ? 0 : unsuitability(node, purpose, twice);
    const isLocked =
      !selected && !/point|state/.test(purpose) && isField(node.element) && is(node.element, ":disabled, [readonly]");
    const rank = [...leading, !handle.shown, unsuited, isLocked, fit].map(Number);
    // Where only a part of a name matches, a label is likelier to be meant than a placeholder or a tooltip.
    const isByLabel = fit < WORDS || closeness(namesOf(node)[0] ?? "", fold(target)) === fit;
    const distance = sizes?.all.size ? sharedSize(node, sizes.all) : 0;
    matches.push({ node, handle, order, fit, isByLabel, distance, rank, tier: String([...leading, unsuited]) });
  }
  matches.sort((a, b) => compare(a, b) || a.distance - b.distance || b.isByLabel - a.isByLabel);
  const isWeak = !matches.length || (!selected && !isField(matches[0].node.element));
  const hidden = /field|file/.test(purpose) && isWeak && !near && hiddenField(target, purpose, selected);
  return Object.assign(matches, { hidden, isBehind });
};

// The matches that are as good as the best, in the page's order. One that is disabled, or that shows only on hover, is
// as good as any.
const equals = (matches) => matches.filter(({ tier }) => tier === matches[0].tier).sort((a, b) => a.order - b.order);

// Something transparent counts only if it may be waiting for the mouse, or to be scrolled to.
const mayAppear = (node) => {
  const isButton = node.control || node.parent?.control || (isOperable(node) && node.box.height <= MAX_BUTTON_HEIGHT);
  return (
    node.style.pointerEvents !== "none" && (isButton || node.box.top < 0 || node.box.bottom > window.innerHeight + 1)
  );
};

api.count = (query) => {
  const matches = matchesOf(query)?.filter(({ fit, handle }) => fit < FRAGMENT && (handle.shown || mayAppear(handle)));
  return matches ? { count: equals(matches).length } : { invalid: true };
};

// Which of several fields of one name and kind a node is, as in a table of inputs.
const among = (node, purpose) => {
  if (purpose !== "field") return "";
  const label = (each) => `${api.kindOf(each)} ${api.namesOf(each)[0]}`;
  const alike = scan().filter((each) => each.shown && each.control && label(each) === label(node));
  const at = alike.findIndex(({ element }) => element === node.element);
  return alike.length > 1 && at >= 0 ? `, number ${at + 1} of ${alike.length} that match its name` : "";
};

// `purpose` is "point" (to click or drag), "field" (to fill or select), "file" (to upload), "state" (to see whether it
// is disabled) or "read" (to look within or focus). With the key `follows`, matches after that element come first.
// Returns {rank} and keeps the element under `key`, or returns {} if none matches. `described` says what was found, if
// the target's own words leave that open.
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
  const candidates = matches.filter(isCandidate);
  const uncovered =
    candidates.length > 1 &&
    !isToast(aim(matches[0].handle.element).cover) &&
    candidates.find(({ handle }) => !matches.isBehind(handle) && !aim(handle.element).cover);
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
    described:
      isPlain || isClear || best.node.spot
        ? ""
        : api.describe(best.node, { placed }) + (which || among(best.node, purpose)),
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
  const sizes = near && enclosing(nodes, fold(near), api.backdropTest(nodes));
  const distance = (node) => (sizes ? sharedSize(node, sizes.closest) : 0);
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
