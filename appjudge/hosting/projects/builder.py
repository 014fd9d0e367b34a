"""Taking a project from its source to a build: install, compile, and see that its server starts."""

import asyncio
import os
import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from appjudge.base import clip, listing
from appjudge.hosting.projects.build import Build, Launch, Proxy, Summary
from appjudge.hosting.projects.failures import Failure, diagnose
from appjudge.hosting.projects.installs import install
from appjudge.hosting.projects.locks import find_lock
from appjudge.hosting.projects.packages import NESTED, Dependencies, Package
from appjudge.hosting.projects.recipes import VITE_OUTPUT, Recipe, recipe_for
from appjudge.hosting.projects.routing import LOCAL_SERVER
from appjudge.hosting.projects.sandbox import Sandbox
from appjudge.hosting.projects.scaffold import code_in, imported_packages
from appjudge.hosting.projects.server import NoResponse, Server, environment_of, serve
from appjudge.tasks.app import HTML_SUFFIXES, App, folders_in
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.readers.fences import blocks_in

BUILD_SECONDS = 600

_OUTPUTS = re.compile(rf"(?:{re.escape(VITE_OUTPUT)}/site|dist|build|out|_site)/(?:[\w.-]+/)*?(?=index\.html$)")
_ENVIRONMENT_VARIABLE = re.compile(
    r"(?<!if \()(?<!if\()(?:process|import\.meta)\.env\.([A-Z]\w+)\b(?!\s*(?:\|\||\?|[!=]=|&&))"
)
_ALWAYS_SET = re.compile(r"NODE_ENV|PORT|PUBLIC_URL|BASE_URL|MODE|DEV|PROD|SSR|CI|TZ|HOME|PATH|TMPDIR")
_VERSION_DRIFT = re.compile(
    r'not exported by "?node_modules|Missing "[^"]+" specifier|ERR_REQUIRE_ESM|PATH_NOT_EXPORTED'
)
_IN_A_BROWSER = re.compile(r"\.(html?|js)$")
_LOCAL_LINK = re.compile(r"""<(?:script|link)\b[^>]*\b(?:src|href)=["'](?!\w+:|//)([^"'?#]+)""", re.IGNORECASE)
_USUAL_COMMAND = re.compile(r"\s*(cd \S+|(npm|yarn|pnpm) (install|i|ci|add|(run )?(start|dev|build))\b.*|#.*)?\s*")
_UNRESOLVED = re.compile(r"(?:not|n't|Failed to) (?:resolve|find module)|UNRESOLVED_|not find a required file")


