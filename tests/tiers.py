"""The fast tier: `pytest --fast` runs only the tests that need no browser and take little time.

A test is fast if it is under one of `FAST_PATHS` and none of `SLOW_PATHS`, uses no `browser` fixture, and has none of
the markers that pyproject.toml declares, such as `browser` or `slow`.
"""

import shlex
import tomllib
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
FAST_PATHS = (
    "agents",
    "calibration",
    "datasets/test_generation.py",
    "judges",
    "models",
    "report/test_formats.py",
    "tasks",
    "test_ci.py",
    "test_compatibility.py",
    "test_dependencies.py",
    "test_docs.py",
    "test_options.py",
)
SLOW_PATHS = ("calibration/labelling", "calibration/test_intervals.py", "calibration/test_planning.py")
SETTINGS = tomllib.loads(TESTS.with_name("pyproject.toml").read_text())["tool"]["pytest"]["ini_options"]
SLOW_MARKERS = {line.partition(":")[0] for line in SETTINGS["markers"]}


def _is_fast_path(path):
    def is_under(names):
        return any(path.is_relative_to(TESTS / name) for name in names)

    return is_under(FAST_PATHS) and not is_under(SLOW_PATHS)


def _is_fast(item):
    is_marked = any(marker.name in SLOW_MARKERS for marker in item.iter_markers())
    return _is_fast_path(item.path) and not is_marked and "browser" not in item.fixturenames


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="Run only the quick tests that need no browser.")


def pytest_ignore_collect(collection_path, config):
    """Other test files are not even imported, since imports take much of the time."""
    if config.getoption("fast") and collection_path.is_file() and not _is_fast_path(collection_path):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_fast(item)])
        items[:] = filter(_is_fast, items)


@pytest.fixture(autouse=True)
def no_browser_in_a_fast_test(request, monkeypatch, tmp_path_factory):
    """Replaces Chromium with a script that records its launch, so that a launch by a subprocess is caught too."""
    if not _is_fast(request.node):
        yield
        return
    script = tmp_path_factory.mktemp("no-browser") / "chromium"
    launched = script.with_name("launched")
    script.write_text(f"#!/bin/sh\ntouch {shlex.quote(str(launched))}\nexit 1\n")
    script.chmod(0o755)
    monkeypatch.setenv("APPJUDGE_BROWSER", str(script))
    yield
    if launched.exists():
        pytest.fail("This test is in the fast tier but launches Chromium. Add @pytest.mark.browser.", pytrace=False)
