// Reads what an expectation asks about.

const { closeness, comparable, fold, isField, scan, textOf, NEARLY } = api;

api.valuesOf = (element) => {
  const value = api.fieldValue(element);
  const isToggle = /^(true|false)$/.test(value) && element.matches("[type=checkbox], [aria-checked]");
  const synonyms = isToggle ? [value === "true" ? "checked" : "unchecked"] : [];
  return element.matches("select, [type=radio]:checked") ? [value, element.value] : [value, ...synonyms];
};

// A heading or a caption stands for what follows it, up to the next of its kind.
const section = (node, target) => {
  const isHeading = node.element.matches("h1, h2, h3, h4, h5, h6, legend, dt");
  const isCaption = isHeading || closeness(fold(textOf(node)), fold(target ?? "")) <= NEARLY;
  if (!target || node.control || !node.parent || !isCaption) return [node];
  const following = node.parent.children.slice(node.parent.children.indexOf(node) + 1).filter((each) => each.element);
  const next = following.findIndex((each) => each.element.localName === node.element.localName);
  return [node, ...following.slice(0, isHeading ? (next < 0 ? undefined : next) : 1)];
};

// Whether the text can be seen in the element, or else on the page. Styles change case and spacing, so it
// is looked for both as it is written and as it is laid out. A list of texts must stand in that order.
api.read = (element, wanted, target) => {
  const nodes = scan();
  const scope = element ? nodes.find((node) => node.element === element) : nodes[0];
  if (!scope) return { found: false, places: [], text: "" };
  const own = element && isField(element) ? api.fieldValue(element) : "";
  const readings = [{ styled: true }, {}, { laidOut: true }, { laidOut: true, styled: true }];
  const texts = readings.map((options) =>
    fold([...section(scope, target).map((node) => textOf(node, { ...options, values: true })), own].join(" ")),
  );
  const parts = [wanted].flat().map(comparable);
  const holdsAll = (text) => {
    let from = 0;
    return parts.every((part) => (from = text.indexOf(part, from)) >= 0 && (from += part.length));
  };
  const places = parts.map((part) => comparable(texts[0]).indexOf(part));
  return { found: texts.map(comparable).some(holdsAll), places, text: texts[0].slice(0, 300).toWellFormed() };
};

// Some pages fade their content in only when it is scrolled to.
api.scrollToFaint = (wanted) => {
  const holds = (node) => node.faint && fold(textOf(node, { faint: true })).includes(fold(wanted));
  const node = scan().findLast((each) => each.box.top >= innerHeight && holds(each));
  node?.element.scrollIntoView({ block: "center", behavior: "instant" });
  return Boolean(node);
};

api.isTooLargeToRead = () => Boolean(scan().truncated);
