// Runs before Playwright's clock replaces these, and before any script of the app.
Object.defineProperty(globalThis, "__appjudge", {
  value: {
    native: {
      now: performance.now.bind(performance),
      setTimeout: setTimeout.bind(globalThis),
      clearTimeout: clearTimeout.bind(globalThis),
      requestAnimationFrame: requestAnimationFrame.bind(globalThis),
      log: console.debug.bind(console),
      stringify: JSON.stringify,
    },
  },
});
