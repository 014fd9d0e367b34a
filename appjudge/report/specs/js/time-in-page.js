/** Runs in each document. Seeds its random numbers, and keeps its timers and animations on the test's clock. */
function keepTime(seed) {
  if (window.__time) return;
  let state; // Mulberry32.
  Math.random = () => {
    state = ((state ?? Math.imul(seed + 1, 0x9e3779b1) + performance.now()) + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), 1 | state);
    bits = (bits + Math.imul(bits ^ (bits >>> 7), 61 | bits)) ^ bits;
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  crypto.getRandomValues = (array) => {
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).forEach(
      (_, at, all) => (all[at] = Math.random() * 256),
    );
    return array;
  };
  crypto.randomUUID = () =>
    "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => ((Math.random() * 16) | 0).toString(16));

  const clock = { setTimeout, setInterval, clearTimeout, requestAnimationFrame };
  const due = new Map(); // The short one-off timers, which the page is given time to finish.
  let fired = {};
  let frames = {};
  const run = (callback, values) => {
    try {
      typeof callback === "function" ? callback(...values) : (0, eval)(callback);
    } catch (error) {
      reportError(error); // As a real timer would. Playwright's clock would throw it at the test.
    }
  };
  window.setTimeout = (callback, delay, ...values) => {
    const source = `${delay} ${callback}`;
    const isLoop = fired.at === performance.now() && (fired.source === source || fired.source === "interval");
    const id = clock.setTimeout(() => {
      due.delete(id);
      fired = { source, at: performance.now() };
      run(callback, values);
    }, delay);
    if (!isLoop && !(delay > 1500)) due.set(id, performance.now() + (Number(delay) || 0));
    return id;
  };
  window.setInterval = (callback, delay, ...values) =>
    clock.setInterval(
      () => {
        fired = { source: "interval", at: performance.now() };
        run(callback, values);
      },
      Math.max(4, Number(delay) || 0),
    );
  window.clearTimeout = window.clearInterval = (id) => void (due.delete(id), id >= 1e12 && clock.clearTimeout(id));
  window.requestAnimationFrame = (callback) => {
    frames = {
      since: performance.now() - frames.last <= 50 ? frames.since : performance.now(),
      last: performance.now(),
    };
    return clock.requestAnimationFrame((time) => run(callback, [time]));
  };
  addEventListener("pointerdown", () => (fired = {}), true);

  let computing = 0;
  for (const name of window.SubtleCrypto ? ["deriveBits", "deriveKey", "generateKey"] : []) {
    const compute = crypto.subtle[name].bind(crypto.subtle);
    crypto.subtle[name] = (...values) => (computing++, compute(...values).finally(() => computing--));
  }

  const running = () => document.getAnimations().filter((each) => each.playState === "running");
  const timeLeft = (animation) => Math.ceil(animation.effect.getComputedTiming().endTime - animation.currentTime);
  window.__time = {
    async animate(elapsed) {
      const animations = running().filter((each) => each.timeline instanceof DocumentTimeline);
      for (const each of animations) each.currentTime = Math.max(each.currentTime, 0) + elapsed * each.playbackRate;
      if (animations.some((each) => each.playState === "finished")) await window.__realFrame();
    },
    isComputing: () => computing > 0,
    nextAnimationEnd: () => Math.min(1e12, ...running().map(timeLeft)),
    /** Without `timers`, a new message is not left to fade out either. */
    unsettledFor(timers) {
      const [now, isGame] = [performance.now(), document.querySelector("canvas")?.checkVisibility()];
      const isDrawing = !isGame && now - frames.last < 16 && now - frames.since < 2000;
      const fadesAMessage = ({ effect }) =>
        effect.getKeyframes().at(-1)?.opacity === "0" && __page.messagesIn(effect.target).length;
      const animations = running()
        .filter((each) => timers || !fadesAMessage(each))
        .map(timeLeft)
        .filter((left) => left <= 2000);
      const delays = [...(timers ? due.values() : [])].map((time) => Math.max(1, Math.ceil(time - now)));
      return Math.max(
        isDrawing ? Math.ceil(Math.min(Math.max((now - frames.since) / 2, 32), 250)) : 0,
        ...animations,
        ...delays,
      );
    },
  };
}
