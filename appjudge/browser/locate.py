"""Finding a Chromium, and installing one where there is none."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from appjudge.base import SetupError, clip

SETTING = "APPJUDGE_BROWSER"
REMEDY = (
    "Run `appjudge doctor --install`, or install Chromium or Chrome yourself and put it on PATH "
    f"or name it in {SETTING}."
)

# The headless shell comes first: it starts twice as fast, in half the memory.
_NAMES = ("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome")
_PACKAGES = ("chromium-headless-shell", "chromium")
_INSTALL_LIBRARIES = (sys.executable, "-m", "playwright", "install-deps", "chromium")


def candidates() -> list[str | None]:
    """The browsers to try, in order: only the setting's, or else those on PATH and then Playwright's own, as None.

    One on PATH may not start. Ubuntu's `chromium-browser`, for example, may only say that a snap is missing.
    """
    if chosen := os.environ.get(SETTING):
        if found := shutil.which(Path(chosen).expanduser()):
            return [found]
        raise SetupError(f"{SETTING} is {chosen!r}, which is not a program. Correct it, or unset it.")
    return [*filter(None, map(shutil.which, _NAMES)), None]


def launch_error(logs: Mapping[str | None, str]) -> SetupError:
    """`logs` has Playwright's message for each candidate."""
    tried = {path: log for path, log in logs.items() if path or "doesn't exist" not in log}
    if not tried:
        return SetupError(f"No browser was found. {REMEDY}")
    causes = [f"The browser {path or 'from Playwright'} does not start ({_cause(log)})." for path, log in tried.items()]
    if any(re.search("missing dependencies|loading shared libraries", log) for log in tried.values()):
        causes.append(f"To install the libraries that it lacks, run `sudo {shlex.join(_INSTALL_LIBRARIES)}`.")
    return SetupError(" ".join([*causes, REMEDY]))


def _cause(log: str) -> str:
    """The browser's own complaint, since Playwright's first line often says only that it has closed."""
    lines = re.findall(r"\]\[err\] *(\S.*)", log) or re.findall(r"Host system is missing[\w ]+|^.*[^:\s]$", log, re.M)
    return clip(next(iter(lines), "no message").strip(), 300)


def download_chromium() -> bool:
    """Fetch Playwright's own build. Returns whether that worked."""
    return _run(sys.executable, "-m", "playwright", "install", "--only-shell", "chromium")


def install_libraries() -> bool:
    """Install the system's libraries and fonts that Playwright's own build needs."""
    return (as_root := _as_root()) is not None and _run(*as_root, *_INSTALL_LIBRARIES)


def install_system_chromium() -> bool:
    return any(install_system_packages(name, "fonts-noto-color-emoji") for name in _PACKAGES)


def install_system_packages(*names: str) -> bool:
    if (as_root := _as_root()) is None:
        return False
    _run(*as_root, "apt-get", "update", "-qq")
    return _run(*as_root, "apt-get", "install", "-y", "-qq", *names)


def _as_root() -> tuple[str, ...] | None:
    """What goes before a command that installs Debian's packages. None unless we are root, or may use sudo."""
    if not shutil.which("apt-get"):
        return None
    if os.geteuid() == 0:
        return ()
    return ("sudo", "--non-interactive") if os.environ.get("APPJUDGE_ALLOW_SUDO") else None


def _run(*command: str) -> bool:
    print("$", *command, file=sys.stderr, flush=True)
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    except (OSError, subprocess.TimeoutExpired) as error:
        print(f"  failed: {error}", file=sys.stderr)
        return False
    if done.returncode:
        print("  failed:", *(done.stdout + done.stderr).strip().splitlines()[:3], sep="\n    ", file=sys.stderr)
    return done.returncode == 0
