"""The key of a record: a hash of everything that could change its verdicts, so that a run knows what to redo."""

from collections.abc import Iterator

from appjudge.agents.built_in import AGENTS
from appjudge.base import digest
from appjudge.judges.prompting import judge_prompts
from appjudge.judges.settings import Settings
from appjudge.models.templates import fingerprint
from appjudge.tasks.app import AppId
from appjudge.tasks.task import Task

METHOD = 8
"""Raise this with any change to the code that could change a verdict, so that runs judge again."""

_NOT_IN_KEY = {
    # An outcome is cheap to work out again from the verdicts.
    "threshold", "tuning",
    # An app that the time limit left unscored is tried again anyway, and each repeat has a key of its own.
    "time_limit", "repeats",
    # These enter the key below, without the parts that change no verdict.
    "models", "agent_model", "bench", "scorer", "cdn_hosts", "guidance",
}  # fmt: skip


def panel_identity(settings: Settings) -> list[object]:
    """What decides the verdicts, given the evidence."""
    if not settings.models:
        return [METHOD]
    prompts = judge_prompts(settings.rule, tested="dynamic" not in settings.without)
    prompts += ("appearance", "appearance_limit") * settings.grades_appearance
    texts = fingerprint("appjudge.judges", *prompts), fingerprint("appjudge.models", "repair")
    return [METHOD, texts, [model.identity for model in settings.models], *["appearance"] * settings.appearance]


def guidance_identity(task: Task, settings: Settings) -> list[str]:
    """Empty if no model is given guidance for this task, so that its keys are as they would be with none."""
    text = settings.guided(task).guidance if settings.models else ""
    return [text, fingerprint("appjudge.agents", "guidance")] if text else []


def _agents_prompts(task: Task, settings: Settings) -> Iterator[str]:
    """The agents ask a model only about checkpoints that have no steps."""
    if settings.agent_model and (task.unscripted or settings.undrafted(task)):
        yield from (
            fingerprint("appjudge.agents", *each.prompts) for each in AGENTS if each.name not in settings.without
        )


def task_key(task: Task, settings: Settings) -> str:
    """The part of a key that all of a task's apps share."""
    return digest(
        task.prompt,
        [each.model_dump(mode="json", exclude={"kind"}, exclude_defaults=True) for each in task.checkpoints],
        settings.undrafted(task),
        task.conditions.stated,
        panel_identity(settings),
        list(_agents_prompts(task, settings)),
        settings.agent_model and settings.agent_model.identity,
        settings.scoring,
        sorted(settings.cdn_hosts),
        # With defaults left out, a new setting changes no key until it is used.
        settings.model_dump(mode="json", exclude=_NOT_IN_KEY, exclude_defaults=True),
        *guidance_identity(task, settings),
    )


def record_key(id: AppId, app: str, task: str, repeat: int = 0) -> str:
    """`app` is the app's digest, and `task` comes from `task_key`."""
    return digest(id.model_dump(), app, task, repeat)
