// Reports what the page does, and keeps it from flooding or blocking the browser.
//
// Like the other scripts here, this is the body of a function of `api` (globalThis.__appjudge) and `config`.

const MAX_EVENTS_PER_STEP = 20;
const MAX_DIALOGS_AT_ONCE = 200;
const MAX_POPUPS_PER_STEP = 3;
const MAX_CALLS = 5;

const BREAK_THE_LOOP = new Error("too many dialogs");

const reported = new Map();
const dialogs = { inARow: 0 };
let popups = 0;

// The console carries events out because it is ordered, and survives a navigation.
api.report = (kind, text, stack) => {
  text = String(text).slice(0, 300).toWellFormed();
  const seen = reported.get(kind) ?? reported.set(kind, new Set()).get(kind);
  if (seen.has(text) || seen.size >= MAX_EVENTS_PER_STEP) return;
  seen.add(text);
  api.native.log(config.channel + api.native.stringify({ kind, text, stack }));
};

// Sends a message that is not an event. listener.py lists the topics.
api.tell = (topic, value) => api.native.log(config.channel + api.native.stringify([topic, value]));

// Sets one of `api.carried` here at once, and in the page's other documents before page time next moves.
api.keep = (name, value) => {
  api.carried[name] = value;
  api.tell("keep", [name, value]);
};

api.beginStep = () => {
  reported.clear();
  popups = 0;
};

const nextAnswer = () => {
  const [answer, ...rest] = api.carried.answers ?? [];
  if (answer !== undefined) api.keep("answers", rest);
  return answer;
};

// A <div> with a listener is a control, though nothing in the DOM says so.
api.listening = new WeakSet();
api.takingDrops = new WeakSet();
const ourListeners = [];
api.isOurs = (listener) => ourListeners.some((each) => each[2] === listener);
const addListener = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  if (!api.carried) ourListeners.push([this ?? globalThis, type, ...rest]); // The app has not started yet.
  const isPress = /^(click|dblclick|contextmenu|mousedown|pointerdown|touchstart)$/.test(type);
  if (isPress && this instanceof Element) api.listening.add(this);
  if (type === "drop" && this instanceof Element) api.takingDrops.add(this);
  return addListener.call(this ?? globalThis, type, ...rest);
};

const describe = (value) => {
  try {
    return value instanceof Error || typeof value !== "object" ? String(value) : api.native.stringify(value);
  } catch {
    return "an object";
  }
};

for (const method of Object.keys(console)) {
  if (typeof console[method] === "function" && method !== "createTask") console[method] = () => {};
}
console.error = (...values) => api.report("console", values.map(describe).join(" "));

// The browser is our parser. Its compile errors have no stack frames, unlike those of JSON.parse or eval.
const isCompileError = (error) => error instanceof SyntaxError && !/\n\s+at /.test(error.stack ?? "");

