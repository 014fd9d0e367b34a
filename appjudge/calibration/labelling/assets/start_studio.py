"""Starts Label Studio for `appjudge label serve`. This runs in Label Studio's environment, not in appjudge's.

The Community edition lets every account read and change everything. Here, all but the owner can only label, and
only in a round that is open to them.
"""

import hmac
import html
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from label_studio import server

# What the labelling page asks for. Any other route, known or new, is the owner's.
OPEN = re.compile(
    r"""
    (GET|HEAD)\ (|/health|/projects|/projects/\d+/data|/user/.*|/logout|/(static|react-app)/.*|/[\w-]+\.(js|ico))
    | POST\ /user/(login|signup)
    | GET\ /api/(version|current-user/whoami|current-user/hotkeys|users|ml|label_links)
    | GET\ /api/dm/(columns|project|views(/\d+)?)
    | GET\ /api/projects(/counts|/\d+(/label-stream-history)?)?
    | GET\ /api/tasks(/\d+)?
    | POST\ /api/(dm/views|tasks/\d+/(annotations|drafts|annotations/\d+/drafts))
    """,
    re.VERBOSE,
)
ABOUT_A_TASK = ("id", "data", "project", "inner_id", "created_at", "updated_at", "meta", "allow_skip", "overlap")
SCRIPT = "/appjudge.js"
SAMPLE, UNSURE, ADJUDICATION, SECOND_LOOK, PAIRS = "01234"
"""The last part of a project's marker."""


def has_owners_token(request: Any) -> bool:
    token = f"Token {os.environ['LABEL_STUDIO_USER_TOKEN']}".encode()
    return hmac.compare_digest(request.headers.get("Authorization", "").encode(), token)


def is_open(request: Any, path: str) -> bool:
    from tasks.models import Annotation, AnnotationDraft

    if own := re.fullmatch(r"/api/(annotations|drafts)/(\d+)", path):
        if own[1] == "drafts":
            return not AnnotationDraft.objects.filter(pk=own[2]).exclude(user=request.user.id).exists()
        return not Annotation.objects.filter(pk=own[2]).exclude(completed_by=request.user.id).exists()
    if path == "/api/dm/actions":
        return request.GET.get("id") == "next_task"
    return bool(OPEN.fullmatch(f"{request.method} {path}"))


def with_own_answers_only(task: dict[str, Any], user: Any) -> dict[str, Any]:
    from tasks.models import Annotation, AnnotationDraft

    kept = {name: task[name] for name in ABOUT_A_TASK if name in task} | {"predictions": []}
    for name, own in (
        ("annotations", Annotation.objects.filter(task=task["id"], completed_by=user.id)),
        ("drafts", AnnotationDraft.objects.filter(task=task["id"], user=user.id)),
    ):
        kept[name] = [each for each in task.get(name, ()) if own.filter(pk=each["id"]).exists()]
    return kept


def task_of(path: str) -> Any:
    from tasks.models import Task

    if not (match := re.match(r"/api/(tasks|annotations|drafts)/(\d+)", path)):
        return None
    return Task.objects.filter(**{"pk" if match[1] == "tasks" else f"{match[1]}__pk": match[2]}).first()


def project_of(request: Any, path: str) -> Any:
    """The project whose cases the request would show or answer."""
    from projects.models import Project

    if task := task_of(path):
        return task.project
    if page := re.fullmatch(r"/projects/(\d+)/data", path):
        return Project.objects.filter(pk=page[1]).first()
    id = request.GET.get("project", "").strip()
    return Project.objects.filter(pk=id).first() if path == "/api/dm/actions" and id.isdecimal() else None


