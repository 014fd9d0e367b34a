// Builds a project with its own Vite and settings, into what its development server would have shown.
// It takes the arguments of `vite`, and writes .appjudge/site and .appjudge/proxy.json.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  strict: false,
  options: { config: { type: "string", short: "c" }, mode: { type: "string", short: "m" } },
});
const folder = positionals.find((name) => fs.statSync(name, { throwIfNoEntry: false })?.isDirectory());
const chosen = { root: folder, configFile: values.config, mode: values.mode };
const out = path.resolve(".appjudge");

const manifest = createRequire(path.resolve("package.json")).resolve("vite/package.json");
const vite = await import(pathToFileURL(path.join(path.dirname(manifest), "dist/node/index.js")));

const pagesIn = (directory, skipped) =>
  fs.readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(directory, entry.name);
    if (/^(\.|node_modules$|dist$)/.test(entry.name) || file === skipped) return [];
    return entry.isDirectory() ? pagesIn(file, skipped) : file.endsWith(".html") ? [file] : [];
  });

// The development server shows every page, where a build takes only index.html. Those that nothing mentions are
// left out, so that a stray one cannot break the build.
function pages({ root, publicDir }) {
  const all = pagesIn(root, publicDir);
  const found = new Set([path.join(root, "index.html")]);
  const scripts = [root, path.join(root, "src")].filter(fs.existsSync).flatMap((directory) =>
    fs.readdirSync(directory).filter((name) => /\.[jt]sx?$/.test(name)).map((name) => path.join(directory, name)),
  );
  const text = [...all, ...scripts].map((file) => fs.readFileSync(file, "utf8")).join("\n");
  for (const file of all) {
    if (text.includes(path.basename(file.replace(/\/index\.html$|\.html$/, "")))) found.add(file);
  }
  return [...found];
}

const proxies = (rules = {}) =>
  Object.entries(rules).map(([pattern, rule]) => {
    const prefix = pattern.replace(/^\^/, "").match(/^[\w/.-]*?(?=\.[*+]|[^\w/.-]|$)/)[0];
    const target = new URL(rule.target ?? rule, "http://localhost");
    const rewritten = rule.rewrite?.(`${prefix}/x`).replace(/\/x$/, "") ?? prefix;
    return { prefix, target: target.origin + target.pathname.replace(/\/$/, "") + rewritten };
  });

try {
  const own = await vite.resolveConfig({ ...chosen, logLevel: "silent" }, "build", "production", "production");
  await vite.build({
    ...chosen,
    logLevel: "warn",
    build: {
      outDir: path.join(out, "site"),
      emptyOutDir: true,
      target: "esnext",
      minify: false,
      cssMinify: false,
      sourcemap: false,
      reportCompressedSize: false,
      chunkSizeWarningLimit: Infinity,
      ...(own.build.rollupOptions?.input ? {} : { rollupOptions: { input: pages(own) } }),
    },
    plugins: [
      {
        // It checks types, which the development server only reports.
        name: "appjudge",
        configResolved: ({ plugins }) => {
          for (const plugin of plugins.filter(({ name }) => /checker|eslint/.test(name))) {
            for (const hook of ["buildStart", "buildEnd", "transform"]) delete plugin[hook];
          }
        },
      },
    ],
  });
  fs.writeFileSync(path.join(out, "proxy.json"), JSON.stringify(proxies(own.server.proxy)));
  process.exit(0);
} catch (error) {
  console.error([`Error: ${error.message}`, error.id, error.frame].filter(Boolean).join("\n"));
  process.exit(1);
}
