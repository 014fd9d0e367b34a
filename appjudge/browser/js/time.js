// Makes the page repeatable, on top of Playwright's paused clock: seeds its randomness, and tells a
// delayed update from a loop that never ends.

const SHORT_DELAY = 1500;
const MAX_CHAIN = 4;
const TASKS_AFTER_A_TIMER = 4;
const PAUSE_BETWEEN_FRAMES = 50; // After a longer one, the next frame begins another animation.
const SLICE = 100;
const FRAME_INTERVAL = 16;
const FRAME_TIME = 1 / 64;

const clock = globalThis.__pwClock.controller;
const pageTime = (api.pageTime = clock.performanceNow.bind(clock));

// Mulberry32. The time is mixed in so that a reloaded page does not hand out the same "unique" ids again.
let state;
const random = () => {
  state = ((state ?? Math.imul(config.seed + 1, 0x9e3779b1) + pageTime()) + 0x6d2b79f5) | 0;
  let bits = Math.imul(state ^ (state >>> 15), 1 | state);
  bits = (bits + Math.imul(bits ^ (bits >>> 7), 61 | bits)) ^ bits;
  return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
};
Math.random = random;
crypto.getRandomValues = (array) => {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  for (let i = 0; i < bytes.length; i++) bytes[i] = random() * 256;
  return array;
};
crypto.randomUUID = () =>
  "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => Math.floor(random() * 16).toString(16));

// The cookie jar goes by the real date.
const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
Object.defineProperty(Document.prototype, "cookie", {
  ...cookie,
  set(text) {
    const lifetime = (expiry, date) =>
      Number.isNaN(Date.parse(date)) ? expiry : `; max-age=${Math.round((Date.parse(date) - Date.now()) / 1000)}`;
    cookie.set.call(this, String(text).replace(/;\s*expires=([^;]*)/i, lifetime));
  },
});

// `while (Date.now() < end);` would never end on a paused clock, so a clock that is read very often drifts on.
let reads = 0;
let lastRead;
let drift = 0;
let frameEndedAt;
for (const name of ["now", "performanceNow"]) {
  const read = clock[name].bind(clock);
  clock[name] = () => {
    if (lastRead !== pageTime()) [lastRead, reads] = [pageTime(), 0];
    if (++reads > 100_000 && reads % 200 === 0) drift += 1;
    // A frame takes time. Framer Motion draws nothing that is asked for at the very time of its last frame.
    const afterFrame = name === "performanceNow" && frameEndedAt === pageTime() ? FRAME_TIME : 0;
    return read() + drift + afterFrame;
  };
}

let running = null; // The timer whose callback is on the stack.
const delayed = new Map(); // The due times of short one-off timers.

const fire = (timer, callback, values) => {
  if (timer.animates) api.animate(50);
  api.noteTimer(timer.depth > MAX_CHAIN);
  api.sampleText();
  running = timer;
  try {
    typeof callback === "function" ? callback.apply(globalThis, values) : (0, eval)(String(callback));
  } catch (error) {
    reportError(error); // As a real timer would; Playwright's clock would throw it at us instead.
  } finally {
    running = null;
  }
};

