from contextlib import suppress

import psutil


def drivers():
    """The ids of Playwright's drivers under this process, of which each judge has one."""
    found = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found |= {process.pid} if "run-driver" in process.cmdline() else set()
    return found


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
