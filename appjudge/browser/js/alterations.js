// Notices the app's doing where it changes no text: a class, a style, or a control that it sets.

const MAX_ELEMENTS = 10_000;

// The browser sends `input` for what a person enters, and not for what a script sets.
const entered = new WeakMap();
addEventListener("input", (event) => entered.set(event.composedPath()[0], stateOf(event.composedPath()[0])), true);

const stateOf = (element) => (/^(input|textarea|select)$/.test(element.localName) ? api.fieldValue(element) : undefined);

// React copies what was typed into `value`, and a screenshot rewrites the `style` of fields.
const markupOf = (element) =>
  element
    .getAttributeNames()
    .map((name) => (name === "style" || name === "value" ? "" : `${name}=${element.getAttribute(name)}`))
    .join("") + element.style?.cssText;

// A theme can also be switched by a style sheet, and a link can lead to a section with no script at all.
const lookOfPage = () => {
  const styles = [document.documentElement, document.body].flatMap((each) => (each ? getComputedStyle(each) : []));
  return [document.querySelector(":target")?.id, ...styles.map((each) => each.backgroundColor + each.color)];
};

let known = null;

// Whether this document was altered since the last call.
api.takeAltered = () => {
  const roots = [document, ...api.shadowRoots];
  const elements = roots.flatMap((root) => [...root.querySelectorAll("*")]).slice(0, MAX_ELEMENTS);
  let wasSet = false;
  for (const element of elements) {
    const [was, now] = [entered.get(element), stateOf(element)];
    if (now === undefined) continue;
    wasSet ||= was !== undefined && was !== now && !(element.type === "radio" && !element.checked);
    entered.set(element, now);
  }
  const before = known;
  known = [...lookOfPage(), ...elements.map(markupOf)].join("\n");
  return before !== null && (wasSet || before !== known);
};
