"""Comparing a run's apps in pairs, from their stored evidence. No page is opened."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from appjudge.base import Frozen, InputError, StrPath, argument, batches
from appjudge.blocking import blocking
from appjudge.judges.comparing import compare, comparing_method, comparison_prompt
from appjudge.judges.exhibits import Exhibit, attention, exhibit
from appjudge.judges.guidance import Guidance
from appjudge.judges.options import PreferOptions, takes_options
from appjudge.judges.panel import Panel
from appjudge.judges.preferences import SIDES, Preference
from appjudge.judges.record import Record
from appjudge.judges.settings import contestant_warnings
from appjudge.models.cache import ReplyCache
from appjudge.models.pool import open_models
from appjudge.models.queue import Queue, apps_at_once
from appjudge.models.sizes import IMAGE_TOKENS, likely_tokens
from appjudge.models.spec import ModelSpec, listed
from appjudge.models.usage import Meter, Tokens, Usage, total
from appjudge.options import COUNT, require
from appjudge.runs.estimating import priced, scaled
from appjudge.runs.folder import Layout, Run, read_model
from appjudge.runs.pairs import DEFAULT_OPPONENTS, PreferenceSettings, choose_pairs
from appjudge.runs.store import account_in, open_store
from appjudge.tasks.readers.documents import read_bytes
from appjudge.writing import write_atomically

Pair = tuple[Record, Record]

_SIZED_PAIRS = 20
_REPLY_TOKENS = 200
_REASONING_TOKENS = 2000

log = logging.getLogger("appjudge")


class PreferenceEstimate(Frozen):
    pairs: int
    """How many would be put to the judges."""
    settled: int
    """How many the run folder already has, or need no model."""
    low: Usage
    """If the models reply without reasoning."""
    high: Usage
    """If each reply has 2,000 tokens of reasoning. It is no bound."""


@takes_options
async def prefer_async(run: StrPath | Run, *, opponents: int | None = None, **options: Unpack[PreferOptions]) -> Run:
    """Ask the judges which of each pair of a task's apps a user would rather have. The answers are `Run.preferences`.

    Each app meets `opponents` others, two by default. With no `models`, it goes on as it was last called on this run,
    or else takes the run's judges. It resumes, and `max_cost` covers only the run's preferences.
    """
    path = (run if isinstance(run, Run) else Run(run)).path
    shared = None if options["cache"] is None else Path(options["cache"])
    with open_store(path) as store:
        work = _Pairs(Run(path), opponents, options)
        settings, specs = work.settings, work.settings.models
        cache = ReplyCache(shared, specs) if shared else store.cache
        async with open_models(specs, options["max_cost"], options["max_calls"]) as models:
            account = account_in(store.layout.preference_calls, options["max_cost"])

            def put_in_force() -> None:
                """This waits for the first result, so that a wrong key leaves the earlier preferences on show."""
                learnt = (warning for model in models.values() for warning in model.warnings.values())
                stored = settings.model_copy(update={"warnings": (*settings.warnings, *learnt)})
                write_atomically(store.layout.preference_settings, stored.model_dump_json(indent=1) + "\n")

            async def ask(pair: Pair) -> Meter:
                a, b = pair
                # Each reply is cached as it comes, so that a stop between the two orders loses nothing.
                subject = ("preference", *sorted((str(a.app), str(b.app))))
                meter = Meter(account, on_call=lambda call: cache.add([call], *subject), cached=cache.read(*subject))
                shown = await asyncio.to_thread(work.exhibits, pair)
                panel = Panel([models[spec] for spec in specs], meter)
                choices = await compare(settings.guided(work.run.tasks[a.task]), *shown, panel)
                work.keep(pair, Preference.by_panel(a.id, b.id, choices, total(meter.by_role.values()) + meter.reused))
                put_in_force()
                return meter

            for pair, preference in work.identical:
                work.keep(pair, preference)
            queue = Queue(account, apps_at_once(options["concurrency"], with_models=True), options["on_progress"])
            finished = await queue.work_through(
                "comparing", work.left, ask, work.costs, name=lambda pair: " and ".join(map(str, pair))
            )
            put_in_force()
    return Run(path, stopped=not finished)


prefer = blocking(prefer_async)


@takes_options
def estimate_preferences(
    run: StrPath | Run, *, opponents: int | None = None, **options: Unpack[PreferOptions]
) -> PreferenceEstimate:
    """What `prefer` would still spend with the same arguments, at list prices, from the sizes of 20 of its requests.

    It needs no key, and writes nothing.
    """
    work = _Pairs(run if isinstance(run, Run) else Run(run), opponents, options)
    sample = [batch[0] for batch in batches(work.left, -(-len(work.left) // _SIZED_PAIRS) or 1)]
    sizes = []
    for pair in sample:
        prompt = comparison_prompt(work.settings.guided(work.run.tasks[pair[0].task]), *work.exhibits(pair))
        text, images = likely_tokens(prompt.instructions + prompt.text), IMAGE_TOKENS * len(prompt.images)
        sizes += [(spec, text + images * spec.images) for spec in work.settings.models for _ in SIDES]
    low, high = (
        scaled(priced([(spec, Tokens(size, reply)) for spec, size in sizes]), len(work.left) / max(len(sample), 1))
        for reply in (_REPLY_TOKENS, _REPLY_TOKENS + _REASONING_TOKENS)
    )
    return PreferenceEstimate(pairs=len(work.left), settled=work.count - len(work.left), low=low, high=high)


class _Pairs:
    """A run's pairs under the settings that are asked for, sorted by what each still needs."""

    def __init__(self, run: Run, opponents: int | None, options: PreferOptions) -> None:
        if not run.settings.rule.has_judge:
            raise InputError(
                f"{run.path}: the benchmark's own tests decided this run, so it has no evidence to compare."
            )
        if not choose_pairs(run.manifest.entries):
            raise InputError(f"{run.path}: no task has two apps to compare. Judge a second system, or more samples.")
        self.run, self.settings = run, _settings(run, opponents, options)
        for warning in self.settings.warnings:
            log.warning(warning)
        self.left: list[Pair] = []
        self.identical: list[tuple[Pair, Preference]] = []
        self.costs: list[float | None] = []
        """Of the pairs that the judges have settled."""
        pairs = choose_pairs(run.records, self.settings.opponents)
        self.count = len(pairs)
        for a, b in pairs:
            if Preference.by_rule(a, b, identical=a.app == b.app):
                continue
            if (file := self._file((a, b))).exists() and (stored := read_model(file, Preference)).settled:
                self.costs += [stored.usage.cost] * bool(stored.choices)
            elif tie := Preference.by_rule(a, b, identical=run.app(a).likeness == run.app(b).likeness):
                self.identical.append(((a, b), tie))
            else:
                self.left.append((a, b))

    def _file(self, pair: Pair) -> Path:
        return Layout(self.run.path).preference(self.settings.key(self.run.tasks[pair[0].task], *pair))

    def keep(self, pair: Pair, preference: Preference) -> None:
        write_atomically(self._file(pair), preference.model_dump_json(indent=1) + "\n")

    def exhibits(self, pair: Pair) -> tuple[Exhibit, Exhibit]:
        def shown(record: Record) -> Exhibit:
            screenshots = {name: read_bytes(file) for name, file in self.run.screenshots(record).items()}
            with suppress(KeyError, OSError):  # A screenshot is missing, or is no picture.
                if evidence := self.run.evidence(record):
                    return exhibit(record, evidence, screenshots, attention(*pair))
            layout = Layout(self.run.path)
            raise InputError(
                f"{layout.evidence(record).parent}: the evidence of {record} is missing or damaged. Restore it, or "
                f"remove {layout.record(record)} and run `judge` again."
            )

        return shown(pair[0]), shown(pair[1])


