"""An app: the files that one system wrote for one task, or the address at which it is running."""

import hashlib
import posixpath
import re
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from appjudge.base import Frozen, StrPath, digest, parse_json
from appjudge.tasks.running import RunningApp

HTML_SUFFIXES = (".html", ".htm")
_COMPILED_SUFFIXES = (".jsx", ".tsx", ".ts", ".vue", ".svelte")
_CALLS_A_SERVER = re.compile(
    rb"""fetch\((?:["'](?:\./)?([^"']+)["']\))?|XMLHttpRequest|WebSocket|axios|<form[^>]+(?:action|method)=|\{%"""
)
_NON_NODE_SERVER_FILE = re.compile(r"\.(php|go|rb|java|rs|cs)$|(^|/)(app|server)\.py$")
_IMPORTS_REACT = re.compile(rb"""^import\b.*\bfrom ["']react(-dom.*)?["']""", re.MULTILINE)
_MOUNT_POINT = re.compile(rb"""id=["']?(root|app)["']?\s*>\s*</div>""")
_OWN_SCRIPT = re.compile(rb"""<script\b(?![^>]*\bsrc=["']?(https?:)?//)""", re.IGNORECASE)
_NODE_SERVER = re.compile(rb"""\.listen\(\s*(?:\d|\{|[\w.(+]*port|process\.env)|from ["']@hono/node-server""", re.I)
_PYTHON_SERVER = re.compile(rb"^(from|import) (flask|fastapi|django|bottle|aiohttp)|def do_(GET|POST)", re.MULTILINE)
_STATIC_FOLDER = re.compile(r"(^|/)(public|static|assets|vendor)/")
_COMPILED_MODULE = re.compile(rb"""<script\b(?![^>]*babel)[^>]*\bsrc=["']?[^"'\s>]+\.(?:[jt]sx|ts)\b""", re.I)


class AppId(Frozen):
    """The system, task and sample of an app. It is separate from `App` so that judging is blind to it."""

    system: str
    task: str
    sample: str | None = None

    def __str__(self) -> str:
        return f"{self.system}/{self.task}" + ("" if self.sample is None else f"@{self.sample}")


class GenerationPrompt(Frozen):
    """The system instructions and the request that a model was given to generate an app."""

    instructions: str = ""
    request: str


@dataclass(frozen=True)
class App:
    files: Mapping[str, bytes] = field(default_factory=dict)
    reply: str | None = None
    """The model's raw reply, if the files came from one."""
    unfinished: str | None = None
    """The file in the middle of which the reply ends, if it does."""
    start: str | None = None
    """The page to open if there is no index.html."""
    problem: str | None = None
    """Why the app cannot be judged, when the system is not at fault. Such an app is unscored."""
    asked: GenerationPrompt | None = None
    usage: Mapping[str, object] | None = None
    """The tokens and cost of generating the reply, as its JSON Lines row gives them."""
    url: str | None = None
    """Where it runs, without any password or token, if it came from `App.at`."""
    running: RunningApp | None = None
    """How to reach it. An app that is read from a run folder never has this."""

    @classmethod
    def at(
        cls,
        url: str,
        *,
        allow_origins: Sequence[str] = (),
        reset: str | None = None,
        login: StrPath | None = None,
        insecure: bool = False,
    ) -> Self:
        """An app that is already running. Judging it really submits its forms, and so changes its server's data.

        Its pages may reach the URL's origin and `allow_origins`, and nothing else. The server's state is not reset
        between checkpoints, unless `reset` is a shell command that does so. `login` is a storage-state file of
        Playwright's. `insecure` accepts any TLS certificate. If the server is down, judging raises `SetupError`.
        """
        running = RunningApp.parse(url, allow_origins, reset, login, insecure=insecure)
        return cls(url=running.public_url, running=running)

    @cached_property
    def digest(self) -> str:
        if self.running:  # What a URL serves may change at any time, so no two such apps are the same.
            return secrets.token_hex(12)
        hashes = {path: hashlib.sha256(content).hexdigest() for path, content in self.files.items()}
        return digest(hashes, self.reply, self.unfinished, self.start, self.problem, *dict(self.asked or ()).values())

    @cached_property
    def likeness(self) -> str:
        """A key for finding duplicate apps. It ignores the prose around a page in a reply, which no judge sees."""
        if self.needs_build or not self.entry:
            return self.digest
        return replace(self, reply=None, asked=None, start=self.entry).digest

    @cached_property
    def pages(self) -> list[str]:
        return [path for path in self.files if path.lower().endswith(HTML_SUFFIXES)]

    @cached_property
    def entry(self) -> str | None:
        """The page to open: the topmost index.html, else `start`, else the only page or the home page."""

        def called(*names: str) -> list[str]:
            return [path for path in self.pages if posixpath.basename(path).lower().partition(".")[0] in names]

        only = self.pages if len(self.pages) == 1 else []
        choices = called("index") or ([self.start] if self.start else []) or only or called("home", "main", "app")
        return min(choices, key=lambda path: (path.count("/"), path), default=None)

    @cached_property
    def base(self) -> str:
        """The path that a built site expects to be served under, such as `/shop/`, as its links show."""
        page = self.files.get(self.entry or "", b"").decode(errors="replace")
        links = [link for link in re.findall(r"""(?:src|href)=["']/([^/"'][^"'?]*)""", page) if link not in self.files]
        splits = ((link[: slash.end()], link[slash.end() :]) for link in links for slash in re.finditer("/", link))
        bases = (f"/{base}" for base, rest in splits if "/" in rest and rest in self.files)
        return next(bases, "/")

    @cached_property
    def needs_build(self) -> bool:
        """Whether it is a project: it needs a compiler or a server, or its package.json declares a build."""
        manifests = [text for path, text in self.files.items() if posixpath.basename(path) == "package.json"]
        if any(map(_declares_a_project, manifests)) or self.needs_a_compiler or self.foreign_servers:
            return True
        if self.entry is None:
            return bool(manifests or self.node_servers)
        return bool(self.node_servers) and (bool(manifests) or self.calls_a_server(self.node_servers))

    @cached_property
    def needs_a_compiler(self) -> bool:
        """Whether a browser could not run its pages as they are."""
        has_source = any(
            path.endswith(_COMPILED_SUFFIXES) or (path.endswith(".js") and _IMPORTS_REACT.search(text))
            for path, text in self.files.items()
        )
        if self.entry is None:
            return has_source
        page = self.files[self.entry]
        is_shell = has_source and bool(_MOUNT_POINT.search(page)) and not _OWN_SCRIPT.search(page)
        return is_shell or b"%PUBLIC_URL%" in page or bool(_COMPILED_MODULE.search(page))

    @cached_property
    def node_servers(self) -> list[str]:
        """The JavaScript files that start a server, the topmost first."""
        code = (path for path in self.files if re.search(r"(?<!\.test)(?<!\.spec)(?<!\.min)\.[cm]?[jt]s$", path))
        servers = (path for path in code if _NODE_SERVER.search(self.files[path]) and not _STATIC_FOLDER.search(path))
        return sorted(servers, key=lambda path: (path.count("/"), path))

    @cached_property
    def foreign_servers(self) -> list[str]:
        """The files of a server in a language other than JavaScript, if the app relies on one."""
        python = [path for path in self.files if path.endswith(".py") and _PYTHON_SERVER.search(self.files[path])]
        servers = python + [path for path in self.files if _NON_NODE_SERVER_FILE.search(path)]
        is_a_template = b"{{" in self.files.get(self.entry or "", b"") and "templates/" in (self.entry or "")
        relies = (python and self.entry is None) or (servers and (is_a_template or self.calls_a_server(servers)))
        return servers if relies and not self.node_servers else []

    def calls_a_server(self, servers: Collection[str] = ()) -> bool:
        """Whether any file, other than those in `servers`, makes a request that no static file of the app answers."""
        texts = (text for path, text in self.files.items() if path not in servers)
        calls = (call for text in texts for call in _CALLS_A_SERVER.finditer(text))
        return any((call[1] or b"").decode(errors="replace") not in self.files for call in calls)


