// Each of a form's fields is a property of the form, and hides the DOM's own property of that name. In a hotel's form,
// `children` is a field, and in a league's, `matches`. So a node that may be a form is read through these functions.

const { contains } = Node.prototype;
const { matches } = Element.prototype;

api.get = (node, name) =>
  node instanceof HTMLFormElement ? Reflect.get(HTMLFormElement.prototype, name, node) : node?.[name];
api.has = (outer, inner) => Boolean(outer) && contains.call(outer, inner);
api.is = (node, selector) => api.get(node, "nodeType") === Node.ELEMENT_NODE && matches.call(node, selector);
