"""What a run would cost, from the sizes of its prompts, tasks and source. No model is called, and no page opened."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Unpack

from appjudge.agents.code_review.listing import source_listing
from appjudge.agents.dynamic.explorer import CHECKPOINTS_PER_PLAN
from appjudge.agents.dynamic.plans import MAX_STEPS
from appjudge.agents.screenshots import PER_IMAGE
from appjudge.base import Frozen, StrPath, batches
from appjudge.judges.ablations import task_without
from appjudge.judges.grading import OTHER_SCREENS
from appjudge.judges.options import RunOptions, takes_options
from appjudge.judges.prompting import CHECKPOINTS_PER_CALL, MAX_IMAGES, judge_prompts
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.models.sizes import IMAGE_TOKENS, likely_tokens
from appjudge.models.spec import ModelSpec
from appjudge.models.templates import render
from appjudge.models.usage import Tokens, Usage, price, total
from appjudge.runs.drafts import Drafts
from appjudge.runs.folder import Layout
from appjudge.runs.judging import as_tasks
from appjudge.runs.plan import identity_in, plan_run
from appjudge.tasks.app import App
from appjudge.tasks.grouping import grouped
from appjudge.tasks.readers.app_files import Apps, read_apps
from appjudge.tasks.readers.task_files import Tasks
from appjudge.tasks.selection import selection_of
from appjudge.tasks.step import SIGNATURES
from appjudge.tasks.task import DIMENSIONS, Task

_DRAFTED = 5
_CHECKPOINT_TOKENS = 30
_FRAMING = 250  # The reply's schema, and the headings.
_MIN_SETTLED = 5


class Estimate(Frozen):
    apps: int
    """How many would be judged, with each repeat counted."""
    settled: int
    """How many the run folder already has."""
    identical: int
    """How many would get the verdicts of an identical app."""
    low: Usage
    """If every first plan works, and the models reply without reasoning."""
    high: Usage
    """If every checkpoint takes three more turns, and each reply has 2,000 tokens of reasoning. It is no bound."""
    so_far: Usage | None = None
    """At the mean of the run folder's settled apps, if there are enough to go by."""


class _Case(NamedTuple):
    """The tokens of what cannot be known without the browser or the model."""

    turns: int
    page: int
    record: int
    """Of one checkpoint's steps, for each turn."""
    screenshots: int
    """How many different ones each checkpoint's steps give the judges."""
    sheets: int
    """Of the app's first seconds, which the first plans and the judges are sent if it is animated."""
    reply: int
    """For one checkpoint."""
    reasoning: int


_LOW, _HIGH = _Case(0, 100, 60, 0, 0, 50, 0), _Case(3, 1500, 400, 3, 1, 150, 2000)


@takes_options
def estimate(tasks: Tasks, apps: Apps, *, out: StrPath | None = None, **options: Unpack[RunOptions]) -> Estimate:
    """What `judge` would still spend with the same arguments, at list prices with no discount for cached input.

    It needs no key, and writes nothing.
    """
    settings = Settings.from_options(options)
    layout = None if out is None else Layout(Path(out))
    listed = [task_without(task, settings.without) for task in as_tasks(tasks)]
    if layout:
        listed = list(map(Drafts(layout.drafts).applied_to, listed))
    by_id = {task.id: task for task in listed}
    submissions = read_apps(apps, by_id)
    selection = selection_of(listed, submissions, options["only_tasks"], options["only_systems"], options["limit"])
    everything = [each for each in plan_run(listed, submissions, settings).entries if each.app]
    entries, identity = [each for each in everything if each in selection], identity_in(submissions)
    usages = {entry: usage for entry in everything if (usage := _paid_for(entry, layout))}
    paid = {entry.key: usages[entry] for entry in entries if entry in usages}
    done = set(map(identity, usages))
    left = list({identity(entry): entry for entry in entries if identity(entry) not in done}.values())

    def bill(case: _Case) -> Usage:
        sizer = _Sizer(settings, case)
        drafting = [call for id in {entry.task for entry in left} for call in sizer.drafting(by_id[id])]
        judging = [call for each in left for call in sizer.calls(by_id[each.task], submissions.apps[each.id])]
        return priced(drafting + judging)

    return Estimate(
        apps=len(left),
        settled=len(paid),
        identical=len(entries) - len(paid) - len(left),
        low=bill(_LOW),
        high=bill(_HIGH),
        so_far=scaled(total(paid.values()), len(left) / len(paid)) if len(paid) >= _MIN_SETTLED else None,
    )


