// Settings for source that came with none. What is installed says what it needs.

import fs from "node:fs";
import path from "node:path";
import { transformWithEsbuild } from "vite";

const plugin = async (name, ...values) =>
  fs.existsSync(`node_modules/${name}`) ? [(await import(name)).default(...values)] : [];

const jsxInJs = {
  name: "jsx-in-js",
  enforce: "pre",
  transform: (code, id) =>
    /\.js$/.test(id) && !id.includes("node_modules")
      ? transformWithEsbuild(code, id, { loader: "jsx", jsx: "automatic" })
      : null,
};

const hasOwn = (tool) => fs.readdirSync(".").some((name) => name.startsWith(`${tool}.config.`));
const tailwind = hasOwn("tailwind") ? [] : [{ content: ["./*.{html,js,jsx,ts,tsx,vue}", "./!(node_modules)/**"] }];

export default {
  plugins: [jsxInJs, ...(await plugin("@vitejs/plugin-vue"))],
  esbuild: { jsx: "automatic" },
  resolve: { alias: { "@": path.resolve(fs.existsSync("src") ? "src" : ".") } },
  css: { postcss: { plugins: await plugin("tailwindcss", ...tailwind) } },
};
