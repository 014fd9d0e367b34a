// What a person might call an element: by its label, its text, its tooltip or its icon.

const { fold, get, has, is, isField, textOf } = api;

const CONTROLS = "input, select, textarea, button";
const TOOLTIP_ATTRIBUTE = /^data-(tooltip(-content|-text)?|tip|hint|tippy-content|(bs-)?(original-)?title)$/;
const ICON_CLASS =
  /^(?:lucide|fa|bi|ri|ti|ph|bx[sl]?|mdi|icon|feather|tabler-icon|glyphicon|anticon|pi)-([a-z][\w-]*)$/;
const ICON_STYLE = /^(solid|regular|light|brands|fw|xs|sm|lg|spin|icon|button|btn|bold|fill)$/;

// Text for a label, which counts even if it is written for screen readers only.
const wording = (element, except) => {
  if (element.nodeType === Node.TEXT_NODE) return element.data;
  if (get(element, "nodeType") !== Node.ELEMENT_NODE || element === except || element.ariaHidden === "true") return "";
  if (element.localName === "title") return element.textContent;
  const { display } = getComputedStyle(element);
  if (is(element, "select, textarea, style, script") || display === "none") return "";
  const text =
    element.ariaLabel ?? get(element, "alt") ?? [...element.childNodes].map((child) => wording(child, except)).join("");
  return display === "inline" ? text : ` ${text} `;
};

// Generated forms often put a label beside its field without tying the two together. It must hold a `kind` of element.
const neighbourLabel = (element, after, kind) => {
  for (let at = element, climbs = 0; at && climbs < 3; at = at.parentElement, climbs++) {
    if (
      climbs &&
      at.querySelectorAll("input, select, textarea, [role=combobox]:not(input)").length > 1 + !isField(element)
    )
      break;
    const next = (sibling) => (after ? sibling.nextSibling : sibling.previousSibling);
    for (let sibling = next(at); sibling; sibling = next(sibling)) {
      if (sibling.ariaHidden === "true") continue;
      if (is(sibling, CONTROLS) || sibling.querySelector?.(CONTROLS) || get(sibling, "control")) break;
      const label = kind ? (is(sibling, kind) ? sibling : sibling.querySelector?.(kind)) : sibling;
      const text = fold(wording(label ?? sibling));
      if (/[\p{L}\p{N}]/u.test(text)) return label && text.length <= 60 ? text : "";
    }
  }
  return "";
};

// A tooltip is an attribute, or hidden text that floats in the control or in a wrapper around it alone.
const tooltipsOf = (element) => {
  const wrapper = element.parentElement?.querySelectorAll(`${CONTROLS}, a[href]`).length <= 1 && element.parentElement;
  const floats = (each) =>
    !has(each, element) &&
    getComputedStyle(each).position === "absolute" &&
    !each.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const attributes = [element, wrapper].flatMap((each) => [...(get(each, "attributes") ?? [])]);
  return [
    element.getAttribute("title") ?? get(wrapper, "title"),
    ...attributes.filter(({ name }) => TOOLTIP_ATTRIBUTE.test(name)).map(({ value }) => value),
    ...(element.ariaDescribedByElements ?? [])
      .filter((each) => each.role === "tooltip")
      .map((each) => each.textContent),
    ...[element, wrapper]
      .flatMap((each) => [...(get(each, "children") ?? [])])
      .filter(floats)
      .map((each) => each.textContent),
  ].filter((text) => text?.length <= 80);
};

// Icon sets name their pictures in a class, an attribute or the symbol that they use.
const iconName = (api.iconName = api.cached((icon) => {
  const classes = [...icon.classList].map((each) => ICON_CLASS.exec(each)?.[1]);
  const name =
    icon.dataset?.lucide ??
    icon.dataset?.icon ??
    icon.dataset?.feather ??
    /^(\w+)Icon$/.exec(icon.dataset?.testid ?? "")?.[1] ??
    classes.find((each) => each && !ICON_STYLE.test(each)) ??
    /#(?:icon-)?([a-z][\w-]*)$/i.exec(icon.querySelector(":scope > use")?.href.baseVal ?? "")?.[1];
  return name && fold(name.replace(/^.*:|\d+$/g, "").replace(/[-_]|(?<=[a-z])(?=[A-Z])/g, " ")).toLowerCase();
}));

