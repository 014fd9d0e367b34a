// CSS selectors: those that a step gives, and those that we make for a control that has no name of its own.

// `host >>> inner` steps into a shadow root; a plain selector is tried in all of them.
api.select = (selector) => {
  let roots = [document, ...api.shadowRoots];
  let elements;
  for (const part of selector.split(">>>")) {
    elements = roots.flatMap((root) => [...root.querySelectorAll(part)]);
    roots = elements.map((element) => element.shadowRoot).filter(Boolean);
  }
  return new Set(elements);
};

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
