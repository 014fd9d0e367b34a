async function click(target, options) {
  await act(async () => clickAt(await aim(target, options)));
}

async function doubleClick(target, options) {
  await act(() => aim(target, { ...options, twice: true }).then(({ x, y }) => page.mouse.dblclick(x, y)));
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

/** The field, once it takes input, and what kind it is. One that is read-only may still open a list or a calendar. */
async function usableField(target, { near, byMouse }) {
  return eventually(async () => {
    const field = await find(target, { near, purpose: "field" });
    const kind = await field.evaluate((each) =>
      each.isContentEditable ? "text" : each.matches("input, textarea, select") ? each.type : each.role,
    );
    const takesText = /^(text|textarea|number|email|password|search|tel|url)$/.test(kind);
    if (await field.evaluate((each) => __page.isDisabled(each))) throw new Error(`The field "${target}" is disabled.`);
    if (takesText && (await field.evaluate((each) => __page.isCovered(each))))
      throw new Error(`The field "${target}" is covered.`);
    if (takesText && !byMouse && (await field.evaluate((each) => each.readOnly)))
      throw new Error(`The field "${target}" is read-only.`);
    return { field, kind, takesText };
  });
}

/** Sets a field of any kind: text, a slider, a date, a colour, a checkbox or a drop-down. */
async function fill(target, value, options) {
  await act(async () => {
    const isDate = /^\d{4}-\d\d-\d\d/.test(value);
    const { field, kind, takesText } = await usableField(target, { ...options, byMouse: isDate });
    const opensACalendar = isDate && (await field.evaluate((each) => each.readOnly ?? each.localName !== "select"));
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
            each.dispatchEvent(new window.Event(type, { bubbles: true, composed: true }));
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
    } else if (takesText) {
      await field.focus();
      await page.keyboard.press("ControlOrMeta+a");
      if (await field.evaluate((each) => !each.matches("input"))) await tick(50); // An editor takes a moment to select.
      const text = await field.evaluate(
        (each, all) => (each.matches("input") ? __page.accepted(each, all) : all),
        value,
      );
      if (text !== null) await (text ? page.keyboard.insertText(text) : page.keyboard.press("Delete"));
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
  await act(async () => {
    const { field, kind } = await usableField(target, { ...options, byMouse: true });
    await choose(field, kind, option);
  });
}

async function choose(field, kind, option) {
  if (kind?.startsWith("select")) {
    const offered = await field.evaluate((each) =>
      [...each.options].map(({ label, disabled }) => (disabled ? null : label)),
    );
    const index = await field.evaluate((each, wanted) => __page.optionFor(each, wanted), option);
    if (typeof offered[index] !== "string")
      throw new Error(`There is no option "${option}" among ${JSON.stringify(offered.filter(Boolean))}.`);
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
      ? await placeOf(isNative ? await dropZone(goal) : goal)
      : await aim(destination, { dropping: true });
    await glide(device, start, end, goal ? 40 : 160);
    for (const pause of start.isPoint && !goal ? [16] : [100, 100, 100]) await device.move(end).then(() => tick(pause));
    await device.up();
  });
}

/** To drop on a column's heading is to drop on the list beneath it. */
async function dropZone(element) {
  return element.evaluateHandle((each) => {
    const heading = each.closest("h1, h2, h3, h4, h5, h6, header");
    const isBeneath = (other) => other.getBoundingClientRect().top >= heading.getBoundingClientRect().bottom - 1;
    for (const header of heading && !heading.closest("[draggable=true]") ? [heading, heading.parentElement] : [])
      for (let next = header; (next = next.nextElementSibling);)
        if (isBeneath(next)) return header !== heading && next.querySelector(heading.localName) ? each : next;
    return each;
  });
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
        dataTransfer.items.add(new window.File([new Uint8Array(bytes)], about.name, { type: about.mimeType }));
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
