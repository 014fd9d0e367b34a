"""Projects to test with. Each of `EXAMPLES` is a counter, and needs the real registry."""

import json

from appjudge import App

COMPONENT = """import { useState } from "react";
export default function App() {
  const [count, setCount] = useState(0);
  return <main><p>Count: {count}</p><button onClick={() => setCount(count + 1)}>Add</button></main>;
}
"""
MISTYPED = COMPONENT.replace("  return", "  const wrong: string = 1;\n  return")
VUE = """<script setup>import { ref } from "vue"; const count = ref(0);</script>
<template><p>Count: {{ count }}</p><button @click="count++">Add</button></template>"""
MOUNT = """import { createRoot } from "react-dom/client"; import App from "./App";
createRoot(document.getElementById("root")).render(<App />);"""
REACT = {"react": "^18", "react-dom": "^18"}


def app_of(files):
    return App({path: text.encode() for path, text in files.items()})


def manifest(dependencies=(), **scripts):
    return json.dumps({"dependencies": dict(dependencies), "scripts": scripts})


def shell(entry):
    return f'<!doctype html><title>Counter</title><div id="root"></div><script type="module" src="{entry}"></script>'


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


VITE_REACT = {
    "package.json": manifest(
        REACT | {"vite": "^5", "@vitejs/plugin-react": "^4", "typescript": "^5"}, dev="vite", build="tsc && vite build"
    ),
    "vite.config.mjs": """import react from "@vitejs/plugin-react"; export default { plugins: [react()] };""",
    "tsconfig.json": '{"compilerOptions": {"jsx": "react-jsx", "noEmit": true}}',
    "index.html": shell("/src/main.tsx"),
    "src/main.tsx": MOUNT + "await 0;",
    "src/App.tsx": MISTYPED,
}
NEXT_APP = {
    "next.config.js": "module.exports = { output: 'export' };",
    "app/layout.tsx": """import { Inter } from "next/font/google"; const inter = Inter({ subsets: ["latin"] });
export default ({ children }) => <html lang="en"><body className={inter.className}>{children}</body></html>;""",
    "app/page.tsx": '"use client";\n' + MISTYPED,
}
TYPES = {"typescript": "^5", "@types/react": "^18", "@types/node": "^20"}

EXAMPLES = {
    "vite-react": VITE_REACT,
    "vite-vue": {
        "package.json": manifest({"vue": "^3", "vite": "latest", "@vitejs/plugin-vue": "latest"}, dev="vite"),
        "vite.config.mjs": """import vue from "@vitejs/plugin-vue"; export default { plugins: [vue()] };""",
        "index.html": shell("/src/main.js"),
        "src/main.js": """import { createApp } from "vue"; import App from "./App.vue"; createApp(App).mount("#root");""",
        "src/App.vue": VUE,
        "App.html": shell("/a/page/that/does/not/build.js"),
    },
    "create-react-app": {
        "package.json": manifest(REACT | {"react-scripts": "5.0.1"}, start="react-scripts start"),
        "public/index.html": '<!doctype html><link rel="icon" href="%PUBLIC_URL%/favicon.ico"><div id="root"></div>',
        "src/index.js": MOUNT,
        "src/App.js": COMPONENT,
    },
    "next-13": {"package.json": manifest(REACT | TYPES | {"next": "13.5.1"}, dev="next dev"), **NEXT_APP},
    "next-14": {"package.json": manifest(REACT | TYPES | {"next": "^14"}, dev="next dev"), **NEXT_APP},
    "next-16": {
        "package.json": manifest({"react": "^19", "react-dom": "^19", "next": "^16"}, dev="next dev"),
        **NEXT_APP,
    },
    "vite-and-express": {
        **under("client", VITE_REACT),
        "client/vite.config.mjs": """import react from "@vitejs/plugin-react";
export default { plugins: [react()], server: { proxy: {
  "/api": { target: "http://localhost:5000", rewrite: (path) => path.replace(/^\\/api/, "") } } } };""",
        "client/src/App.tsx": COMPONENT.replace(
            "setCount(count + 1)", "fetch('/api/add', { method: 'POST' }).then((r) => r.json()).then(setCount)"
        ),
        "server/package.json": manifest({"express": "^4"}, start="node index.js"),
        "server/index.js": """let count = 0;
require("express")().post("/add", (_, response) => response.json(++count)).listen(process.env.PORT || 5000);""",
    },
    "react-component": {
        "Counter.jsx": """import { Plus } from "lucide-react";
function Counter() {
  const [count, setCount] = useState(0);
  return <main className="p-8 bg-blue-100"><p>Count: {count}</p><p className="hidden">Count: 9</p>
    <button onClick={() => setCount(count + 1)}><Plus />Add</button></main>;
}"""
    },
    "vue-component": {"App.vue": VUE},
}
