"""A Label Studio that imports in the background, as the paid editions do, or that is slow to start."""

import json
import sys
from pathlib import Path

import pytest

from appjudge import SetupError, label
from appjudge.calibration.labelling import local, studio
from tests.helpers import old_run
from tests.servers import Server

STATUS = "/api/projects/1/imports/7/"


class Replies(dict):
    """Ignores the query, and gives a list's replies in turn."""

    def get(self, path, default):
        replies = self[path.partition("?")[0]]
        body = replies.pop(0) if len(replies) > 1 else replies[0]
        return 200, {"Content-Type": "application/json"}, json.dumps(body).encode()


@pytest.fixture
def push(tmp_path, monkeypatch):
    monkeypatch.setenv("APPJUDGE_STUDIO_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(studio, "_POLL_SECONDS", 0)
    label.sample(run := old_run(tmp_path, 2), per_system=1)

    def send(*statuses):
        none = {"count": 0, "results": []}
        with Server() as server:
            server.replies = Replies({
                "/api/projects/": [none, none, {"id": 1}],
                "/api/tasks/": [{"tasks": [], "total": 0}],
                "/api/projects/1/import": [{"import": 7}],
                STATUS: list(statuses),
            })  # fmt: skip
            return label.push(run, label.Studio(server.url, "token")), server.requests.count(STATUS)

    return send


def test_a_push_waits_until_the_import_is_complete(push):
    (pushed,), polls = push({"status": "created"}, {"status": "in_progress"}, {"status": "completed"})
    assert (pushed.new, polls) == (2, 3)


def test_an_import_that_fails_later_is_reported_with_its_cause(push):
    with pytest.raises(SetupError, match=r"could not import the cases into project 1 \(The task limit is reached\)"):
        push({"status": "in_progress"}, {"status": "failed", "error": "The task limit is reached"})


def test_an_import_that_never_ends_is_a_time_out(push, monkeypatch):
    monkeypatch.setattr(studio, "_IMPORT_SECONDS", 0)
    with pytest.raises(SetupError, match=r"timed out.*sent twice"):
        push({"status": "in_progress"})


@pytest.mark.parametrize(
    ("code", "seconds", "message"),
    [("input()", 0, "timed out: it was still starting"), ("exit('No database.')", 600, "status 1: No database.")],
)
def test_a_slow_start_is_told_from_a_failed_one(tmp_path, monkeypatch, code, seconds, message):
    (tmp_path / "start.py").write_text(code)
    monkeypatch.setenv("APPJUDGE_STUDIO_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(local, "install", lambda: Path(sys.executable))
    monkeypatch.setattr(local, "_STARTER", tmp_path / "start.py")
    monkeypatch.setattr(local, "_STARTUP_SECONDS", seconds)
    with pytest.raises(SetupError, match=message), local.local_server(0, "http://127.0.0.1"):
        pass
