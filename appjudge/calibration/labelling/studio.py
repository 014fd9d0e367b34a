"""Pushing cases to a Label Studio and pulling their labels, through its SDK."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import httpx

from appjudge.base import Frozen, InputError, SetupError, argument, clip
from appjudge.calibration.labelling.exports import read_results
from appjudge.calibration.labelling.folder import LabelFolder, RunOrPath, editing
from appjudge.calibration.labelling.forms import (
    APPS_URL,
    PROJECTS,
    QUEUES,
    Queue,
    asset,
    cases_in,
    config,
    embedded,
    second_look_data,
    task_data,
)
from appjudge.calibration.labelling.intake import Intake, take_forms
from appjudge.calibration.labelling.local import last_started
from appjudge.models.spec import public_url
from appjudge.options import COUNT, require
from appjudge.tasks.readers.documents import Row

if TYPE_CHECKING:
    from label_studio_sdk import LabelStudio

_BATCH = 200
_IMPORT_SECONDS = 600
_POLL_SECONDS = 1
_FIRST_ROUND: tuple[Queue, ...] = ("sample", "unsure", "pairs")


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
    """Send the sample, the unsure queue and the pairs, each to a project of its own. Cases that are already there are
    not sent again.

    `raters` is how many people label each case: three in a new project, and otherwise as it was.
    """
    _check_raters(raters)
    with editing(run) as folder:
        folder.require_cases()
        studio, queues = studio or Studio(), [queue for queue in _FIRST_ROUND if cases_in(folder, queue)]
        rows = {queue: task_data(folder, cases_in(folder, queue), queue, studio.apps_url) for queue in queues}
        return [_send(folder, studio, queue, rows[queue], raters) for queue in queues]


def adjudicate(run: RunOrPath, studio: Studio | None = None, *, any_answer: bool = False) -> Pushed | None:
    """Send the cases that raters split on to one more person. None if, in the labels pulled so far, there are none.

    Raters split on a case when its outcome differs among them, or with `any_answer`, when any answer does. Votes on
    pairs are never adjudicated, since people may rightly differ in what they prefer.
    """
    with editing(run) as folder:
        if not (cases := cases_in(folder, "adjudication", any_answer=any_answer)):
            return None
        studio = studio or Studio()
        return _send(folder, studio, "adjudication", task_data(folder, cases, "adjudication", studio.apps_url), 1)


def second_look(run: RunOrPath, studio: Studio | None = None, *, raters: int | None = None) -> Pushed | None:
    """Send the items on which the judge differs from the blind label back to people, with its reason and evidence.

    It first pulls, since the blind labels of an app are frozen once it is sent. `raters` is how many people look at
    each item: one in a new project. The result is None if no item is in dispute.
    """
    _check_raters(raters)
    with editing(run) as folder:
        studio = studio or Studio()
        if (pulled := _pulled_rows(folder, studio)) is not None:
            take_forms(folder, read_results(pulled, folder, pulled=True))
        folder = LabelFolder(folder.run)
        items, rows = second_look_data(folder, studio.apps_url)
        if not items:
            return None
        folder.log(items)
        return _send(LabelFolder(folder.run), studio, "second-look", rows, raters)


def _check_raters(raters: int | None) -> None:
    if raters is not None:
        require("raters", raters, COUNT)


def pull(run: RunOrPath, studio: Studio | None = None) -> Intake:
    """Bring the run's labels up to date. Nothing is written until every page has been read."""
    with editing(run) as folder:
        if not folder.sent:
            folder.require_cases()
        studio = studio or Studio()
        if (rows := _pulled_rows(folder, studio)) is None:
            raise InputError(
                f"{studio.url} has no project for this run. Run `appjudge label push {folder.run.path}`, "
                "or bring in an export of your own project with `label import`."
            )
        return take_forms(folder, read_results(rows, folder, pulled=True))


def _pulled_rows(folder: LabelFolder, studio: Studio) -> list[Row] | None:
    """The tasks of the run's projects. None if it has no project there."""
    markers = [marker for queue in QUEUES for marker in _markers(folder, queue)]
    with studio.client() as client:
        if not (projects := _projects(client, markers)):
            return None
        return [
            Row(f"project {project.id}, task {task['id']}", task)
            for project in projects
            for task in _tasks(client, project.id)
        ]


def _markers(folder: LabelFolder, queue: Queue) -> list[str]:
    """A run can have several projects for second looks, if it was rejudged from one that has its own."""
    names = [item.project for item in folder.sent.values()] if queue == "second-look" else [folder.sample.name]
    return [f"appjudge:{name}:{QUEUES.index(queue)}" for name in dict.fromkeys(names) if name]


