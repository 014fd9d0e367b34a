// Runs the one test file in src/, with the settings that `react-scripts test` would give Jest.

const path = require("node:path");
const { finish } = require("./report.cjs");

const MOST_CHARACTERS = 6000;

Object.assign(process.env, { BABEL_ENV: "test", NODE_ENV: "test", PUBLIC_URL: "" });

const scripts = path.dirname(require.resolve("react-scripts/package.json"));
const usual = require("react-scripts/scripts/utils/createJestConfig")((file) => path.join(scripts, file), process.cwd());
const config = {
  ...usual,
  testEnvironment: require.resolve("./environment.cjs"),
  testTimeout: 2 ** 31 - 1, // The environment keeps the time.
  transformIgnorePatterns: [...usual.transformIgnorePatterns, "<rootDir>/harness/"],
  reporters: [],
  watchPlugins: [],
};
const options = { config: JSON.stringify(config), runInBand: true, silent: true, watchman: false, ci: true };

require("@jest/core")
  .runCLI(options, [process.cwd()])
  .then(({ results }) => {
    const [{ testResults, testExecError, failureMessage }] = results.testResults;
    finish({
      tests: testResults.length,
      passed: testResults.filter(({ status }) => status === "passed").length,
      crashed: Boolean(testExecError),
      output: (failureMessage ?? "").replace(/^ +at .*(node_modules|node:).*\n?/gm, "").slice(0, MOST_CHARACTERS),
    });
  });
