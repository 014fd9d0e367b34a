// Runs before Playwright's clock replaces these, and before any script of the app.
// In a tab that the app opens, init scripts may run twice.
if (!globalThis.__appjudge) {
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
}
