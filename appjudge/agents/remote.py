"""Giving a running app a fresh page, which is as near to a fresh start as its server allows."""

import asyncio
import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import suppress
from datetime import UTC, datetime

from appjudge.base import SetupError, argument, clip
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.running import RunningApp

RESET_SECONDS = 120


def conditions_for(app: RunningApp, conditions: Conditions) -> Conditions:
    """The page gets the server's date, which is the real one, unless the user chose another.

    With no reset it also gets a new seed, or it would give the server the same "unique" ids as the last page did.
    """
    date = datetime.now(UTC) if conditions.date == Conditions().date else conditions.date
    seed = conditions.seed if app.reset else secrets.randbelow(2**31)
    return conditions.model_copy(update={"date": date, "seed": seed})


async def reset(app: RunningApp) -> None:
    """Run the user's command. It may leave a server running, so its output goes to a file and not to a pipe."""
    if app.reset is None:
        return
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_shell(
            app.reset, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            status = await asyncio.wait_for(process.wait(), RESET_SECONDS)
        except TimeoutError:
            raise SetupError(f"The command of {argument('reset')} did not end within {RESET_SECONDS} s.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if status:
            output.seek(0)
            last_lines = " ".join(output.read().decode(errors="replace").strip().splitlines()[-3:])
            said = clip(app.redact(last_lines), 400) or "it printed nothing"
            raise SetupError(f"The command of {argument('reset')} ended with status {status}: {said}")