api.iconOf = (element) => [element, ...element.querySelectorAll("svg, i, span")].slice(0, 6).find(iconName);

// Every name that a person might call the element by, the most official first.
api.namesOf = (node) => {
  if (node.names) return node.names;
  const { element } = node;
  const labelledBy = (element.ariaLabelledByElements ?? []).map((label) => wording(label) || label.textContent);
  const labels = [...(get(element, "labels") ?? [])].map((label) => wording(label, element));
  const names = [labelledBy.join(" "), element.ariaLabel, ...labels];
  const isLabelled = names.some(Boolean);
  if (isField(element)) {
    const beside = (kind) => !isLabelled && neighbourLabel(element, is(element, "[type=checkbox], [type=radio]"), kind);
    names.push(beside("label"), element.getAttribute("placeholder"), element.getAttribute("title"), beside());
  } else if (is(element, "input")) {
    names.push(element.value || element.alt || { submit: "Submit", reset: "Reset" }[element.type]);
  } else if (node.control || node.clickable) {
    if (!isLabelled && /^(combobox|slider|switch|checkbox|radio)$/.test(element.role ?? "")) {
      const after = /checkbox|radio/.test(element.role);
      names.push(
        neighbourLabel(element, after, "label") ||
          (element.role === "switch" && neighbourLabel(element, true, "label")),
      );
    }
    const text = fold(textOf(node, { faint: true }));
    names.push(...(node.control ? [text, wording(element)] : [element.getAttribute("alt")]));
    names.push(...(/\p{L}/u.test(text) ? [element.getAttribute("title")] : tooltipsOf(element)));
    const icon = !text && api.iconOf(element);
    if (icon) names.push(`${iconName(icon)} icon`);
  } else {
    names.push(element.getAttribute("alt"), element.getAttribute("title"));
  }
  return (node.names = names.filter(Boolean).map(fold).filter(Boolean));
};

api.nameOfField = (element) => {
  const name = api.namesOf({ element })[0];
  return name ? `the field "${name}"` : "a field";
};

api.kindOf = ({ element, control }) => {
  if (is(element, "input")) return isField(element) ? element.type : "button";
  if (is(element, "select, textarea")) return element.localName;
  if (isField(element)) return "editor";
  if (control) return element.role ?? (is(element, "a") ? "link" : "button");
  return element.getAttribute("draggable") === "true" ? "draggable" : "clickable";
};

const clipped = (text, limit) =>
  api.native.stringify((text.length > limit ? `${text.slice(0, limit - 1)}…` : text).toWellFormed());

// The element as the record names it, with the nearest text around it, which tells one row's button from another's.
api.describe = (node, { placed = true } = {}) => {
  const own = fold(textOf(node, { faint: true }));
  const name = api.namesOf(node)[0] ?? own;
  const kind = node.control || node.clickable ? api.kindOf(node) : name ? "" : get(node.element, "localName");
  const words = [kind, name && clipped(name, 60)];
  const hasOwnWords = (at) =>
    at.children.some((child) => (child.element ? !child.control && hasOwnWords(child) : /\p{L}/u.test(child)));
  for (let at = node.parent; placed && own.length < 25 && at && !is(at.element, "body"); at = at.parent) {
    const around = fold(textOf(at));
    if (around.length > 600) break;
    if (around === own || !hasOwnWords(at)) continue;
    words.push(`in ${clipped(around, 60)}`);
    break;
  }
  return words.filter(Boolean).join(" ");
};
