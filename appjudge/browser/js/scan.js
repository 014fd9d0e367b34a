// Reads the DOM as a person sees it: through shadow roots, and without what is hidden, transparent,
// clipped away or turned face down. Targets, expectations and snapshots all rest on this one reading.

const MAX_ELEMENTS = 30_000; // Reading many more would make the page seem to hang.
const ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem\w*|option|slider|textbox|combobox|treeitem)$/;
const NOT_CONTENT = /^(script|style|template|noscript|head|defs|title|desc|option|optgroup|datalist)$/;
const NO_CLIP = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

const fold = (api.fold = (text) => text.replace(/\s+/g, " ").trim());

// Text as it is compared: full-width forms and curly quotes are the plain ones, and Chinese has no spaces.
api.comparable = (text) =>
  fold(text.replace(/[\uff00-\uffef]+/g, (wide) => wide.normalize("NFKC")))
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, "");

const isField = (api.isField = (element) =>
  element.matches("textarea, select, input:not([type=button], [type=submit], [type=reset], [type=image])") ||
  (element.isContentEditable && !element.parentElement?.isContentEditable));

const isControl = (element) =>
  isField(element) || element.matches("button, input, a[href], summary") || ROLES.test(element.role ?? "");

// React listens for everything at its root, and keeps each element's own handlers among its props.
const reactKey = (element, prefix) => Object.keys(element).find((key) => key.startsWith(prefix));

const respondsToMouse = (element, style, parent) => {
  if (element.matches("html, body, label") || reactKey(element, "__reactContainer")) return false;
  const props = element[reactKey(element, "__reactProps")];
  return (
    api.listening.has(element) ||
    Boolean(
      element.onclick || element.onmousedown || element.onpointerdown || props?.onMouseDown || props?.onDoubleClick,
    ) ||
    element.getAttribute("draggable") === "true" ||
    (/^(pointer|grab|move)$/.test(style.cursor) && style.cursor !== parent?.style.cursor)
  );
};

