"""Opening a run's stored apps again, with the builds, libraries and conditions that they were judged with."""

from appjudge.agents.context import AppContext
from appjudge.browser.chromium import Chromium
from appjudge.browser.clocks import TimeLimit
from appjudge.browser.hosting import Hosting
from appjudge.hosting.projects.builder import Builder
from appjudge.judges.record import Record
from appjudge.runs.folder import Run


def stored_context(run: Run, record: Record, browser: Chromium, builder: Builder) -> AppContext:
    task = run.tasks[record.task]
    return AppContext(
        task,
        Hosting(run.app(record), run.shelf(record), run.build(record)),
        browser,
        run.settings.conditions_of(record.repeat, task),
        time_limit=TimeLimit(run.settings.time_limit),
        builder=builder,
    )
