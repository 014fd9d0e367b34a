// Watches the page while its time passes, for text that comes and goes between two snapshots.

const SAMPLE_INTERVAL = 50; // Milliseconds of page time. A person would not see anything briefer.
const MAX_SAMPLES = 40; // For each snapshot. A text that a step names is watched for without limit.
const MAX_TEXT_NODES = 5000;
const MAX_BRIEF = 5;

const { comparable, fold, get, has, is, pageTime, pathOf } = api;

// The text nodes that can be seen. Those for which `wasSeen` is true get only the quick part of the test.
const visibleText = (wasSeen = () => false) => {
  const nodes = [];
  const walker = document.body && document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node, count = 0; count < MAX_TEXT_NODES && (node = walker?.nextNode()); count++) {
    const isRendered =
      /\S/.test(node.data) && node.parentElement.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (isRendered) nodes.push(node);
  }
  const showing = api.showingText(nodes.filter((node) => !wasSeen(node)).map((node) => node.parentElement));
  const seen = nodes.filter((node) => wasSeen(node) || showing.has(node.parentElement));
  return new Map(seen.map((node) => [node, node.data]));
};

const allVisibleText = api.cached(() => visibleText());

const textAmong = (node, visible) => {
  if (node.nodeType === Node.TEXT_NODE) return visible.has(node) || !/\S/.test(node.data) ? node.data : "";
  return [...node.childNodes].map((child) => textAmong(child, visible)).join("");
};

let known = null; // The text at the last snapshot.
let sampled = new Map(); // The text at the last sample.
let appeared = new Map(); // For each element, where it was and the texts that it has shown since the last snapshot.
let samples = 0;
let lastSample = -Infinity;
// The messages of the last action, each a {text, path}: those that have gone, and those on show at the last snapshot.
let brief = [];
let lingering = [];

const noteNewText = () => {
  sampled = visibleText((node) => sampled.get(node) === node.data);
  const changed = [...sampled].filter(([node, data]) => known.get(node) !== data);
  for (const element of new Set(changed.map(([node]) => node.parentElement))) {
    if (element.closest("[role=option], [role=menu], [role=grid]")) continue;
    if (!appeared.has(element)) appeared.set(element, { path: pathOf(element), texts: new Set() });
    appeared.get(element).texts.add(fold(textAmong(element, sampled)));
  }
};

const squeezed = (text) => comparable(text).toLowerCase().replaceAll(" ", "");

// Only Playwright can resolve some selectors, and not while time passes. For those, the places where a text was seen
// are kept, and are compared with the target afterwards.
let sightings = { paths: new Map() };
const noteSighting = (text) => {
  const paths = sightings.paths.get(text) ?? sightings.paths.set(text, new Map()).get(text);
  for (const element of api.elementsShowing(text)) paths.set(element, pathOf(element));
};
const pathsOfSightings = (text) => [...(sightings.paths.get(text)?.values() ?? [])];
api.wasSightedIn = (element, text) => pathsOfSightings(text).some((path) => path.includes(element));
api.wasSightedInLostElement = (text) =>
  pathsOfSightings(text).some(([element]) => !element.checkVisibility({ visibilityProperty: true }));

const reported = new Set();
const lookForWatched = ({ id, texts }) => {
  if (sightings.id !== id) sightings = { id, paths: new Map() };
  const values = [...document.querySelectorAll("input, textarea")].map((field) => field.value);
  const inDom = squeezed(document.documentElement.textContent + values.join(" "));
  const isPlain = !api.shadowRoots.length && !document.querySelector("canvas");
  for (const [at, { text, selector }] of texts.entries()) {
    if (reported.has(`${id}.${at}`) || (isPlain && !inDom.includes(squeezed(text)))) continue;
    const match = selector && api.find({ ...selector, purpose: "read", key: "watched" });
    if (match?.invalid) noteSighting(text);
    if (selector && !match.rank) continue;
    if (!api.read(selector && api.elementOf("watched"), text, selector?.selector ? null : selector?.target).found)
      continue;
    reported.add(`${id}.${at}`);
    api.native.log(`${config.channel}seen:${text}`);
  }
};

api.sampleText = (now) => {
  if (!now && pageTime() - lastSample < SAMPLE_INTERVAL) return;
  lastSample = pageTime();
  if (api.carried?.watched && document.documentElement) lookForWatched(api.carried.watched);
  if (known && samples++ < MAX_SAMPLES) noteNewText();
};

api.holdsNewText = (element) =>
  Boolean(known && element) &&
  /\S/.test(element.textContent) &&
  ![...known].some(([node, data]) => has(element, node) && node.data === data);

// What has appeared since the last snapshot. A text that keeps changing is a counter, not a message.
const newMessages = () => {
  const earlier = new Set([...(known?.values() ?? [])].map(fold));
  return [...appeared.values()]
    .flatMap(({ path, texts }) => (texts.size <= 3 ? [...texts].map((text) => ({ text, path })) : []))
    .filter(({ text }) => !earlier.has(text));
};

// Splits the messages into those that have gone and those that are still among the visible text.
const byPresence = (messages, visible) => {
  const shown = fold([...visible.values()].join("")).replaceAll(" ", "");
  const groups = Object.groupBy(messages, ({ text }) =>
    shown.includes(text.replaceAll(" ", "")) ? "present" : "gone",
  );
  return { present: [], gone: [], ...groups };
};

// The messages that have come and gone since the last call. `keep` is true after an action, so that an expectation can
// still find them, false after a wait or a load, and null after a step that does not act.
api.takeBrief = (keep) => {
  const isMessage = (text) => /\p{L}{2}/u.test(text) && text.length <= 300;
  const messages = newMessages();
  known = sampled = allVisibleText();
  const { present, gone } = byPresence(messages, known);
  [appeared, samples] = [new Map(), 0];
  if (keep !== null) [brief, lingering] = keep ? [gone, present] : [[], []];
  else lingering = byPresence([...lingering, ...present], known).present;
  return [...new Set(gone.map(({ text }) => text).filter(isMessage))]
    .slice(0, MAX_BRIEF)
    .map((text) => text.toWellFormed());
};

// Lets later expectations find the messages that went while an earlier one settled the page.
api.keepMessages = () => {
  const messages = [...lingering, ...newMessages()];
  if (messages.length) brief.push(...byPresence(messages, visibleText()).gone);
};

const briefPaths = (wanted) =>
  brief.filter(({ text }) => comparable(text).includes(comparable(wanted))).map(({ path }) => path);

api.wasBrief = (wanted) => briefPaths(wanted).length > 0;
api.wasBriefIn = (element, wanted) => briefPaths(wanted).some((path) => path.includes(element));

// For a target that went with its message.
api.wasBriefInMatch = (selector, wanted) =>
  CSS.supports(`selector(:is(${selector}))`) &&
  briefPaths(wanted).some((path) => path.some((element) => is(element, `:is(${selector})`)));

let disabledBefore = new WeakSet();
api.beginAction = () => {
  const roots = [document, ...api.shadowRoots];
  disabledBefore = new WeakSet(roots.flatMap((root) => [...root.querySelectorAll(":disabled, [aria-disabled=true]")]));
};
api.isNewlyDisabled = (element) =>
  api.isDisabled(element) && !pathOf(get(element, "control") ?? element).some((each) => disabledBefore.has(each));
