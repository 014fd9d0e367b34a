/**
 * The best match of a target in any frame, as the page is now. A target is a locator, a selector such as `css=#total`,
 * or the words by which a person would call the element: its label, text, placeholder, tooltip or icon.
 */
async function lookUp(target, { near, purpose, twice }) {
  const isSelector = /^(css|text|role|xpath)=/.test(target);
  const [, words, nth] = /^(.+?)(?:\s*>>\s*nth=(-?\d+)\s*)?$/s.exec(target);
  const query =
    isSelector || target.evaluateAll ? { near, purpose } : { words, near, purpose, twice, nth: nth && Number(nth) };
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
async function aim(target, { near, dropping, twice } = {}) {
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
    place = await placeOf(await find(target, { near, twice, purpose: "point" }));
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
