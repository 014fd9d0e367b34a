"""Starts Label Studio for `appjudge label serve`. This runs in Label Studio's environment, not in appjudge's.

The Community edition lets every account read and change everything. Here, all but the owner can only label.
"""

import hmac
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpResponseRedirect, JsonResponse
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


def is_owner(request: Any) -> bool:
    token = f"Token {os.environ['LABEL_STUDIO_USER_TOKEN']}".encode()
    return request.user.is_superuser or hmac.compare_digest(request.headers.get("Authorization", "").encode(), token)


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


def guard(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def respond(request: Any) -> Any:
        path = request.path.rstrip("/")
        if path == "/heidi-tips":  # It would ask GitHub.
            return JsonResponse({})
        if is_owner(request):
            return get_response(request)
        if not is_open(request, path):
            return JsonResponse({"detail": "Only the owner of this Label Studio may do that."}, status=403)
        if re.fullmatch(r"/projects/\d+/data", path) and "labeling" not in request.GET:
            return HttpResponseRedirect(f"{path}?labeling=1")
        response = get_response(request)
        if request.method != "GET" or response.status_code != 200 or not path.startswith("/api/tasks"):
            return response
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
