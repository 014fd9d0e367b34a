import asyncio

from appjudge.activity import doing
from appjudge.cli.terminal import working
from appjudge.models.queue import Queue
from appjudge.models.usage import Account, Meter


async def test_the_progress_display_says_what_a_slow_app_is_doing(monkeypatch, capsys):
    monkeypatch.setattr("appjudge.models.queue.SLOW_SECONDS", 0)
    monkeypatch.setattr("appjudge.models.queue.REPORT_SECONDS", 0.001)
    reported = asyncio.Event()

    async def work(_):
        with doing("testing"), doing("step 3: click \x1b[2J[bold]"):
            await reported.wait()
        return Meter()

    with working() as show:

        def on_progress(now):
            show(now)
            if now.slow and now.slow[0].doing != "working":
                reported.set()

        await Queue(Account(), 1, on_progress).work_through("judging", ["aster/cloth"], work, name=str)
    assert "aster/cloth: testing, step 3: click \ufffd[2J[bold]\n" in capsys.readouterr().err