def _settings(run: Run, opponents: int | None, options: PreferOptions) -> PreferenceSettings:
    if opponents is not None:
        require("opponents", opponents, COUNT)
    models = tuple(ModelSpec.of(each, options["base_url"]) for each in listed(options["models"]))
    last = None if models else run.preference_settings
    if not models:
        models = (last or run.settings).models
        _check_callable(run, models, options["base_url"])
    guidance = (last or run.settings).guidance if options["guidance"] is None else Guidance.read(options["guidance"])
    warnings = [
        *filter(None, [run.settings.ablation_warning]),
        *(guidance.warnings if guidance else ()),
        *contestant_warnings(models, run.counts()),
        *(f"{spec} takes no images, so it cannot weigh how the apps look." for spec in models if not spec.images),
    ]
    return PreferenceSettings(
        models=models,
        guidance=guidance,
        opponents=opponents or (last.opponents if last else DEFAULT_OPPONENTS),
        method=comparing_method(),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _check_callable(run: Run, stored: tuple[ModelSpec, ...], base_url: str | None) -> None:
    name_one = f"Name the judge with {argument('models', 'PROVIDER/NAME')}."
    if base_url:
        raise InputError(f"{argument('base_url')} needs a model. {name_one}")
    if not stored:
        raise InputError(f"{run.path}: it was judged with no model, and preferences need one. {name_one}")
    for spec in stored:
        if spec.provider == "custom":
            raise InputError(
                f"{run.path}: its judge {spec} is a client of your own. Give it again as {argument('models')}."
            )
        if spec.has_unusual_server:
            raise InputError(
                f"{run.path}: its judge {spec} is at {spec.base_url}, which would be sent your {spec.key_variable}. "
                f"If you trust it, add {argument('models', f'{spec},base_url={spec.base_url}')}"
            )
