// Lets a tab show a fresh page after this one.

const ENDED = "appjudge: ended";

// Done here, and not from outside, since only now is the last page's code certain to have stopped.
if (top === globalThis && globalThis.name === ENDED) {
  globalThis.name = "";
  localStorage.clear();
  sessionStorage.clear();
}

// The app may declare globals of these names.
const stopLoading = globalThis.stop.bind(globalThis);
const setName = Object.getOwnPropertyDescriptor(globalThis, "name").set.bind(globalThis);
const replaceState = history.replaceState.bind(history);

// Other processes write these stores, so a write that is on its way may land after they have been cleared. The tab of a
// page that has written one is closed. A page's code runs on until the next page loads, so once ended it writes none.
let hasEnded = false;
const write = (call) => {
  if (hasEnded) return new Promise(() => {});
  if (!api.carried.hasWritten) api.keep("hasWritten", true);
  return call();
};
api.wrap(IDBFactory.prototype, ["open"], write);
api.wrap(globalThis.CookieStore?.prototype, ["set"], write);
api.wrap(globalThis.CacheStorage?.prototype, ["open"], write);
api.wrap(globalThis.StorageManager?.prototype, ["getDirectory"], write);
api.wrap(globalThis.StorageBucketManager?.prototype, ["open"], write);
const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
api.wrap(cookie, ["set"], write);
Object.defineProperty(Document.prototype, "cookie", cookie);

// Returns whether the page has ended cleanly. Opening the document removes every listener, so nothing is saved on
// the way out. Under another address, the next load is not taken for a reload, which would restore fields and scroll.
api.end = (address) => {
  if (api.carried.hasWritten || document.fullscreenElement || document.pointerLockElement) return false;
  hasEnded = true;
  api.report = api.tell = () => {};
  stopLoading();
  document.open();
  document.close();
  replaceState(null, "", address);
  setName(ENDED);
  return true;
};

// Runs in every document, after the record of how far the clock was moved for the tab's earlier pages.
api.begin = (workBudget) => {
  const clock = globalThis.__pwClock.controller;
  clock._log = clock._log.filter((entry) => entry.type !== "runFor");
  api.workBudget = workBudget;
  api.carried = {};
};

api.carry = (name, value) => void (api.carried[name] = value);
