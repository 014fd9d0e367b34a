"""Learning guidance from labels, and measuring it on tasks that it was not learned from.

The labelled apps' stored evidence is judged twice, with and without learned rules, so that the rules are the only
difference. Each task gets rules that were written without its own fold's labels.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from appjudge.base import InputError, SetupError, StrPath, argument, plural
from appjudge.blocking import blocking
from appjudge.calibration.alignment.examples import Example, examples_of
from appjudge.calibration.alignment.labels import training_labels
from appjudge.calibration.alignment.rules import can_teach, write_rules
from appjudge.calibration.comparison import Comparison, compare
from appjudge.calibration.fitting import FOLDS
from appjudge.calibration.measures import PairedScores
from appjudge.calibration.metrics import Metric
from appjudge.calibration.results import Resampling, TabularResult
from appjudge.calibration.stats.bootstrap import RESAMPLES
from appjudge.calibration.tables import Source, Table
from appjudge.judges.grades import JudgeScore
from appjudge.judges.guidance import CrossFitting, Guidance, GuidanceFold, as_list, prompt_key
from appjudge.judges.options import AlignOptions, takes_options
from appjudge.judges.settings import Settings
from appjudge.judges.verdicts import Vote
from appjudge.models.cache import ReplyCache
from appjudge.models.model import ModelFault
from appjudge.models.pool import make_models, open_models
from appjudge.models.queue import Queue, apps_at_once
from appjudge.models.spec import ModelSpec
from appjudge.models.usage import Meter, Usage
from appjudge.options import require
from appjudge.runs.folder import Layout, Run
from appjudge.runs.rejudging import rejudge_run, settings_from, warnings_for
from appjudge.runs.store import account_in, open_store
from appjudge.runs.study_folder import StudyFolder, open_study_folder
from appjudge.tasks.readers.documents import read_bytes
from appjudge.writing import write_atomically


class Alignment(TabularResult):
    """What `align` learned, and how much it helped on tasks that it was not learned from."""

    file: str | None = None
    """The guidance that was written. There is none if no rule was found, or the cost cap stopped the work."""
    rules: tuple[str, ...] = ()
    helps: bool = False
    """Whether the gain in kappa is above zero at 95% confidence."""
    gain: Comparison | None = None
    """The judge with cross-validated guidance, minus the same judge without."""
    metric: str
    labels: int
    folds: int
    baseline: str
    guided: str
    """These two are the run folders that were compared."""
    usage: Usage
    """All that the work has cost, earlier invocations included."""
    stopped: bool = False
    notes: tuple[str, ...] = ()

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each statistic, without guidance, with it, and of the gain."""
        if not (gain := self.gain):
            return []
        parts = {"baseline": gain.other, "guided": gain.ours, "gain": gain}
        return [
            {"part": name, "n": gain.n, "statistic": each, **dict(getattr(part, each))}
            for name, part in parts.items()
            for each in ("accuracy", "kappa")
        ]


@takes_options
async def align_async(
    run: StrPath | Run,
    labels: Table | Source | None = None,
    *,
    out: StrPath,
    work: StrPath | None = None,
    metric: Metric | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    resamples: int = RESAMPLES,
    **options: Unpack[AlignOptions],
) -> Alignment:
    """Learn guidance for the judge `models` from a run's labels, test it, and write it to the Markdown file `out`.

    `labels` defaults to those stored in the run, which is only read. The work is kept in the folder `work`, which is
    RUN-aligned by default, and the same call resumes it.
    """
    source, out = run if isinstance(run, Run) else Run(run), Path(out)
    resampling = Resampling(resamples, seed).checked()
    require("folds", folds, (lambda count: count >= 2, "at least 2"))
    if not options["models"]:
        raise InputError(f"Name the judge that is to be aligned: {argument('models', 'PROVIDER/NAME')}.")
    asked = Settings.resolve(options["models"], None, options["base_url"], threshold=source.settings.threshold)
    writer = ModelSpec.of(options["writer"], options["base_url"]) if options["writer"] else asked.models[0]
    settings = settings_from(source, asked, options)
    training = training_labels(source, labels, metric, folds, seed)
    # A missing key or price shows before anything is paid.
    make_models([*settings.models, writer], options["max_cost"])
    # Rules that the run had learned earlier came from labels in every fold, so they are learned again from nothing.
    own = settings.guidance.text if settings.guidance else ""

    with open_study_folder(source, work, "aligned", "work") as folder:
        last_written = folder.path / "guidance.md"
        _refuse_to_overwrite(out, last_written)

        async def judged(part: str, guidance: Guidance | None) -> Run:
            capped = options.copy()
            capped["max_cost"] = folder.cap_for(part, options["max_cost"])
            guided = settings.model_copy(update={"guidance": guidance})
            # With one cache, a task whose fold has no rules costs nothing and keeps its verdicts.
            cache = ReplyCache(folder.path / "replies")
            return await rejudge_run(source, folder.path / part, guided, capped, only=training.apps, cache=cache)

        def result(*notes: str, **found: Any) -> Alignment:
            return Alignment(
                metric=training.metric,
                labels=len(training.labels),
                folds=len(training.folds),
                baseline=str(folder.path / "baseline"),
                guided=str(folder.path / "guided"),
                usage=folder.spent(),
                notes=(*notes, *training.remarks),
                **found,
            )

        if (baseline := await judged("baseline", Guidance(text=own) if own else None)).stopped:
            return result(stopped=True)
        faults = _fault_notes(baseline)
        before = training.beside(baseline, resampling)
        if not can_teach(examples := examples_of(baseline, before, training.rater_notes)):
            return result(_nothing_to_learn(before, examples), *faults)
        held_out = [(), *training.folds]
        lessons = [[each for each in examples if prompt_key(each.task) not in fold] for fold in held_out]
        if (written := await _write(lessons, own, writer, folder, options, seed)) is None:
            return result(stopped=True)
        if not (rules := written[0]):
            return result("No rule was found that explains disagreements on more than one task.", *faults)
        by_fold = (
            GuidanceFold(prompts=fold, rules=each) for fold, each in zip(training.folds, written[1:], strict=True)
        )
        fitting = CrossFitting(helps=False, rules=rules, folds=tuple(by_fold))
        guidance = Guidance(text=own, learned=as_list(rules), cross_fitting=fitting)
        if (guided := await judged("guided", guidance)).stopped:
            return result(stopped=True)
        faults += _fault_notes(guided)
        gain = compare(training.beside(guided, resampling), before.items)
        if gain.better:
            guidance = guidance.model_copy(update={"cross_fitting": fitting.model_copy(update={"helps": True})})
            _store_guidance(guided, guidance)
        _refuse_to_overwrite(out, last_written)
        for file in (out, last_written):
            write_atomically(file, guidance.markdown)
        return result(*faults, file=str(out), rules=rules, helps=gain.better, gain=gain)


