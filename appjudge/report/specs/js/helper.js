/** The tab that the steps act on, and the state of the test that is running. */
let page, session;

/** Opens the app on a paused clock: at BASE_URL or Playwright's `baseURL` if there is one, and else as it was judged. */
async function open(context, baseURL, app) {
  const url = process.env.BASE_URL || baseURL || app.url;
  test.skip(
    !url && Boolean(app.hasServer),
    "This app has a server of its own. Start it, and set BASE_URL to its address.",
  );
  session = {
    touch: app.touch,
    errors: [],
    alerts: [],
    answers: [],
    dialogs: 0,
    requests: new Set(),
    tabs: [],
    watched: [],
  };
  await context.addInitScript(() => {
    const [frame, timer] = [requestAnimationFrame, setTimeout];
    window.__realFrame ??= () => new Promise((done) => (frame(() => timer(done)), timer(done, 200)));
  });
  await context.clock.pauseAt(app.date ?? new Date());
  await context.addInitScript(keepTime, app.seed);
  await context.addInitScript(readPage);
  if (!url && !fs.existsSync(RUN))
    throw new Error(`The run folder ${RUN} is missing. Set APPJUDGE_RUN to its path, or set BASE_URL.`);
  if (!url || app.libraries) await context.route("**/*", (route) => serve(route, app, url));
  context.on("weberror", (event) => session.errors.push(String(event.error())));
  context.on("dialog", (dialog) => answerDialog(context, dialog));
  context.on("request", (request) => request.resourceType() !== "eventsource" && session.requests.add(request));
  for (const event of ["requestfinished", "requestfailed"])
    context.on(event, (request) => session.requests.delete(request));
  context.on("page", (tab) => session.tabs.push(watchTab(tab, app.hangSeconds)));
  page = await context.newPage();
  await session.tabs[0];
  await page.goto((session.start = url ?? app.start), { waitUntil: "domcontentloaded" });
  await loaded();
}

