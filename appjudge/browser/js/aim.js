// Where to put the mouse on an element, and what is in the way.

const { fold, get, scan } = api;

const spots = new WeakMap(); // Where on a canvas the text lies by which it was found.

const contains = (outer, inner) => {
  for (let at = inner; at; at = at.assignedSlot ?? get(at, "parentNode") ?? at.host) if (at === outer) return true;
  return false;
};

const elementAt = (x, y) => {
  let element = document.elementFromPoint(x, y);
  for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element;) element = inner;
  return element;
};

// Where a click on the element would land on it, and else what lies over it.
const aim = (element) => {
  const box =
    [...element.getClientRects()].find((part) => part.width && part.height) ?? element.getBoundingClientRect();
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, window.innerWidth)];
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, window.innerHeight)];
  if (left > right || top > bottom) return { x: left, y: top, cover: null }; // Off screen, so no hit test.
  const places = [
    [0.5, 0.5],
    [0.5, 0.1],
    [0.5, 0.9],
    [0.1, 0.5],
    [0.9, 0.5],
  ].map(([across, down]) => {
    const [x, y] = [left + (right - left) * across, top + (bottom - top) * down];
    const hit = elementAt(x, y);
    // An ancestor is hit where the element takes no pointer events, and clicks bubble to it anyway.
    const reaches =
      !hit || contains(element, hit) || contains(hit, element) || hit.closest("label")?.control === element;
    return { x, y, cover: reaches ? null : hit };
  });
  return places.find((place) => !place.cover) ?? places[0];
};

// Where an element is painted among its like. One that is neither positioned nor transformed lies below them all.
const levelOf = ({ style }) =>
  style.position === "static" && style.transform === "none" ? -0.5 : parseInt(style.zIndex) || 0;

// Returns a test of whether a node lies under a fixed layer that fills the viewport, such as a modal's backdrop.
// A node that is off the screen goes by its nearest ancestor that is on it.
api.backdropTest = (nodes) => {
  const { clientWidth, clientHeight } = document.documentElement ?? {};
  const fillsViewport = ({ left, top, right, bottom }) =>
    left <= 0 &&
    top <= 0 &&
    right >= Math.min(clientWidth, window.innerWidth) - 1 &&
    bottom >= Math.min(clientHeight, window.innerHeight) - 1;
  const layers = nodes.filter(
    ({ shown, style, box }) =>
      shown && style.position === "fixed" && style.pointerEvents !== "none" && fillsViewport(box),
  );
  const stackAt = (node) => {
    const { left, top, right, bottom } = node.box;
    const [x, y] = [
      Math.max(left, 0) + Math.min(right, window.innerWidth),
      Math.max(top, 0) + Math.min(bottom, window.innerHeight),
    ];
    return (node.stack ??= document.elementsFromPoint(x / 2, y / 2));
  };
  const isUnder = (node, layer) => {
    if (contains(layer.element, node.element)) return false;
    for (let at = node; at; at = at.parent) {
      const [own, its] = [at, layer].map(({ element }) => stackAt(at).indexOf(element));
      if (own >= 0) return its >= 0 && its < own;
      const isLater = layer.element.compareDocumentPosition(at.element) & Node.DOCUMENT_POSITION_FOLLOWING;
      if (levelOf(at) > levelOf(layer) || (levelOf(at) === levelOf(layer) && isLater)) return false;
    }
    return false;
  };
  return (node) => Boolean(node.behind) || layers.some((layer) => isUnder(node, layer));
};

const isToast = (element) => Boolean(element?.closest("[role=status], [role=alert], [aria-live], [data-sonner-toast]"));

api.isCovered = (element) => Boolean(aim(element).cover);

Object.assign(api, { aim, isToast, spots });

api.isDisabled = (element) =>
  Boolean((get(element, "control") ?? element).closest(":disabled:not(fieldset), [aria-disabled=true]"));

// The browser tells the page what has moved under a resting mouse only with its next real frame. Without this wait, the
// machine's speed would decide whether a snapshot shows the hover.
let mouse = null;
for (const type of ["pointerover", "pointermove"]) {
  const note = ({ isTrusted, pointerType, clientX: x, clientY: y, target }) =>
    void (isTrusted && (mouse = pointerType === "mouse" ? { x, y, target } : null));
  addEventListener(type, note, true);
}
api.updateHover = async () => {
  const target = mouse && document.elementFromPoint(mouse.x, mouse.y);
  if (!target || target === mouse.target) return;
  mouse.target = target;
  await api.realFrame();
};

let dragging = false;
addEventListener("dragstart", () => (dragging = true), true);
addEventListener("dragend", () => (dragging = false), true);

// To drop on a column's heading is to drop on the list beneath it.
const dropZone = (element) => {
  const takesDrops = (each) => {
    const react = Object.keys(each).filter((key) => key.startsWith("__react"));
    if (react.length) return react.some((key) => key.startsWith("__reactProps") && each[key].onDrop);
    return Boolean(each.ondrop) || api.takingDrops.has(each);
  };
  if (!dragging) return element;
  for (let at = element; at; at = at.parentElement) if (takesDrops(at)) return element;
  for (let at = element, climbs = 0; at !== document.body && at && climbs < 3; at = at.parentElement, climbs++) {
    const zones = [...at.querySelectorAll("*")].filter(takesDrops);
    if (zones.length) return zones.every((zone) => zones[0].contains(zone)) ? zones[0] : element;
  }
  return element;
};

api.moveToDropZone = (element, key) => api.keepElement(key, dropZone(element));

// Scrolls to the element, or to the `whole` of it, and says where to click, measured from the top left of its box.
api.reach = (element, whole) => {
  const before = element.getBoundingClientRect();
  const inView =
    before.top >= 0 && before.left >= 0 && before.bottom <= window.innerHeight && before.right <= window.innerWidth;
  const centre = aim(element);
  if (((whole || spots.get(element)) && !inView) || centre.cover || !contains(element, elementAt(centre.x, centre.y))) {
    element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  }
  const { x, y, cover } = aim(element);
  const box = element.getBoundingClientRect();
  const spot = !whole && spots.get(element);
  const drawn = element.getClientRects().length ? { x: box.x, y: box.y, width: box.width, height: box.height } : null;
  const place = spot ? { x: spot.across * box.width, y: spot.down * box.height } : { x: x - box.left, y: y - box.top };
  return { ...place, obstacle: obstacleTo(element, cover), mayClear: isToast(cover), box: drawn };
};

const obstacleTo = (element, cover) => {
  if (api.isDisabled(element)) return "it is disabled";
  const isLocked = document.body?.style.pointerEvents === "none" && getComputedStyle(element).pointerEvents === "none";
  const layer = isLocked && scan().find((node) => node.element === element)?.behind;
  if (layer) return "it is covered by an open dialog or menu";
  if (!cover) return null;
  const text = fold(cover.innerText ?? "")
    .slice(0, 60)
    .toWellFormed();
  return `it is covered by ${text ? api.native.stringify(text) : "another element"}`;
};
