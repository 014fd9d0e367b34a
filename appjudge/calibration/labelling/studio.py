"""Pushing cases to a Label Studio and pulling their labels, through its SDK."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx

from appjudge.base import Frozen, InputError, SetupError, argument, clip
from appjudge.calibration.labelling.exports import read_results
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath, editing
from appjudge.calibration.labelling.forms import APPS_URL, QUEUES, Queue, asset, cases_in, embedded, task_data
from appjudge.calibration.labelling.intake import Intake, take_forms
from appjudge.calibration.labelling.local import last_started
from appjudge.models.spec import public_url
from appjudge.tasks.readers.documents import Row

if TYPE_CHECKING:
    from label_studio_sdk import LabelStudio

RATERS = 3

_BATCH = 200
_TITLES: dict[Queue, str] = {"sample": "Label apps", "unsure": "Label checkpoints", "adjudication": "Adjudicate"}


class Pushed(Frozen):
    queue: Queue
    project: int
    link: str
    """Where a rater starts, on a blank form."""
    cases: int
    new: int
    raters: int


class Studio:
    """A Label Studio: the one given, else the one in LABEL_STUDIO_URL, else the one that `label serve` started."""

    def __init__(self, url: str | None = None, token: str | None = None, apps_url: str | None = None) -> None:
        url = url or os.environ.get("LABEL_STUDIO_URL")
        local = last_started()
        if local and (not url or url.rstrip("/") in (local.url, local.api_url)):
            self.url, self._api_url, self._token = local.url, local.api_url, token or local.token
            self.apps_url = apps_url or local.apps_url
            self._if_down = "Start it with `appjudge label serve RUN`."
            return
        if not url:
            raise SetupError(
                f"There is no Label Studio yet. Run `appjudge label serve RUN`, or give {argument('url')} and "
                f"{argument('token')}."
            )
        if not re.fullmatch(r"https?://([^/\s\[\]]+|\[[\da-fA-F:]+\](:\d+)?)(/\S*)?", url):
            raise InputError(
                f"{argument('url')} is not a URL. Give Label Studio's address, such as https://labels.example.org."
            )
        if not (token := (token or os.environ.get("LABEL_STUDIO_API_KEY", "")).strip()) or not token.isascii():
            raise SetupError(
                f"Give Label Studio's token, from its Account page, as {argument('token')} or LABEL_STUDIO_API_KEY."
            )
        self.url, self._token, self.apps_url = public_url(url).rstrip("/"), token, apps_url or APPS_URL
        self._api_url = re.sub(r"(?<=://)[\w.-]+\.localhost\b(?!\.)", "localhost", self.url)
        self._if_down = "Check that it is running and that the URL is correct."

    def __repr__(self) -> str:
        return f"Studio({self.url!r})"

    @property
    def shares_a_site_with_apps(self) -> bool:
        """Whether both are under one domain. This is approximate, since it ignores suffixes such as .co.uk."""
        ours, theirs = ((urlsplit(url).hostname or "").split(".")[-2:] for url in (self.url, self.apps_url))
        return ours == theirs

    @contextmanager
    def client(self) -> Iterator["LabelStudio"]:
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError

        safe = "No label is lost; run the command again afterwards."
        is_loopback = urlsplit(self._api_url).hostname in ("127.0.0.1", "localhost")
        try:
            with httpx.Client(timeout=120, follow_redirects=True, trust_env=not is_loopback) as http:
                client = LabelStudio(base_url=self._api_url, api_key=self._token, httpx_client=http)
                try:
                    client.projects.list(page_size=1)
                except (TypeError, ValueError, AttributeError):
                    raise SetupError(
                        f"{self.url} responds, but it is not Label Studio. Check {argument('url')}."
                    ) from None
                yield client
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SetupError(f"Label Studio at {self.url} does not answer ({error}). {self._if_down} {safe}") from None
        except ApiError as error:
            detail = clip(str(error.body.get("detail") or error.body), 300) if isinstance(error.body, dict) else ""
            if error.status_code in (401, 403):
                raise SetupError(
                    f"Label Studio at {self.url} refused the token ({detail or error.status_code}). "
                    f"Give the one from its Account page as {argument('token')} or LABEL_STUDIO_API_KEY. {safe}"
                ) from None
            problem = detail or "it may be down, or may not be Label Studio"
            raise SetupError(f"{self.url} answered {error.status_code} ({problem}). {self._if_down} {safe}") from None

    def check(self) -> None:
        with self.client():
            pass


def push(run: RunOrPath, studio: Studio | None = None, *, raters: int | None = None) -> list[Pushed]:
    """Send the sample and the unsure queue, each to a project of its own. Cases that are already there are not sent
    again.

    `raters` is how many people label each case: three in a new project, and otherwise as it was.
    """
    if raters is not None and raters < 1:
        raise InputError(f"{argument('raters')} must be at least 1, not {raters}.")
    with editing(run) as folder:
        folder.require_cases()
        studio, queues = studio or Studio(), [queue for queue in QUEUES[:2] if cases_in(folder, queue)]
        rows = {queue: task_data(folder, cases_in(folder, queue), queue, studio.apps_url) for queue in queues}
        return [_send(folder, studio, queue, rows[queue], raters) for queue in queues]


def adjudicate(run: RunOrPath, studio: Studio | None = None, *, any_answer: bool = False) -> Pushed | None:
    """Send the cases that raters split on to one more person. None if, in the labels pulled so far, there are none.

    Raters split on a case when its outcome differs among them, or with `any_answer`, when any answer does.
    """
    with editing(run) as folder:
        if not (cases := cases_in(folder, "adjudication", any_answer=any_answer)):
            return None
        studio = studio or Studio()
        return _send(folder, studio, "adjudication", task_data(folder, cases, "adjudication", studio.apps_url), 1)


def pull(run: RunOrPath, studio: Studio | None = None) -> Intake:
    """Bring the run's labels up to date. Nothing is written until every page has been read."""
    with editing(run) as folder:
        folder.require_cases()
        studio = studio or Studio()
        with studio.client() as client:
            if not (projects := _projects(client, folder)):
                raise InputError(
                    f"{studio.url} has no project for this run. Run `appjudge label push {folder.run.path}`, "
                    "or bring in an export of your own project with `label import`."
                )
            rows = [
                Row(f"project {project.id}, task {task['id']}", task)
                for project in projects.values()
                for task in _tasks(client, project.id)
            ]
        return take_forms(folder, read_results(rows, folder, pulled=True))


