// Reads what an expectation asks about.

const { closeness, comparable, fold, is, isField, scan, textOf, NEARLY } = api;

api.valuesOf = (element) => {
  const value = api.fieldValue(element);
  const isToggle = /^(true|false)$/.test(value) && is(element, "[type=checkbox], [aria-checked]");
  const synonyms = isToggle ? [value === "true" ? "checked" : "unchecked"] : [];
  return is(element, "select, [type=radio]:checked") ? [value, element.value] : [value, ...synonyms];
};

const HEADING = "h1, h2, h3, h4, h5, h6, legend, dt";
const SECTION = "body, main, section, article, aside, nav, form, fieldset, dialog, details, li, tr";

const textOfChild = (child) => fold(child.element ? textOf(child, { values: true }) : child);
const isBoxed = ({ style }) =>
  style.boxShadow !== "none" || (style.borderTopWidth !== "0px" && style.borderLeftWidth !== "0px");
const isNamedHeader = ({ element }) =>
  is(element, "header, hgroup, summary") || /head|title/i.test(`${element.classList} ${element.dataset?.slot}`);

// Whether the node is, or holds, a heading that looks at least as important as the given one.
const holdsPeer = (node, heading) =>
  Boolean(node.element) &&
  ((node.shown &&
    /^h[1-6]$/.test(node.element.localName) &&
    node.element.localName <= heading.element.localName &&
    parseFloat(node.style.fontSize) >= parseFloat(heading.style.fontSize)) ||
    node.children.some((child) => holdsPeer(child, heading)));

// Whether the wrapper holds only the heading and its trimmings, such as a count beside it or a card's subtitle.
const isHeaderOf = (wrapper, heading, following) => {
  if (isNamedHeader(wrapper)) return true;
  const below = following.filter(
    (child) => child.element && textOfChild(child) && child.box.top >= heading.box.bottom - 1,
  );
  const isTopOfCard = isBoxed(wrapper.parent) && wrapper.parent.children.find(textOfChild) === wrapper;
  return !isBoxed(wrapper) && (!below.length || (isTopOfCard && below.length === 1 && is(below[0].element, "p")));
};

// A caption's value is the rest of its line, up to the next caption, or else the next block.
const valueLength = (caption, following) => {
  const first = following.findIndex(textOfChild);
  if (first < 0 || following[first].inline === false) return first + 1;
  const endsValue = (child) =>
    child.element &&
    (!child.inline || (child.element.localName === caption.element.localName && /\p{L}/u.test(textOf(child))));
  const end = following.findIndex((child, at) => at > first && endsValue(child));
  return end < 0 ? following.length : end;
};

// A heading or a caption stands for what follows it, up to the next of its kind, even from within a header.
// Returns copies of its ancestors that hold only those children.
const section = (node, target) => {
  if (!target || node.control) return [node];
  const heading = [node, node.parent, node.parent?.parent].find((at) => is(at?.element, HEADING));
  if (!heading && closeness(fold(textOf(node)), fold(target)) > NEARLY) return [node];
  const parts = [];
  for (let at = heading ?? node; at.parent; at = at.parent) {
    const wrapper = at.parent;
    const following = wrapper.children.slice(wrapper.children.indexOf(at) + 1);
    const isNext = (child) =>
      at === heading ? child.element?.localName === at.element.localName : holdsPeer(child, heading);
    const end = heading ? following.findIndex(isNext) : valueLength(node, following);
    parts.push({ ...wrapper, children: [parts.length ? "" : at, ...following.slice(0, end < 0 ? undefined : end)] });
    if (!wrapper.parent || is(wrapper.element, SECTION)) break;
    const goesOn = heading
      ? end < 0 && isHeaderOf(wrapper, heading, following)
      : isNamedHeader(wrapper) || (!isBoxed(wrapper) && textOfChild(wrapper) === textOfChild(node));
    if (!goesOn) break;
  }
  return parts.length ? parts : [node];
};

// The innermost nodes that show all of the texts.
const innermost = (node, parts, options) => {
  const holds = (each) => {
    const text = each.element && comparable(textOf(each, { ...options, values: true }));
    return text && parts.every((part) => text.includes(part));
  };
  const within = (each) => {
    const inner = each.children.filter(holds);
    return inner.length ? inner.flatMap(within) : [each];
  };
  return holds(node) ? within(node) : [];
};

// Styles change case and spacing, so text is looked for both as it is written and as it is laid out.
const READINGS = [{ styled: true }, {}, { laidOut: true }, { laidOut: true, styled: true }];

api.elementsShowing = (wanted) => {
  const [root] = scan();
  return READINGS.flatMap((options) => innermost(root, [comparable(wanted)], options)).map((node) => node.element);
};

// Whether each of the texts is in a row of this node, and the rows are of one kind.
const isListOf = (node, parts, options) => {
  const holds = (child, part) =>
    child.element && comparable(textOf(child, { ...options, values: true })).includes(part);
  const kinds = parts.map((part) => {
    const row = node.children.find((child) => holds(child, part))?.element;
    return is(row, "li, tr, article") ? row.localName : row?.getAttribute("class");
  });
  return kinds.every((kind) => kind && kind === kinds[0]);
};

// Whether the text can be seen in the element, or else on the page. A list of texts must stand in that order.
api.read = (element, wanted, target) => {
  const nodes = scan();
  const scope = element ? nodes.find((node) => node.element === element) : nodes[0];
  if (!scope) return { found: false, places: [], text: "" };
  const own = element && isField(element) ? api.fieldValue(element) : "";
  const region = section(scope, target);
  const parts = [wanted].flat().map(comparable);
  const isInOrder = (text) => {
    let from = 0;
    return parts.every((part) => (from = text.indexOf(part, from)) >= 0 && (from += part.length));
  };
  const readings = READINGS.map((options) => {
    const textIn = (node) => textOf(node, { ...options, values: true });
    const whole = fold([...region.map(textIn), own].join(" "));
    // Where the texts are rows of a list, a mention of one of them outside it says nothing about their order.
    const isOrder = parts.length > 1 && new Set(parts).size === parts.length;
    const groups = isOrder ? region.flatMap((node) => innermost(node, parts, options)) : [];
    const list = groups.find((node) => isListOf(node, parts, options));
    const texts = (list ? [list, ...groups].map(textIn) : [whole]).map(comparable);
    return { whole, found: texts.some(isInOrder), places: parts.map((part) => texts[0].indexOf(part)) };
  });
  const [{ whole, places }] = readings;
  return { found: readings.some(({ found }) => found), places, text: whole.slice(0, 300).toWellFormed() };
};

// Some pages fade their content in only when it is scrolled to.
let scrolledFrom = [];
api.scrollToFaint = (wanted) => {
  const holds = (node) => node.faint && fold(textOf(node, { faint: true })).includes(fold(wanted));
  const node = scan().findLast((each) => (each.box.top >= window.innerHeight || each.box.bottom <= 0) && holds(each));
  scrolledFrom = api.pathOf(node?.element).map((each) => [each, each.scrollLeft, each.scrollTop]);
  node?.element.scrollIntoView({ block: "center", behavior: "instant" });
  return Boolean(node);
};
api.scrollBack = () =>
  scrolledFrom.forEach(([element, left, top]) => element.scrollTo({ left, top, behavior: "instant" }));

api.isTooLargeToRead = () => Boolean(scan().truncated);
