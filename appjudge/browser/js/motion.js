// Tells whether a page is animated, without taking any picture of it, and where it draws.

const MIN_SURFACE = 20_000; // Square pixels.
const MAX_INDICATOR = 64; // Pixels. What stays within this is a spinner, a pulsing dot or a caret.
const MAX_INDICATORS = 4;
const MAX_ENTRANCE = 2000;
const MAX_WATCHED = 200;

const roots = () => [document, ...api.shadowRoots];
const all = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);
const running = () => roots().flatMap((root) => root.getAnimations().filter((each) => each.playState === "running"));
const timeLeft = (animation) => animation.effect?.getComputedTiming().endTime - animation.currentTime;
const isEntrance = (animation) => timeLeft(animation) <= MAX_ENTRANCE;

const areaOf = (element) => element.getBoundingClientRect().width * element.getBoundingClientRect().height;
const surfaces = () =>
  all("canvas, svg:not(svg svg)")
    .filter((element) => element.checkVisibility({ visibilityProperty: true }) && areaOf(element) >= MIN_SURFACE)
    .sort((a, b) => areaOf(b) - areaOf(a));
// A chart library's canvas shows data, and is not expected to move.
const mainCanvas = () =>
  surfaces().find((each) => each.localName === "canvas" && !each.$chartjs && !each.closest("[_echarts_instance_]"));

api.hasCanvas = () => Boolean(mainCanvas());

api.hasTimers = () => globalThis.__pwClock.controller._timers.size > 0 || api.drawingFor() !== undefined;

// Whether nothing is set to happen, however much page time passes.
api.isIdle = () => !api.hasTimers() && !running().length && !api.svgAnimations().length;

// These two follow the real clock, and not page time.
api.playsMedia = () => all("video, audio").some((each) => !each.paused && !each.ended && each.readyState > 0);
api.showsGifOrMarquee = () =>
  all("img, marquee").some((each) => {
    const { top, bottom } = each.getBoundingClientRect();
    const moves = each.localName === "marquee" || /^data:image\/gif|\.gif($|[?#])/i.test(each.currentSrc);
    return moves && bottom > 0 && top < window.innerHeight && areaOf(each) > MAX_INDICATOR ** 2;
  });

// Returns by how many pixels the page was scrolled.
api.scrollToCanvas = () => {
  const [canvas, before] = [mainCanvas(), window.scrollY];
  const { top, bottom, height } = canvas?.getBoundingClientRect() ?? {};
  const inView = Math.min(bottom, window.innerHeight) - Math.max(top, 0);
  if (inView < 0.8 * Math.min(height, window.innerHeight))
    canvas.scrollIntoView({ block: "nearest", behavior: "instant" });
  return Math.round(window.scrollY - before);
};

// The canvases and drawings, the largest first. `entrance` is the page time until it has faded or slid in.
api.stage = () => {
  const entrances = running().filter(isEntrance);
  const longest = (animations) => Math.ceil(animations.map(timeLeft).reduce((a, b) => Math.max(a, b), 0));
  return {
    entrance: longest(entrances),
    surfaces: surfaces().map((element) => {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      return {
        kind: element.localName,
        box: [left, top, right, bottom].map(Math.round),
        entrance: longest(entrances.filter((each) => api.has(each.effect.target, element))),
      };
    }),
  };
};

// For each element that has changed, the part of the viewport that it has covered since.
const covered = new Map();
const watch = (element) => element && covered.size < MAX_WATCHED && !covered.has(element) && covered.set(element, null);

// Text that is written anew, as a clock's is, is no animation, unless it is placed freely.
const isDrawn = (node) =>
  node instanceof Element && (!/\S/.test(node.textContent) || /absolute|fixed/.test(getComputedStyle(node).position));

const observer = new MutationObserver((records) => {
  for (const { type, target, attributeName, oldValue, addedNodes } of records) {
    if (type === "childList") [...addedNodes].filter(isDrawn).forEach(watch);
    else if (!/^(aria-|title|datetime)/.test(attributeName) && target.getAttribute(attributeName) !== oldValue) watch(target);
  }
});

// The first call begins the watch. Each says whether more than a few small indicators have changed so far.
api.isAnimated = () => {
  for (const root of roots()) observer.observe(root, { subtree: true, childList: true, attributeOldValue: true });
  for (const animation of running()) watch(animation.effect?.target);
  for (const each of api.svgAnimations()) watch(each.targetElement);
  if (api.drawingFor() !== undefined) surfaces().filter((each) => each.localName === "canvas").forEach(watch);
  for (const [element, before] of covered) {
    if (!element.isConnected) covered.delete(element);
    const { left, top, right, bottom } = element.getBoundingClientRect();
    if (right <= 0 || bottom <= 0 || left >= window.innerWidth || top >= window.innerHeight) continue;
    const [x0, y0, x1, y1] = before ?? [left, top, right, bottom];
    covered.set(element, [Math.min(x0, left), Math.min(y0, top), Math.max(x1, right), Math.max(y1, bottom)]);
  }
  const boxes = [...covered.values()].filter(Boolean);
  const places = new Set(boxes.map(([left, top]) => [left, top].map((at) => Math.round(at / MAX_INDICATOR)).join()));
  return places.size > MAX_INDICATORS || boxes.some(([x0, y0, x1, y1]) => Math.max(x1 - x0, y1 - y0) > MAX_INDICATOR);
};
