// Reports what the page does, and keeps it from flooding or blocking the browser.
//
// Like the other scripts here, this is the body of a function of `api` (globalThis.__appjudge) and `config`.

const MAX_EVENTS_PER_STEP = 20;
const MAX_DIALOGS_AT_ONCE = 200;
const MAX_POPUPS = 3;

const BREAK_THE_LOOP = new Error("too many dialogs");

const reported = new Map();
const dialogs = { answers: [], inARow: 0 };

// The console carries events out because it is ordered, and survives a navigation.
api.report = (kind, text) => {
  text = String(text).slice(0, 300).toWellFormed();
  const seen = reported.get(kind) ?? reported.set(kind, new Set()).get(kind);
  if (seen.has(text) || seen.size >= MAX_EVENTS_PER_STEP) return;
  seen.add(text);
  api.native.log(config.channel + api.native.stringify({ kind, text }));
};

api.beginStep = () => reported.clear();
api.answerNextDialog = (answer) => void dialogs.answers.push(answer);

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

let mutedErrors = 0;
addEventListener("error", (event) => {
  if (!(event instanceof ErrorEvent)) return;
  // Of an error in a library, the page learns only this. Left uncaught, it reaches us in full.
  if (event.message === "Script error." && ++mutedErrors <= MAX_EVENTS_PER_STEP) return;
  event.preventDefault();
  if (event.error === BREAK_THE_LOOP || event.message.startsWith("ResizeObserver loop")) return;
  const file = event.filename
    .replace(/[?#].*/, "")
    .replace(/\/$/, "/index.html")
    .replace(config.origin + "/", "");
  const place = event.lineno ? ` (${file}:${event.lineno})` : "";
  const isTheAppsOwn = !/^https?:/.test(file);
  const kind = isTheAppsOwn && isCompileError(event.error) ? "syntax" : "error";
  api.report(kind, event.message.replace(/^Uncaught /, "") + place);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  api.report("error", `Unhandled rejection: ${describe(event.reason)}`);
});
addEventListener(
  "invalid",
  (event) => api.report("notice", `the form refused a field: ${event.target.validationMessage}`),
  true,
);

// A picture that a script loads for itself is a sprite, a map or a texture, and the app may be waiting for it.
const imageSource = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
function reportLostImage() {
  const isRemote = /^https?:/.test(this.src) && !this.src.startsWith(config.origin + "/");
  if (isRemote && !this.isConnected) api.report("blocked", this.src);
}
Object.defineProperty(HTMLImageElement.prototype, "src", {
  ...imageSource,
  set(url) {
    this.addEventListener("error", reportLostImage);
    imageSource.set.call(this, url);
  },
});

const dialog = (kind, message, accepted, dismissed) => {
  if (dialogs.inARow++ === 0) queueMicrotask(() => (dialogs.inARow = 0));
  if (dialogs.inARow > MAX_DIALOGS_AT_ONCE) {
    api.report("hang", `an endless loop of dialogs: ${message}`);
    throw BREAK_THE_LOOP;
  }
  // A question that keeps coming back is cancelled, as a person would. Only a loop that outlasts that is endless.
  const planned =
    kind === "alert" ? undefined : dialogs.inARow > MAX_DIALOGS_AT_ONCE / 2 ? null : dialogs.answers.shift();
  const result = planned === null ? dismissed : kind === "prompt" ? (planned ?? accepted) : accepted;
  api.report("dialog", `${kind}: ${message}` + (kind === "alert" ? "" : ` -> ${describe([result]).slice(1, -1)}`));
  return result;
};
globalThis.alert = (message = "") => dialog("alert", message);
globalThis.confirm = (message = "") => dialog("confirm", message, true, false);
globalThis.prompt = (message = "", suggestion = "") => dialog("prompt", message, String(suggestion), null);
globalThis.print = () => api.report("notice", "the print dialog opened");

let popups = 0;
const open = globalThis.open;
globalThis.open = (...values) => (++popups > MAX_POPUPS ? null : open.apply(globalThis, values));

// The real clipboard is shared by every page of the browser.
if (navigator.clipboard) {
  let copied = "";
  navigator.clipboard.readText = async () => copied;
  navigator.clipboard.writeText = async (text) => {
    copied = String(text);
    api.report("notice", `copied to the clipboard: ${copied}`);
  };
  navigator.clipboard.write = async () => api.report("notice", "copied data to the clipboard");
}
addEventListener("copy", () => api.report("notice", `copied to the clipboard: ${getSelection()}`), true);

api.shadowRoots = [];
const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = attachShadow.call(this, { ...options, mode: "open" });
  api.shadowRoots.push(root);
  return root;
};

// A <div> with a listener is a control, though nothing in the DOM says so.
api.listening = new WeakSet();
api.takingDrops = new WeakSet();
const addListener = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  const isPress = /^(click|dblclick|contextmenu|mousedown|pointerdown|touchstart)$/.test(type);
  if (isPress && this instanceof Element) api.listening.add(this);
  if (type === "drop" && this instanceof Element) api.takingDrops.add(this);
  return addListener.call(this ?? globalThis, type, ...rest);
};
