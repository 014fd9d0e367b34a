"""How to build and start a project, worked out from its files alone.

The aim is what `npm run dev` would have shown, so an error that only a production build raises does not stop it.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from appjudge.base import Frozen, listing
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.packages import NAME, Folder, Package, read_package
from appjudge.hosting.projects.scaffold import code_in, imported_packages, scaffold, template
from appjudge.tasks.app import App
from appjudge.tasks.readers.fences import blocks_in

MAX_PACKAGES = 8
SCRIPTS = "$APPJUDGE_SCRIPTS"
"""The placeholder in a command for the folder of our own scripts."""
VITE_OUTPUT = ".appjudge"

_FRAMEWORKS = re.compile(r"nuxt|astro|@sveltejs/kit|@remix-run/dev|@react-router/dev|@solidjs/start|@tanstack/.*start")
_RUNS_A_SERVER = re.compile(
    r"(?<![\w./-])(?:(?:node|nodemon|tsx|ts-node|ts-node-dev|json-server) [^\"'&|;]++|nodemon$|nest start)(?!&&)"
)
_RUNS_SEVERAL = re.compile(r"concurrently|(?<![&>])&(?!&)")
_SERVES_FILES = re.compile(
    r"(?:npx (?:-y )?)?(?:serve|http-server|li[vt]e-server|open|echo|python3? -m http\.server)\b"
)
_CHECKS = re.compile(r"(^|[&;|] *)((?:npx )?(?:vue-tsc|tsc|svelte-check|eslint)\b[^&|;]*)")
_CRA = {"DISABLE_ESLINT_PLUGIN": "true", "TSC_COMPILE_ON_ERROR": "true", "GENERATE_SOURCEMAP": "false"}
_NEXT = {"NEXT_TELEMETRY_DISABLED": "1", "NEXT_FONT_GOOGLE_MOCKED_RESPONSES": f"{SCRIPTS}/next-fonts.cjs"}


class Command(Frozen):
    line: str
    folder: Folder = ""
    environment: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    files: Mapping[str, bytes]
    """The source, with what we add to it."""
    packages: Sequence[Package] = ()
    steps: Sequence[Command] = ()
    front: str | None = None
    """The folder whose static pages are to be shown. None if the server makes the pages."""
    server: Command | None = None
    guessed: bool = False
    """Whether we chose the versions of its packages."""


def recipe_for(app: App) -> Recipe:
    if app.foreign_servers:
        raise Failure(
            "limit", f"its server, {app.foreign_servers[0]}, is not in JavaScript, and appjudge runs no other"
        )
    packages = _packages(app)
    if guessed := not packages:
        wanted = imported_packages(code_in(app.files).values())
        packages = [Package("", wanted if app.node_servers or "next" in wanted else {})]
    packages[0] = replace(packages[0], wanted={**_installed_by_hand(app, packages), **packages[0].wanted})
    recipe = Recipe({**app.files, **_with_nonfatal_checks(app, packages)}, packages, guessed=guessed)

    fronts = [each for package in packages if (each := _bundled(recipe, package))]
    if len(fronts) > 1:
        folders = listing(each.steps[0].folder or "." for each in fronts)
        raise Failure("limit", f"it has several front ends ({folders}), and appjudge cannot tell which to open")
    if fronts and fronts[0].server:
        return fronts[0]
    if own := _own_server(app, packages):
        package, server = own
        recipe = fronts[0] if fronts else recipe
        # A build script at the top often only installs and builds the front end, which the recipe already does.
        is_done = recipe.front == package.folder or re.search(
            r"\bcd |--prefix| install", package.scripts.get("build", "")
        )
        steps = [*recipe.steps, *(() if is_done else _build_script(package))]
        if not fronts and any(path.endswith((".jsx", ".tsx", ".vue")) for path in app.files) and not steps:
            raise Failure("limit", "it has a server and components, but does not say how they are built")
        return replace(recipe, steps=steps, server=server)
    return fronts[0] if fronts else _by_its_scripts(app, recipe)


def _packages(app: App) -> list[Package]:
    """The topmost comes first."""
    paths = [path for path in app.files if posixpath.basename(path) == "package.json" and "node_modules/" not in path]
    if len(paths) > MAX_PACKAGES:
        raise Failure("limit", f"it has {len(paths)} package.json files, and a project may have {MAX_PACKAGES}")
    return [read_package(path, app.files[path]) for path in sorted(paths, key=lambda path: path.count("/"))]


def _installed_by_hand(app: App, packages: Sequence[Package]) -> dict[str, str]:
    """What the reply tells its reader to `npm install`, if the code uses it and no package.json has it."""
    commands = "\n".join(block.code for block in blocks_in(app.reply or "") if not block.path)
    lists = re.findall(r"\b(?:npm (?:install|i|add)|yarn add|pnpm add) ([^\n&;|#]+)", commands)
    named = (re.fullmatch(rf"({NAME})(?:@(.+))?", word) for line in lists for word in line.split())
    used = b"".join(app.files.values())
    return {
        match[1]: match[2] or imported_packages((), [match[1]]).get(match[1], "latest")
        for match in named
        if match and match[1].encode() in used and not any(match[1] in package.wanted for package in packages)
    }


def _with_nonfatal_checks(app: App, packages: Sequence[Package]) -> dict[str, bytes]:
    """The package.json files, changed so that a type checker or linter reports, but stops no script."""
    changed = {}
    for package in packages:
        scripts = {name: _CHECKS.sub(r"\1(\2 || true) ", script) for name, script in package.scripts.items()}
        if scripts != package.scripts:
            path = package.path("package.json")
            changed[path] = json.dumps(json.loads(app.files[path]) | {"scripts": scripts}).encode()
    return changed


def _bundled(recipe: Recipe, package: Package) -> Recipe | None:
    """The recipe for a package that uses a known build tool, such as Vite or Next."""
    folder, wanted, scripts = package.folder, package.wanted, " ".join(package.scripts.values())
    if "next" in wanted:
        if recipe.guessed and not any(re.search(r"(^|/)(app|pages)/", path) for path in recipe.files):
            raise Failure("limit", "it is written for Next, but is no whole project")
        return _next(recipe, package)
    if any(map(_FRAMEWORKS.fullmatch, wanted)):
        script = next((name for name in ("preview", "start") if name in package.scripts), "dev")
        return replace(recipe, steps=[Command(line="npm run build", folder=folder)], server=_script(package, script))
    if "react-scripts" in wanted and not re.search("craco|app-rewired", scripts):
        is_old = re.match(r"\D*[1-4]\b", wanted["react-scripts"])  # Its webpack hashes with MD4.
        environment = _CRA | ({"NODE_OPTIONS": "--openssl-legacy-provider"} if is_old else {})
        step = Command(line="react-scripts build", folder=folder, environment=environment)
        return replace(recipe, steps=[step], front=folder)
    config = b"".join(text for path, text in recipe.files.items() if path.startswith(package.path("vite.config.")))
    has_page = package.path("index.html") in recipe.files
    if "vite" in wanted and (config or has_page or re.search(r"\bvite\b", scripts)):
        # Routes that a plugin adds to the development server are in no build.
        server = Command(line="vite", folder=folder) if b"configureServer" in config else None
        return replace(recipe, steps=[_vite(package)], front=folder, server=server)
    return None


def _vite(package: Package) -> Command:
    """What the scripts do before Vite, such as generating code, is done too."""
    before, _, _ = package.scripts.get("build", "").rpartition("vite build")
    commands = [package.scripts.get("predev") or package.scripts.get("prebuild", ""), *before.split("&&")[:-1]]
    kept = [f"({each.strip()})" for each in commands if each.strip() and not re.search("tsc|lint|test|check", each)]
    own = re.search(r"\bvite(?: dev| serve)?( [^&|;\"']*)?$", package.scripts.get("dev", ""))
    build = f'node "{SCRIPTS}/vite-build.mjs"{(own and own[1]) or ""}'
    return Command(line="; ".join([*kept, build]), folder=package.folder)


def _next(recipe: Recipe, package: Package) -> Recipe:
    files = dict(recipe.files)
    suffix = next((each for each in ("js", "mjs", "ts") if package.path(f"next.config.{each}") in files), "mjs")
    own = f"own.next.config.{suffix}"
    files[package.path(own)] = files.pop(package.path(f"next.config.{suffix}"), b"export default {};")
    wrapper = template("next.config.mjs").replace(b"OWN_CONFIG", own.removesuffix(".ts").encode())
    files[package.path("next.config.ts" if suffix == "ts" else "next.config.mjs")] = wrapper
    build = Command(line=f'node "{SCRIPTS}/next-build.cjs"', folder=package.folder, environment=_NEXT)
    start = Command(line="next start", folder=package.folder, environment=_NEXT)
    return replace(recipe, files=files, steps=[build], server=start)


def _own_server(app: App, packages: Sequence[Package]) -> tuple[Package, Command] | None:
    for package in packages:
        # Where there is a build, `start` is for production, with settings that we do not have.
        usual = ("dev", "start") if "build" in package.scripts else ("start", "dev")
        named = [name for name in package.scripts if re.search(r"serve|backend|\bapi\b", name)]
        for name in (name for name in (*usual, *named) if name in package.scripts):
            if (part := _RUNS_A_SERVER.search(script := package.scripts[name])) and (
                app.node_servers or re.search("json-server|nest start", script)
            ):
                alone = Command(line=part[0].strip(), folder=package.folder)
                return package, alone if _RUNS_SEVERAL.search(script) else _script(package, name)
    for path in app.node_servers:
        package = next((each for each in reversed(packages) if path.startswith(each.folder)), packages[0])
        runner = "node" if path.endswith("js") else "ts-node" if "ts-node" in package.wanted else "npx tsx"
        relative = posixpath.relpath(path, package.folder or ".")
        return package, Command(line=f"{runner} {shlex.quote('./' + relative)}", folder=package.folder)
    return None


def _by_its_scripts(app: App, recipe: Recipe) -> Recipe:
    for package in recipe.packages:
        if steps := _build_script(package):
            return replace(recipe, steps=steps, front=package.folder)
        for name in ("start", "dev"):
            if name in package.scripts and not _SERVES_FILES.match(package.scripts[name]):
                return replace(recipe, server=_script(package, name))
    if app.entry and not app.needs_a_compiler:
        if any(b"node_modules/" in app.files[page] for page in app.pages):
            raise Failure("limit", "its page loads files straight from node_modules, which appjudge does not serve")
        return Recipe(app.files, front="")
    if not code_in(app.files) and not app.needs_a_compiler:
        raise Failure("app", "it has a package.json, but no page and no code")
    files, package = scaffold(app, replace(recipe.packages[0], folder=""))
    step = Command(line=f'node "{SCRIPTS}/vite-build.mjs" --config appjudge.config.mjs')
    return Recipe(files, [package], [step], front="", guessed=True)


def _build_script(package: Package) -> list[Command]:
    return [_script(package, "build")] if "build" in package.scripts else []


def _script(package: Package, name: str) -> Command:
    return Command(line=f"npm run {shlex.quote(name)}", folder=package.folder)