const fake = { setTimeout, setInterval, clearTimeout, requestAnimationFrame };
// A call of a function, or of a method of the same object. `rows.filter()` does not call the app's own `filter`.
const OWN_CALL = /(?<![\w$.])(?:(?:_?this\d*|self|that|window)\.)?([\w$]+)\(/g;
const LOOP = { depth: Infinity, animates: true };

// Does this timer keep a loop going? It does if it is set again the moment it has fired, or if it calls
// a function that is now on the stack.
let lastFired = {};
const continuesALoop = (callback, signature) => {
  if (lastFired.signature === signature && lastFired.time === pageTime()) return true;
  const callers = [...new Error().stack.matchAll(/at (?:async )?(?:\w+\.)?([\w$]+) /g)].map((match) => match[1]);
  const called = [...(signature.length < 200 ? signature.matchAll(OWN_CALL) : [])].map((match) => match[1]);
  const calls = (name) => callback?.name === name || called.includes(name);
  return callers.some((name) => name !== "setTimeout" && name !== "continuesALoop" && calls(name));
};

// Settling ends at the instant when a timer fires. If the next input sets that timer again, it is not a loop.
const INPUTS = "pointerdown pointerup pointermove click keydown keyup input change paste drop wheel resize";
for (const type of INPUTS.split(" ")) addEventListener(type, () => running || delete lastFired.signature, true);

globalThis.setTimeout = (callback, delay = 0, ...values) => {
  const signature = `${delay} ${callback}`;
  const depth = continuesALoop(callback, signature) ? Infinity : (running?.depth ?? 0) + 1;
  const id = fake.setTimeout(() => {
    delayed.delete(id);
    lastFired = { signature, time: pageTime(), justNow: true };
    fire({ depth, animates: true }, callback, values);
  }, delay);
  if (depth <= MAX_CHAIN && !(delay > SHORT_DELAY)) delayed.set(id, pageTime() + (Number(delay) || 0));
  return id;
};

// React sets its next timer two or three tasks after the last one fired. The clock must not run on before that.
const postTask = clock._embedder.postTask;
clock._embedder.postTask = async (resume) => {
  for (let turns = lastFired.justNow ? TASKS_AFTER_A_TIMER : 0; turns; turns--) await new Promise(postTask);
  lastFired.justNow = false;
  postTask(resume);
};

globalThis.setInterval = (callback, delay, ...values) =>
  fake.setInterval(() => fire(LOOP, callback, values), Math.max(4, Number(delay) || 0));
globalThis.requestIdleCallback = (callback) =>
  globalThis.setTimeout(() => callback({ didTimeout: false, timeRemaining: () => 50 }), 1);
globalThis.clearTimeout =
  globalThis.clearInterval =
  globalThis.cancelIdleCallback =
    (id) => {
      delayed.delete(id);
      if (id >= 1e12) fake.clearTimeout(id); // Smaller ids are not the clock's; they may be frames.
    };

const frames = { callbacks: new Map(), lastId: 0, due: false };
const drawFrame = () => {
  frames.due = false;
  frames.drawnAt = pageTime();
  for (const [id, { callback, depth }] of [...frames.callbacks]) {
    if (frames.callbacks.delete(id)) fire({ depth }, callback, [performance.now()]);
  }
  frameEndedAt = pageTime();
};
globalThis.requestAnimationFrame = (callback) => {
  frames.callbacks.set(++frames.lastId, { callback, depth: (running?.depth ?? 0) + 1 });
  if (!frames.due) {
    frames.due = true;
    if (!(pageTime() - frames.drawnAt <= PAUSE_BETWEEN_FRAMES)) frames.since = pageTime();
    fake.requestAnimationFrame(drawFrame);
  }
  return frames.lastId;
};
// For how long the page has been asking for one frame after another. Undefined if it is asking for none.
api.drawingFor = () => (frames.callbacks.size ? pageTime() - frames.since : undefined);
globalThis.cancelAnimationFrame = (id) => void frames.callbacks.delete(id);

// Resize, scroll and animation events are sent with the next real frame, which a hidden page never gets.
api.realFrame = () =>
  new Promise((resolve) => {
    api.native.requestAnimationFrame(() => api.native.setTimeout(resolve));
    api.native.setTimeout(resolve, 200);
  });

// It rises whenever a browser would have shown what has been drawn: at each frame, and when page time stops.
let pauses = 0;
api.frameNumber = () => Math.ceil(pageTime() / FRAME_INTERVAL) + pauses;

const runFor = clock.runFor.bind(clock);
clock.runFor = async (duration) => {
  api.animate(0);
  // An animation fires no timer, so time passes in slices while one may be showing something briefly.
  let left = duration;
  for (; left > SLICE && api.mayFlash(); left -= SLICE) {
    api.sampleText();
    await runFor(SLICE);
    api.animate(0);
  }
  api.sampleText();
  await runFor(left);
  await new Promise(postTask); // What the last timer or the last action set going has a turn, as after any other.
  pauses++;
  api.animate(0);
  api.sampleText();
  if (api.takeAnimationEnded()) {
    await api.realFrame();
    // Its handler may put the final styles in place only on the next frame.
    if (frames.due) globalThis.setTimeout(() => {}, 32);
  }
};

api.refreshesItself = () => Boolean(document.querySelector("meta[http-equiv=refresh i]"));

// The page time until the finite animations that are under way have ended, and with `timers`, the delayed updates.
api.unsettledFor = (timers) =>
  [...(timers ? delayed.values() : [])]
    .map((due) => Math.max(1, Math.ceil(due - pageTime())))
    .reduce((a, b) => Math.max(a, b), api.animatingFor({ keepMessages: !timers }));
