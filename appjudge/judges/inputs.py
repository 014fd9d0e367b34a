"""The forms in which a program may give one task and one app."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from appjudge.base import InputError, clean, explain
from appjudge.tasks.app import App
from appjudge.tasks.readers.app_files import read_app
from appjudge.tasks.readers.replies import app_from_reply
from appjudge.tasks.readers.task_files import task_from_row
from appjudge.tasks.task import Task

AnyTask = Task | str | Mapping[str, Any]
AnyApp = App | str | os.PathLike[str]


def as_task(task: AnyTask) -> Task:
    """A string is a prompt, and a mapping is a row of a task file or of a dataset."""
    if isinstance(task, str):
        if not task.strip():
            raise InputError("The prompt is empty. Say what the app was meant to do.")
        return Task(id="task", prompt=clean(task))
    try:
        return task_from_row(task) if isinstance(task, Mapping) else Task.model_validate(task)
    except ValueError as error:
        why = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"This is not a task ({why}).") from None


def as_app(app: AnyApp) -> App:
    """A string is a page or a raw reply, and is never taken for a path or a URL, since a model may have written it."""
    if isinstance(app, App):
        return replace(app) if app.running else app  # A copy has a new digest, so no earlier result is reused.
    if isinstance(app, str):
        return app_from_reply(clean(app))
    if isinstance(app, os.PathLike):
        return read_app(app)
    raise InputError(f"An app is an `App`, a `Path`, a page of HTML or a model's reply, and not {type(app).__name__}.")
