/** The visible text of the page and of the last action's alerts, or else of a target. A heading stands for its section. */
async function visibleText(target, { near, holding } = {}) {
  if (!target) {
    const alerts = await Promise.all(session.alerts.map((each) => comparable(each)));
    return [...alerts, ...(await inFrames((texts) => window.__page?.text(null, false, texts), holding))].join("\n");
  }
  const isSelector = /^(css|text|role|xpath)=/.test(target);
  const isHidden =
    isSelector && !(await lookUp(target, { near, purpose: "read" })).element && (await page.locator(target).count());
  if (isHidden) return "";
  const element = await find(target, { near, purpose: "read" });
  const frame = await element.contentFrame();
  if (frame) return frame.evaluate((texts) => __page.text(null, false, texts), holding);
  return element.evaluate(
    (each, rest) => __page.text(each, ...rest),
    [typeof target === "string" && !isSelector, holding],
  );
}

/** The visible text, and the messages of the last action that came and went while the page settled. */
async function seenText(target, options) {
  const scope = target && (await lookUp(target, { ...options, purpose: "read" })).element;
  const selector = target ? (/^css=(.+)/.exec(target)?.[1] ?? "") : ":root"; // A target may have gone with its message.
  const messages = scope
    ? await scope.evaluate((each) => __page.messagesIn(each))
    : (await inFrames((each) => window.__page?.messagesIn(each), selector)).flat();
  const visible = target && !scope && messages.length ? "" : await visibleText(target, options);
  return [visible, ...messages.filter((each) => !visible.includes(each))].join("\n");
}

/** Text as the page's is compared: white space is folded, and full-width forms and curly quotes are the plain ones. */
async function comparable(text) {
  return page.evaluate((each) => __page.fold(each), text);
}

/** Those of the texts that stand in the content, in the order in which they do. */
function orderIn(content, texts) {
  const inOrder = (line, from = 0) =>
    texts.every((each) => (from = line.indexOf(each, from)) >= 0 && (from += each.length));
  if (content.split("\n").some((line) => inOrder(line))) return texts;
  const found = texts.filter((each) => content.includes(each)).sort((a, b) => content.indexOf(a) - content.indexOf(b));
  return String(found) === String(texts) ? found.slice(0, 1) : found;
}

/** What the field holds: a drop-down has a label and a value, and a checkbox is "true" or "false". */
async function valuesOf(target, options) {
  return (await find(target, { ...options, purpose: "field" })).evaluate((each) => __page.valuesOf(each));
}

async function isDisabled(target, options) {
  return (await find(target, { ...options, purpose: "point" })).evaluate((each) => __page.isDisabled(each));
}

async function countOf(target, options) {
  return (await lookUp(target, { ...options, purpose: "read" })).count;
}

/** Looks out for the text from the start of the next action, after any earlier message has had time to go. */
async function watchFor(text) {
  for (let spent = 0; !session.hasWaited && spent < 6000 && (await visibleText()).includes(text); spent += 500) {
    session.alerts = [];
    await tick(500);
  }
  session.watched.push(text);
  await page.context().addInitScript((each) => __page.watchFor(each), text);
  await inFrames((each) => window.__page?.watchFor(each), text);
}

async function wasShown(text, target, options) {
  if ((await visibleText(target, options)).includes(text)) return true;
  if (!target) return (await inFrames((each) => window.__page?.wasShown?.[each]?.(), text)).includes(true);
  const { element } = await lookUp(target, { ...options, purpose: "read" });
  return Boolean(await element?.evaluate((scope, each) => __page.wasShown?.[each]?.(scope), text));
}

/** The name and text of the last file that was downloaded. */
async function downloadText() {
  if (!session.download) throw new Error("Nothing has been downloaded.");
  test.fixme(/\.(xlsx|pdf)$/i.test(session.download.suggestedFilename()), "Reading this kind of file needs a library.");
  return comparable(
    `${session.download.suggestedFilename()} ${fs.readFileSync(await session.download.path(), "utf8")}`,
  );
}

/** `localStorage`, `sessionStorage`, cookies and IndexedDB, as `key = value`. */
async function storageText() {
  const entries = await page.evaluate(async () => {
    const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
    const all = [localStorage, sessionStorage].flatMap((storage) =>
      Object.keys(storage)
        .sort()
        .map((key) => [key, storage.getItem(key)]),
    );
    for (const { name } of await indexedDB.databases()) {
      const database = await result(indexedDB.open(name));
      for (const table of database.objectStoreNames) {
        const store = database.transaction(table).objectStore(table);
        const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
        all.push(
          ...keys.map((key, at) => [
            `${name}/${table}/${key}`,
            typeof values[at] === "string" ? values[at] : JSON.stringify(values[at]),
          ]),
        );
      }
      database.close();
    }
    return [...all, ...[...new URLSearchParams(document.cookie.replaceAll("; ", "&"))]];
  });
  return comparable(entries.map((entry) => entry.join(" = ")).join(" "));
}

async function clipboardText() {
  return comparable(await page.evaluate(() => navigator.clipboard.readText()));
}

/** The errors that the page has not caught since the last action began, or else since it opened. */
async function uncaughtErrors() {
  await settle();
  return session.errors;
}
