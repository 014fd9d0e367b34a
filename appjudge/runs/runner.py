"""The one resumable loop: put a plan in force, skip what the run folder has settled, and record the rest."""

from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

from appjudge.judges.record import Entry, Judgment, Record
from appjudge.models.queue import OnProgress, Queue, Stage
from appjudge.models.usage import Account, Meter
from appjudge.runs.manifest import Manifest
from appjudge.runs.store import Store
from appjudge.tasks.app import App
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Task

Work = Callable[[Entry, Meter], Awaitable[Judgment]]


@dataclass
class Runner:
    store: Store
    account: Account
    on_progress: OnProgress | None

    @contextmanager
    def planned(self, manifest: Manifest, tasks: Sequence[Task], app_of: Callable[[Entry], App]) -> Iterator[None]:
        """Store the plan and its apps. If the set-up fails before any record is written, the old plan is put back."""
        self._manifest, self._tasks = manifest, tasks
        for entry in manifest.entries:
            if entry.app and not self.store.layout.app(entry).exists():
                self.store.write_app(entry, app_of(entry))
        with self.store.planned(manifest, tasks):
            yield

    def replan(self, manifest: Manifest, tasks: Sequence[Task]) -> None:
        self._manifest, self._tasks = manifest, tasks
        self.store.write_plan(manifest, tasks)

    async def run(
        self,
        work: Work,
        concurrency: int | Callable[[], Awaitable[int]],
        *,
        is_done: Callable[[Record], bool] = attrgetter("settled"),
        identity: Callable[[Entry], Hashable] = attrgetter("key"),
        skip: Callable[[Entry], bool] = lambda _: False,
    ) -> bool:
        """Do the `work` for each entry whose record is not done. Returns False if the cost cap stopped it.

        Entries of one `identity` share a single record. A function that gives the `concurrency` is called only if
        there is work, so it may start a browser.
        """
        entries = [entry for entry in self._manifest.entries if entry.app and not skip(entry)]
        costs: dict[str | None, float | None] = {}
        has_judge = self._manifest.settings.rule.has_judge
        for entry in entries:
            if (record := self.store.layout.read_record(entry)) and is_done(record):
                paid = record.usage if has_judge else record.generation
                costs[entry.key] = paid.cost if paid else None
        left = []
        for group in grouped((identity(entry), entry) for entry in entries).values():
            if (done := next((entry for entry in group if entry.key in costs), None)) is None:
                left.append(group)
                continue
            for duplicate in (entry for entry in group if entry.key not in costs):
                self.store.copy_record(done, duplicate)
                costs[duplicate.key] = 0

        async def record_group(group: Sequence[Entry]) -> Meter:
            entry, *duplicates = group
            # A judge's replies are journalled here. Those of a model under test are kept by its benchmark.
            meter = self.store.meter(entry, self.account) if has_judge else Meter(self.account)
            self._write(await work(entry, meter))
            for duplicate in duplicates:
                self.store.copy_record(entry, duplicate)
            return meter

        at_once = concurrency if isinstance(concurrency, int) else await concurrency() if left else 1
        stage: Stage = "judging" if has_judge else "testing"
        queue = Queue(self.account, at_once, self.on_progress)
        return await queue.work_through(
            stage, left, record_group, list(costs.values()), len, lambda group: str(group[0])
        )

    def _write(self, judgment: Judgment) -> None:
        record = judgment.record
        if judgment.app:
            self.store.write_app(record, judgment.app)
        self.store.write_libraries(judgment.libraries)
        self.store.write_record(record, judgment.evidence, judgment.screenshots)
        if judgment.app:
            entries = tuple(record.entry if each.key == record.key else each for each in self._manifest.entries)
            self.replan(self._manifest.model_copy(update={"entries": entries}), self._tasks)