const childrenOf = (element) => {
  if (element.matches("details:not([open])")) return [...element.querySelectorAll(":scope > summary")];
  if (element.matches("select, textarea, canvas, iframe, video, audio, object")) return [];
  const assigned = element.assignedNodes?.() ?? [];
  return assigned.length ? assigned : (element.shadowRoot ?? element).childNodes;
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
const vanishes = (style, box, matrix, turned) =>
  (style.display !== "inline" &&
    style.display !== "contents" &&
    ((box.width <= 1 && style.overflowX !== "visible") || (box.height <= 1 && style.overflowY !== "visible"))) ||
  (matrix?.is2D && Math.abs(matrix.a * matrix.d - matrix.b * matrix.c) < 1e-6) ||
  (turned && style.backfaceVisibility === "hidden") ||
  /^(circle\(0(px|%)?[ )]|inset\((50|100)%\))/.test(style.clipPath);

// Gradient lettering is transparent too, but shows the background through it.
const isTextVisible = (node) => {
  const { fontSize, color, textShadow, webkitTextStrokeWidth } = node.style;
  const painted = (at) => Boolean(at) && (at.style.backgroundClip === "text" || painted(at.parent));
  const clear = /^rgba\(.*, 0\)$/.test(color) && textShadow === "none" && webkitTextStrokeWidth === "0px";
  return fontSize !== "0px" && (!clear || node.element instanceof SVGElement || painted(node));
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

const inVisualOrder = ({ children, style }) => {
  const ordered = children.toSorted((a, b) => (a.style?.order ?? 0) - (b.style?.order ?? 0));
  return style.display.endsWith("flex") && style.flexDirection === "column-reverse" ? ordered.reverse() : ordered;
};

// Returns the rendered elements in document order; the first is the root. A node is `shown` if a
// person can see it, and `faint` if only its opacity hides it, as with buttons that appear on hover.
// With `only`, a set of elements that includes their ancestors, no others are read.
api.scan = (limit = MAX_ELEMENTS, only = null) => {
  const nodes = [];
  const viewport = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const page = { ...NO_CLIP, top: -scrollY, left: document.dir === "rtl" ? -Infinity : -scrollX };
  const cannotScroll = (element) => element && /hidden|clip/.test(getComputedStyle(element).overflowX);
  if (cannotScroll(document.documentElement) || cannotScroll(document.body)) page.right = innerWidth;

  // A modal layer takes the page behind it out of reach, whether or not that part is on the screen.
  const modal = [...document.querySelectorAll("dialog:modal")].at(-1);
  const isLocked = document.body?.style.pointerEvents === "none";

  const visit = (element, parent) => {
    if (NOT_CONTENT.test(element.localName) || only?.has(element) === false) return;
    const style = getComputedStyle(element);
    const undisplayed = style.display === "none" || style.contentVisibility === "hidden";
    if (undisplayed && !(element.matches("[type=checkbox], [type=radio], [type=file]") && element.labels?.length))
      return;
    const box = element.getBoundingClientRect();
    const isRoot = element.matches("html, body");
    const hasBox = !isRoot && style.display !== "contents";
    const clips = hasBox && style.display !== "inline";

    let clip = parent?.clip ?? page;
    if (style.position === "fixed") clip = parent?.transformed ? NO_CLIP : viewport;
    if (style.position === "absolute") clip = parent?.positionedClip ?? page;
    const matrix = style.transform === "none" ? null : new DOMMatrix(style.transform);
    const turned = Boolean(parent?.turned) !== matrix?.m33 < 0;
    const outside = hasBox && box.width + box.height > 0 && isOutside(box, clip);
    const holdsItsContent = clips && style.overflowX !== "visible";
    const gone =
      parent?.gone || undisplayed || (outside && holdsItsContent) || (!isRoot && vanishes(style, box, matrix, turned));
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
      box,
      turned,
      gone,
      transparent,
      clip: innerClip,
      positionedClip: style.position !== "static" || matrix ? innerClip : parent?.positionedClip,
      transformed: parent?.transformed || matrix !== null,
      shown: present && !transparent,
      faint:
        present &&
        transparent &&
        (style.pointerEvents !== "none" ||
          (isLocked && behind) ||
          element.disabled ||
          !element.matches("input, select, textarea, button")),
      behind,
      control: isControl(element),
      clickable: respondsToMouse(element, style, parent),
      inline: /^(inline|contents|ruby|math)/.test(style.display) && !element.matches("br, text, button"),
      children: [],
    };
    nodes.push(node);
    const addText = (text) => text && isTextVisible(node) && node.children.push(text);
    if (!only) addText(generated(element, "::before"));
    for (const child of childrenOf(element)) {
      if ((nodes.truncated ||= nodes.length >= limit)) break;
      if (child.nodeType === Node.TEXT_NODE) addText(child.data);
      else if (child.nodeType === Node.ELEMENT_NODE) node.children.push(visit(child, node) ?? "");
    }
    if (/flex|grid/.test(style.display)) node.children = inVisualOrder(node);
    if (!only) addText(generated(element, "::after"));
    return node;
  };

  if (document.documentElement) visit(document.documentElement, null);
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

// Those of the elements whose own text can be seen. This costs less than a scan of the whole page.
api.showingText = (elements) => {
  const nodes = elements.length ? api.scan(Infinity, new Set(elements.flatMap(api.pathOf))) : [];
  return new Set(nodes.filter((node) => node.shown && isTextVisible(node)).map((node) => node.element));
};

const fieldValue = (api.fieldValue = (element) => {
  if (element.matches("select")) return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (element.matches("[type=checkbox], [type=radio]")) return String(element.checked);
  if (element.matches("input, textarea")) return element.value;
  return element.ariaChecked ?? element.ariaValueNow ?? element.innerText ?? element.textContent;
});

// What steps typed. It is not the app's output, so finding it in the field proves nothing.
api.typed = new WeakMap();

const displayedValue = (element) => {
  if (element.localName === "canvas") return api.drawnText(element).join(" ");
  if (element.matches("select") && (element.size > 1 || element.multiple)) return element.innerText;
  if (!element.matches("input, textarea, select")) return "";
  if (element.matches("[type=checkbox], [type=radio], [type=range], [type=color], [type=password]")) return "";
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
