// Tells what a click on a control has opened, and finds the options in it.

const { fold, has, is, isField, scan, textOf } = api;

const OPTION = "[role=option], [role^=menuitem], [role=treeitem], [role=radio], [role=tab], [type=radio]";

const shown = () => scan().filter((node) => node.shown || node.faint);
const wasShown = new WeakSet(scan().flatMap((node) => (node.shown ? [node.element] : [])));
const isNew = (api.isNew = (node) => node.shown && !wasShown.has(node.element));

api.isExpanded = (control) => control.ariaExpanded === "true";
api.hasOpened = (control) =>
  api.isExpanded(control) ||
  scan().some((node) => isNew(node) && !control.contains(node.element) && node.box.height > 1);

// Escape would also close a dialog around the control, so it comes first only where the pop-up is sure to take it.
api.takesEscape = (control) => control.ariaExpanded !== null || !control.contains(document.activeElement);

api.controlledBy = (control) =>
  `${control.getAttribute("aria-controls") ?? ""} ${control.getAttribute("aria-owns") ?? ""}`
    .split(/\s+/)
    .flatMap((id) => control.getRootNode().getElementById?.(id) ?? []);

api.isChoice = (element) =>
  Boolean(element.closest("label, button, a, li, [role], [onclick]")) ||
  is(element, "input") ||
  api.listening.has(element) ||
  getComputedStyle(element).cursor === "pointer";

// The options with a role that belong to the control, or else whatever has appeared that can be clicked.
const optionNodes = (control) => {
  const withRole = scan().filter((node) => is(node.element, OPTION) && (node.shown || node.element.labels?.length));
  const within = (roots) => withRole.filter((node) => roots.some((root) => has(root, node.element)));
  const sameGroup = ({ element }) =>
    is(control, "[type=radio], [role=radio]") &&
    (control.name ? element.name === control.name : control.closest("[role=radiogroup]")?.contains(element));
  const hasOwnText = (node) => node.children.some((child) => typeof child === "string" && child.trim());
  const candidates = [
    () => within(api.controlledBy(control)),
    () => withRole.filter(sameGroup),
    () => within([control]),
    () => withRole.filter(isNew),
    () => (api.isExpanded(control) ? withRole.filter(({ element }) => /^(option|menuitem)/.test(element.role)) : []),
    () => shown().filter((node) => isNew(node) && hasOwnText(node) && isClickable(node)),
  ];
  for (const candidate of candidates) {
    const nodes = candidate();
    if (nodes.length) return nodes;
  }
  return [];
};
const isClickable = (node) => api.isChoice(node.element) || node.clickable || node.parent?.clickable;

const optionsOf = (control) =>
  optionNodes(control).map((node) => ({
    element: node.element,
    label: fold(textOf(node, { faint: true })) || api.namesOf(node)[0] || fold(node.element.parentElement.innerText),
    value: node.element.getAttribute("value") ?? node.element.dataset.value,
    disabled: is(node.element, ":disabled, [aria-disabled=true], [data-disabled='']"),
  }));

api.describeOptions = (control, wanted) => {
  const options = optionsOf(control);
  const best = api.bestOption(options, wanted);
  const labels = options.map((option) => option.label.toWellFormed());
  return { labels, found: Boolean(best), disabled: Boolean(best?.disabled) };
};

api.listsOptions = (control) => optionNodes(control).some(({ element }) => is(element, OPTION));

api.showsOptions = (control) => api.isExpanded(control) || optionNodes(control).some(isNew);
// A list whose options take the focus keeps scrolling back to the one that has it.
api.highlight = (option) => void (is(document.activeElement, OPTION) && option.focus());
api.whereIs = (element) => element.getBoundingClientRect().top;

api.option = (control, wanted) => {
  const best = api.bestOption(optionsOf(control), wanted);
  return best && api.handle(best.element);
};

// The field that narrows a drop-down's options: the control itself, or one that appeared with them.
api.searchField = (control) =>
  [control, ...scan().flatMap((node) => (isNew(node) ? [node.element] : []))].find(
    (each) => isField(each) && is(each, "input:not([readonly])") && /^(text|search)$/.test(each.type),
  );

api.suggestions = (field) => [...(field.list?.options ?? [])].map((option) => option.value);
