"""The methods paragraph for a paper. It states only what the run folder records."""

from collections.abc import Iterator, Sequence

from appjudge.base import listing, plural
from appjudge.calibration.labelling.folder import LabelFolder
from appjudge.judges.bench import Bench
from appjudge.judges.guidance import prompt_key
from appjudge.report.page.preferences import preference_methods
from appjudge.report.page.run_statistics import RunStatistics
from appjudge.report.sheets import shown
from appjudge.runs.folder import Layout, Run, read_ledger
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.grouping import grouped
from appjudge.tasks.task import Task


def methods(run: Run, statistics: RunStatistics) -> str:
    if (bench := run.settings.bench) and not run.settings.rule.has_judge:
        return " ".join(
            filter(None, (_testing(run, bench), bench.method, *_writers(run), *_statistics(run, statistics)))
        )
    sentences = (*_judging(run), *_statistics(run, statistics), *_people(run, statistics), *_agreement(statistics))
    return " ".join((*sentences, *preference_methods(run, statistics.preferences)))


def _testing(run: Run, bench: Bench) -> str:
    tasks, unfinished = {record.task for record in run.records}, f", leaving {len(run.pending):,} untested"
    return (
        f"We ran {bench.title}'s tests for {plural(len(run.counts()), 'system')} on "
        f"{plural(len(tasks), bench.unit)} with appjudge "
        f"{run.manifest.appjudge}{unfinished * bool(run.pending)}."
    )


def _conditions(conditions: Conditions) -> str:
    width, height = conditions.viewport
    return (
        f"page seed {conditions.seed}, date {conditions.local_date:%Y-%m-%d %H:%M}, time zone {conditions.time_zone}, "
        f"locale {conditions.locale}, viewport {width}x{height}{', touch' * conditions.touch}"
        f"{f', location {list(conditions.location)}' if conditions.location else ''}"
    )


def _judging(run: Run) -> Iterator[str]:
    settings, conditions, records = run.settings, run.settings.conditions, run.records
    if opened := evidence.opening if run.url and (evidence := run.evidence(records[0])) else None:
        conditions = opened.conditions or conditions
    tasks = [run.tasks[id] for id in dict.fromkeys(record.task for record in records)]
    checkpoints = [checkpoint for task in tasks for checkpoint in task.checkpoints]
    scripted = sum(bool(checkpoint.steps) for checkpoint in checkpoints)
    browsers = listing(record.browser for record in run.all_records if record.browser)
    source = f" of {settings.bench.title}" if settings.bench else ""
    yield (
        f"We judged {plural(sum(bool(record.app and record.judged_at) for record in records), 'app')} from "
        f"{plural(len(run.counts()), 'system')} on {plural(len(tasks), 'task')}{source} with appjudge "
        f"{run.manifest.appjudge}"
        f"{f' in Chromium {browsers}' if browsers else ''} ({_conditions(conditions)})."
    )
    if opened:
        state = "reset" if opened.server_state == "reset" else "not reset, and the seed was changed,"
        yield f"The app was running at {run.url}, and its server's state was {state} before each fresh page."
    if own := [task.conditions for task in tasks if task.conditions]:
        yield (
            f"In {plural(len(own), 'task')}, the task's own conditions took precedence "
            f"({listing(map(str, own), 3, '; ')})."
        )
    if settings.ablation_warning:
        yield settings.ablation_warning
    if run.pending:
        yield f"The run is unfinished, with {plural(len(run.pending), 'app')} not judged yet."
    lead = f"Of {plural(len(checkpoints), 'checkpoint')}, {scripted:,} were decided by scripted steps"
    if settings.rule.is_holistic:
        panel = "the median of " * (len(settings.models) > 1) + listing(settings.panel, 20)
        yield f"Each dimension was scored as a whole by {panel}, on evidence gathered by {settings.agent_model}."
    elif not checkpoints:
        yield "The tasks have no checkpoints, so only the built-in checks were applied."
    elif scripted == len(checkpoints) or not settings.models:
        yield f"{lead}, and no judge model {'decided any' if settings.models else 'was used'}."
    else:
        panel = listing(settings.panel, 20)
        if len(settings.models) > 1:
            combines = settings.tuning and settings.tuning.use == "combiner"
            panel = f"{'a fitted combination' if combines else 'the median'} of the verdicts of {panel}"
        yield f"{lead} and the rest by {panel}, on evidence gathered by {settings.agent_model or 'no model'}."
    yield from _models(run)
    yield from _writers(run)
    if Layout(run.path).drafts.exists():
        yield "Checkpoints that a task lacked were drafted by a model from its prompt alone."
    thresholds = sorted({record.threshold for record in records if record.judged_at}) or [settings.threshold]
    threshold = f"{thresholds[0]:g}" + f" to {thresholds[-1]:g}" * (len(thresholds) > 1)
    yield settings.rule.method(threshold)
    if custom := [f"the {each.kind} {each.name}" for each in settings.plugins if each.kind != "scorer"]:
        yield f"The judge was extended with {listing(custom, 20)}."
    if settings.grades_appearance:
        shown = "screenshots of several screens and two widths" if settings.appearance else "a screenshot"
        yield f"The same judges graded appearance from 1 to 5 on {shown}, with 0 if the app does not start."
    if settings.tuning:
        yield (
            f"The judge was calibrated on human labels binarised at {settings.tuning.bar:g}, with "
            f"{len(settings.tuning.folds)}-fold cross-fitting, so each labelled task was judged by a fit that "
            "excluded it."
        )
    yield from _guidance(run, tasks)
    if substituted := sum(any(each.status == "stand-in" for each in record.libraries) for record in records):
        yield f"In {plural(substituted, 'app')}, files from CDNs were replaced by local substitutes."
    if settings.repeats > 1:
        yield f"Each app was judged {settings.repeats} times with consecutive seeds, and its outcomes averaged."


