"""Starts Label Studio for `appjudge label serve`. This runs in Label Studio's environment, not in appjudge's.

The Community edition lets every account read and change everything. Here, all but the owner can only label.
"""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import JsonResponse
from label_studio import server


def guard(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def respond(request: Any) -> Any:
        if request.path.startswith("/heidi-tips"):  # It would ask GitHub.
            return JsonResponse({})
        return get_response(request)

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
