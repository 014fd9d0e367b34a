// Removes the app's listeners that can only throw, and returns a function that sends events to all the others.
// That function returns whether the page may have changed.
//
// It needs the DevTools console's `getEventListeners`, and spoils the page for any other use.

const MAX_ELEMENTS = 2000;
const NOT_INPUT = `DOMContentLoaded readystatechange load unload beforeunload pageshow pagehide error
    unhandledrejection resize orientationchange visibilitychange`.split(/\s+/);

const within = (root) =>
  [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
const elements = within(document);

// A hover style on the element itself is only a highlight, but one on another element may open a menu or turn a card.
const SWITCH = /:(checked|target|(in)?valid|user-(in)?valid)\b|:(hover|active|focus[\w-]*)(?=[^ ,]* )/g;
const selectorsIn = (owner) => {
  try {
    return [...(owner.cssRules ?? [])].flatMap((rule) => [rule.selectorText ?? "", ...selectorsIn(rule)]);
  } catch {
    return []; // A library's sheet from another site cannot be read.
  }
};
const isSwitch = (selector) =>
  selector.search(SWITCH) >= 0 &&
  document.querySelector(`:is(${selector.replace(SWITCH, ":is(*)").replace(/::[\w-]+/g, "")})`);
const leadsOn = ({ protocol, origin, pathname }) =>
  protocol === "javascript:" || (origin === location.origin && pathname !== location.pathname);
const worksWithoutScript = () =>
  elements.some((each) => api.is(each, "details, [popovertarget], [commandfor], [controls]")) ||
  [...document.links].some(leadsOn) ||
  [...document.styleSheets].flatMap(selectorsIn).some(isSwitch);

// Code that is compiled in the page has no address, so coverage cannot tell whether it ran.
if (elements.length > MAX_ELEMENTS || document.querySelector("script[type*=babel], script[type*=jsx]")) {
  return () => true;
}

if (worksWithoutScript()) return () => true;

let mutated = false;
const mutations = new MutationObserver(() => (mutated = true));
mutations.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

const eventOf = (type, bubbles) => {
  const kind = type.startsWith("key") ? KeyboardEvent : type === "wheel" ? WheelEvent : PointerEvent;
  return new kind(type, { bubbles, composed: true, cancelable: true, key: "Enter", code: "Enter", deltaY: 100 });
};

const canOnlyThrow = (target, { type, listener }) => {
  let error;
  const call = (event) => {
    try {
      Object.defineProperty(event, "type", { value: type });
      typeof listener === "function" ? listener.call(target, event) : listener.handleEvent(event);
    } catch (thrown) {
      error = thrown;
    }
  };
  target.addEventListener("appjudge", call, { once: true });
  target.dispatchEvent(eventOf("appjudge", false));
  // Our event may lack what the listener reads, but that gives no ReferenceError, and does not matter to a button.
  return error instanceof ReferenceError || (error && type === "click" && target instanceof HTMLButtonElement);
};

const types = new Set();
for (const target of [globalThis, document, ...elements]) {
  for (const each of Object.values(getEventListeners(target)).flat()) {
    if (NOT_INPUT.includes(each.type) || api.isOurs(each.listener)) continue;
    if (!canOnlyThrow(target, each)) types.add(each.type);
    else if (target[`on${each.type}`] === each.listener) target[`on${each.type}`] = null;
    else target.removeEventListener(each.type, each.listener, each.useCapture);
  }
}

return () => {
  addEventListener("click", (event) => event.preventDefault());
  for (const type of types) for (const element of elements) element.dispatchEvent(eventOf(type, true));
  return new Promise((resolve) => api.native.setTimeout(() => resolve(mutated)));
};
