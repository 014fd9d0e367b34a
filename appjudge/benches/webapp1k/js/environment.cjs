// Jest's jsdom environment, with time limits that a busy machine cannot use up.

const { performance } = require("node:perf_hooks");
const JsdomEnvironment = require("jest-environment-jsdom");
const { finish, tell } = require("./report.cjs");

const JESTS_DEFAULT_MS = 5000;
const FILE_MS = 1000 * process.env.TIME_LIMIT;

// Returns a function for the time since now that was spent working or asleep, and not waiting for a processor.
function stopwatch() {
  const [start, cpu, loop] = [performance.now(), process.cpuUsage(), performance.eventLoopUtilization()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    const own = (user + system) / 1000 + performance.eventLoopUtilization(loop).idle;
    return Math.min(own, performance.now() - start); // Several threads may have worked at once.
  };
}

function limit(what, milliseconds) {
  const elapsed = stopwatch();
  return setInterval(() => elapsed() > milliseconds && finish({ late: `${what} took over ${milliseconds / 1000} s` }), 100);
}

module.exports = class extends JsdomEnvironment {
  handleTestEvent({ name, test }, state) {
    if (name === "setup") {
      // The solution is loaded before the tests are declared, and could put its own in place of these.
      for (const global of ["test", "it", "describe", "expect"]) {
        Object.defineProperty(this.global, global, { value: this.global[global], writable: false, configurable: false });
      }
      limit("its tests", FILE_MS);
      tell({});
    } else if (name === "test_fn_start") {
      this.timer = limit(`the test "${test.name.slice(0, 200)}"`, test.timeout ?? JESTS_DEFAULT_MS);
      test.timeout = state.testTimeout;
    } else if (name === "test_fn_success" || name === "test_fn_failure") {
      clearInterval(this.timer);
    }
  }
};
