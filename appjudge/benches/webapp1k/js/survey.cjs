// Reads the test files in tests.json without running them, and writes what each imports to survey.json.

const fs = require("node:fs");
const { isBuiltin } = require("node:module");
const { parse } = require("@babel/parser");

const isInstalled = (name) => isBuiltin(name) || fs.existsSync(`node_modules/${name.match(/^(@[^/]*\/)?[^/]*/)[0]}`);

function survey(code) {
  try {
    const { body } = parse(code, { sourceType: "module", plugins: ["jsx", "flow"] }).program;
    const names = body.filter(({ type }) => type === "ImportDeclaration").map(({ source }) => source.value);
    const files = names.filter((name) => name.startsWith("."));
    return { files, lacking: names.filter((name) => !files.includes(name) && !isInstalled(name)) };
  } catch (error) {
    if (error instanceof SyntaxError) return { error: error.message };
    throw error;
  }
}

fs.writeFileSync("survey.json", JSON.stringify(JSON.parse(fs.readFileSync("tests.json")).map(survey)));