/** Answers a request with the app's files and libraries. Only an app at a `url` may use the network. */
function serve(route, app, url) {
  const [request, headers] = [route.request(), { "Access-Control-Allow-Origin": "*" }];
  const [library, contentType] = app.libraries?.[request.url()] ?? [];
  if (library && fs.existsSync(path.join(RUN, library)))
    return route.fulfill({ path: path.join(RUN, library), contentType, headers });
  if (url) return route.fallback();
  const { origin, pathname } = new URL(request.url());
  if (origin !== new URL(app.start).origin) {
    const picture = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300" style="background: #ccc"/>';
    if (request.resourceType() === "image")
      return route.fulfill({ body: picture, contentType: "image/svg+xml", headers });
    return request.isNavigationRequest() ? route.fulfill({ status: 204 }) : route.abort();
  }
  const wanted = decodeURIComponent(pathname).replace(app.base ?? "", "");
  const isRouted = request.isNavigationRequest() && (app.routesItself || page.url().split("#")[0] === request.url());
  const names = ["", path.dirname(app.entry)].flatMap((root) =>
    ["", "/index.html", ".html"].map((end) => `${root}/${wanted}${end}`),
  );
  const file = [...names, ...(isRouted ? [app.entry] : [])]
    .map((name) => path.join(RUN, app.folder, path.join("/", name)))
    .find((each) => fs.existsSync(each) && fs.statSync(each).isFile());
  if (!file)
    return route.fulfill({
      status: 404,
      contentType: "text/html",
      body: app.entry ? "404 Not Found" : "<!doctype html>",
    });
  if (!/\.html?$/.test(file)) return route.fulfill({ path: file });
  const body = fs.readFileSync(file); // npm's copy of a library may differ from the CDN's, so its hash is not checked.
  const html = Buffer.from(body.toString("latin1").replace(/\bintegrity(?=\s*=\s*["']?sha)/gi, "data-hash"), "latin1");
  return route.fulfill({ body: html, contentType: `text/html${isUtf8(body) ? "; charset=utf-8" : ""}` });
}

/** Stops the tab's animations from running in real time, keeps its downloads, and ends the test if it hangs. */
async function watchTab(tab, hangSeconds) {
  tab.on("download", (file) => (session.download = file));
  const devtools = await tab
    .context()
    .newCDPSession(tab)
    .catch(() => {});
  // A request for a new tab is known at once, unlike the tab itself.
  devtools?.on(
    "Page.windowOpen",
    () =>
      (session.opening = tab
        .context()
        .waitForEvent("page", { timeout: 5000 })
        .catch(() => {})),
  );
  await Promise.allSettled([
    devtools?.send("Page.enable"),
    devtools?.send("Animation.setPlaybackRate", { playbackRate: 0 }),
  ]);
  (async () => {
    while (!tab.isClosed()) {
      const timer = setTimeout(
        () => tab.context().close({ reason: "The page stopped responding." }),
        hangSeconds * 1000,
      );
      await tab.evaluate("0").catch(() => {});
      clearTimeout(timer);
      await sleep(1000);
    }
  })();
  return tab;
}

/** Accepts a dialog, unless a step has planned another answer or it keeps coming back. */
async function answerDialog(context, dialog) {
  if (++session.dialogs > 200) return context.close({ reason: "The page shows an endless loop of dialogs." });
  if (dialog.type() === "alert") session.alerts.push(dialog.message().replace(/\s+/g, " "));
  const planned =
    session.dialogs > 100 ? null : /confirm|prompt/.test(dialog.type()) ? session.answers.shift() : undefined;
  await (planned === null ? dialog.dismiss() : dialog.accept(planned ?? dialog.defaultValue())).catch(() => {});
}

/** Evaluates a function in each frame of the current tab. A frame that is navigating gives nothing. */
async function inFrames(script, argument) {
  const results = page.frames().map((frame) => frame.evaluate(script, argument).catch(unlessNavigating));
  return (await Promise.all(results)).filter((result) => result !== undefined);
}

function unlessNavigating(error) {
  if (
    page.context().pages().length &&
    (page.isClosed() || /navigat|detached|Cannot find context|of undefined/.test(error.message))
  )
    return;
  throw error;
}

/** Lets page time pass, once the page's requests are answered. Follows a tab that the app has opened or closed. */
async function tick(milliseconds) {
  await session.opening;
  for (let tries = 0; session.requests.size && tries < 500; tries++) await sleep(20);
  session.requests.clear(); // One that is open for so long is a stream.
  page = (await Promise.all(session.tabs)).findLast((tab) => !tab.isClosed()) ?? page;
  await page.waitForLoadState("domcontentloaded", { timeout: 5000 }).catch(() => {}); // The app may leave a document open.
  await page.clock.runFor(milliseconds).catch(unlessNavigating);
  await inFrames((elapsed) => window.__time?.animate(elapsed), milliseconds);
}

/** Gives short timers and animations up to two seconds of page time to end. */
async function settle() {
  for (let left = 2000, needed; left > 0; left -= needed) {
    if (session.requests.size) await tick(0);
    needed = Math.min(left, Math.max(0, ...(await inFrames(() => window.__time?.unsettledFor()))));
    if (!needed) return;
    await tick(needed);
  }
}

async function loaded() {
  await tick(50);
  await settle();
  for (let seconds = 0; seconds < 10 && (await isBlank()); seconds++) await tick(1000); // It may be a splash screen.
}

async function isBlank() {
  return (await inFrames(() => window.__page?.isBlank())).every(Boolean);
}

/** Tries again and again while two seconds of page time pass. A worker or a cipher also gets 20 s of real time. */
async function eventually(attempt) {
  for (let spent = 0; ; spent += spent < 200 ? 50 : 100) {
    try {
      return await attempt();
    } catch (error) {
      if (spent >= 2000 || !page.context().pages().length) throw error;
    }
    if (spent === 1000) await leaveField();
    const mayBeBusy = page.workers().length || (await inFrames(() => window.__time?.isComputing())).includes(true);
    await sleep(mayBeBusy ? 900 : 20);
    await tick(spent < 200 ? 50 : 100);
  }
}

/** Some fields tell the app of a change only when they are left. */
async function leaveField() {
  await session.typing?.evaluate((field) => field.matches(":focus") && (field.blur(), field.focus())).catch(() => {});
  session.typing = null;
}

/** Takes an action once the page has settled, or at once if it follows a wait or is a move in a game. */
async function act(action, { atOnce = false } = {}) {
  if (!atOnce && !session.hasWaited) await settle();
  Object.assign(session, { hasWaited: false, dialogs: 0, alerts: [], errors: [] });
  for (const text of session.watched.splice(0)) await inFrames((each) => window.__page?.watchFor(each), text);
  await action();
  await tick(50);
  if (session.opening || session.requests.size) await tick(0); // The action may have led to another page.
  session.opening = null;
}

/**
 * The best match of a target in any frame, as the page is now. A target is a locator, a selector such as `css=#total`,
 * or the words by which a person would call the element: its label, text, placeholder, tooltip or icon.
 */
async function lookUp(target, { near, purpose }) {
  const isSelector = /^(css|text|role|xpath)=/.test(target);
  const [, words, nth] = /^(.+?)(?:\s*>>\s*nth=(-?\d+)\s*)?$/s.exec(target);
  const query =
    isSelector || target.evaluateAll ? { near, purpose } : { words, near, purpose, nth: nth && Number(nth) };
  const matches = [];
  for (const frame of page.frames()) {
    if (
      frame.parentFrame() &&
      !(await frame.frameElement().then(
        (each) => each.isVisible(),
        () => false,
      ))
    )
      continue;
    const locator = target.evaluateAll ? target : isSelector && frame.locator(target.replaceAll(">>>", " "));
    const match = await (
      locator
        ? locator.evaluateAll((elements, each) => window.__page?.find(elements, each), query)
        : frame.evaluate((each) => window.__page?.find(null, each), query)
    ).catch(unlessNavigating);
    if (match) matches.push({ ...match, frame });
  }
  const [best] = matches.toSorted((a, b) => a.rank.map((part, at) => part - b.rank[at]).find(Boolean) ?? 0);
  const element = await best?.frame.evaluateHandle(
    (isField) => (isField ? __page.fieldOf(__page.found) : __page.found),
    purpose === "field",
  );
  return { element, count: matches.reduce((sum, each) => sum + each.count, 0) };
}

async function find(target, options) {
  const { element } = await lookUp(target, options);
  if (!element) throw new Error(`Nothing visible matches "${target}"${options.near ? ` near "${options.near}"` : ""}.`);
  return element;
}

/** Where to put the mouse. A control that stays disabled or covered is clicked all the same, as a person might. */
async function aim(target, { near, dropping } = {}) {
  const [, x, y, within] = /^point=\s*([^,\s]+)\s*,\s*(\S+)(?:\s+in\s+(.+))?$/s.exec(target) ?? [];
  if (x) {
    const box = within
      ? await eventually(async () => placeOf(await find(within, { near, purpose: "point" }), true))
      : { left: 0, top: 0, ...page.viewportSize() };
    const pixels = (length, whole) => parseFloat(length) * (length.endsWith("%") ? whole / 100 : 1);
    return { x: box.left + pixels(x, box.width), y: box.top + pixels(y, box.height), isPoint: true };
  }
  let place;
  const look = async () => {
    place = await placeOf(await find(target, { near, purpose: "point" }));
    if (place.isBlocked && !dropping) throw new Error("It is disabled or covered.");
  };
  await eventually(look).catch(async (error) => {
    if (!place) throw error;
    if (place.isToast) await page.mouse.move(0, 0);
    for (let seconds = 0; seconds < 6 && place.isToast; seconds++)
      await tick(1000)
        .then(look)
        .catch(() => {});
  });
  return place;
}

async function placeOf(element, whole) {
  const reach = await element.evaluate((each, all) => __page.reach(each, all), whole);
  const box = await element.boundingBox();
  return { ...reach, ...box, left: box.x, top: box.y, x: box.x + reach.x, y: box.y + reach.y };
}

async function clickAt({ x, y, isPoint }) {
  if (session.touch) return page.touchscreen.tap(x, y).then(() => inFrames(() => __realFrame()));
  if (!isPoint) return page.mouse.click(x, y);
  await page.mouse.move(x, y).then(() => tick(50)); // A sketch reads the mouse once a frame.
  await page.mouse.down().then(() => tick(50));
  await page.mouse.up();
}

async function click(target, options) {
  await act(async () => clickAt(await aim(target, options)));
}

async function doubleClick(target, options) {
  await act(() => aim(target, options).then(({ x, y }) => page.mouse.dblclick(x, y)));
}

async function rightClick(target, options) {
  await act(() => aim(target, options).then(({ x, y }) => page.mouse.click(x, y, { button: "right" })));
}

async function hover(target, options) {
  await act(async () => {
    session.mouse = await aim(target, options);
    await page.mouse.move(session.mouse.x, session.mouse.y, { steps: 2 });
  });
}

/** The field, once it takes input, and what kind it is. */
async function usableField(target, options) {
  return eventually(async () => {
    const field = await find(target, { ...options, purpose: "field" });
    if (await field.evaluate((each) => __page.isDisabled(each))) throw new Error(`The field "${target}" is disabled.`);
    return [
      field,
      await field.evaluate((each) =>
        each.isContentEditable ? "text" : each.matches("input, textarea, select") ? each.type : each.role,
      ),
    ];
  });
}

/** Sets a field of any kind: text, a slider, a date, a colour, a checkbox or a drop-down. */
async function fill(target, value, options) {
  await act(async () => {
    const [field, kind] = await usableField(target, options);
    const opensACalendar =
      /^\d{4}-\d\d-\d\d/.test(value) && (await field.evaluate((each) => each.readOnly ?? each.localName !== "select"));
    test.fixme(
      opensACalendar,
      `"${target}" is a date picker of the app's own. Replace this step with clicks on its calendar.`,
    );
    const values = () => field.evaluate((each) => __page.valuesOf(each));
    if (/^(checkbox|switch|radio)$/.test(kind) && /^(true|yes|on|checked|1|false|no|off|unchecked|0|)$/i.test(value)) {
      const handle = await field.evaluateHandle(
        (each) => [...(each.labels ?? [])].find(() => each.offsetWidth <= 1) ?? each,
      );
      if ((await values()).includes("checked") !== /^(true|yes|on|checked|1)$/i.test(value))
        await clickAt(await placeOf(handle));
    } else if (/^(range|color|date|datetime-local|month|week|time)$/.test(kind)) {
      await field.evaluate(
        (each, text) => {
          Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(each, text);
          for (const type of ["input", "change"])
            each.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
        },
        kind === "datetime-local" ? value.replace(" ", "T") : value,
      );
    } else if (kind === "slider") {
      const gap = async () => parseFloat(value) - (await values())[0];
      const sign = Math.sign(await gap());
      await field.focus();
      for (let last, left; (left = sign * (await gap())) > 0 && left !== last; last = left) {
        await page.keyboard.press(sign > 0 ? "ArrowRight" : "ArrowLeft");
      }
    } else if (/^(text|textarea|number|email|password|search|tel|url)$/.test(kind)) {
      await field.focus();
      await page.keyboard.press("ControlOrMeta+a");
      if (await field.evaluate((each) => !each.matches("input"))) await tick(50); // An editor takes a moment to select.
      await (value ? page.keyboard.insertText(value) : page.keyboard.press("Delete"));
      await field.dispatchEvent("keyup", { key: value.at(-1) ?? "Backspace" }).catch(() => {});
      await field.evaluate((each) => __page.noteTyping(each));
      session.typing = field;
    } else {
      await choose(field, kind, value);
    }
  });
}

/** Chooses an option in a drop-down of any kind, or in a group of radio buttons. */
async function select(target, option, options) {
  await act(async () => choose(...(await usableField(target, options)), option));
}

async function choose(field, kind, option) {
  if (kind?.startsWith("select")) {
    const offered = await field.evaluate((each) =>
      [...each.options].map(({ label, value, disabled }) => (disabled ? [] : [label.trim(), value])),
    );
    const tests = [
      (name) => name === option,
      (name) => name.toLowerCase() === option.toLowerCase(),
      (name) => name.toLowerCase().includes(option.toLowerCase()),
    ];
    const index = tests.map((fits) => offered.findIndex((names) => names.some(fits))).find((at) => at >= 0);
    if (index === undefined)
      throw new Error(`There is no option "${option}" among ${JSON.stringify(offered.map(([label]) => label))}.`);
    return field.selectOption({ index }, { force: true });
  }
  if (!/radio|checkbox/.test(kind))
    await clickAt(await placeOf(field))
      .then(() => tick(50))
      .then(settle);
  if (kind === "text" && !(await lookUp(option, { purpose: "point" })).element) await page.keyboard.insertText(option);
  const listed = page.getByRole("option", { name: option });
  const exact = page.getByRole("option", { name: option, exact: true });
  await clickAt(await aim((await exact.count()) ? exact : (await listed.count()) ? listed : option));
}

async function focus({ target, near }, purpose) {
  if (String(target).startsWith("point=")) await clickAt(await aim(target, { near }));
  else if (target) await (await eventually(() => find(target, { near, purpose }))).focus();
}

async function type(value, options = {}) {
  await act(async () => {
    await focus(options, "field");
    await page.keyboard.type(value);
    if (/[^\x00-\x7f]$/.test(value)) await page.keyboard.up("Shift"); // Playwright inserts such text with no key event.
    await inFrames(
      () => document.activeElement?.matches("input, textarea") && void __page.noteTyping(document.activeElement),
    );
  });
}

/** Pastes the text, or else what was last copied. */
async function paste({ value, ...options } = {}) {
  await act(async () => {
    await focus(options, "field");
    if (value !== undefined) await page.evaluate((each) => navigator.clipboard.writeText(each), value);
    await page.keyboard.press("ControlOrMeta+v");
  });
}

/** Holds the keys down for 0.15 s, since a game that reads the keyboard once a frame would miss a shorter press. */
async function press(keys, options = {}) {
  const combination = keys.split(/(?<=[^+])\+(?=.)/);
  await act(
    async () => {
      await focus(options, "read");
      for (const key of combination) await page.keyboard.down(key);
      await tick(150);
      for (const key of combination.reverse()) await page.keyboard.up(key);
    },
    { atOnce: !options.target && !/(Escape|Enter|Tab)$/.test(keys) },
  );
}

async function hold(...keys) {
  await act(() => Promise.all(keys.map((key) => page.keyboard.down(key))), { atOnce: true });
}

async function release(...keys) {
  await act(() => Promise.all(keys.map((key) => page.keyboard.up(key))), { atOnce: true });
}

/** The mouse, or else a finger. */
async function pointer(isFinger) {
  const { mouse } = page;
  if (!isFinger)
    return {
      move: ({ x, y }) => mouse.move(x, y),
      down: ({ x, y }) => mouse.move(x, y).then(() => mouse.down()),
      up: () => mouse.up(),
    };
  const devtools = await page.context().newCDPSession(page);
  const touch = (event) => (place) =>
    devtools.send("Input.dispatchTouchEvent", { type: event, touchPoints: place ? [{ x: place.x, y: place.y }] : [] });
  return { move: touch("touchMove"), down: touch("touchStart"), up: touch("touchEnd") };
}

/** Moves once in every frame, so that an app which samples the pointer sees a line. */
async function glide(device, from, to, mostFrames) {
  const frames = Math.min(Math.max(Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 10), 6), mostFrames);
  for (let frame = 1; frame <= frames; frame++) {
    await device.move({
      x: from.x + ((to.x - from.x) * frame) / frames,
      y: from.y + ((to.y - from.y) * frame) / frames,
    });
    await tick(16);
  }
}

async function drag(target, destination, options) {
  await act(async () => {
    const goal = String(destination).startsWith("point=")
      ? null
      : await eventually(() => find(destination, { purpose: "point" }));
    const start = await aim(target, options);
    const isNative = await page.evaluate(
      ({ x, y }) => Boolean(document.elementFromPoint(x, y)?.closest("[draggable=true]")),
      start,
    );
    const device = await pointer(session.touch && !isNative);
    await device.down(start);
    await tick(start.isPoint ? 50 : 300); // Libraries wait for up to 250 ms before a drag begins.
    for (let nudges = goal ? 3 : 0; nudges; nudges--)
      await device.move({ x: (start.x += 3), y: (start.y += 3) }).then(() => tick(16));
    const end = (await goal?.boundingBox())
      ? await placeOf(await dropZone(goal, isNative))
      : await aim(destination, { dropping: true });
    await glide(device, start, end, goal ? 40 : 160);
    for (const pause of start.isPoint && !goal ? [16] : [100, 100, 100]) await device.move(end).then(() => tick(pause));
    await device.up();
  });
}

/** To drop on a column's heading is to drop on the list beneath it. */
async function dropZone(element, isNative) {
  return element.evaluateHandle(
    (each, native) => (native && each.closest("h1, h2, h3, h4, h5, h6, header")?.nextElementSibling) || each,
    isNative,
  );
}

async function swipe(target, destination, options) {
  await act(async () => {
    const [start, finger] = [await aim(target, options), await pointer(true)];
    await finger.down(start).then(() => tick(16));
    await glide(finger, start, await aim(destination, { dropping: true }), 10);
    await finger.up();
  });
}

async function mouseDown(target, { button = "left", near } = {}) {
  await act(async () => {
    Object.assign(session, { mouse: await aim(target, { near }), button });
    await page.mouse.move(session.mouse.x, session.mouse.y).then(() => tick(16));
    await page.mouse.down({ button });
  });
}

async function mouseMove(target, options) {
  await act(
    async () => {
      const end = await aim(target, { ...options, dropping: true });
      await glide(await pointer(false), session.mouse ?? end, end, !session.button ? 6 : end.isPoint ? 160 : 40);
      await page.mouse.move(end.x, end.y);
      session.mouse = end;
    },
    { atOnce: true },
  );
}

async function mouseUp() {
  await act(() => session.button && page.mouse.up({ button: session.button }), { atOnce: true });
  session.button = null;
}

async function scroll(pixels, { target = "point=25%,50%", near } = {}) {
  await act(async () => {
    const { x, y } = await aim(target, { near });
    await page.mouse.move(x, y);
    await page.mouse.wheel(0, pixels);
    await inFrames(() => __realFrame().then(__realFrame));
  });
}

/** Gives a file to a file input, to a button that opens a file chooser, or to a drop zone. A picture is a screenshot. */
async function upload(target, { name, mimeType, content, base64 }, options) {
  await act(async () => {
    const picture =
      content === undefined && !base64 && (await page.screenshot({ type: mimeType.slice("image/".length) }));
    const file = { name, mimeType, buffer: picture || (base64 ? Buffer.from(base64, "base64") : Buffer.from(content)) };
    const hidden = String(target).startsWith("css=") && page.locator(target).and(page.locator("[type=file]")).first();
    if (hidden && (await hidden.count())) return hidden.setInputFiles(file);
    let chooser;
    page.once("filechooser", (each) => (chooser = each));
    await page.evaluate(() => {
      window.showOpenFilePicker = () =>
        new Promise((done) => {
          const input = Object.assign(document.createElement("input"), { type: "file" });
          input.onchange = () =>
            done([{ kind: "file", name: input.files[0].name, getFile: async () => input.files[0] }]);
          input.click();
        });
    });
    const place = await aim(target, options);
    await clickAt(place);
    if (
      await eventually(() => expect(chooser).toBeDefined()).then(
        () => true,
        () => false,
      )
    )
      return chooser.setFiles(file);
    await page.evaluate(
      ({ x, y, bytes, ...about }) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], about.name, { type: about.mimeType }));
        for (const event of ["dragenter", "dragover", "drop"])
          document
            .elementFromPoint(x, y)
            .dispatchEvent(new DragEvent(event, { dataTransfer, bubbles: true, cancelable: true }));
      },
      { ...place, name, mimeType, bytes: [...file.buffer] },
    );
  });
}

