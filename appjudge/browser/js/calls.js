// The entry point of Python's calls. Those that only read the page share one scan, for as long as nothing happens.
//
// A step ends with a snapshot, and the next begins by looking for its target on the very same page.

// A function that is in neither set is taken to change the page.
const READING = new Set("snapshot takeBrief find count read isTooLargeToRead describeOptions".split(" "));
const HARMLESS = new Set([
  ..."callAll beginStep beginAction finishWork updateHover unsettledFor".split(" "),
  ..."takeAltered paint isStillLoading keepMessages wasBrief wasBriefIn exists valuesOf isDisabled".split(" "),
]);

// What can change a style or a box without changing the DOM.
const EVENTS = `pointerover pointerout pointermove pointerdown pointerup click keydown keyup input change
  focusin focusout dragover drop wheel scroll resize beforetoggle hashchange popstate fullscreenchange`;

let cache = null;
let isReading = false;

const forget = (api.forgetScan = () => {
  if (cache) mutations.disconnect();
  cache = null;
});
const mutations = new MutationObserver(forget);
for (const type of EVENTS.split(/\s+/)) addEventListener(type, forget, { capture: true, passive: true });
for (const type of ["load", "error"]) document.addEventListener(type, forget, true);

const clock = globalThis.__pwClock.controller;
const runFor = clock.runFor.bind(clock);
clock.runFor = (duration) => (forget(), runFor(duration).finally(forget));

const stateOfPage = () => {
  const fields = [...document.querySelectorAll("input, textarea, select")];
  const values = fields.map((field) => [api.fieldValue(field), field.indeterminate]);
  return api.native.stringify([
    window.scrollX,
    window.scrollY,
    window.innerWidth,
    window.innerHeight,
    document.fonts.status,
    values,
  ]);
};

// Nothing tells us when a canvas is drawn on, or when something changes in a shadow root.
const canBeWatched = () => !api.shadowRoots.length && !document.querySelector("canvas");

const beginReading = () => {
  if (!canBeWatched()) return forget();
  const state = stateOfPage();
  if (mutations.takeRecords().length || cache?.state !== state || cache.document !== document) forget();
  if (!cache) {
    cache = { state, document, results: new Map() };
    mutations.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  }
  isReading = true;
};

// Returns a function that, within calls that only read, runs `compute` once for each value of its one argument.
api.cached = (compute) => (argument) => {
  if (!api.isCaching()) return compute(argument);
  const results = cache.results.get(compute) ?? cache.results.set(compute, new Map()).get(compute);
  if (!results.has(argument)) results.set(argument, compute(argument));
  return results.get(argument);
};
api.isCaching = () => isReading && cache !== null;

api.call = (name, ...values) => {
  const inner = name === "withElement" ? values[1] : name;
  if (READING.has(inner)) beginReading();
  else if (!HARMLESS.has(inner) || api.isWorking()) forget();
  try {
    return api[name]?.(...values);
  } finally {
    isReading = false;
  }
};

// Makes several calls in one round trip. The page's own tasks get a turn before each, as between separate calls.
api.callAll = async (calls) => {
  const results = [];
  for (const each of calls) {
    await api.turn();
    results.push(await api.call(...each));
  }
  return results;
};