align = blocking(align_async)


def _nothing_to_learn(scores: PairedScores, examples: Sequence[Example]) -> str:
    note = "The judge's model differs from the raters on fewer than two tasks, so there is nothing to learn."
    if unscored := len(scores.labels) - len(scores.scored()):
        note += f" It left {unscored:,} of the {len(scores.labels):,} labelled items unscored."
    if fixed := len(scores.scored()) - len(examples):
        note += f" No model had a say in {plural(fixed, 'labelled item')}, where guidance can change nothing."
    return note


def _store_guidance(run: Run, guidance: Guidance) -> None:
    """Judging again would also ask again for verdicts that failed, and the run would no longer be the one measured."""
    settings = run.settings.model_copy(update={"guidance": guidance})
    with open_store(run.path) as store:
        manifest = run.manifest.model_copy(update={"settings": settings, "warnings": warnings_for(run, settings)})
        store.write_plan(manifest, list(run.tasks.values()))


def _refuse_to_overwrite(out: Path, last_written: Path) -> None:
    if out.exists() and not (out.is_file() and last_written.exists() and read_bytes(out) == read_bytes(last_written)):
        raise InputError(
            f"{out}: this exists, and is not as `align` last wrote it, so it is left alone. Give another "
            f"{argument('out')}, or remove it."
        )


def _fault_notes(run: Run) -> list[str]:
    """Raises if the judge mostly failed, since nothing could then be learned or measured."""
    answers: list[Vote | JudgeScore] = [vote for each in run.records for one in each.checkpoints for vote in one.votes]
    answers += [score for record in run.records for grade in record.grades for score in grade.marks]
    failed = [each.reason for each in answers if each.fault]
    lost = f"The judge gave no usable reply for {plural(len(failed), 'verdict')} in {run.path}"
    if 2 * len(failed) > len(answers):
        raise SetupError(f"{lost}: {failed[0]}.")
    return [f"{lost}. The same command asks for them again."] if failed else []


async def _write(
    lessons: Sequence[Sequence[Example]],
    own: str,
    writer: ModelSpec,
    folder: StudyFolder,
    options: AlignOptions,
    seed: int,
) -> list[tuple[str, ...]] | None:
    """The rules for each set of examples, or None if the cost cap stopped it."""
    layout, written = Layout(folder.path / "rules"), {}
    account, cache = account_in(layout.calls, folder.cap_for("rules", options["max_cost"])), ReplyCache(layout.replies)
    async with open_models([writer], options["max_cost"]) as models:

        async def write(at: int) -> Meter:
            meter = Meter(account, cached=cache.read())
            try:
                written[at] = await write_rules(lessons[at], own, models[writer], meter, seed)
            except ModelFault as fault:
                raise SetupError(f"{writer} wrote no guidance: {fault}.") from None
            cache.add(meter.calls)
            return meter

        queue = Queue(account, apps_at_once(options["concurrency"], with_models=True), options["on_progress"])
        is_finished = await queue.work_through("learning", range(len(lessons)), write)
    return [written[at] for at in range(len(lessons))] if is_finished else None