class Builder:
    """Builds projects a few at a time, and starts their servers."""

    def __init__(self, *, allow_unconfined: bool = False) -> None:
        self._allow_unconfined = allow_unconfined
        self._slots = asyncio.Semaphore(max((os.cpu_count() or 1) // 2, 1))

    def sandbox(self) -> Sandbox:
        return Sandbox.find(allow_unconfined=self._allow_unconfined)

    async def build(self, app: App) -> Build:
        """A project that cannot be built is a result too, which says whose fault that is."""
        attempt = _Attempt(app, self._slots)
        try:
            recipe = recipe_for(app)
            if not (recipe.steps or recipe.server):
                return Build(Summary(), "There is nothing to build.\n", app.files)
            return await attempt.run(recipe, self.sandbox())
        except Failure as failure:
            if failure.blame == "app" and _works_unbuilt(app):
                return Build(Summary(), f"The page is opened as it is, although {failure.reason}.\n", app.files)
            return attempt.failed(failure)
        except OSError as error:
            return attempt.failed(Failure("fault", f"the machine could not build it ({error.strerror})"))

    def serve(self, build: Build, conditions: Conditions | None) -> AbstractAsyncContextManager[Server]:
        assert build.summary.launch
        return serve(self.sandbox(), build.server, build.summary.launch, conditions)


class _Attempt:
    def __init__(self, app: App, slots: asyncio.Semaphore) -> None:
        self._app = app
        self._slots = slots
        self._log: list[str] = []
        self._limitations: list[str] = []
        """The limitations of appjudge that applied to this project. Any of them could be why it fails."""
        self._guessed: str | None = None
        """Why appjudge chose some of the versions, if it did."""
        self._installed: dict[str, Dependencies] = {}
        self._unset: str | None = None

    def failed(self, failure: Failure) -> Build:
        blame, reason = failure.blame, failure.reason
        if self._guessed and _VERSION_DRIFT.search(failure.log):
            self._limitations.append(self._guessed)
        if _UNRESOLVED.search(failure.log) and _has_code_without_a_file(self._app):
            self._limitations.append("the reply has code that appjudge could not match to a file")
        if re.search(r"\bENOENT\b|\.env\b\S*: not found", failure.log) and (skipped := _skipped_setup(self._app)):
            self._limitations.append(skipped)
        if self._unset and "SyntaxError" not in failure.log:
            self._limitations.append(self._unset)
        if blame == "app" and self._app.unfinished:
            reason += f"; the reply is cut off in {self._app.unfinished}"
        elif blame == "app" and self._limitations:
            blame, reason = "limit", f"{reason}; but {self._limitations[0]}"
        summary = Summary(blame=blame, reason=reason, installed=self._installed)
        return Build(summary, "\n".join([*self._log, failure.log]).strip() + "\n")

    async def run(self, recipe: Recipe, sandbox: Sandbox) -> Build:
        self._guessed = "it names no versions, so appjudge chose them" if recipe.guessed else None
        self._log.append(f"Node.js {sandbox.node.version}, {'in' if sandbox.bubblewrap else 'with no'} sandbox")
        installs = {}
        for package in recipe.packages:
            if wanted := self._dependencies(recipe, package):
                installs[package.folder] = await self._install(package.folder, wanted, sandbox)
        async with self._slots:
            files = await self._compile(recipe, sandbox, installs)
            site = {} if recipe.front is None else _site(recipe.files, files, recipe.front)
            proxies = _proxies(files, recipe.front or "")
            doubt = _unset_variables(self._app)
            if recipe.server is None:
                if proxies:
                    doubt = f"the app passes {proxies[0].prefix} on to {proxies[0].target}, which is not here"
                summary = Summary(doubt=doubt, routes_itself=True, installed=self._installed)
                return Build(summary, "\n".join(self._log) + "\n", site)

            self._unset = doubt
            files = {path: content for path, content in files.items() if f"{VITE_OUTPUT}/" not in path}
            launch = Launch(command=recipe.server, installs=self._installed, port=_port(self._app), proxies=proxies)
            self._log.append(f"$ {recipe.server.line}")
            async with serve(sandbox, files, launch, Conditions(), on_any_port=True) as server:
                site = site or await self._pages_beside(server, recipe.server.folder)
                self._log.append(server.process.log)
            launch = launch.model_copy(update={"port": server.port})
            summary = Summary(
                doubt=doubt, routes_itself=recipe.front is not None, launch=launch, installed=self._installed
            )
            return Build(summary, "\n".join(self._log) + "\n", site, files)

    def _dependencies(self, recipe: Recipe, package: Package) -> Dependencies:
        kept = package.dependencies([other.name for other in recipe.packages if other is not package])
        if left_out := [name for name in package.wanted if name not in kept.dependencies]:
            self._limitations.append(f"appjudge installs only from the registry, so it left out {listing(left_out)}")
            self._log.append(self._limitations[-1])
        if not kept:
            return kept
        lock = find_lock(self._app.files, package)
        if lock is None or not lock.versions:
            why = f"appjudge can read no versions in {lock.path}" if lock else "it has no lock file"
            self._log.append(f"The versions for {package.path('package.json')} are the newest in range, as {why}.")
            self._guessed = why if lock else self._guessed
            return kept
        self._log.append(f"The versions for {package.path('package.json')} come from {lock.path}.")
        # Under these names, the registry has other packages than the ones that are meant.
        others = {*left_out, *(name for name, spec in kept.dependencies.items() if spec.startswith("npm:"))}
        return kept.locked_to({at: each for at, each in lock.versions.items() if at.split(NESTED)[0] not in others})

    async def _install(self, folder: str, wanted: Dependencies, sandbox: Sandbox) -> Path:
        path, receipt = await install(wanted, sandbox.node)
        self._installed[folder] = wanted.locked_to(receipt.resolved)
        if receipt.unlocked:
            self._guessed = receipt.unlocked
            self._log.append(f"The newest versions in range were taken where {receipt.unlocked}.")
        elif wanted.locked and (
            stale := [at for at, each in receipt.versions.items() if wanted.locked.get(at) != each]
        ):
            self._log.append(f"package.json decides where the lock file does not match it: {listing(stale, 20)}.")
        self._log.append("Installed " + " ".join(f"{name}@{version}" for name, version in receipt.versions.items()))
        if receipt.other_node:
            self._limitations.append(f"Node.js {sandbox.node.version} does not suit {listing(receipt.other_node)}")
        return path

    async def _compile(self, recipe: Recipe, sandbox: Sandbox, installs: Mapping[str, Path]) -> Mapping[str, bytes]:
        if not recipe.steps:
            return recipe.files
        async with sandbox.workspace(recipe.files, installs) as workspace:
            for step in recipe.steps:
                self._log.append(f"$ {step.line}")
                environment = environment_of(step, workspace)
                line = f"nice sh -c {shlex.quote(step.line)}"  # Other apps' pages are being timed meanwhile.
                done = await workspace.run(line, seconds=BUILD_SECONDS, folder=step.folder, environment=environment)
                if done.timed_out:
                    raise Failure("fault", f"its build took over {BUILD_SECONDS} s", done.log)
                if done.exceeded:
                    raise Failure("limit", f"its build took over {done.exceeded}", done.log)
                if done.status:
                    raise diagnose("it does not build", done.log, done.status)
                self._log.append(done.log)
            return await asyncio.to_thread(workspace.read)

    async def _pages_beside(self, server: Server, folder: str) -> dict[str, bytes]:
        """The static pages to serve beside a server that is only an API. Empty if the server gives the first page."""
        try:
            first = await server.request("GET", "/", [("host", "app.localhost"), ("accept", "text/html")])
        except NoResponse as error:
            await server.process.finish(1)
            raise diagnose(f"its server gives no answer ({error})", server.process.log) from None
        if first.status >= 500:
            await asyncio.sleep(0.2)  # It may log the error only after it has responded.
            raise diagnose(f"its server answers {first.status}", server.process.log)
        is_page = first.status < 300 and re.search(rb"<[a-z!]", first.body[:2000], re.IGNORECASE)
        app = self._app
        pages = app.entry if not app.needs_a_compiler else None
        clients = (
            text for path, text in app.files.items() if _IN_A_BROWSER.search(path) and path not in app.node_servers
        )
        names_it = any(LOCAL_SERVER.search(text.decode(errors="replace")) for text in clients)
        if is_page or 300 <= first.status < 400:
            # An API may have a welcome page, while the front end is in another folder.
            return dict(app.files) if pages and names_it and not pages.startswith(folder) else {}
        # A page that calls a relative address works only if the server gives it.
        if pages and (names_it or not app.calls_a_server(app.node_servers)):
            return dict(app.files)
        if first.status >= 400:
            why = f"its server answers {first.status} at /, so appjudge cannot tell which page to open"
            raise Failure("limit", why, server.process.log)
        return {}


def _works_unbuilt(app: App) -> bool:
    """Whether its page would work if opened from disk, whatever its package.json says."""
    if app.entry is None or app.needs_a_compiler or app.node_servers:
        return False
    code, texts = code_in(app.files), b"".join(text for path, text in app.files.items() if path != "package.json")
    pages = [app.files[page].decode(errors="replace") for page in app.pages]
    links = {posixpath.basename(link) for page in pages for link in _LOCAL_LINK.findall(page)}
    return (
        links <= {posixpath.basename(path) for path in app.files}
        and all(posixpath.basename(path).encode() in texts for path in code if ".config." not in path)
        and not imported_packages([*pages, *(text for path, text in code.items() if ".config." not in path)])
        and b"@tailwind" not in texts
    )


def _skipped_setup(app: App) -> str | None:
    """Why a file that the project expects might be missing because of appjudge."""
    if app.reply is None:
        return "appjudge reads no empty folder or hidden file"
    shell = (block.code for block in blocks_in(app.reply) if block.language in ("shell", "bash", "sh"))
    commands = (command for code in shell for command in re.split(r"\n|&&|;", code))
    skipped = [command.strip() for command in commands if not _USUAL_COMMAND.fullmatch(command)]
    return f"appjudge did not run `{clip(skipped[0], 80)}`" if skipped else None


def _has_code_without_a_file(app: App) -> bool:
    code = (block.code for block in blocks_in(app.reply or "") if block.family in ("js", "css", "html", "vue"))
    return any(text.encode() not in app.files.values() for text in code)


def _under(files: Mapping[str, bytes], folder: str) -> dict[str, bytes]:
    prefix = posixpath.join(folder, "")
    return {path.removeprefix(prefix): content for path, content in files.items() if path.startswith(prefix)}


def _site(source: Mapping[str, bytes], built: Mapping[str, bytes], front: str) -> dict[str, bytes]:
    files = _under(built, front)
    # The source may come with an old build, in another folder than the new one.
    outputs = {match[0]: path in _under(source, front) for path in files if (match := _OUTPUTS.match(path))}
    if outputs:
        site = _under(files, min(outputs, key=lambda folder: (outputs[folder], len(folder))))
        # A development server also serves the source, such as a plain script or an image that a string names.
        text = b"".join(content for path, content in site.items() if path.endswith((*HTML_SUFFIXES, ".js", ".css")))
        plain = (path for path in files if not re.search(r"\.(html?|[jt]sx|ts|vue)$|^(\.|dist/|build/|out/)", path))
        folders = folders_in(site)
        named = (path for path in plain if posixpath.basename(path).encode() in text and path not in folders)
        return {path: files[path] for path in named if not folders_in([path]) & site.keys()} | site
    site = files | _under(files, "dist")  # The page is among the source, and loads what was built.
    folders = folders_in(site)
    site = {path: content for path, content in site.items() if path not in folders}
    if not (page := App(site)).entry or page.needs_a_compiler:
        raise Failure("limit", "it builds, but appjudge finds no index.html in dist/, build/ or out/")
    return site


def _proxies(files: Mapping[str, bytes], front: str) -> tuple[Proxy, ...]:
    try:
        return TypeAdapter(tuple[Proxy, ...]).validate_json(files[posixpath.join(front, VITE_OUTPUT, "proxy.json")])
    except (KeyError, ValidationError):
        return ()


def _port(app: App) -> int:
    """The port that its server falls back on, else the one that its pages call, so that the two agree."""
    text = "\n".join(content.decode(errors="replace") for content in app.files.values())
    stated = re.search(r"\bPORT\b[\s,)10]*(?:\|\||\?\?)\s*['\"]?(\d{2,5})\b|\.listen\(\s*(\d{2,5})\b", text)
    stated = stated or re.search(r"(?:localhost|127\.0\.0\.1):(\d{4})\b", text)
    return int(stated[stated.lastindex or 0]) if stated else 3000


def _unset_variables(app: App) -> str | None:
    """A folder's hidden files are not read, and a reply leaves its keys for the reader to fill in."""
    given = b"".join(content for path, content in app.files.items() if posixpath.basename(path).startswith(".env"))
    code = (text for path, text in code_in(app.files).items() if ".config." not in path)
    names = [name for text in code for name in _ENVIRONMENT_VARIABLE.findall(text) if not _ALWAYS_SET.fullmatch(name)]
    unset = [name for name in names if name.encode() not in given]
    return f"the app reads the setting {listing(unset, 3)}, and has no .env file here" if unset else None
