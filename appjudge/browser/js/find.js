// Finds a step's target, and reads what an expectation asks about.

const { fold, isField, namesOf, scan, textOf } = api;

const loose = (text) => text.toLowerCase().replace(/^[\s*]+|[\s:：*]+$/g, "");

// 0 for an exact match, 1 for one but for case or a trailing colon, 2 for a substring.
const closeness = (text, wanted) => {
  if (text === wanted) return 0;
  if (loose(text) === (loose(wanted) || wanted)) return 1;
  return text.toLowerCase().includes(wanted.toLowerCase()) ? 2 : Infinity;
};

const contains = (outer, inner) => {
  for (let at = inner; at; at = at.assignedSlot ?? at.parentNode ?? at.host) if (at === outer) return true;
  return false;
};

const elementAt = (x, y) => {
  let element = document.elementFromPoint(x, y);
  for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element; ) element = inner;
  return element;
};

// Where a click on the element would land on it, and else what lies over it.
const aim = (element) => {
  const box = [...element.getClientRects()].find((part) => part.width && part.height) ?? element.getBoundingClientRect();
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
  if (left > right || top > bottom) return { x: left, y: top, cover: null }; // Off the screen, who knows.
  const places = [[0.5, 0.5], [0.5, 0.1], [0.5, 0.9], [0.1, 0.5], [0.9, 0.5]].map(([across, down]) => {
    const [x, y] = [left + (right - left) * across, top + (bottom - top) * down];
    const hit = elementAt(x, y);
    // An ancestor is hit where the element takes no pointer events, and clicks bubble to it anyway.
    const reaches = !hit || contains(element, hit) || contains(hit, element) || hit.closest("label")?.control === element;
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
  const text = fold(textOf(node, { faint: true, values: false }));
  if (closeness(text, wanted) === Infinity && !text.toLowerCase().includes(loose(wanted) || wanted)) return false;
  const inner = node.children.filter((child) => typeof child !== "string" && holders(child, wanted, found));
  if (!inner.length) found.set(node, closeness(text, wanted));
  return true;
};

const ancestry = function* (node) {
  for (let at = node; at; at = at.parent) yield at;
};

// `purpose` is "point" (to click or drag), "field" (to fill or select) or "read" (to look within).
// Returns {element, rank}; the lower the rank, the better the match.
api.find = ({ target, purpose }) => {
  const nodes = scan();
  const matches = [];
  const offer = (node, near) => {
    const handle = node.control ? api.handleOf(node, nodes) : node.shown || node.faint ? node : null;
    if (!handle || near === Infinity) return;
    const operable = [...ancestry(node)].slice(0, 4).some((at) => at.control || at.clickable);
    if (!handle.shown && !operable && !target.startsWith("css=")) return;
    const kind = node.control ? 0 : operable ? 1 : 2;
    const unfit = purpose === "field" && !isField(node.element) && node.element.role !== "combobox";
    const rank = (unfit ? 100 : 0) + (near === 2 ? 40 : 0) + (handle.shown ? 0 : 20) + kind * 2 + (near === 1 ? 1 : 0);
    matches.push({ element: (purpose === "point" ? handle : node).element, rank });
  };

  if (target.startsWith("css=")) {
    let selected;
    try {
      selected = select(target.slice(4));
    } catch {
      return { invalid: true };
    }
    for (const node of nodes) if (selected.has(node.element)) offer(node, 0);
    for (const match of matches) match.rank = match.rank % 100 >= 20 ? 20 : 0;
  } else if (nodes.length) {
    const wanted = fold(target);
    const texts = new Map();
    holders(nodes[0], wanted, texts);
    for (const node of nodes) {
      offer(node, Math.min(texts.get(node) ?? Infinity, ...namesOf(node).map((name) => closeness(name, wanted))));
    }
  }

  const rank = matches.reduce((best, match) => Math.min(best, match.rank), Infinity);
  const best = matches.filter((match) => match.rank === rank).map((match) => match.element);
  // A button behind a modal dialog is not the one that a person sees.
  const element = (best.length > 1 && best.slice(0, 50).find((each) => !aim(each).cover)) || best[0];
  return element ? { element, rank } : {};
};

// Scrolls to the element and says where to click, measured from the top left of its box.
api.reach = (element) => {
  const before = element.getBoundingClientRect();
  const inView = before.top >= 0 && before.left >= 0 && before.bottom <= innerHeight && before.right <= innerWidth;
  const centre = aim(element);
  if (!inView || centre.cover || !contains(element, elementAt(centre.x, centre.y))) {
    element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  }
  const { x, y, cover } = aim(element);
  const box = element.getBoundingClientRect();
  const control = element.control ?? element.closest("button") ?? element;
  const disabled = control.matches(":disabled, [aria-disabled=true]");
  const obstacle = disabled ? "it is disabled" : cover ? `it is covered by ${api.selectorOf(cover)}` : null;
  return { x: x - box.left, y: y - box.top, obstacle };
};

// How the element takes input.
api.fieldKind = (element) => {
  if (element.matches(":disabled")) return "disabled";
  if (element.readOnly) return "read-only";
  if (element.matches("select")) return "select";
  if (element.matches("input") && isField(element)) return element.type;
  return isField(element) ? "text" : "none";
};

const announce = (element) => {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
};

// Sets a slider, date or colour as its picker would. Returns the value that the field took.
api.setValue = (element, value) => {
  element.focus();
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, value);
  const taken = element.value;
  announce(element);
  return taken;
};

api.isChoice = (element) =>
  Boolean(element.closest("label, button, a, li, [role], [onclick]")) ||
  element.matches("input") ||
  api.listening.has(element) ||
  getComputedStyle(element).cursor === "pointer";

api.beforeTyping = (element) => {
  element.focus();
  element.select ? element.select() : getSelection().selectAllChildren(element);
};

let edited = null;
api.afterTyping = (element, withKeys) => {
  element ??= [document, ...api.shadowRoots].findLast((root) => root.activeElement)?.activeElement;
  if (!element) return;
  api.typed.set(element, element.value);
  edited = element;
  if (!withKeys) element.dispatchEvent(new KeyboardEvent("keyup", { bubbles: true, composed: true }));
};

// `change` is sent only when a person leaves the field, which no step says in so many words.
api.commitTyping = () => {
  const [element, pending] = [edited, edited?.matches(":focus")];
  edited = null;
  if (pending) element.blur(), element.focus();
  return Boolean(pending);
};

api.chooseOption = (element, wanted) => {
  const options = [...element.options];
  const ranks = options.map((option) =>
    option.disabled ? Infinity : option.value === wanted ? 0.5 : closeness(fold(option.label), fold(wanted)),
  );
  // As a substring, "0%" would choose "10%", so it has to match whole words.
  const words = (text) => ` ${fold(text.toLowerCase().replace(/[(),:;]/g, " "))} `;
  const fitting = ranks.map((rank, at) => (rank === 2 && !words(options[at].label).includes(words(wanted)) ? Infinity : rank));
  const best = Math.min(...fitting);
  if (best === Infinity) return { chosen: false, labels: options.map((option) => option.label.toWellFormed()) };
  element.focus();
  options[fitting.indexOf(best)].selected = true;
  announce(element);
  return { chosen: true };
};

api.valuesOf = (element) => {
  const value = api.fieldValue(element);
  return element.matches("select, [type=radio]:checked") ? [value, element.value] : [value];
};

// Whether the text can be seen in the element, or on the page and in the last action's dialogs.
api.read = (element, wanted) => {
  const nodes = scan();
  const scope = element ? nodes.find((node) => node.element === element) : nodes[0];
  if (!scope) return { found: false, text: "" };
  const extra = element ? (isField(element) ? [api.fieldValue(element)] : []) : api.recentDialogs();
  const texts = [false, true].map((styled) => fold([textOf(scope, { styled, values: true }), ...extra].join(" ")));
  return { found: texts.some((text) => text.includes(fold(wanted))), text: texts[1].slice(0, 300).toWellFormed() };
};

// Some pages fade their content in only when it is scrolled to.
api.scrollToFaint = (wanted) => {
  const holds = (node) => node.faint && fold(textOf(node, { faint: true })).includes(fold(wanted));
  const node = scan().findLast((each) => each.box.top >= innerHeight && holds(each));
  node?.element.scrollIntoView({ block: "center", behavior: "instant" });
  return Boolean(node);
};
