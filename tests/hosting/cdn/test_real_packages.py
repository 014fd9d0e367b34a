"""Real libraries at work in a page."""

import pytest

from appjudge.hosting.cdn.modes import open_cdn
from tests.helpers import step

pytestmark = pytest.mark.registry

REACT = """<div id=root></div><script type=module>
import React, { useState } from "https://esm.sh/react@18.2.0";
import { createRoot } from "https://esm.sh/react-dom@18.2.0/client";
import { Check } from "https://cdn.jsdelivr.net/npm/lucide-react@0.263.1/+esm";
const App = () => React.createElement("p", null, useState("It works")[0], React.createElement(Check));
createRoot(root).render(React.createElement(App))</script>"""
IMPORT_MAP = """<script type=importmap>{"imports": {"preact": "https://unpkg.com/preact@10.19.3/dist/preact.module.js"}}</script>
<script type=module>import { render } from "preact"; import { html } from "https://esm.sh/htm@3.1.1/preact?external=preact";
import { useState } from "https://esm.sh/*preact@10.19.3/hooks";
render(html`<${() => useState("It works")[0]} />`, document.body)</script>"""
THREE = """<script type=module>import * as THREE from "https://cdn.skypack.dev/three@0.128.0";
import { CSS2DObject } from "https://cdn.skypack.dev/three@0.128.0/examples/jsm/renderers/CSS2DRenderer.js";
if (new CSS2DObject(document.createElement("p")) instanceof THREE.Object3D) document.body.append("It works")</script>"""
COMMON_JS = """<script type=module>import _, { capitalize } from "https://esm.run/lodash@4.17.21";
document.body.append(capitalize(_.trim(" it works ")))</script>"""
TAILWIND = """<script src="https://cdn.tailwindcss.com"></script><script>tailwind.config = {theme: {extend: {colors: {own: "#010203"}}}}</script>
<p id=p class="text-own">Text</p><script>setInterval(() => getComputedStyle(p).color == "rgb(1, 2, 3)" && (p.textContent = "It works"), 50)</script>"""
MATHJAX = r"""<script>MathJax = {startup: {pageReady: () => MathJax.startup.defaultPageReady().then(() =>
document.querySelector("mjx-menclose") && document.body.append("It works"))}}</script>
<script async src="https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js"></script><p>\(\cancel{x}\)</p>"""


@pytest.mark.parametrize(
    "html",
    [REACT, IMPORT_MAP, THREE, COMMON_JS, TAILWIND, MATHJAX],
    ids=["react", "import-map", "three", "commonjs", "tailwind", "mathjax"],
)
async def test_a_real_library_works(take, html):
    async with open_cdn("npm") as cdn:
        visit = await take(html, step("expect", text="It works"), cdn=cdn)
    assert visit.statuses == ["ok"]
    assert visit.results[0].doubt is None


async def test_a_module_that_needs_nodes_globals_casts_doubt(take):
    html = """<p>App</p><script type=module>import bufferFrom from "https://esm.sh/buffer-from@1.1.2"; bufferFrom("a")</script>"""
    async with open_cdn("npm") as cdn:
        visit = await take(html, step("expect", text="never"), cdn=cdn)
    assert "Buffer is not defined" in visit.results[0].doubt