/** Answers the next `prompt()` with the text. Null cancels the next `prompt()` or `confirm()`. */
async function answer(value) {
  session.answers.push(value);
}

async function resize(width, height) {
  await act(() => page.setViewportSize({ width, height }).then(() => inFrames(() => __realFrame())));
}

/** Lets page time pass. It pauses where an animation ends, since its handler may set a timer going. */
async function wait(seconds) {
  for (let left = Math.round(seconds * 1000), pauses = 10, stretch; left > 0; left -= stretch) {
    const ends = pauses-- > 0 ? await inFrames(() => window.__time?.nextAnimationEnd()) : [];
    await tick((stretch = Math.max(1, Math.min(left, Math.max(60_000, Math.ceil(left / 30)), ...ends))));
  }
  session.hasWaited = true;
}

async function navigate(action) {
  await act(() => leaveField().then(action));
  await settle();
}

async function reload() {
  await navigate(() => page.reload({ waitUntil: "domcontentloaded" }));
}

async function goto(address) {
  await navigate(() => page.goto(new URL(address, session.start).href, { waitUntil: "domcontentloaded" }));
}

async function back() {
  const isNewTab = page !== (await session.tabs[0]) && (await page.evaluate(() => history.length)) < 2;
  await act(() => (isNewTab ? page.close() : page.goBack({ waitUntil: "commit" })));
}

