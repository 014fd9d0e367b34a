// Writes the result of each test in the format that specs.py reads.
const { writeFileSync } = require("node:fs");
const { basename } = require("node:path");
const { stripVTControlCharacters } = require("node:util");

const headline = (error) => stripVTControlCharacters(error?.message ?? "").trim().split("\n")[0].slice(0, 300).toWellFormed();

module.exports = class {
  errors = [];

  onBegin(_, suite) {
    this.suite = suite;
  }

  onError(error) {
    this.errors.push(headline(error));
  }

  onEnd() {
    const tests = (this.suite?.allTests() ?? []).map((test) => {
      const [, , file, ...titles] = test.titlePath();
      return {
        file: basename(file),
        title: titles.join(" > "),
        passed: test.ok(),
        error: headline(test.results.at(-1)?.error),
      };
    });
    writeFileSync(`${process.env.TMPDIR}/report.json`, JSON.stringify({ tests, errors: this.errors }));
  }

  printsToStdio() {
    return false;
  }
};
