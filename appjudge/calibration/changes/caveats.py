"""What else differs between two runs, apart from their apps, and so may explain a change or hide one."""

from collections.abc import Iterator, Sequence

from appjudge.base import argument, plural
from appjudge.calibration.changes.results import AppChange, Caveat
from appjudge.judges.settings import Settings
from appjudge.runs.folder import Layout, Run

_NO_BEARING = {"repeats", "time_limit", "guidance"}  # The guidance is compared task by task.


def changed_tasks(before: Run, after: Run) -> list[str]:
    """The tasks that both runs judged, but not to the same standard."""

    def standard(run: Run, id: str) -> object:
        task = run.settings.guided(run.tasks[id])
        checkpoints = sorted(each.model_dump_json(exclude={"id", "kind"}) for each in task.checkpoints)
        return task.prompt, task.conditions, task.guidance, checkpoints

    was, now = ({each.task for each in run.records if each.judged_at} for run in (before, after))
    return [id for id in sorted(was & now) if standard(before, id) != standard(after, id)]


def caveats(before: Run, after: Run, changes: Sequence[AppChange]) -> Iterator[Caveat]:
    if before.path.resolve() == after.path.resolve():
        yield Caveat(
            text="The old run and the new one are the same folder. Keep a copy of the old one to compare with."
        )
    for name, run in (("old", before), ("new", after)):
        if subset := run.manifest.subset:
            yield Caveat(text=f"The {name} run is a subset, with {subset}.")
    if any(each.new == "not selected" for each in changes):
        yield Caveat(text=f"To leave out the apps that were not selected, use {argument('allow_subset', True)}.")
    if pending := len({each.id for each in before.pending}):
        yield Caveat(text=f"The old run is unfinished, so a regression in its last {plural(pending, 'app')} is unseen.")
    if faulted := tuple(str(each) for each in before.records if each.judged_at and not each.verdicts_settled):
        yield Caveat(
            text="A fault left these apps of the old run unscored, so a regression in them is unseen. Judge the old "
            "run again to score them",
            names=faulted,
        )
    if tasks := changed_tasks(before, after):
        yield Caveat(
            text="The runs held these tasks to different prompts, checkpoints, conditions or guidance",
            names=tuple(tasks),
        )
        if any(Layout(run.path).drafts.exists() for run in (before, after)):
            yield Caveat(
                text="Checkpoints are drafted anew for each run folder. To keep the old ones, judge the new apps into "
                "a copy of the old run, or use its tasks.json as the task file."
            )
    if differences := tuple(_judging_differences(before, after)):
        yield Caveat(
            text="The runs were judged differently, which can change an outcome by itself. Judge the old apps again "
            "as the new ones were judged. The differences are",
            names=differences,
        )
    elif noisy := tuple(str(each) for each in changes if each.identical and not each.task_changed):
        yield Caveat(
            text="The same source got different verdicts on the same task, which is the judge's noise or a fault, and "
            "no change in these apps",
            names=noisy,
        )
    if any(each.sample is not None for each in changes):
        yield Caveat(text="Samples are compared one by one. If they were generated anew, some differ by chance.")
    if max(before.settings.repeats, after.settings.repeats) > 1:
        yield Caveat(text="Each app is compared on its first repeat. The estimates average all the repeats.")


def _judging_differences(before: Run, after: Run) -> Iterator[str]:
    was, now = _how_judged(before), _how_judged(after)
    for name in was:
        if was[name] != now[name]:
            is_short = all(isinstance(each[name], str | int | float) for each in (was, now))
            yield f"{name} ({was[name]}, then {now[name]})" if is_short else name
    if all(was[name] == now[name] for name in ("models", "agent_model")):
        if [each.identity for each in before.settings.specs] != [each.identity for each in after.settings.specs]:
            yield "the models' options"
        if (old := _model_versions(before)) and (new := _model_versions(after)) and old != new:
            yield "the versions that the models' servers reported"


def _how_judged(run: Run) -> dict[str, object]:
    settings, manifest = run.settings, run.manifest
    dumped = settings.model_dump(mode="json")
    return {name: dumped.get(name) for name in Settings.model_fields if name not in _NO_BEARING} | {
        "models": ", ".join(settings.panel) or "none",
        "agent_model": str(settings.agent_model or "none"),
        "scorer": settings.scoring,
        "appjudge's version": manifest.appjudge,
        "appjudge's method": manifest.method or "not recorded",
    }


def _model_versions(run: Run) -> set[str]:
    return {version for record in run.records for versions in record.versions.values() for version in versions}