def _projects(client: "LabelStudio", markers: Sequence[str]) -> list[Any]:
    """Projects are found by a marker in their description, so a run holds nothing about any server."""
    projects = sorted(client.projects.list(), key=lambda project: project.id or 0)
    found = (next((each for each in projects if marker in (each.description or "")), None) for marker in markers)
    return [each for each in found if each]


def _tasks(client: "LabelStudio", project: int) -> Iterator[dict[str, Any]]:
    for task in client.tasks.list(project=project, fields="all", page_size=_BATCH, resolve_uri=False):
        yield task.model_dump(warnings=False)


def _is_obsolete(folder: LabelFolder, case: str) -> bool:
    """Whether the case is this run's, and its app or its questions have changed."""
    if version := folder.versions.get(case):
        return not version.is_whole
    return not folder.case_to_show(case) and (case in folder.sent or case in folder.drawn)


def _project(client: "LabelStudio", folder: LabelFolder, queue: Queue, raters: int | None) -> Any:
    """The queue's project, created or brought up to date."""
    marker, form, kind = _markers(folder, queue)[0], config(queue), PROJECTS[queue]
    if not (found := _projects(client, [marker])):
        return client.projects.create(
            title=f"{kind.title} ({marker.split(':')[1][:6]})",
            description=f"Do not remove this marker, which appjudge uses to find the project: {marker}",
            label_config=form,
            expert_instruction=asset(kind.instructions),
            show_instruction=False,
            enable_empty_annotation=False,
            show_collab_predictions=False,
            maximum_annotations=raters or kind.raters,
        )
    (project,) = found
    changes: dict[str, Any] = (
        {"maximum_annotations": raters} if raters not in (None, project.maximum_annotations) else {}
    )
    if "hotkey=" not in (project.label_config or ""):  # An earlier release made it, with the shortcuts still on.
        changes["label_config"] = form
    if changes:
        client.projects.update(project.id, **changes)
    return project


def _import(client: "LabelStudio", project: int, rows: Sequence[dict[str, Any]]) -> None:
    """Every edition but the Community one only queues an import, and reports its failure only when asked."""
    queued = client.projects.import_tasks(project, request=[{"data": row} for row in rows]).import_
    deadline = time.monotonic() + _IMPORT_SECONDS
    while queued is not None and (job := client.tasks.create_many_status(project, queued)).status != "completed":
        if job.status == "failed":
            raise SetupError(
                f"Label Studio could not import the cases into project {project} "
                f"({clip(' '.join((job.error or 'it gave no reason').split()), 300)}). Fix that, and run the command "
                "again, which sends only the cases that are missing."
            )
        if time.monotonic() >= deadline:
            raise SetupError(
                f"Label Studio timed out: its import into project {project} is unfinished after {_IMPORT_SECONDS} s. "
                "Wait until the cases show there before you run the command again, or they would be sent twice."
            )
        time.sleep(_POLL_SECONDS)


def _send(
    folder: LabelFolder, studio: Studio, queue: Queue, rows: Sequence[dict[str, Any]], raters: int | None
) -> Pushed:
    with studio.client() as client:
        project, wanted = _project(client, folder, queue, raters), {row["case"]: row for row in rows}
        id, raters, present = (
            int(project.id or 0),
            raters or project.maximum_annotations or PROJECTS[queue].raters,
            set(),
        )
        for task in list(_tasks(client, id)):
            data, is_begun = task["data"], task.get("annotations") or task.get("drafts")
            case = str(data.get("case")).removeprefix("case-")
            if not is_begun and _is_obsolete(folder, case):
                client.tasks.delete(task["id"])
                continue
            # A task in an earlier wording still serves if a checkpoint was only removed or renamed.
            version = folder.versions.get(case)
            present.add(f"case-{version.case.id if version and version.is_whole else case}")
            if folder.case_to_show(case):  # The apps may have moved, and a new judge may give another reason.
                fresh = data if is_begun else wanted.get(data["case"], data)
                if (fresh := fresh | {"app": embedded(case, studio.apps_url)}) != data:
                    client.tasks.update(task["id"], data=fresh)
        new = [row for row in rows if row["case"] not in present]
        for start in range(0, len(new), _BATCH):
            _import(client, id, new[start : start + _BATCH])
    link = f"{studio.url}/projects/{id}/data?labeling=1"
    return Pushed(queue=queue, project=id, link=link, cases=len(rows), new=len(new), raters=raters)
