"""Making a Vite project of source that came without one, such as a bare React component."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from appjudge.base import listing
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.packages import NAME, Package
from appjudge.tasks.app import App

_CODE = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue")
# The versions that models most often write for. Any other package is taken at its latest.
_VERSIONS = {
    "vite": "6", "react": "18", "react-dom": "18", "react-router-dom": "6", "recharts": "2", "lucide-react": "0",
    "@react-three/fiber": "8", "@react-three/drei": "9", "react-leaflet": "4", "tailwindcss": "3",
    "vue": "3", "vue-router": "4", "@vitejs/plugin-vue": "5", "express": "4", "next": "14",
}  # fmt: skip
_BUILT_IN = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|crypto|dgram|dns|events|fs|http2?|https|module|net|os|path"
    "|perf_hooks|process|punycode|querystring|readline|stream|string_decoder|timers|tls|tty|url|util|v8|vm"
    "|worker_threads|zlib"
)
_IMPORT = re.compile(
    r"""(?:^[ \t]*(?:import|export)\b[\w\s{},*$]*?\bfrom\s*|^[ \t]*import\s*|\b(?:require|import)\(\s*)"""
    r"""["']([^"'\n]+)""",
    re.MULTILINE,
)
_MOUNTS = re.compile(r"\bcreateRoot\(|\bReactDOM\.render\(|\bcreateApp\(")
_DECLARES = re.compile(r"^(?:export +)?(?:function|class|const) +([A-Z]\w*[a-z]\w*)\b(?! *= *[\[{'\"\d])", re.M)
_UTILITY = re.compile(r"[\s\"'`](?:(?:bg|text|border)-[a-z]+-\d{2,3}|[mp][xytb]?-\d+|items-center|min-h-screen)\b")


def template(name: str) -> bytes:
    return Path(__file__).with_name("scaffold").joinpath(name).read_bytes()


def code_in(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: content.decode(errors="replace") for path, content in files.items() if path.endswith(_CODE)}


def imported_packages(code: Iterable[str], more: Iterable[str] = ()) -> dict[str, str]:
    """The packages that the code imports, each with the version that it was likely written for."""
    targets = (target for text in code for target in _IMPORT.findall(text))
    names = {name[0] for target in targets if (name := re.match(rf"{NAME}(?=/|$)", target))}
    return {name: _VERSIONS.get(name, "latest") for name in sorted({*names, *more}) if not _BUILT_IN.fullmatch(name)}


def scaffold(app: App, package: Package) -> tuple[dict[str, bytes], Package]:
    """The files of a project that shows the source, and its package. What the source has of its own is kept."""
    code = code_in(app.files)
    text = "\n".join(code.values())
    if any(path.endswith(".svelte") for path in app.files):
        raise Failure("limit", "it is Svelte source with no package.json, which appjudge cannot make a project of")
    kit = {name for name in _IMPORT.findall(text) if name.startswith("@/components/ui/")}
    if kit and not any("components/ui/" in path for path in app.files):
        raise Failure("limit", f"it takes for granted components that appjudge cannot supply: {listing(sorted(kit))}")

    is_vue = any(path.endswith(".vue") for path in code)
    is_react = not is_vue and (any(path.endswith("sx") for path in code) or "react" in imported_packages([text]))
    styles = [path for path in app.files if path.endswith(".css")]
    has_directives = any(b"@tailwind" in app.files[path] for path in styles)
    wants_tailwind = not (has_directives or app.entry) and len(set(_UTILITY.findall(text))) >= 2
    tools = ["vite", *["vue", "@vitejs/plugin-vue"] * is_vue, *["react", "react-dom"] * is_react]
    tools += ["tailwindcss"] * (has_directives or wants_tailwind)

    files = {**app.files, "appjudge.config.mjs": template("vite.config.mjs")}
    files.setdefault("package.json", b"{}")
    page = files.pop(app.entry) if app.entry else template("index.html")
    if not re.search(rb"<script[^>]+type=.?module", page):
        first = ["react-globals.js"] * is_react + ["tailwind.css"] * wants_tailwind
        files |= {f"appjudge-{name}": template(name) for name in first}
        unused = [path for path in styles if posixpath.basename(path) not in text + page.decode(errors="replace")]
        modules = [*(f"appjudge-{name}" for name in first), *unused, _entry(files, code, is_vue=is_vue)]
        files["appjudge-entry.js"] = "".join(f'import "./{path}";\n' for path in modules).encode()
        page = page.replace(b"%PUBLIC_URL%", b"") + b'<script type="module" src="/appjudge-entry.js"></script>'
    elif app.entry and (folder := posixpath.dirname(app.entry)):
        raise Failure("limit", f"it has no package.json, so appjudge cannot tell how to build {folder}/")
    files["index.html"] = page
    return files, replace(package, wanted=imported_packages([text], tools) | dict(package.wanted))


def _entry(files: dict[str, bytes], code: Mapping[str, str], *, is_vue: bool) -> str:
    """The module that mounts the app. If none does, one is added that mounts the top component."""
    if mounting := [path for path, text in code.items() if _MOUNTS.search(text)]:
        return mounting[0]

    def stem(path: str) -> str:
        return posixpath.splitext(posixpath.basename(path))[0]

    targets = (target for text in code.values() for target in _IMPORT.findall(text))
    imported = {stem(target) for target in targets if target.startswith((".", "@/")) and not target.endswith("css")}
    tops = [path for path in code if stem(path) not in imported and not re.search(r"\.(config|test|d)\.", path)]
    tops = [path for path in tops if stem(path).lower() == "app"] or tops
    if len(tops) != 1:
        raise Failure("limit", f"appjudge cannot tell which of {listing(tops or code)} is the app")
    top = tops[0]
    if not is_vue and not re.search(r"\bexport\s+default\b|\bas default\b", code[top]):
        if not (names := _DECLARES.findall(code[top])):
            raise Failure("limit", f"appjudge cannot tell what in {top} to show")
        files[top] += f"\nexport default {'App' if 'App' in names else names[-1]};\n".encode()
    files["appjudge-mount.js"] = template("vue.js" if is_vue else "react.js").replace(b"COMPONENT", top.encode())
    return "appjudge-mount.js"