def why_closed(project: Any, user: Any) -> str | None:
    """Why this person may not take part in the project's round."""
    from projects.models import Project
    from tasks.models import Annotation, Task

    marker = project and re.search(r"appjudge:(\w+):(\d)", project.description or "")
    if not marker or marker[2] in (SAMPLE, UNSURE, PAIRS):
        return None
    rounds = SAMPLE + UNSURE + (PAIRS if marker[2] == SECOND_LOOK else "")
    blind = Project.objects.filter(description__regex=rf"appjudge:{marker[1]}:[{rounds}]")
    own = Annotation.objects.filter(project__in=blind, completed_by=user.id, was_cancelled=False)
    if marker[2] == ADJUDICATION and own.exists():
        return "You labelled in the first round of this study, so someone else must adjudicate it."
    waiting = Task.objects.filter(project__in=own.values("project"), is_labeled=False)
    if marker[2] == SECOND_LOOK and waiting.exclude(annotations__completed_by=user.id).exists():
        return "This project shows the judge's verdicts. Finish your cases in the first round before you open it."
    return None


def is_served(task: Any) -> bool:
    """Whether the task's app answers. An app under a domain other than .localhost is checked only by the form."""
    if not (url := re.search(r'src="http://([\w.-]+\.localhost:(\d+))(/\w+)"', str(task.data.get("app")))):
        return True
    connection = HTTPConnection("127.0.0.1", int(url[2]), timeout=30)
    try:
        connection.request("GET", f"{url[3]}?served", headers={"Host": url[1]})
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def is_skip(request: Any) -> bool:
    try:
        return json.loads(request.body)["was_cancelled"] is True
    except (ValueError, KeyError, TypeError):
        return False


def why_refused(request: Any, path: str) -> str | None:
    """Why the request may not store a label."""
    is_label = re.fullmatch(
        r"POST /api/tasks/\d+/annotations|(PATCH|PUT) /api/annotations/\d+", f"{request.method} {path}"
    )
    if not is_label or not (task := task_of(path)):
        return None
    others = task.annotations.filter(was_cancelled=False).exclude(completed_by=request.user.id)
    if task.data.get("round") == "final" and others.exists() and not request.user.is_superuser:
        return "Someone else has already adjudicated this case."
    if not is_skip(request) and not is_served(task):
        return "This case's app is not being served, so it takes no label. Ask whoever sent you the link to serve it."
    return None


def refusal(path: str, why: str) -> Any:
    if path.startswith("/api/"):
        return JsonResponse({"detail": why}, status=403)
    style = "max-width: 36em; margin: 20vh auto; font: 17px/1.5 system-ui, sans-serif"
    page = f'<!doctype html><title>Label Studio</title><p style="{style}">{html.escape(why)} <a href="/">Projects</a>'
    return HttpResponse(page, status=403)


def with_script(response: Any) -> Any:
    if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
        response.content = response.content.replace(b"</head>", f'<script src="{SCRIPT}"></script></head>'.encode(), 1)
    return response


def guard(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def respond(request: Any) -> Any:
        path = request.path.rstrip("/")
        if path == "/heidi-tips":  # It would ask GitHub.
            return JsonResponse({})
        if path == SCRIPT:
            return HttpResponse(Path(__file__).with_name("form.js").read_bytes(), "text/javascript; charset=utf-8")
        if has_owners_token(request):
            return get_response(request)
        if path.startswith("/api/") and not request.user.is_authenticated and "Authorization" not in request.headers:
            return JsonResponse({"detail": "Log in first."}, status=401)
        if not request.user.is_superuser:
            if not is_open(request, path):
                return JsonResponse({"detail": "Only the owner of this Label Studio may do that."}, status=403)
            if why := why_closed(project_of(request, path), request.user):
                return refusal(path, why)
        if why := why_refused(request, path):
            return refusal(path, why)
        if request.user.is_superuser:
            return with_script(get_response(request))
        if re.fullmatch(r"/projects/\d+/data", path) and "labeling" not in request.GET:
            return HttpResponseRedirect(f"{path}?labeling=1")
        response = get_response(request)
        if request.method != "GET" or response.status_code != 200 or not path.startswith("/api/tasks"):
            return with_script(response)
        if path == "/api/tasks":  # The Data Manager's table, which shows everyone's answers.
            return JsonResponse({"tasks": [], "total": response.data["total"]})
        return JsonResponse(with_own_answers_only(response.data, request.user))

    return respond


def end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=end_with_parent, daemon=True).start()
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.MIDDLEWARE.append("__main__.guard")
    server.main()
