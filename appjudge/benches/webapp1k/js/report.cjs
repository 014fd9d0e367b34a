// What appjudge reads back. Each line starts with a password, whose file is gone before any solution is loaded.

const { readFileSync, rmSync, writeSync } = require("node:fs");

const { stringify } = JSON;
const exit = process.reallyExit.bind(process);
const password = readFileSync(`${__dirname}/password`, "utf8");
rmSync(`${__dirname}/password`);

exports.tell = (report) => writeSync(1, `\n${password} ${stringify(report)}\n`);

exports.finish = (report) => {
  exports.tell(report);
  exit(0);
};
