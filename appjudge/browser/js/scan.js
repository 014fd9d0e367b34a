// Reads the DOM as a person sees it: through shadow roots, and without what is hidden, transparent,
// clipped away or turned face down. Targets, expectations and snapshots all rest on this one reading.

const { get, is } = api;

const MAX_ELEMENTS = 30_000; // Reading many more would make the page seem to hang.
const MAX_SHARED = 10_000;
const ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem\w*|option|slider|textbox|combobox|treeitem)$/;
const NOT_CONTENT = /^(script|style|template|noscript|head|defs|title|desc|option|optgroup|datalist)$/;
const FIELD_NAMES = /^(input|textarea|select)$/;
const OPAQUE = /^(select|textarea|canvas|iframe|video|audio|object)$/;
const NO_CLIP = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

const fold = (api.fold = (text) => text.replace(/\s+/g, " ").trim());

// Text as it is compared: full-width forms and curly quotes are the plain ones, and Chinese has no spaces.
api.comparable = (text) =>
  fold(text.replace(/[\uff00-\uffef]+/g, (wide) => wide.normalize("NFKC")))
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, "");

// A scan reads thousands of elements, so it asks the browser as little as it can about each: a name is tested before a
// selector is matched, and no style is read twice.
const isField = (api.isField = (element) =>
  (FIELD_NAMES.test(element.localName) &&
    !is(element, "input:is([type=button], [type=submit], [type=reset], [type=image])")) ||
  (element.isContentEditable && !element.parentElement?.isContentEditable));

const isControl = (element, name) =>
  /^(button|input|summary)$/.test(name) ||
  (name === "a" && element.hasAttribute("href")) ||
  isField(element) ||
  ROLES.test(element.role ?? "");

// React listens for everything at its root, and keeps each element's own handlers among its props.
const respondsToMouse = (element, cursor, parent) => {
  let props;
  for (const key of Object.keys(element)) {
    if (key.startsWith("__reactContainer")) return false;
    if (key.startsWith("__reactProps")) props ??= element[key];
  }
  return (
    api.listening.has(element) ||
    Boolean(
      element.onclick || element.onmousedown || element.onpointerdown || props?.onMouseDown || props?.onDoubleClick,
    ) ||
    element.getAttribute("draggable") === "true" ||
    (cursor !== parent?.cursor && /^(pointer|grab|move)$/.test(cursor))
  );
};

const childrenOf = (element, name) => {
  if (name === "details" && !element.hasAttribute("open")) return [...element.querySelectorAll(":scope > summary")];
  if (OPAQUE.test(name)) return [];
  const children = (name === "slot" && element.assignedNodes?.()) || [];
  if (children.length) return children;
  const first = get(element.shadowRoot ?? element, "firstChild");
  for (let child = first; child; child = child.nextSibling) children.push(child);
  return children;
};

