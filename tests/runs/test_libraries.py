"""Apps that load libraries, through whole runs, with the real npm client."""

import json
import os
import shutil

import pytest

import appjudge
from appjudge import InputError
from tests.helpers import COUNTER, COUNTER_TASK, cli, outcomes, write
from tests.servers import Server

pytestmark = pytest.mark.end_to_end

ADDER = "window.add = (a, b) => a + b;"
URL = "https://cdn.jsdelivr.net/npm/adder@1/dist/adder.min.js"


def using(url, attributes=""):
    html = COUNTER.replace("(window.n ?? 0) + 1", "add(window.n ?? 0, 1)")
    return html.replace("<p ", f'<script src="{url}" {attributes}></script><p ')


@pytest.fixture
def judge(tmp_path, registry):
    registry.publish("adder", "1.2.0", {"dist/adder.js": ADDER})

    def run(apps, **options):
        write(tmp_path, {f"apps/{system}/counter.html": html for system, html in apps.items()})
        write(tmp_path, {"tasks.json": [COUNTER_TASK]})
        return appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run", **options)

    return run


def test_a_library_is_supplied_and_a_lacking_one_is_blamed_on_whoever_is_at_fault(judge, registry, tmp_path):
    run = judge(
        {
            "hashed": using(URL, f'integrity="sha384-{"A" * 64}" crossorigin'),
            "invented": using("https://unpkg.com/adder@1.2.0/adder.js"),
            "elsewhere": using("https://libraries.invalid/adder.js"),
        }
    )
    assert outcomes(run) == {
        "hashed/counter": "pass",
        "invented/counter": "fail",
        "elsewhere/counter": "unscored",
    }
    assert "https://libraries.invalid/adder.js" in run.record("elsewhere", "counter").reason
    assert "adder@1.2.0 has no adder.js" in str(run.record("invented", "counter").checks)
    assert all(record.settled and not record.infrastructure_fault for record in run.records)
    (library,) = json.loads(appjudge.export(run).splitlines()[1])["libraries"]
    assert (library["url"], library["status"], library["detail"]) == (URL, "stand-in", "adder@1.2.0/dist/adder.js")
    assert [file.read_text() for file in (run.path / "libraries").iterdir()] == [ADDER]

    registry.emptied()
    shutil.rmtree(os.environ["APPJUDGE_CACHE"])
    rejudged = appjudge.rejudge(run, out=tmp_path / "again", threshold=0.9)
    shutil.rmtree(run.path)
    (replay,) = appjudge.replay(rejudged, "hashed", "counter", checkpoint="counts")
    assert (replay.same, replay.replayed.steps[-1].status, registry.requests) == (True, "ok", [])


def test_an_outage_leaves_an_app_unscored_until_the_next_run(judge, registry):
    registry.down = True
    (record,) = judge({"a": using(URL)}).records
    assert (record.outcome, record.settled, record.infrastructure_fault) == ("unscored", False, True)
    assert URL in record.reason
    assert "E503" in record.reason
    registry.down = False
    assert outcomes(judge({})) == {"a/counter": "pass"}


def test_check_fetches_live_from_an_allowed_host_and_says_so(tmp_path):
    with Server() as cdn:
        cdn.serve("/adder.js", ADDER)
        write(tmp_path, {"counter.html": using(f"{cdn.url}/adder.js"), "tasks.json": [COUNTER_TASK]})
        options = ("--tasks", tmp_path / "tasks.json", "--cdn", "live", "--cdn-host", cdn.host)
        done = cli("check", tmp_path / "counter.html", *options)
    assert (done.stdout[:4], cdn.requests) == ("pass", ["/adder.js"])
    assert f"fetched: {cdn.url}/adder.js" in done.stdout


def test_off_fetches_nothing(judge, registry):
    assert (outcomes(judge({"a": using(URL)}, cdn="off")), registry.requests) == ({"a/counter": "unscored"}, [])


def test_an_app_that_runs_out_of_time_is_unscored_by_a_fault(judge):
    (record,) = judge({"a": COUNTER}, time_limit=0.001).records
    assert (record.outcome, record.settled) == ("unscored", False)
    assert "used up its time limit of 0.001 s in the browser" in record.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cdn": "yarn"}, "'npm', 'live' or 'off'"),
        ({"cdn_hosts": ["example.com"]}, "`cdn_hosts` needs `cdn='live'`"),
        ({"cdn": "live", "cdn_hosts": ["https://example.com/"]}, "`cdn_hosts` takes a host"),
        ({"time_limit": 0}, "`time_limit` must be a number of seconds above 0"),
    ],
)
def test_a_setting_that_makes_no_sense_is_explained(judge, options, message):
    with pytest.raises(InputError, match=message):
        judge({"a": COUNTER}, **options)
