"""Reading what format 1 stored. Each function adds the fields that a later format states outright.

They run whenever a model is validated, so they leave data that has those fields as it is.
"""

from typing import Any

_BENCHES: dict[str, dict[str, Any]] = {
    "miniapp": {"title": "MiniAppBench"},
    "webgen": {"title": "WebGen-Bench", "others": ["appearance"], "grades_appearance": True},
    "webtest": {"title": "WebTestBench"},
    "web-bench": {"title": "Web-Bench", "others": ["pass@2"], "sequential": True, "unit": "project"},
    "webapp1k": {"title": "WebApp1K", "unit": "problem"},
}


def _lacks(data: Any, field: str) -> bool:
    return isinstance(data, dict) and field not in data


def _started(data: dict[str, Any]) -> Any:
    """In format 1, the first check said whether the app had started."""
    checks = data.get("checks")
    return checks[0].get("passed") if isinstance(checks, list) and checks and isinstance(checks[0], dict) else None


def check_result(data: Any) -> Any:
    if not _lacks(data, "dimension"):
        return data
    return data | {
        "dimension": "dynamic" if data.get("name") in ("responds", "errors", "outputs") else "static",
        "critical": data.get("name") in ("renders", "complete", "parses", "responds"),
    }


def load_result(data: Any) -> Any:
    return data | {"failed": _started(data) is False} if _lacks(data, "failed") else data


def record(data: Any) -> Any:
    return data | {"started": _started(data)} if _lacks(data, "started") else data


def bench(data: Any) -> Any:
    return data | _BENCHES.get(str(data.get("name")), {}) if _lacks(data, "title") else data