// The event's own place may be in a library or in eval's text, and a rejection has none.
const ownCalls = (error) => {
  try {
    const calls = [...error.stack.matchAll(/^\s+at .*?(https?:\/\/[^/]+)(\/[^\s?#]*)\S*?:(\d{1,9}):\d+\b/gm)];
    const own = calls.filter(([, origin]) => origin === config.origin).slice(0, MAX_CALLS);
    return own.map(([, , path, line]) => [path.slice(0, 300).toWellFormed(), Number(line)]);
  } catch {
    return [];
  }
};

let mutedErrors = 0;
addEventListener("error", (event) => {
  if (!(event instanceof ErrorEvent)) return;
  // The page gets no details of an error in a cross-origin script. Left uncaught, it reaches us in full.
  if (event.message === "Script error." && ++mutedErrors <= MAX_EVENTS_PER_STEP) return;
  event.preventDefault();
  if (event.error === BREAK_THE_LOOP || event.message.startsWith("ResizeObserver loop")) return;
  const file = event.filename
    .replace(/^blob:.*/, "a blob") // Its address differs on every visit.
    .replace(/[?#].*/, "")
    .replace(/\/$/, "/index.html")
    .replace(config.origin + "/", "");
  const place = event.lineno ? ` (${file}:${event.lineno})` : "";
  const isTheAppsOwn = !/^https?:/.test(file);
  const kind = isTheAppsOwn && isCompileError(event.error) ? "syntax" : "error";
  api.report(kind, event.message.replace(/^Uncaught /, "") + place, ownCalls(event.error));
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  api.report("error", `Unhandled rejection: ${describe(event.reason)}`, ownCalls(event.reason));
});
addEventListener(
  "invalid",
  (event) =>
    api.report("notice", `the form refused ${api.nameOfField(event.target)}: ${event.target.validationMessage}`),
  true,
);

const dialog = (kind, message, accepted, dismissed) => {
  if (dialogs.inARow++ === 0) queueMicrotask(() => (dialogs.inARow = 0));
  if (dialogs.inARow > MAX_DIALOGS_AT_ONCE) {
    api.report("hang", `an endless loop of dialogs: ${message}`);
    throw BREAK_THE_LOOP;
  }
  // A question that keeps coming back is cancelled, as a person would. Only a loop that outlasts that is endless.
  const planned = kind === "alert" ? undefined : dialogs.inARow > MAX_DIALOGS_AT_ONCE / 2 ? null : nextAnswer();
  const result = planned === null ? dismissed : kind === "prompt" ? (planned ?? accepted) : accepted;
  api.report("dialog", `${kind}: ${message}` + (kind === "alert" ? "" : ` -> ${describe([result]).slice(1, -1)}`));
  return result;
};
globalThis.alert = (message = "") => dialog("alert", message);
globalThis.confirm = (message = "") => dialog("confirm", message, true, false);
globalThis.prompt = (message = "", suggestion = "") => dialog("prompt", message, String(suggestion), null);

// A tab that is opened to be printed often closes at once, so this is all that is seen of it.
globalThis.print = () => {
  const text = globalThis.opener ? document.body?.innerText.replace(/\s+/g, " ").trim() : "";
  api.report("notice", "the print dialog opened" + (text ? `, for: ${text}` : ""));
};

const open = globalThis.open;
globalThis.open = (...values) => (++popups > MAX_POPUPS_PER_STEP ? null : open.apply(globalThis, values));

// The real window is one pixel large (see windows.py). The app may replace these, as it may the browser's own.
for (const [name, side] of Object.entries({ outerWidth: "width", outerHeight: "height" })) {
  const { screen } = globalThis;
  Object.defineProperty(globalThis, name, { get: () => screen[side] });
}

// A full-page screenshot sends a resize event, though no size has changed. Many apps would clear their canvas.
for (const target of [globalThis, visualViewport]) {
  const size = () => [window.innerWidth, window.innerHeight, visualViewport?.width, visualViewport?.height].join();
  let last = size();
  const withhold = (event) => {
    if (!event.isTrusted || event.target !== target) return;
    if (last === size()) event.stopImmediatePropagation();
    last = size();
  };
  target?.addEventListener("resize", withhold, true);
}

// A tab that closed in the middle of a click would fail the click, so we close it afterwards.
if (top === globalThis) globalThis.close = () => api.tell("close");

// Opening a document removes every listener, ours too, and writing to one that has loaded opens it.
let wasOpened = false;
const openDocument = Document.prototype.open;
Document.prototype.open = function (...values) {
  const isParsing = this.readyState === "loading" && this.currentScript;
  const result = openDocument.apply(this, values);
  if (this === document && !isParsing) {
    wasOpened = true;
    for (const [target, ...listener] of ourListeners) addListener.apply(target, listener);
  }
  return result;
};
for (const name of ["write", "writeln"]) {
  const write = Document.prototype[name];
  Document.prototype[name] = function (...texts) {
    if (this === document && this.readyState === "complete" && !this.currentScript) this.open();
    write.apply(this, texts);
  };
}

// Whether this document has been parsed as far as it will be, but it or one of its frames is still open for writing.
const { get: frameCount } = Object.getOwnPropertyDescriptor(globalThis, "length");
api.isHeldOpen = () => {
  if (document.readyState === "loading") return wasOpened;
  return Array.from({ length: frameCount.call(globalThis) }).some((_, index) => {
    try {
      return globalThis[index].__appjudge.isHeldOpen();
    } catch {
      return false; // It is of another origin.
    }
  });
};

api.shadowRoots = [];
const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = attachShadow.call(this, { ...options, mode: "open" });
  api.shadowRoots.push(root);
  return root;
};