/** Sets a `localStorage` key, or a part of it, as the page reloads, so that the app cannot save over it on its way out. */
async function setStorage(key, value, { replacing } = {}) {
  const stored = () => page.evaluate((each) => localStorage.getItem(each) ?? "", key);
  if (replacing && !(await stored()).includes(replacing)) await reload();
  if (replacing) expect(await stored()).toContain(replacing);
  const whole = replacing ? (await stored()).split(replacing).join(value) : value;
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Page.enable");
  const source = `if (top === window) localStorage.setItem(${JSON.stringify(key)}, ${JSON.stringify(whole)})`;
  await devtools.send("Page.addScriptToEvaluateOnNewDocument", { source });
  await reload();
  await devtools.detach();
}

/** The visible text of the page and of the last action's alerts, or else of a target. A heading stands for its section. */
async function visibleText(target, { near, holding } = {}) {
  if (!target)
    return [...session.alerts, ...(await inFrames((texts) => window.__page?.text(null, false, texts), holding))].join(
      "\n",
    );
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
  return `${session.download.suggestedFilename()} ${fs.readFileSync(await session.download.path(), "utf8")}`.replace(
    /\s+/g,
    " ",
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
  return entries
    .map((entry) => entry.join(" = "))
    .join(" ")
    .replace(/\s+/g, " ");
}

async function clipboardText() {
  return (await page.evaluate(() => navigator.clipboard.readText())).replace(/\s+/g, " ");
}

/** The errors that the page has not caught since the last action began, or else since it opened. */
async function uncaughtErrors() {
  await settle();
  return session.errors;
}