def _paid_for(entry: Entry, layout: Layout | None) -> Usage | None:
    record = layout.read_record(entry) if layout else None
    return record.usage + record.reused if record and record.settled else None


def scaled(usage: Usage, factor: float) -> Usage:
    counts = {name: round(count * factor) for name, count in usage if name != "cost"}
    return Usage(**counts, cost=None if usage.cost is None else usage.cost * factor)


def priced(calls: Sequence[tuple[ModelSpec, Tokens]]) -> Usage:
    """At the price of a model's mean call, since some prices rise with a call's length."""
    usages = []
    for spec, sizes in grouped(calls).items():
        count, read, written = len(sizes), sum(each.input for each in sizes), sum(each.output for each in sizes)
        each = price(spec, Tokens(math.ceil(read / count), math.ceil(written / count)))
        cost = None if each is None else each * count
        usages.append(Usage(calls=count, input_tokens=read, output_tokens=written, cost=cost))
    return total(usages)


@dataclass
class _Sizer:
    settings: Settings
    case: _Case

    def __post_init__(self) -> None:
        self._review = likely_tokens(render("review"))
        explore = render("explore", signatures=SIGNATURES, conditions=self.settings.conditions, max_steps=MAX_STEPS)
        self._explore = likely_tokens(explore)
        is_holistic, is_tested = self.settings.rule.is_holistic, "dynamic" not in self.settings.without
        judge = judge_prompts(self.settings.rule, tested=is_tested)[0]
        self._judge = likely_tokens(render(judge, "appjudge.judges", holistic=is_holistic))
        self._appearance = likely_tokens(render("appearance", "appjudge.judges", several=self.settings.appearance))

    def _call(self, spec: ModelSpec, text: int, images: int, checkpoints: int) -> tuple[ModelSpec, Tokens]:
        read = _FRAMING + text + IMAGE_TOKENS * images * spec.images
        return spec, Tokens(read, self.case.reasoning + self.case.reply * checkpoints)

    def drafting(self, task: Task) -> Iterator[tuple[ModelSpec, Tokens]]:
        if self.settings.agent_model and (bare := self.settings.undrafted(task)):
            text = likely_tokens(render("draft", dimensions=bare) + task.prompt + self.settings.guided(task).guidance)
            yield self._call(self.settings.agent_model, text, 0, _DRAFTED * len(bare))

    def calls(self, task: Task, app: App) -> Iterator[tuple[ModelSpec, Tokens]]:
        agent, case = self.settings.agent_model, self.case
        checkpoints = [likely_tokens(each.text) for each in task.unscripted]
        checkpoints += [_CHECKPOINT_TOKENS] * _DRAFTED * len(self.settings.undrafted(task))
        if not (agent and (app.entry or app.needs_build)):
            return
        request = likely_tokens(task.prompt + self.settings.guided(task).guidance)
        if checkpoints and "code_review" not in self.settings.without:
            source = likely_tokens(source_listing(app)[0])
            yield self._call(
                agent, self._review + request + case.page + sum(checkpoints) + source, 1, 2 + len(checkpoints) // 2
            )
        for turn in () if "dynamic" in self.settings.without else range(case.turns + 1):
            for batch in batches(checkpoints, CHECKPOINTS_PER_PLAN):
                text = self._explore + request + case.page + sum(batch) + turn * case.record * len(batch)
                yield self._call(agent, text, 1 + case.sheets if turn == 0 else 0, len(batch))
        for member in self.settings.models:
            yield from self._judging(member, request, checkpoints)

    def _judging(self, member: ModelSpec, request: int, checkpoints: list[int]) -> Iterator[tuple[ModelSpec, Tokens]]:
        case, is_holistic = self.case, self.settings.rule.is_holistic
        # A holistic judge reads all the evidence at once, and answers for each dimension, not for each checkpoint.
        for batch in [checkpoints] if is_holistic else batches(checkpoints, CHECKPOINTS_PER_CALL):
            tested = 0 if "dynamic" in self.settings.without else len(batch)
            text = self._judge + request + case.page + sum(batch) + (case.turns + 1) * case.record * tested
            opening = 1 + bool(case.turns) + case.sheets
            images = min(opening + math.ceil(case.screenshots * tested / PER_IMAGE), MAX_IMAGES)
            yield self._call(member, text, images, len(DIMENSIONS if is_holistic else batch))
        if self.settings.grades_appearance and member.images:
            screens = 2 + OTHER_SCREENS * bool(case.turns) if self.settings.appearance else 1
            yield self._call(member, self._appearance + request, screens, 2)