def starts_a_server(code: bytes) -> bool:
    return bool(_NODE_SERVER.search(code) or _PYTHON_SERVER.search(code))


def _declares_a_project(manifest: bytes) -> bool:
    try:
        fields = parse_json(manifest)
        has_vite = "vite" in fields.get("devDependencies", ())
        return bool(fields.get("dependencies") or "build" in fields.get("scripts", ()) or has_vite)
    except (ValueError, AttributeError, TypeError):
        return True


def safe_path(path: str) -> str | None:
    """The path made relative, or None if it would leave the app's folder or cannot name a file."""
    parts = [part for part in path.strip().replace("\\", "/").split("/") if part not in ("", ".")]
    unsafe = any(
        part == ".." or re.search(r"[\x00-\x1f:\ud800-\udfff]", part) or len(part.encode()) > 200 for part in parts
    )
    return "/".join(parts) if parts and not unsafe and len(path) < 500 else None


def folders_in(paths: Iterable[str]) -> set[str]:
    """Every folder that the paths pass through. A file cannot have the same name as one of them."""
    return {path[: match.start()] for path in paths for match in re.finditer("/", path)}


def assemble(
    files: Mapping[str, bytes], reply: str | None = None, unfinished: str | None = None, start: str | None = None
) -> App:
    """Make an app whose paths are safe to write to disk and do not reveal which system wrote it.

    An enclosing folder or a single page may be named after the system, so the folder is dropped and the page is
    renamed to index.html.
    """
    names = {path: safe for path in files if (safe := safe_path(path))}
    folders = folders_in(names.values())
    names = {path: safe for path, safe in names.items() if safe not in folders}

    def mentioned(name: str) -> bool:
        return any(name.encode() in files[path] for path in names)

    root = posixpath.commonpath([posixpath.dirname(safe) for safe in names.values()]) if names else ""
    if root and not mentioned(f"/{root}/"):
        names = {path: safe.removeprefix(root + "/") for path, safe in names.items()}
    pages = [path for path, safe in names.items() if safe.lower().endswith(HTML_SUFFIXES)]
    # A project's code may name its page without the suffix, as a template.
    is_project = any(posixpath.basename(safe) == "package.json" for safe in names.values())
    if len(pages) == 1 and not is_project and not mentioned(posixpath.basename(names[pages[0]])):
        names[pages[0]] = posixpath.join(posixpath.dirname(names[pages[0]]), "index.html")
    renamed = {safe: files[path] for path, safe in names.items()}
    return App(dict(sorted(renamed.items())), reply, names.get(unfinished or ""), names.get(start or ""))