def _project_marker(folder: LabelFolder, queue: Queue) -> str:
    return f"appjudge:{folder.sample.name}:{QUEUES.index(queue)}"


def _projects(client: "LabelStudio", folder: LabelFolder) -> dict[Queue, Any]:
    """The run's projects. They are found by a marker in their description, so a run holds nothing about any server."""
    projects = sorted(client.projects.list(), key=lambda project: -(project.id or 0))
    return {
        queue: each
        for each in projects
        for queue in QUEUES
        if _project_marker(folder, queue) in (each.description or "")
    }


def _tasks(client: "LabelStudio", project: int) -> Iterator[dict[str, Any]]:
    for task in client.tasks.list(project=project, fields="all", page_size=_BATCH, resolve_uri=False):
        yield task.model_dump(warnings=False)


def _without_obsolete(
    client: "LabelStudio", folder: LabelFolder, tasks: Iterable[dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """The tasks by case. One whose app or questions have changed is deleted, unless someone has begun to answer it."""
    ours, kept = {case.id for case in folder.sample.cases} | folder.versions.keys(), {}
    for task in list(tasks):
        case = str(task["data"].get("case")).removeprefix("case-")
        is_current = case in folder.versions and folder.versions[case].is_whole
        if case in ours and not (is_current or task.get("annotations") or task.get("drafts")):
            client.tasks.delete(task["id"])
        else:
            kept[case] = task
    return kept


def _send(
    folder: LabelFolder, studio: Studio, queue: Queue, rows: Sequence[dict[str, Any]], raters: int | None
) -> Pushed:
    with studio.client() as client:
        project = _projects(client, folder).get(queue) or client.projects.create(
            title=f"{_TITLES[queue]} ({folder.sample.name[:6]})",
            description=(
                f"Do not remove this marker, which appjudge uses to find the project: {_project_marker(folder, queue)}"
            ),
            label_config=asset("form.xml"),
            expert_instruction=asset("instructions.html"),
            show_instruction=False,
            enable_empty_annotation=False,
            show_collab_predictions=False,
            maximum_annotations=raters or RATERS,
        )
        id, raters = int(project.id or 0), raters or project.maximum_annotations or RATERS
        if raters != project.maximum_annotations:
            client.projects.update(id, maximum_annotations=raters)
        existing = _without_obsolete(client, folder, _tasks(client, id))
        # A task in an earlier wording still serves if a checkpoint was only removed or renamed.
        served = {f"case-{each.case.id}" for case in existing if (each := folder.versions.get(case)) and each.is_whole}
        new = [row for row in rows if row["case"] not in served]
        for start in range(0, len(new), _BATCH):
            client.projects.import_tasks(id, request=[{"data": row} for row in new[start : start + _BATCH]])
        for case, task in existing.items():
            if case in folder.versions and task["data"].get("app") != (app := embedded(case, studio.apps_url)):
                client.tasks.update(task["id"], data=task["data"] | {"app": app})  # The apps have moved.
    link = f"{studio.url}/projects/{id}/data?labeling=1"
    return Pushed(queue=queue, project=id, link=link, cases=len(rows), new=len(new), raters=raters)
