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
  await context.addInitScript(findInPage);
  if (!url && !fs.existsSync(path.join(RUN, app.entry ? app.folder : "")))
    throw new Error(`The app is not stored in ${RUN}. Set APPJUDGE_RUN to the run folder's path, or set BASE_URL.`);
  if (!url || app.libraries) await context.route("**/*", (route) => serve(route, app, url));
  context.on("weberror", (event) => session.errors.push(String(event.error())));
  context.on("dialog", (dialog) => answerDialog(context, dialog));
  context.on("request", (request) => request.resourceType() !== "eventsource" && session.requests.add(request));
  for (const event of ["requestfinished", "requestfailed"])
    context.on(event, (request) => session.requests.delete(request));
  context.on("page", (tab) => session.tabs.push(watchTab(tab, app.hangSeconds)));
  page = await context.newPage();
  await session.tabs[0];
  const response = await page.goto((session.start = url ?? app.start), { waitUntil: "domcontentloaded" });
  // An error page would pass every test that something is absent.
  if (url && response?.status() >= 400) throw new Error(`${url} answered with the status ${response.status()}.`);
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
  if (dialog.type() === "alert") session.alerts.push(dialog.message());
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
async function settle({ timers = true } = {}) {
  for (let left = 2000, needed; left > 0; left -= needed) {
    if (session.requests.size) await tick(0);
    const pending = await inFrames((all) => (window.__page?.noteMessages(), window.__time?.unsettledFor(all)), timers);
    needed = Math.min(timers ? left : 200, left, Math.max(0, ...pending)); // A message may slide in and out again.
    if (!needed) return;
    await tick(needed);
  }
}

/** Lets what is leaving the page go, without waiting for the timer that ends a brief message. */
async function endAnimations() {
  await settle({ timers: false });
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
  await inFrames(() => window.__page?.beginAction());
  await action();
  await tick(50);
  if (session.opening || session.requests.size) await tick(0); // The action may have led to another page.
  session.opening = null;
}
