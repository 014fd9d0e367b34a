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
    const own = api.get(at, "id");
    const id = own && !/\d{5}/.test(own) && `#${CSS.escape(own)}`;
    if (id && isUnique(id + below)) {
      selector = id + below;
      break;
    }
    const name = api.get(at, "localName");
    const twins = [...api.get(api.get(at, "parentNode"), "children")].filter(
      (each) => api.get(each, "localName") === name,
    );
    selector = CSS.escape(name) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(at) + 1})` : "") + below;
    if (twins.length === 1 && isUnique(selector)) break;
  }
  return root.host ? `${api.selectorOf(root.host)} >>> ${selector}` : selector;
};
