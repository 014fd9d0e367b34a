// Describes the page in lines of text. Each control comes with a target that finds it again on a
// fresh page, which is what lets a model's steps be repeated and replayed.

const MAX_ELEMENTS = 10_000;
const STATE_CLASS = /active|select|current|correct|wrong|error|invalid|done|complete|flipped|matched|win|today/i;

const { fold, isField, namesOf, textOf } = api;
const quote = (text) => api.native.stringify(text.length > 200 ? text.slice(0, 199).toWellFormed() + "…" : text);

api.selectorOf = (element) => {
  const root = element.getRootNode();
  const isUnique = (selector) => root.querySelectorAll(selector).length === 1;
  let selector = "";
  for (let at = element; at; at = at.parentElement) {
    const below = selector && ` > ${selector}`;
    // An id with a long number in it was probably made from the time, and will differ on the next page.
    const id = at.id && !/\d{5}/.test(at.id) && `#${CSS.escape(at.id)}`;
    if (id && isUnique(id + below)) {
      selector = id + below;
      break;
    }
    const twins = [...at.parentNode.children].filter((sibling) => sibling.localName === at.localName);
    selector = CSS.escape(at.localName) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(at) + 1})` : "") + below;
    if (twins.length === 1 && isUnique(selector)) break;
  }
  return root.host ? `${api.selectorOf(root.host)} >>> ${selector}` : selector;
};

const kindOf = ({ element, control }) => {
  if (element.matches("input")) return isField(element) ? element.type : "button";
  if (element.matches("select, textarea")) return element.localName;
  if (isField(element)) return "editor";
  if (control) return element.role ?? (element.matches("a") ? "link" : "button");
  return element.draggable ? "draggable" : "clickable";
};

const statesOf = ({ element }) => {
  const states = [];
  if (element.matches("[type=checkbox], [type=radio]")) states.push(element.checked ? "checked" : "unchecked");
  else if (isField(element)) states.push(`value=${quote(api.fieldValue(element))}`);
  if (element.matches("select")) {
    const labels = [...element.options].map((option) => quote(option.label));
    states.push(`options=[${labels.slice(0, 30)}${labels.length > 30 ? `,… ${labels.length} in all` : ""}]`);
  }
  for (const name of ["min", "max", "step", "href", "aria-checked", "aria-pressed", "aria-selected", "aria-expanded"]) {
    if (element.hasAttribute(name)) states.push(`${name.replace("aria-", "")}=${quote(element.getAttribute(name))}`);
  }
  if (element.matches(":disabled, [aria-disabled=true]")) states.push("disabled");
  if (element.readOnly) states.push("read-only");
  return states;
};

const isPainted = ({ style, box }) =>
  box.width > 1 &&
  box.height > 1 &&
  (style.backgroundColor !== "rgba(0, 0, 0, 0)" || style.backgroundImage !== "none" || style.borderTopWidth !== "0px");

const isEmptyCell = (node) =>
  Math.min(node.box.width, node.box.height) >= 10 &&
  isPainted(node) &&
  !node.children.some((child) => typeof child !== "string" || child.trim());

const sharesItsLine = ({ inline, parent, children }) =>
  inline ||
  (parent?.style.display.endsWith("flex") &&
    parent.style.flexDirection === "row" &&
    !children.some((child) => child.inline === false));

const isLarge = ({ box }) => box.width >= 100 && box.height >= 100;
const isPicture = (node) => node.element.matches("canvas, video") || (node.element.matches("svg") && isLarge(node));

api.snapshot = () => {
  const nodes = api.scan(MAX_ELEMENTS);
  for (const node of nodes.toReversed()) {
    if (node.parent)
      node.parent.holdsControl ||= node.control || node.clickable || node.holdsControl || isPicture(node);
  }
  // How many controls go by each name, and how many other elements hold it as their text.
  const [controlsNamed, othersNamed] = [new Map(), new Map()];
  const count = (counts, name) => counts.set(name, (counts.get(name) ?? 0) + 1);
  for (const node of nodes) {
    if (node.control) new Set(namesOf(node)).forEach((name) => count(controlsNamed, name));
    else count(othersNamed, fold(node.children.filter((child) => typeof child === "string").join("")));
  }
  const isUnique = (node, name) =>
    node.control ? controlsNamed.get(name) === 1 : !controlsNamed.has(name) && othersNamed.get(name) === 1;

  const lines = [];
  const controls = [];
  let pending = "";
  const flush = () => {
    const text = fold(pending).replace(/^(\| )+|( \|)+$/g, "");
    if (/[^#|\s]/.test(text)) lines.push(text.length > 1000 ? text.slice(0, 999) + "…" : text);
    pending = "";
  };
  const addLine = (...words) => (flush(), lines.push(`[${words.filter(Boolean).join(" ")}]`));

  const addControl = (node, kind) => {
    const { element } = node;
    const text = isField(element) ? "" : fold(textOf(node, { faint: true }));
    const name = namesOf(node)[0] ?? text;
    // A slider's label often shows its value, and so stops being its name as soon as it is moved.
    const lasting = name && name.length <= 80 && !(kind === "range" && /\d/.test(name));
    const byName = lasting && isUnique(node, name);
    const target = byName ? name : `css=${api.selectorOf(element)}`;
    const classes = [...element.classList].filter((each) => !name || (STATE_CLASS.test(each) && !each.includes(":")));
    const shown = text && text !== name && `text=${quote(text)}`;
    const marks = [classes.length && `class=${quote(classes.slice(0, 4).join(" "))}`, node.faint && "transparent"];
    addLine(
      kind,
      name && quote(name),
      shown,
      ...statesOf(node),
      ...marks,
      !byName && `target=${api.native.stringify(target)}`,
    );
    if (!element.matches(":disabled, [readonly]") && !api.isCovered(element)) {
      const choices = kind === "select" ? [...(element.options ?? [])].filter((each) => !each.disabled) : [];
      controls.push({
        kind,
        target,
        href: element.href?.toString() ?? null,
        options: choices.slice(0, 3).flatMap((each) => fold(each.label).toWellFormed() || []),
        in_form: Boolean(element.form),
        submits: Boolean(element.form) && element.type === "submit",
      });
    }
  };

  const addPicture = (node) => {
    const { element, box } = node;
    const place = `at ${Math.round(box.left)},${Math.round(box.top)} size ${Math.round(box.width)}x${Math.round(box.height)}`;
    addLine(
      element.localName,
      namesOf(node)[0] && quote(namesOf(node)[0]),
      place,
      `target="css=${api.selectorOf(element)}"`,
    );
    // A chart's many tick labels share lines; a game's few texts get one each, so that changes stand out.
    const texts = api.drawnText(element).map(quote);
    const perLine = texts.length > 20 ? 10 : 1;
    while (texts.length) lines.push(`drawn on it: ${texts.splice(0, perLine).join(" ")}`);
  };

  const visit = (node, delegated) => {
    const { element, style } = node;
    if (node.control && !(node.holdsControl && element.querySelector("button, input, select, a[href]"))) {
      if (api.handleOf(node, nodes)) addControl(node, kindOf(node));
      return;
    }
    if (node.shown && isPicture(node)) addPicture(node);
    else if (node.shown && element.matches("img")) {
      addLine("image", element.alt && quote(element.alt), element.complete && !element.naturalWidth && "not loaded");
    } else if (node.shown && element.matches("progress, meter")) addLine("progress", `${element.value}/${element.max}`);
    else if (node.shown && node.box.width && node.box.height) {
      const blocks = node.children.filter((child) => typeof child !== "string" && !child.inline).length;
      const isLeaf = !node.holdsControl && blocks < (style.cursor === "auto" && !element.draggable ? 2 : 5);
      if (node.clickable && isLeaf) return addControl(node, kindOf(node));
      if (node.clickable && element.draggable) addControl(node, "draggable");
      // The cells of a board often share one listener, and start out with nothing in them.
      if (delegated && isEmptyCell(node)) return addControl(node, "cell");
    }

    const isCell = style.display === "table-cell";
    const separate = () => {
      if (isCell) pending += " | ";
      else if (sharesItsLine(node)) pending += node.inline ? "" : " ";
      else flush();
    };
    if (!isCell) separate();
    if (/^h[1-6]$/.test(element.localName)) pending += "# ";
    // A field's label is already in the field's own line.
    const repeatsName =
      element.control &&
      nodes.some((other) => other.element === element.control && namesOf(other)[0] === fold(textOf(node)));
    const struck = node.shown && style.textDecorationLine.includes("line-through") ? "~~" : "";
    pending += struck;
    for (const child of node.children) {
      if (typeof child !== "string") {
        if (!repeatsName || child.control || child.holdsControl) visit(child, delegated || node.clickable);
      } else if (node.shown && !repeatsName) pending += child;
    }
    pending += struck;
    separate();
  };

  if (nodes.length) visit(nodes[0], false);
  flush();
  if (nodes.truncated) lines.push(`[… only the first ${MAX_ELEMENTS} elements are described]`);
  const shown = nodes.filter((node) => node.shown);
  return {
    lines: lines.map((line) => line.toWellFormed()),
    controls: controls.map((control) => ({ ...control, target: control.target.toWellFormed() })),
    graphical: shown.some((node) => node.element.matches("canvas, svg") && isLarge(node)),
    painted: shown.some(
      (node) =>
        node.element.matches("svg, embed, object, audio") || (!node.element.matches("html, body") && isPainted(node)),
    ),
  };
};
