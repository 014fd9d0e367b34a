"""Why a project did not build or start, and whose fault that is."""

import re
from typing import Literal

from appjudge.base import clip

Blame = Literal["app", "limit", "fault"]
"""`app`: the app is at fault, and fails. `limit`: it needs something that appjudge does not support. `fault`: an error
of appjudge or the machine, which a retry may not meet."""

_NO_NETWORK = r"\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b|Mongo\w*(ServerSelection|Network)Error|fetch failed"
_NO_BINARY = (
    r"Could not locate the bindings file|Cannot find native binding|Cannot find module '[^']*(\.node|-linux-[^']*)'"
    r"|prisma generate|\.prisma/client|Missing binding|Could not load the \"sharp\"|Failed to load SWC binary"
)
_NO_PROGRAM = r"\b(python3?|pip3?|flask|uvicorn|php|ruby|java|go|cargo|docker|git|bun|deno|yarn|pnpm): (command )?not f"
_OTHER_NODE = (
    r"Node\.js version .* is required|requires Node\.js version|node: bad option"
    r"|ERR_UNKNOWN_(BUILTIN_MODULE|FILE_EXTENSION)"
)
_ENVIRONMENT_FAILURES: tuple[tuple[str, Blame, str], ...] = (
    (
        r"\b(ENOSPC|ENOMEM|EMFILE)\b|heap out of memory|^bwrap: |\bnode: (not found|error while)",
        "fault",
        "the machine could not run it",
    ),
    (_NO_NETWORK, "limit", "it needs a network or a database server, and has neither here"),
    (_NO_BINARY, "limit", "it needs a package's install script or native code, which appjudge does not run"),
    (_NO_PROGRAM, "limit", "it needs a program other than Node.js and npm"),
    (r"\bENOTCACHED\b", "limit", "it installs packages as it runs, and has no network here"),
    (r"\bEROFS\b|[Rr]ead-only file system", "limit", "it writes outside its own files, which the sandbox forbids"),
    (_OTHER_NODE, "fault", "it needs another version of Node.js"),
)
_KILLED = (-9, 128 + 9)
_ERROR_LINE = re.compile(r"error\b|failed|cannot |can't |could not|not found|unexpected|is not exported", re.IGNORECASE)
_BOILERPLATE = re.compile(r"^(at |npm |> |throw |\d+ +\|)|build failed|^failed to compile\W*$|^error during", re.I)


class Failure(Exception):
    def __init__(self, blame: Blame, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.blame: Blame = blame
        self.reason = reason
        self.log = log


def environment_failure(log: str) -> Failure | None:
    """The failure, if the log shows that the project lacked something which its author's machine would have had."""
    for pattern, blame, reason in _ENVIRONMENT_FAILURES:
        if line := re.search(rf"^.{{0,500}}?(?:{pattern}).*", log, re.MULTILINE):
            return Failure(blame, f"{reason} ({clip(line[0].strip(), 150)})", log)
    return None


def diagnose(what: str, log: str, status: int = 1) -> Failure:
    """A failure is the app's own unless the log or the exit status shows otherwise."""
    if status in _KILLED:
        return Failure("fault", f"{what}: it was killed, as when the machine runs out of memory", log)
    return environment_failure(log) or Failure("app", f"{what}: {first_error(log)}" if log.strip() else what, log)


def first_error(log: str) -> str:
    """The first line that names an error, with the next if it leads into it; else the last line."""
    lines = [line for raw in log.splitlines() if (line := raw.strip()) and not _BOILERPLATE.search(line)]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if _ERROR_LINE.search(line):
            return clip(f"{line} {following}".strip() if line.endswith(":") else line, 300)
    return clip(lines[-1], 300) if lines else "see the log"
