// Makes one entry point of an npm package into an ES module, and prints the result as JSON.
//
//     node bundle.cjs ESBUILD_FOLDER PROGRAM_FOLDER PACKAGE_FOLDER ./ENTRY
//
// The package is untrusted: none of its code is run, and no file outside it is included.

const fs = require("node:fs");
const { isBuiltin } = require("node:module");
const path = require("node:path");

const [esbuildFolder, programFolder, folder, entry] = process.argv.slice(2);
const program = path.join(programFolder, process.platform === "win32" ? "esbuild.exe" : "bin/esbuild");
fs.chmodSync(program, 0o755); // Packages are unpacked without their permissions.
process.env.ESBUILD_BINARY_PATH = program;
const esbuild = require(esbuildFolder);
const root = fs.realpathSync(folder);
const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"));
const declared = { ...manifest.dependencies, ...manifest.peerDependencies, [manifest.name]: true };

const EXTERNAL = "appjudge-import:"; // modules.py puts a URL in its place.
const OURS = { pluginData: "ours" };
const stubs = new Set();

const inside = (file) => file.startsWith(root + path.sep);
const relative = (file) => path.relative(root, file).replaceAll(path.sep, "/");
const packageOf = (specifier) => specifier.match(/^(@[^/]+\/)?[^/]*/)[0];

// A file's own name comes first, since it is what the one URL of a module is made from.
async function locate(build, subpath) {
  const literal = path.join(root, subpath);
  if (inside(literal) && fs.statSync(literal, { throwIfNoEntry: false })?.isFile()) return literal;
  for (const specifier of [path.posix.join(manifest.name, subpath).replace(/\/$/, ""), subpath]) {
    const found = await build.resolve(specifier, { ...OURS, kind: "import-statement", resolveDir: root });
    if (inside(found.path)) return found.path;
  }
}

function external(specifier, kind) {
  if (kind === "require-call") return { path: specifier, namespace: "required" };
  return { path: EXTERNAL + specifier, external: true };
}

async function resolve(build, found, { path: specifier, kind, resolveDir, importer, namespace, pluginData }) {
  if (pluginData === OURS.pluginData) return;
  if (kind === "entry-point") {
    [found.file, found.main] = [await locate(build, entry), await locate(build, "./")];
    return { path: found.file ?? "absent", namespace: found.file ? "file" : "stub" };
  }
  if (namespace === "required") return { path: specifier, namespace: "imported" };
  if (namespace === "imported") return external(specifier, kind);
  if (/^(https?|data):/.test(specifier)) return { external: true };

  const local = await build.resolve(specifier, { ...OURS, kind, resolveDir, importer });
  const isBare = !/^[./#]/.test(specifier);
  // The `browser` field may put nothing, or a file of the package's own, in the place of a name.
  const replacement = isBare ? manifest.browser?.[specifier] : undefined;
  if (replacement === false) return { path: specifier, namespace: "stub" };
  if (inside(local.path) && (!isBare || replacement)) {
    return local.path === found.main && found.main !== found.file ? external(manifest.name, kind) : undefined;
  }
  // A `require` is often of something optional, but an `import` is needed whether or not it was declared.
  const isNeeded = kind !== "require-call" && !isBuiltin(specifier);
  if (isBare && (Object.hasOwn(declared, packageOf(specifier)) || isNeeded)) return external(specifier, kind);
  stubs.add(specifier);
  return { path: specifier, namespace: "stub" };
}

const plugin = (found) => ({
  name: "package",
  setup(build) {
    build.onResolve({ filter: /./ }, (request) => resolve(build, found, request));
    build.onLoad({ filter: /./, namespace: "stub" }, () => ({ contents: "module.exports = {};" }));
    // A `require` cannot wait for a URL, so it reads a module that has imported it beforehand.
    build.onLoad({ filter: /./, namespace: "required" }, (module) => ({
      contents: `const { all } = require(${JSON.stringify(module.path)});
        module.exports = all["module.exports"] ?? { __esModule: true, ...all };`,
    }));
    build.onLoad({ filter: /./, namespace: "imported" }, (module) => ({
      contents: `export * as all from ${JSON.stringify(module.path)};`,
    }));
  },
});

// Only running CommonJS would tell its exports, so every word that could name one is exported.
function withNamedExports(code) {
  const words = /\.([a-z_$][\w$]*) = |^\s*([a-z_$][\w$]*)(?:[:(,]|$)|"([a-z_$][\w$]*)"|[{,] ([a-z_$][\w$]*)(?=[:,]| })/gim;
  const names = new Set([...code.matchAll(words)].map((match) => match.slice(1).find(Boolean)));
  for (const name of ["default", "__esModule"]) names.delete(name);
  return [
    code.replace(/^export default (?=require_[\w$]+\(\);$)/m, "const $module = "),
    "const $pick = (name) => { try { return $module[name]; } catch {} };",
    'export default $pick("__esModule") && "default" in $module ? $module.default : $module;',
    'export { $module as "module.exports" };',
    ...[...names].map((name, index) => `const $e${index} = $pick("${name}"); export { $e${index} as ${name} };`),
  ].join("\n");
}

async function bundle() {
  const found = {};
  const { outputFiles, metafile } = await esbuild.build({
    entryPoints: ["entry"],
    absWorkingDir: root,
    bundle: true,
    write: false,
    metafile: true,
    format: "esm",
    platform: "browser",
    mainFields: ["module", "browser", "main"],
    tsconfigRaw: {},
    define: { "process.env.NODE_ENV": '"production"', "process.env": "{}", global: "globalThis" },
    loader: { ".css": "empty" },
    logLevel: "silent",
    plugins: [plugin(found)],
  });
  if (!found.file) return { absent: true };
  const file = relative(found.file);
  const isCommonJs = metafile.inputs[file].format === "cjs";
  return {
    file,
    code: isCommonJs ? withNamedExports(outputFiles[0].text) : outputFiles[0].text,
    has_default: Object.values(metafile.outputs)[0].exports.includes("default"),
    stubs: [...stubs].sort(),
  };
}

bundle()
  .catch((failure) => {
    if (!failure.errors) throw failure;
    return { error: failure.errors[0].text.replaceAll(root, "") };
  })
  .then((result) => console.log(JSON.stringify(result)));
