"""Finding a Chromium, and installing one where there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from appjudge.base import SetupError

SETTING = "APPJUDGE_BROWSER"
REMEDY = (
    "Run `appjudge doctor --install`, or install Chromium or Chrome yourself and put it on PATH "
    f"or name it in {SETTING}."
)

# The headless shell comes first: it starts twice as fast, in half the memory.
_NAMES = ("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome")
_PACKAGES = ("chromium-headless-shell", "chromium")


def find_chromium() -> str | None:
    """The browser from the setting or PATH. None leaves the choice to Playwright, which has its own."""
    if chosen := os.environ.get(SETTING):
        if found := shutil.which(Path(chosen).expanduser()):
            return found
        raise SetupError(f"{SETTING} is {chosen!r}, which is not a program. Correct it, or unset it.")
    return next(filter(None, map(shutil.which, _NAMES)), None)


def download_chromium() -> bool:
    """Fetch Playwright's own build. Returns whether that worked."""
    return _run(sys.executable, "-m", "playwright", "install", "--only-shell", "chromium")


def install_system_chromium() -> bool:
    return any(install_system_packages(name, "fonts-noto-color-emoji") for name in _PACKAGES)


def install_system_packages(*names: str) -> bool:
    """Install Debian's packages: as root, or through sudo if the user has allowed that."""
    if not shutil.which("apt-get") or not (os.geteuid() == 0 or os.environ.get("APPJUDGE_ALLOW_SUDO")):
        return False
    apt = ("apt-get",) if os.geteuid() == 0 else ("sudo", "--non-interactive", "apt-get")
    _run(*apt, "update", "-qq")
    return _run(*apt, "install", "-y", "-qq", *names)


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