def _models(run: Run) -> Iterator[str]:
    """An alias may come to stand for another model, so only the version that the server reported identifies one."""
    for spec in dict.fromkeys(run.settings.specs):
        versions = sorted({each for record in run.all_records for each in record.versions.get(str(spec), ())})
        effort = f"reasoning effort {spec.effort}" if spec.effort else "its server's default reasoning effort"
        fields = f" and the request fields {spec.extra_body}" if spec.extra_body else ""
        if versions or spec.effort or fields:
            reported = f"; the server reported it as {listing(versions, 20)}" if versions else ""
            yield f"We called {spec} with {effort}{fields}{reported}."


def _writers(run: Run) -> Iterator[str]:
    calls = (call for call in read_ledger(Layout(run.path).calls) if call.role == "generate" and call.checked)
    answered = grouped(((call.model, call.effort), call.version) for call in calls if not call.usage.failed_calls)
    models = [
        f"{model} (reasoning effort {effort or 'as by default'}; reported as "
        f"{listing(sorted(filter(None, versions)), 20) or 'no version'})"
        for (model, effort), versions in answered.items()
    ]
    if models:
        yield f"The models that were asked for code in this run were {listing(sorted(models), 50)}."


def _guidance(run: Run, tasks: Sequence[Task]) -> Iterator[str]:
    """Guidance is quoted whole, since nobody could repeat the run without it."""

    def quoted(text: str) -> str:
        return f"“{' '.join(text.split())}”"

    guidance = run.settings.guidance
    if guidance and guidance.text:
        yield f"The models were given this guidance: {quoted(guidance.text)}"
    if guidance and (fitting := guidance.cross_fitting):
        yield f"The models were given these rules, which were learned from human labels: {quoted(guidance.learned)}"
        if taught := sum(prompt_key(task) in fitting.held_out for task in tasks):
            yield (
                f"With {len(fitting.folds)}-fold cross-fitting, the {plural(taught, 'task')} that they were learned "
                "from were judged by other rules, which were learned without those tasks' own labels. That "
                "count includes their variants."
            )
        yield from guidance.warnings
    if run.settings.models and (own := [task for task in tasks if task.guidance]):
        texts = listing((f"{task.id}: {quoted(task.guidance)}" for task in own), 3, "; ")
        yield f"Further guidance came with {plural(len(own), 'task')} ({texts})."
    if run.manifest.rejudged and guidance:
        yield "The stored evidence was judged again, so the guidance need not have reached the agents that gathered it."


