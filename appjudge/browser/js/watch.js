// Watches the page while its time passes, for text that comes and goes between two snapshots.

const SAMPLE_INTERVAL = 50; // Milliseconds of page time. A person would not see anything briefer.
const MAX_SAMPLES = 40; // For each snapshot. A text that a step names is watched for without limit.
const MAX_TEXT_NODES = 5000;
const MAX_BRIEF = 5;

const { comparable, fold, pageTime } = api;

const visibleText = () => {
  const texts = new Map();
  const walker = document.body && document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node, count = 0; count < MAX_TEXT_NODES && (node = walker?.nextNode()); count++) {
    const seen =
      /\S/.test(node.data) && node.parentElement.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (seen) texts.set(node, node.data);
  }
  return texts;
};

let known = null; // The text at the last snapshot.
let appeared = new Map(); // For each element, the texts that it has shown since.
let samples = 0;
let lastSample = -Infinity;
let brief = [];

const noteNewText = () => {
  for (const [node, data] of visibleText()) {
    if (known.get(node) === data || node.parentElement.closest("[role=option], [role=menu], [role=grid]")) continue;
    const element = node.parentElement;
    (appeared.get(element) ?? appeared.set(element, new Set()).get(element)).add(fold(element.textContent));
  }
};

const reported = new Set();
const lookForWatched = ({ id, texts }) => {
  const inDom = comparable(document.documentElement.textContent).toLowerCase().replaceAll(" ", "");
  const isPlain = !api.shadowRoots.length && !document.querySelector("canvas");
  for (const [at, { text, selector }] of texts.entries()) {
    if (reported.has(`${id}.${at}`)) continue;
    if (isPlain && !inDom.includes(comparable(text).toLowerCase().replaceAll(" ", ""))) continue;
    const scope =
      selector && api.find({ ...selector, purpose: "read", key: "watched" }).rank && api.elementOf("watched");
    if (selector && !scope) continue;
    if (!api.read(scope, text, selector?.target).found) continue;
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
  ![...known].some(([node, data]) => element.contains(node) && node.data === data);

// The messages that have come and gone since the last call. A text that keeps changing is a counter, not a message.
// With `keep`, an expectation can still find them.
api.takeBrief = (keep) => {
  const isMessage = (text) => /\p{L}{2}/u.test(text) && text.length <= 300;
  const earlier = new Set([...(known?.values() ?? [])].map(fold));
  known = visibleText();
  const shown = fold([...known.values()].join("")).replaceAll(" ", "");
  const gone = [...appeared.values()]
    .flatMap((texts) => (texts.size <= 3 ? [...texts] : []))
    .filter((text) => !earlier.has(text) && !shown.includes(text.replaceAll(" ", "")));
  [appeared, samples] = [new Map(), 0];
  if (keep !== null) brief = keep ? gone : [];
  return [...new Set(gone.filter(isMessage))].slice(0, MAX_BRIEF).map((text) => text.toWellFormed());
};

api.wasBrief = (wanted) => brief.some((text) => comparable(text).includes(comparable(wanted)));
