"""Ubuntu 24.04 and later deny user namespaces to programs with no AppArmor profile, and both sandboxes need them."""

import os
import shlex
from pathlib import Path

SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def restricts_namespaces() -> bool:
    try:
        return SWITCH.read_text().strip() == "1" and os.geteuid() != 0
    except OSError:
        return False


def profile_command(program: str) -> str:
    """A shell command that lets this one program make user namespaces."""
    path = Path(program).resolve()
    name = f"appjudge-{path.name}"
    profile = f'abi <abi/4.0>, profile {name} "{path}" flags=(unconfined) {{ userns, }}'
    file = shlex.quote(f"/etc/apparmor.d/{name}")
    return f"echo {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}"