def _statistics(run: Run, statistics: RunStatistics) -> Iterator[str]:
    ranking = statistics.ranking
    yield (
        f"We report 95% intervals from a Bayesian bootstrap clustered by task ({ranking.resamples:,} resamples, seed "
        f"{ranking.seed}), paired across systems, with a mid-P adjustment for small counts."
    )
    if any(each.families < each.tasks for each in ranking.systems):
        yield "A task and its variants were resampled as one cluster."
    if any(record.sample for record in run.records) and not ranking.metric.startswith("pass@"):
        yield "Each item's samples were averaged first, so that it counts once."
    if ranking.pairs:
        yield (
            "Differences between systems were tested at a family-wise error rate of 5% over "
            f"{plural(len(ranking.pairs), 'pair')}, using Holm's method."
        )
    if unscored := sum(each.unscored for each in ranking.systems):
        yield (
            "Uncorrected estimates count the "
            f"{plural(unscored, 'unscored app' if ranking.metric == 'pass' else 'unscored item')} as failing, and the "
            "upper limits of their intervals count the same as passing."
        )


def _people(run: Run, statistics: RunStatistics) -> Iterator[str]:
    systems, rates = statistics.ranking.systems, "pass rates" if statistics.ranking.metric == "pass" else "scores"
    if corrected := [each for each in systems if each.corrected]:
        sizes = listing((f"{each.system}: {each.labels:,} of {each.n:,}" for each in corrected), 50)
        sample = "a sample assumed to be random" if statistics.assumed_random else "a random sample"
        yield (
            f"{rates.capitalize()} were corrected by power-tuned prediction-powered inference (PPI++), using human "
            f"labels on {sample} ({sizes})."
        )
        sampled = [case for case in LabelFolder(run).cases.values() if case.unit == "app"]
        if not statistics.assumed_random and (lacking := sum(case.key not in statistics.labels for case in sampled)):
            yield f"Of the {len(sampled):,} apps sampled, {lacking:,} were skipped, undecided or not labelled."
    if raw := [each.system for each in systems if not each.corrected]:
        which = f" for {listing(raw, 50)}" if corrected else ""
        yield f"The {rates}{which} are the judge's own, and were not validated against human labels."
        yield from (each.reason for each in systems if each.reason)


def _agreement(statistics: RunStatistics) -> Iterator[str]:
    if not ((agreement := statistics.agreement) and agreement.overall.n):
        return
    overall, unit = agreement.overall, {"checkpoints": "checkpoint"}.get(agreement.metric, "app")
    kappa = f" and Cohen's kappa {shown(overall.kappa)}" if overall.kappa.value is not None else ""
    chosen = " that are not a random sample" * (agreement.sampling == "not random")
    weighted = ", weighted by inverse inclusion probability" * agreement.weighted
    yield (
        f"On {plural(overall.n, f'labelled {unit}')}{chosen}{weighted}, the judge's accuracy was "
        f"{shown(overall.accuracy)}{kappa}."
    )
    if agreement.unscored:
        yield f"This excludes {plural(agreement.unscored, f'labelled {unit}')} that the judge left unscored."
    if agreement.with_ties:
        yield (
            f"The accuracy excludes {plural(agreement.ties, unit)} on which the raters had no majority; including "
            f"them, accuracy was {shown(agreement.with_ties.accuracy)}."
        )
    if agreement.humans and agreement.humans.fleiss_kappa.value is not None:
        yield f"Fleiss' kappa among the raters was {shown(agreement.humans.fleiss_kappa)}."
