// Builds a Next project with its own Next. Where it can, it compiles without rendering pages ahead of time, as the
// development server does: that would fix the date in them, and stop at errors that no visitor would meet.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

const help = spawnSync("next", ["build", "--help"], { encoding: "utf8" }).stdout ?? "";
const offered = (flag, ...values) => (help.includes(flag) ? [flag, ...values] : []);

const pages = ["pages", "src/pages"].filter(fs.existsSync).flatMap((folder) =>
  fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
const mustRender = pages.some((file) => /\.[jt]sx?$/.test(file) && fs.readFileSync(file).includes("getStaticProps"));

// Turbopack cannot be given stand-ins for fonts, and leaves links in its output.
const always = [...offered("--webpack"), ...offered("--no-lint")];
const build = (...flags) => spawnSync("next", ["build", ...always, ...flags], { stdio: "inherit" }).status;

let status = build(...(mustRender ? [] : offered("--experimental-build-mode", "compile")));
if (status === 0 && !mustRender && help.includes("generate-env")) {
  status = build("--experimental-build-mode", "generate-env");
}
fs.rmSync(".next/cache", { recursive: true, force: true });
process.exit(status ?? 1);
