// Describes the page in lines of text. A row, a card, or a figure with its label is one line, so that a change to any
// part of it is seen with the rest. Each control also gets a target that finds it again on a fresh page.

const MAX_ELEMENTS = 10_000;
const MAX_ROW = 600;
const MAX_CAPTION = 120;
const MAX_LINE = 2000;
const STATE_CLASS = /active|select(?!-)|current|correct|wrong|error|invalid|done|complete|flipped|matched|win|today/i;

const { fold, is, isField, kindOf, namesOf, textOf } = api;
const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1).toWellFormed()}…` : text);
const quote = (text) => api.native.stringify(clip(text, 400));

const statesOf = ({ element }) => {
  const states = [];
  if (is(element, "[type=checkbox], [type=radio]")) states.push(element.checked ? "checked" : "unchecked");
  else if (isField(element)) states.push(`value=${quote(api.fieldValue(element))}`);
  if (is(element, "select")) {
    const labels = [...element.options].map((option) => quote(option.label));
    states.push(`options=[${labels.slice(0, 30)}${labels.length > 30 ? `,… ${labels.length} in all` : ""}]`);
  }
  for (const name of ["min", "max", "step", "href", "aria-valuenow", "aria-valuemin", "aria-valuemax"]) {
    const value = element.getAttribute(name);
    if (value) states.push(`${name.replace("aria-value", "").replace("now", "value")}=${quote(clip(value, 100))}`);
  }
  if (element.ariaChecked) states.push({ true: "checked", false: "unchecked" }[element.ariaChecked] ?? "mixed");
  for (const name of ["pressed", "selected", "expanded", "invalid"]) {
    if (element.getAttribute(`aria-${name}`) === "true") states.push(name);
  }
  if (element.required) states.push("required");
  if (is(element, ":disabled, [aria-disabled=true]")) states.push("disabled");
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
const isPicture = (node) => is(node.element, "canvas, video") || (is(node.element, "svg") && isLarge(node));

// Where a node would be if nothing had been scrolled, so that scrolling alone changes no line.
const placeOf = (node) => {
  let { left, top } = node.box;
  let at = node;
  for (; at.parent && at.style.position !== "fixed"; at = at.parent) {
    const { element } = at.parent;
    if (element !== document.scrollingElement) [left, top] = [left + element.scrollLeft, top + element.scrollTop];
  }
  if (at.style.position !== "fixed") [left, top] = [left + window.scrollX, top + window.scrollY];
  return `${Math.round(left)},${Math.round(top)}`;
};

const isRow = ({ element, style, parent }) =>
  is(element, "tr, li, article, [role=row], [role=listitem]") ||
  (style.borderTopWidth !== "0px" && style.borderLeftWidth !== "0px") ||
  (element.classList.length > 0 &&
    parent?.children.some((other) => other.element !== element && other.element?.className === element.className));

// Such as 12, $4.50, 75% or 3 / 10, which say nothing without the words beside them.
const isFigure = (line) => /\d/.test(line) && !/\p{L}{3}|\[/u.test(line);

// Some pages fade each part in when it is scrolled to, so a person who scrolls sees all of it.
const revealOnScroll = (nodes) => {
  for (const node of nodes) {
    const isWaiting =
      node.style.opacity === "0" &&
      node.box.top >= window.innerHeight &&
      node.box.height > 60 &&
      /static|relative/.test(node.style.position);
    node.revealed = node.faint && (isWaiting || (node.parent?.revealed && node.style.opacity !== "0"));
    if (node.revealed) {
      [node.shown, node.faint] = [true, false];
      api.forgetScan(); // Targets and expectations must not find these nodes as they now are.
    }
  }
};

api.snapshot = api.cached((withControls) => {
  const nodes = api.scan(MAX_ELEMENTS);
  revealOnScroll(nodes);
  for (const node of nodes.toReversed()) {
    if (!node.parent) continue;
    node.parent.holdsControl ||= node.control || node.clickable || node.holdsControl || isPicture(node);
    node.parent.fields =
      (node.parent.fields ?? 0) + (node.fields ?? 0) + Boolean(node.shown && api.takesText(node.element));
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
    if (/[^#|\s]/.test(text)) lines.push(clip(text, MAX_LINE));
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
    const target = () => (byName ? name : `css=${api.selectorOf(element)}`);
    // A board's empty cell has only its few classes to show its state by.
    const isBare = !name && element.classList.length <= 4;
    const classes = [...element.classList].filter((each) => (isBare || STATE_CLASS.test(each)) && !/[:[]/.test(each));
    const shown = text && text !== name && `text=${quote(text)}`;
    const icon = !text && api.iconOf(element);
    const marks = [classes.length && `class=${quote(classes.slice(0, 4).join(" "))}`, icon && api.fillOf(icon)];
    const showsOnHover = !text || element.closest('[class*="hover:opacity"]');
    // Steps tell controls of one name apart by `near`, and a nameless one goes by its kind.
    const needsTarget = !byName && (name ? kind === "range" && !lasting : !node.control);
    addLine(
      kind,
      name && quote(name),
      shown,
      ...statesOf(node),
      ...marks,
      node.faint && !showsOnHover && "transparent",
      needsTarget && `target=${api.native.stringify(target())}`,
    );
    if (withControls && !is(element, ":disabled, [readonly]") && !node.behind && !api.isCovered(element)) {
      const choices = kind === "select" ? [...(element.options ?? [])].filter((each) => !each.disabled) : [];
      controls.push({
        kind,
        target: target(),
        name: clip(name, 80).toWellFormed(),
        href: element.href?.toString() ?? null,
        options: choices.slice(0, 3).flatMap((each) => fold(each.label).toWellFormed() || []),
        in_form: Boolean(element.form),
        submits: Boolean(element.form) && element.type === "submit",
      });
    }
  };

  const addPicture = (node) => {
    const { element, box } = node;
    const place = `at ${placeOf(node)} size ${Math.round(box.width)}x${Math.round(box.height)}`;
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

  // Joins the lines from `start` on, if they are one row or one captioned figure. A list of rows stays a list.
  const rows = new Set();
  const join = (node, start) => {
    const parts = lines.slice(start);
    const line = parts.join(" | ");
    if (parts.length < 2 || is(node.element, "html, body") || line.includes(' target="css=')) return;
    const isCaptioned =
      parts.length <= 4 && line.length <= MAX_CAPTION && parts.some(isFigure) && !parts.every(isFigure);
    const isList = parts.filter((part) => rows.has(part)).length > 1;
    if (isCaptioned || (isRow(node) && !isList && line.length <= MAX_ROW && !(node.fields > 1))) {
      lines.splice(start, parts.length, line);
      if (!isCaptioned && /\p{L}{3}/u.test(line.replace(/\[(button|image)[^\]]*\]/g, "")) && line.length > 50)
        rows.add(line);
    }
  };

  const addRating = (node) => {
    const icons = node.children.filter((child) => is(child.element, "svg") && child.shown && !child.clickable);
    const name = icons.length >= 3 && api.iconName(icons[0].element);
    if (!name || icons.some(({ element }) => api.iconName(element) !== name)) return;
    const fills = icons.map(({ element }) => api.fillOf(element));
    if (fills.includes(undefined)) return;
    const filled = fills.filter((fill) => fill === "filled").length;
    const shaded = fills.filter(Boolean).length - filled;
    pending += ` (${filled} of ${icons.length} ${name} icons filled${shaded ? `, ${shaded} in another shade` : ""}) `;
  };

  const visit = (node, delegated) => {
    const { element, style } = node;
    if (node.control && !(node.holdsControl && element.querySelector("button, input, select, a[href]"))) {
      if (api.handleOf(node, nodes)) addControl(node, kindOf(node));
      return;
    }
    if (node.shown && isPicture(node)) addPicture(node);
    else if (node.shown && is(element, "img")) {
      addLine(
        "image",
        element.alt && quote(clip(element.alt, 60)),
        element.complete && !element.naturalWidth && "not loaded",
      );
    } else if (node.shown && is(element, "progress, meter")) addLine("progress", `${element.value}/${element.max}`);
    else if (node.shown && element.role === "progressbar" && element.ariaValueNow)
      addLine("progress", element.ariaValueNow);
    else if (node.shown && node.box.width && node.box.height) {
      const blocks = node.children.filter((child) => typeof child !== "string" && !child.inline).length;
      const isLeaf = !node.holdsControl && blocks < (style.cursor === "auto" && !element.draggable ? 2 : 5);
      if (node.clickable && isLeaf) return addControl(node, kindOf(node));
      if (node.clickable && element.getAttribute("draggable") === "true") addControl(node, "draggable");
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
    const start = pending || isCell || node.inline ? undefined : lines.length;
    if (node.shown && is(element, "dialog, [role=dialog], [role=alertdialog]")) addLine("dialog");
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
    addRating(node);
    separate();
    if (start !== undefined && lines.length > start) (flush(), join(node, start));
  };

  if (nodes.length) visit(nodes[0], false);
  flush();
  if (nodes.truncated) lines.push(`[… only the first ${MAX_ELEMENTS} elements are described]`);
  const shown = nodes.filter((node) => node.shown);
  return {
    lines: lines.map((line) => line.toWellFormed()),
    controls: controls.map((control) => ({ ...control, target: control.target.toWellFormed() })),
    graphical: shown.some((node) => is(node.element, "canvas, svg") && isLarge(node)),
    painted: shown.some(
      (node) => is(node.element, "svg, embed, object, audio") || (!is(node.element, "html, body") && isPainted(node)),
    ),
  };
});
