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

// Returns whether the page has ended cleanly. Opening the document removes every listener, so nothing is saved on
// the way out. Under another address, the next load is not taken for a reload, which would restore fields and scroll.
api.end = (address) => {
  if (document.fullscreenElement || document.pointerLockElement) return false;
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
