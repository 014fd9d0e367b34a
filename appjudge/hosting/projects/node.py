"""Finding the user's Node.js and npm."""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from appjudge.hosting.projects.failures import Failure

_REMEDY = "install Node.js 20 or later, with npm"


class Node(NamedTuple):
    program: Path
    npm: Path
    """The folder of npm's own package."""
    version: str
    platform: str

    @property
    def files(self) -> list[Path]:
        """What it needs in order to run, and nothing else of the folder that it is in, which may be the home."""
        libraries = self.program.parent.parent / "lib"
        return [self.program, self.npm, *([libraries] if any(libraries.glob("libnode.so*")) else [])]


def find_node() -> Node:
    node, npm = shutil.which("node"), shutil.which("npm")
    if not (node and npm):
        raise Failure("fault", f"{'npm' if node else 'node'} is not on PATH; {_REMEDY}")
    return _identify(node, npm)


@cache
def _identify(node: str, npm: str) -> Node:
    """A version manager puts shims on PATH, so Node.js is asked where it really is."""
    question = "[process.execPath, process.version, `${process.platform}-${process.arch}`].join('\\n')"
    try:
        answer = subprocess.run([node, "-p", question], capture_output=True, text=True, check=True, timeout=60)
        path, version, platform = answer.stdout.splitlines()
    except (OSError, ValueError, subprocess.SubprocessError):
        raise Failure("fault", f"{node} does not run; {_REMEDY}") from None
    program = Path(path).resolve()
    for folder in (Path(npm).resolve().parent.parent, program.parent.parent / "lib/node_modules/npm"):
        if (folder / "bin/npm-cli.js").is_file():
            return Node(program, folder, version, platform)
    raise Failure("fault", f"the files of {npm} cannot be found; {_REMEDY}")
