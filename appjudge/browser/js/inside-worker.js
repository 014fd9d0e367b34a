// Runs in each worker before the app's script, after work.js. It tells workers.js when the worker is idle.

const MIN_REAL_DELAY = 50;

const post = postMessage.bind(globalThis);
const tell = (status) => post({ [config.mark]: status });

// Messages come in order, so this one is heard only once the worker has dealt with those before it.
addEventListener("message", async (event) => {
  if (!event.data?.[config.mark]) return;
  event.stopImmediatePropagation();
  await api.workDone();
  tell({ answers: true });
});
api.wrap(globalThis, ["close"], (call) => (tell({ closed: true }), call()));
api.wrap(globalThis, ["fetch"], (call) => api.track(call()).then());

// A very short timer only splits work into pieces. Any other is taken to be the app's clock.
const pieces = new Map();
const timers = new Set();
const forget = (id) => {
  pieces.get(id)?.();
  pieces.delete(id);
  if (timers.delete(id) && !timers.size) tell({ hasTimers: false });
};
const remember = (id) => {
  if (timers.add(id).size === 1) tell({ hasTimers: true });
  return id;
};
api.wrap(globalThis, ["setTimeout"], (call, _, [callback, delay, ...values]) => {
  const run = () => {
    try {
      typeof callback === "function" ? callback(...values) : (0, eval)(callback);
    } finally {
      forget(id);
    }
  };
  const id = call([run, delay]);
  if (delay >= MIN_REAL_DELAY) return remember(id);
  api.track(new Promise((resolve) => pieces.set(id, resolve)));
  return id;
});
api.wrap(globalThis, ["setInterval"], (call) => remember(call()));
api.wrap(globalThis, ["clearTimeout", "clearInterval"], (call, _, [id]) => (forget(id), call()));
api.wrap(globalThis, ["requestAnimationFrame"], (call, _, [callback]) => {
  const run = (time) => {
    try {
      callback(time);
    } finally {
      forget(`frame ${id}`);
    }
  };
  const id = call([run]);
  remember(`frame ${id}`);
  return id;
});
api.wrap(globalThis, ["cancelAnimationFrame"], (call, _, [id]) => (forget(`frame ${id}`), call()));

// The worker was started from a blob of ours, but its addresses are relative to the app's script.
if (config.url.startsWith("http")) {
  const resolve = (url) => (typeof url === "string" ? new URL(url, config.url).href : url);
  Object.defineProperty(globalThis, "location", { value: new URL(config.url), configurable: true });
  api.wrap(globalThis, ["importScripts"], (call, _, urls) => call(urls.map(resolve)));
  api.wrap(globalThis, ["fetch"], (call, _, [url, ...rest]) => call([resolve(url), ...rest]));
  api.wrap(XMLHttpRequest.prototype, ["open"], (call, _, [verb, url, ...rest]) => call([verb, resolve(url), ...rest]));
  for (const name of ["Request", "Worker"]) {
    globalThis[name] = new Proxy(globalThis[name], {
      construct: (kind, [url, ...rest], target) => Reflect.construct(kind, [resolve(url), ...rest], target),
    });
  }
}
