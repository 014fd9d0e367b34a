"""Judging a run's apps again in several ways. Each way is a run folder within the study's, and one cap covers all."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from appjudge.base import InputError, StrPath, argument
from appjudge.judges.judge import Judge
from appjudge.judges.options import StudyOptions
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.models.spec import ModelSpec, listed, public_url
from appjudge.runs.folder import Run
from appjudge.runs.judging import judge_submissions
from appjudge.runs.store import Store, open_store
from appjudge.runs.study_folder import StudyFolder, open_study_folder
from appjudge.tasks.app import App, AppId
from appjudge.tasks.readers.app_files import Submissions
from appjudge.tasks.task import Task


@dataclass
class Study:
    source: Run
    folder: StudyFolder
    settings: Settings
    options: StudyOptions
    stopped: bool = False

    @contextmanager
    def store(self, name: str, originals: Iterable[Entry]) -> Iterator[Store]:
        """With these apps' builds in it, so that they are not made again."""
        with open_store(self.folder.path / name) as store:
            for entry in originals:
                if entry.app and not store.layout.build(entry.app).exists() and (build := self.source.build(entry)):
                    store.builds.write(entry.app, build)
            yield store

    async def judge(
        self,
        name: str,
        tasks: Sequence[Task],
        apps: Mapping[AppId, App],
        settings: Settings,
        originals: Iterable[Entry],
    ) -> Run:
        with self.store(name, originals):
            folder, options = self.folder.path / name, self.options.copy()
        options["max_cost"] = self.folder.cap_for(name, options["max_cost"])
        submissions = Submissions(tuple(dict.fromkeys(id.system for id in apps)), dict(apps), ())
        run = await judge_submissions(tasks, submissions, folder, settings, options)
        self.stopped |= run.stopped
        return run


@asynccontextmanager
async def open_study(run: StrPath | Run, out: StrPath | None, kind: str, options: StudyOptions) -> AsyncIterator[Study]:
    """The run itself is only read."""
    source, base_urls = run if isinstance(run, Run) else Run(run), options["base_urls"]
    if not source.settings.rule.has_judge:
        raise InputError(f"{source.path}: the benchmark's own tests decided this run, so it has no judge to measure.")
    source.require_apps("judged again")
    base_urls = [base_urls] if isinstance(base_urls, str) else base_urls
    clients = [ModelSpec.of(each, None) for each in listed(options["clients"])]
    settings = _with_servers(source, base_urls, clients).reloaded(options)
    # A missing key, price or plugin shows now, and not after the browser's work.
    Judge.from_settings(settings, options)
    with open_study_folder(source, out, kind) as folder:
        yield Study(source, folder, settings, options)


def _with_servers(source: Run, base_urls: Sequence[str], clients: Sequence[ModelSpec]) -> Settings:
    """Run folders are passed around, and one must not be able to send its reader's key to a server of its choice."""
    settings, given = source.settings, {public_url(url).rstrip("/"): url for url in base_urls}
    stored = {(spec.base_url or "").rstrip("/") for spec in settings.specs}
    if given and not settings.models:
        raise InputError(f"{argument('base_urls')} needs a model, and {source.path} was judged with none.")

    def served(spec: ModelSpec) -> ModelSpec:
        if spec.provider == "custom":
            return next((each for each in clients if each.identity == spec.identity), spec)
        if url := given.get((spec.base_url or "").rstrip("/")) or (len(stored) == len(given) == 1 and base_urls[0]):
            return spec.model_copy(update={"base_url": ModelSpec.parse(str(spec), url).base_url})
        if spec.has_unusual_server:
            raise InputError(
                f"{source.path}: its model {spec} is at {spec.base_url}, which would be sent your {spec.key_variable}. "
                f"If you trust it, add {argument('base_urls', spec.base_url)}"
            )
        return spec

    agent = settings.agent_model and served(settings.agent_model)
    return settings.model_copy(update={"models": tuple(map(served, settings.models)), "agent_model": agent})
