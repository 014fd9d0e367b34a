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

const proxies = (rules = {}) =>
  Object.entries(rules).map(([pattern, rule]) => {
    const prefix = pattern.replace(/^\^/, "").match(/^[\w/.-]*?(?=\.[*+]|[^\w/.-]|$)/)[0];
    const target = new URL(rule.target ?? rule, "http://localhost");
    const rewritten = rule.rewrite?.(`${prefix}/x`).replace(/\/x$/, "") ?? prefix;
    return { prefix, target: target.origin + target.pathname.replace(/\/$/, "") + rewritten };
  });

// These check types and style, which the development server only reports.
const withoutCheckers = {
  name: "appjudge",
  configResolved: ({ plugins }) => {
    for (const plugin of plugins.filter(({ name }) => /checker|eslint/.test(name))) {
      for (const hook of ["buildStart", "buildEnd", "transform"]) delete plugin[hook];
    }
  },
};

const build = (input) =>
  vite.build({
    ...chosen,
    logLevel: "warn",
    plugins: [withoutCheckers],
    build: {
      outDir: path.join(out, "site"),
      emptyOutDir: true,
      target: "esnext",
      minify: false,
      cssMinify: false,
      sourcemap: false,
      reportCompressedSize: false,
      chunkSizeWarningLimit: Infinity,
      ...(input && { rollupOptions: { input } }),
    },
  });

try {
  const own = await vite.resolveConfig({ ...chosen, logLevel: "silent" }, "build", "production", "production");
  // The development server shows every page, where a build takes only index.html. A stray page may not compile.
  const pages = own.build.rollupOptions?.input ? [] : pagesIn(own.root, own.publicDir);
  const hasOthers = pages.length > 1 && pages.includes(path.join(own.root, "index.html"));
  if (hasOthers) await build(pages).catch((error) => (console.error(error.message), build()));
  else await build();
  fs.writeFileSync(path.join(out, "proxy.json"), JSON.stringify(proxies(own.server.proxy)));
  process.exit(0);
} catch (error) {
  console.error([`Error: ${error.message}`, error.id, error.frame].filter(Boolean).join("\n"));
  process.exit(1);
}