const generated = (element, which) => {
  const style = getComputedStyle(element, which);
  if (style.content[0] !== '"' || style.display === "none" || style.opacity === "0") return "";
  const strings = [...style.content.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map((match) => match[1]);
  // Icon fonts draw with private-use characters, which mean nothing as text.
  return strings
    .join("")
    .replace(/\\(.)/g, "$1")
    .replace(/\p{Co}/gu, "");
};

// Whether the element's own style takes it and all within it out of sight.
const vanishes = (style, display, box, matrix, turned) =>
  (display !== "inline" &&
    display !== "contents" &&
    ((box.width <= 1 && style.overflowX !== "visible") || (box.height <= 1 && style.overflowY !== "visible"))) ||
  (matrix?.is2D && Math.abs(matrix.a * matrix.d - matrix.b * matrix.c) < 1e-6) ||
  (turned && style.backfaceVisibility === "hidden") ||
  /^(circle\(0(px|%)?[ )]|inset\((50|100)%\))/.test(style.clipPath);

// Gradient lettering is transparent too, but shows the background through it.
const isTextVisible = (node) => {
  const { style } = node;
  const painted = (at) => Boolean(at) && (at.style.backgroundClip === "text" || painted(at.parent));
  const clear =
    /^rgba\(.*, 0\)$/.test(style.color) && style.textShadow === "none" && style.webkitTextStrokeWidth === "0px";
  return style.fontSize !== "0px" && (!clear || node.element instanceof SVGElement || painted(node));
};

const isOutside = (box, clip) =>
  box.right <= clip.left || box.left >= clip.right || box.bottom <= clip.top || box.top >= clip.bottom;

const clipWithin = (clip, box, style) => {
  const inner = { ...clip };
  for (const [overflow, start, end] of [
    [style.overflowX, "left", "right"],
    [style.overflowY, "top", "bottom"],
  ]) {
    if (overflow === "hidden" || overflow === "clip") {
      [inner[start], inner[end]] = [Math.max(clip[start], box[start]), Math.min(clip[end], box[end])];
    } else if (overflow !== "visible") {
      [inner[start], inner[end]] = [-Infinity, Infinity]; // It can be scrolled into view.
    }
  }
  return inner;
};

const inVisualOrder = ({ children, style, display }) => {
  const ordered = children
    .map((child) => ({ child, order: child.style?.order ?? 0 }))
    .sort((a, b) => a.order - b.order)
    .map(({ child }) => child);
  return display.endsWith("flex") && style.flexDirection === "column-reverse" ? ordered.reverse() : ordered;
};

// Returns the rendered elements in document order; the first is the root. A node is `shown` if a
// person can see it, and `faint` if only its opacity hides it, as with buttons that appear on hover.
// With `only`, a set of elements that includes their ancestors, no others are read.
const scan = (limit, only = null) => {
  const nodes = [];
  const viewport = { left: 0, top: 0, right: window.innerWidth, bottom: window.innerHeight };
  const page = { ...NO_CLIP, top: -window.scrollY, left: document.dir === "rtl" ? -Infinity : -window.scrollX };
  const cannotScroll = (element) => element && /hidden|clip/.test(getComputedStyle(element).overflowX);
  if (cannotScroll(document.documentElement) || cannotScroll(document.body)) page.right = window.innerWidth;

  // A modal layer takes the page behind it out of reach, whether or not that part is on the screen.
  const modal = [...document.querySelectorAll("dialog:modal")].at(-1);
  const isLocked = document.body?.style.pointerEvents === "none";

  const generating = only ? null : api.withGeneratedText();
  let hasShadowRoots = false; // One that is declared in HTML is not among `api.shadowRoots`, and has styles of its own.

  const visit = (element, parent) => {
    const name = element.localName;
    if (only?.has(element) === false || NOT_CONTENT.test(name)) return;
    const style = getComputedStyle(element);
    const { display } = style;
    const undisplayed = display === "none" || style.contentVisibility === "hidden";
    if (undisplayed && !(is(element, "[type=checkbox], [type=radio], [type=file]") && element.labels?.length)) return;
    const box = element.getBoundingClientRect();
    const { position, transform, cursor } = style;
    const isRoot = name === "html" || name === "body";
    const hasBox = !isRoot && display !== "contents";
    const clips = hasBox && display !== "inline" && style.overflow !== "visible";

    let clip = parent?.clip ?? page;
    if (position === "fixed") clip = parent?.transformed ? NO_CLIP : viewport;
    if (position === "absolute") clip = parent?.positionedClip ?? page;
    const matrix = transform === "none" ? null : new DOMMatrix(transform);
    const turned = Boolean(parent?.turned) !== matrix?.m33 < 0;
    const outside = hasBox && box.width + box.height > 0 && isOutside(box, clip);
    const gone =
      parent?.gone ||
      undisplayed ||
      (outside && clips && style.overflowX !== "visible") ||
      (!isRoot && vanishes(style, display, box, matrix, turned));
    const transparent = parent?.transparent || style.opacity === "0";
    const present = !gone && !outside && style.visibility === "visible";
    const innerClip = clips ? clipWithin(clip, box, style) : isRoot && element.scrollTop ? NO_CLIP : clip;

    const behind = modal
      ? !modal.contains(element)
      : isLocked && (isRoot || (parent?.behind && style.pointerEvents === "none"));

    const node = {
      element,
      parent,
      style,
      display,
      cursor,
      box,
      turned,
      gone,
      transparent,
      clip: innerClip,
      positionedClip: position !== "static" || matrix ? innerClip : parent?.positionedClip,
      transformed: parent?.transformed || matrix !== null,
      shown: present && !transparent,
      faint:
        present &&
        transparent &&
        (style.pointerEvents !== "none" ||
          (isLocked && behind) ||
          element.disabled ||
          !is(element, "input, select, textarea, button")),
      behind,
      control: isControl(element, name),
      clickable: !isRoot && name !== "label" && respondsToMouse(element, cursor, parent),
      inline: /^(inline|contents|ruby|math)/.test(display) && !/^(br|text|button)$/.test(name),
      showsText: undefined,
      children: [],
    };
    nodes.push(node);
    const addText = (text) => text && (node.showsText ??= isTextVisible(node)) && node.children.push(text);
    hasShadowRoots ||= Boolean(element.shadowRoot);
    const generates =
      !only && !(element instanceof SVGElement) && (generating?.has(element) !== false || hasShadowRoots);
    if (generates) addText(generated(element, "::before"));
    for (const child of childrenOf(element, name)) {
      if ((nodes.truncated ||= nodes.length >= limit)) break;
      if (child.nodeType === Node.TEXT_NODE) addText(child.data);
      else if (get(child, "nodeType") === Node.ELEMENT_NODE) node.children.push(visit(child, node) ?? "");
    }
    if (node.children.length > 1 && /flex|grid/.test(display)) node.children = inVisualOrder(node);
    if (generates) addText(generated(element, "::after"));
    return node;
  };

  if (document.documentElement) visit(document.documentElement, null);
  if (hasShadowRoots) api.forgetScan();
  return nodes;
};

// The whole page, or null if it is large enough for a caller's limit to matter.
const sharedScan = api.cached(() => (document.getElementsByTagName("*").length < MAX_SHARED ? scan(Infinity) : null));

api.scan = (limit = MAX_ELEMENTS) => {
  const nodes = (api.isCaching() && limit >= MAX_SHARED && sharedScan()) || scan(limit);
  if (nodes.truncated && limit === MAX_ELEMENTS) {
    api.report("limit", `the page has over ${MAX_ELEMENTS} elements, and the rest were not searched`);
  }
  return nodes;
};

// The element and its ancestors as they are rendered, through slots and shadow roots.
api.pathOf = (element) => {
  const path = [];
  for (let at = element; at; at = at.assignedSlot ?? at.parentElement ?? at.parentNode?.host) path.push(at);
  return path;
};

// Those of the elements whose own text can be seen. Only they are scanned, unless a whole scan will be used again.
api.showingText = (elements) => {
  if (!elements.length) return new Set();
  const nodes = (api.isCaching() && sharedScan()) || scan(Infinity, new Set(elements.flatMap(api.pathOf)));
  const wanted = new Set(elements);
  const showing = nodes.filter(
    (node) => node.shown && wanted.has(node.element) && (node.showsText ??= isTextVisible(node)),
  );
  return new Set(showing.map((node) => node.element));
};

const fieldValue = (api.fieldValue = (element) => {
  if (is(element, "select")) return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (is(element, "[type=checkbox], [type=radio]")) return String(element.checked);
  if (is(element, "input, textarea")) return element.value;
  return element.ariaChecked ?? element.ariaValueNow ?? element.innerText ?? element.textContent;
});

// What steps typed. It is not the app's output, so finding it in the field proves nothing.
api.typed = new WeakMap();

const displayedValue = (element) => {
  if (element.localName === "canvas") return api.drawnText(element).join(" ");
  if (is(element, "select") && (element.size > 1 || element.multiple)) return element.innerText;
  if (!is(element, "input, textarea, select")) return "";
  if (is(element, "[type=checkbox], [type=radio], [type=range], [type=color], [type=password]")) return "";
  return api.typed.get(element) === element.value ? "" : fieldValue(element);
};

const TRANSFORMS = {
  uppercase: (text) => text.toUpperCase(),
  lowercase: (text) => text.toLowerCase(),
  capitalize: (text) => text.replace(/(?<![\p{L}\p{N}'’])\p{L}/gu, (letter) => letter.toUpperCase()),
};

// Items of a flex row with nothing between them read as one word, and a padded inline block as its own.
const isSetApart = ({ style, parent, inline }) => {
  const spaced = ["marginLeft", "marginRight", "paddingLeft", "paddingRight"].some((side) => style[side] !== "0px");
  const row = parent?.style.display.endsWith("flex") && parent.style.flexDirection === "row" && parent.style;
  if (row)
    return spaced || parseFloat(row.columnGap) > 0 || row.justifyContent.startsWith("space") || style.flexGrow !== "0";
  return !inline || spaced || style.display !== "inline";
};

// A node's text. Options: `values` adds what fields and canvases display, `styled` applies text-transform,
// `laidOut` takes spaces from the layout, and `faint` adds transparent text.
const textOf = (api.textOf = (node, options = {}) => {
  const { element } = node;
  if (options.values && element.isContentEditable && api.typed.get(element) === element.innerText) return " ";
  const readable = node.shown || (options.faint && node.faint);
  const style = (options.styled && TRANSFORMS[node.style.textTransform]) || String;
  let text = readable && options.values ? displayedValue(element) : "";
  if (text) text = ` ${text} `;
  for (const child of node.children) {
    text += typeof child === "string" ? (readable ? style(child) : "") : textOf(child, options);
  }
  return (options.laidOut ? isSetApart(node) : !node.inline) ? ` ${text} ` : text;
});

// The part of the page that operates a control: a restyled checkbox hides behind its label.
api.handleOf = (node, nodes) => {
  if (node.shown && node.box.width > 1 && node.box.height > 1) return node;
  const label = nodes.find(({ element, shown }) => shown && element.control === node.element);
  return label ?? ((node.shown || node.faint) && node.box.width > 0 && node.box.height > 0 ? node : null);
};
