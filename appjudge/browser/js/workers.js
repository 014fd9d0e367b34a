// Holds page time still while a worker, or any work that work.js counts, is under way in real time.

const MARK = "__appjudge";

const { Blob, Promise, URL, Worker: RealWorker } = globalThis;
const createObjectURL = URL.createObjectURL;
const { postMessage, terminate } = RealWorker.prototype;
const scriptOf = (...parts) => createObjectURL(new Blob(parts, { type: "text/javascript" }));

const blobs = new Map();
api.wrap(URL, ["createObjectURL"], (call, _, [blob]) => {
  const url = call();
  blobs.set(url, blob);
  return url;
});
api.wrap(URL, ["revokeObjectURL"], (call, _, [url]) => (blobs.delete(url), call()));

// Returns the address of a script that runs inside-worker.js and then the app's, if the page would let that run.
const instrumented = (url, isModule) => {
  const policy = document.querySelector("meta[http-equiv=content-security-policy i]")?.content ?? "";
  if (/(default|script|worker|child)-src/.test(policy)) return null;
  const ours = `((api, config) => { ${config.insideWorker} })({}, ${api.native.stringify({ mark: MARK, url })});`;
  const theirs = blobs.has(url) ? scriptOf(blobs.get(url)) : url.replace(/^data:[^;,]*/, "data:text/javascript");
  if (!isModule) return scriptOf(ours, `importScripts(${api.native.stringify(theirs)})`);
  return scriptOf(`import "${scriptOf(ours)}"; import ${api.native.stringify(theirs)};`);
};

const pings = new WeakMap(); // For each live worker, what to call as it answers each ping.
const withTimers = new Set();

const ping = (worker) => {
  if (!pings.has(worker)) return;
  api.track(new Promise((resolve) => pings.get(worker).push(resolve)));
  postMessage.call(worker, { [MARK]: true });
};

const forget = (worker) => {
  pings.get(worker)?.forEach((resolve) => resolve());
  pings.delete(worker);
  withTimers.delete(worker);
};

const onMessage = (event) => {
  const [worker, status] = [event.target, event.data?.[MARK]];
  if (!status) return;
  event.stopImmediatePropagation();
  if (status.closed) forget(worker);
  else if (status.answers) pings.get(worker)?.shift()?.();
  else if (status.hasTimers) withTimers.add(worker);
  else withTimers.delete(worker);
};

globalThis.Worker = new Proxy(RealWorker, {
  construct(kind, [address, options], target) {
    const url = new URL(address, document.baseURI);
    const isAllowed = url.origin === origin || url.protocol === "data:";
    const script = isAllowed && instrumented(url.href, options?.type === "module");
    const worker = Reflect.construct(kind, [script || address, options], target);
    if (!script) {
      api.report("limit", "the page has a worker, and appjudge cannot tell when it has finished");
      return worker;
    }
    pings.set(worker, []);
    worker.addEventListener("message", onMessage);
    // A plain event means that the script did not load.
    worker.addEventListener("error", (event) => event instanceof ErrorEvent || forget(worker));
    ping(worker);
    return worker;
  },
});
api.wrap(RealWorker.prototype, ["postMessage"], (call, worker) => (call(), ping(worker)));
RealWorker.prototype.terminate = function () {
  terminate.call(this);
  forget(this);
};

api.hasWorkerTimers = () => withTimers.size > 0;

// Work that has timed out once may never end, and this document is in doubt from then on anyway.
let gaveUp = false;
const isBusy = () => api.isWorking() && !gaveUp;

api.finishWork = async () => {
  if (!isBusy()) return;
  let bound;
  const late = new Promise((resolve) => (bound = api.native.setTimeout(resolve, api.workBudget, true)));
  gaveUp ||= await Promise.race([api.workDone(() => !gaveUp), late]);
  api.native.clearTimeout(bound);
  if (gaveUp) api.report("limit", "the page's work in the background took longer than appjudge waits");
};

// The clock posts a task after each timer, so work that a timer starts ends before the next one fires.
const clock = globalThis.__pwClock.controller;
const postTask = clock._embedder.postTask;
clock._embedder.postTask = (resume) => postTask(() => (isBusy() ? api.finishWork().then(resume) : resume()));

const runFor = clock.runFor.bind(clock);
clock.runFor = async (duration) => {
  if (isBusy()) api.sampleText(true); // A message such as "Working" is on show only for as long as the work takes.
  await api.finishWork();
  await runFor(duration);
  await api.finishWork();
};
