"""Judging an app that is already running, from end to end."""

import json
import shlex

import pytest

import appjudge
from appjudge import App, InputError, SetupError
from appjudge.agents.dynamic.searching import served_mentions
from appjudge.agents.remote import reset
from appjudge.browser.observations import Control, Snapshot
from appjudge.browser.traffic import Remote
from tests.fake_model import diligent, records, verdict
from tests.helpers import in_process, write
from tests.running_app import FORMS, SESSION, Guestbook, html


def signs(name, text):
    return [
        {"do": "fill", "target": "Name", "value": name},
        {"do": "click", "target": "Sign"},
        {"do": "expect", "text": text},
    ]


def task(**steps):
    checkpoints = [
        {"id": id, "dimension": "dynamic", "text": id} | ({"steps": each} if each else {}) for id, each in steps.items()
    ]
    return {"id": "guestbook", "prompt": "A guestbook.", "draft": False, "checkpoints": checkpoints}


def verdicts(record):
    return {each.id: each.verdict for each in record.checkpoints}


@pytest.fixture
def site():
    with Guestbook() as server:
        yield server


async def test_a_reset_that_fails_is_an_error_of_the_set_up():
    with pytest.raises(SetupError, match="ended with status 3: no such table"):
        await reset(App.at("localhost", reset="echo no such table >&2; exit 3").running)


def test_a_search_finds_nothing_only_once_every_kind_of_link_has_been_opened():
    remote = Remote(App.at("localhost").running, texts={"/app.js": "const token = 'abc'; sortRows()"})
    links = tuple(Control(kind="link", target=to, name=to, href=f"http://localhost/{to}") for to in ("help", "logout"))
    remote.see("http://localhost/", Snapshot(controls=links))
    assert served_mentions(remote, ["export"]) == ["not searched, as nobody has opened it: the link help to /help"]
    remote.see("http://localhost/help#top", Snapshot())
    assert served_mentions(remote, ["export"]) == []
    assert served_mentions(remote, ["sort"]) == ["/app.js mentions sort"]


def test_the_flags_of_a_running_app_are_refused_for_a_file():
    status, errors = in_process("check", "app.html", "--prompt", "A counter.", "--reset", "true")
    assert (status, "this is not a URL" in errors) == (2, True)


@pytest.mark.end_to_end
def test_the_command_warns_first_and_gives_the_cause_if_the_server_is_down(site):
    site.stop()
    status, errors = in_process("check", f"localhost:{site.port}", "--prompt", "A guestbook.")
    assert status == 2
    assert errors.index("will really submit forms") < errors.index("ERR_CONNECTION_REFUSED")


@pytest.mark.end_to_end
def test_without_a_reset_the_sweep_changes_nothing_and_a_repeat_can_only_confirm(site, fake):
    steps = task(two_turns=[], fails=signs("Bo", "Welcome"), differs=signs("Cy", "is taken"))
    fake.answer = diligent(
        {},
        plan={"plans": [{"checkpoint": "two_turns", "steps": signs("Ann", "Thanks, Ann"), "more": True}]},
        move={"steps": [{"do": "expect", "text": "Thanks, Ann"}]},
        judge=lambda request: {
            "verdicts": [verdict(id, "yes" if id == "two_turns" else "unknown", "t4.4") for id in records(request)]
        },
    )
    with appjudge.Judge(models="openai/judge", base_url=fake.url) as judge:
        (record,) = judge.score([(steps, App.at(site.url))])
        assert verdicts(record) == {"two_turns": "yes", "fails": "no", "differs": "unknown"}
        assert "not reset" in record.checkpoints[1].reason
        assert site.names == ["Bo", "Cy", "Ann"]
        assert site.hits.count("POST /sign") == 5  # The tester's page stayed open between its turns.
        assert all("data is NOT reset" in each.text for each in fake.requests)
        assert "GET /about" in site.hits
        assert not {"POST /wipe", "GET /logout"} & set(site.hits)

        site.routes["/"] = html("Traceback", 500)
        (record,) = judge.score([(steps, App.at(site.url))])
        assert (record.outcome, record.checks[0].detail) == ("fail", "its server answered 500 to the first page")


@pytest.mark.end_to_end
def test_a_run_with_a_reset_and_a_login_keeps_no_secret_and_never_goes_back(site, tmp_path, fake):
    fresh, run = tmp_path / "fresh", tmp_path / "run"

    def home(request):
        if fresh.exists():
            fresh.unlink()
            site.names.clear()
        if "Authorization" not in request.headers:
            return 401, {"WWW-Authenticate": "Basic"}, ""
        return html(f"<p>Session {request.headers['Cookie']}</p>{FORMS}")

    site.routes["/"] = home
    cookie = {"name": "sid", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    login = write(tmp_path, {"login.json": {"cookies": [cookie]}}) / "login.json"
    url = site.url.replace("//", "//sam:hunter2@") + "/?token=t0ps3cret"
    app = App.at(url, reset=f"touch {shlex.quote(str(fresh))}", login=login)
    stored = [{"do": "reload"}, {"do": "expect", "source": "storage", "text": "sid"}]
    fake.answer = diligent({"again": signs("Ann", "Thanks, Ann"), "sorts": [{"do": "click", "target": "Sort"}]})
    steps = task(first=signs("Ann", "Thanks, Ann"), stored=stored, again=[], sorts=[])
    (record,) = appjudge.check(app, steps, out=run, models="openai/judge", base_url=fake.url).records
    assert verdicts(record) == {"first": "yes", "stored": "yes", "again": "yes", "sorts": "no"}
    assert site.hits.count("POST /sign") == 3  # The sweep's is the third.
    assert "GET /logout" not in site.hits
    assert "review" not in fake.roles
    assert all("put back before each fresh page" in each.text for each in fake.requests)

    site.hits.clear()
    fresh.unlink(missing_ok=True)
    for command in (["show"], ["export", "--format", "jsonl"], ["report", "--out", tmp_path / "report.html"]):
        assert in_process(command[0], run, *command[1:])[0] == 0
    assert "state was reset before each fresh page" in (tmp_path / "report.html").read_text()
    again = appjudge.rejudge(run, out=tmp_path / "again", models="openai/other", base_url=fake.url)
    assert verdicts(again.records[0]) == verdicts(record)
    for refused in (
        lambda: appjudge.replay(again, "app", "guestbook"),
        lambda: appjudge.mutate(run),
        lambda: appjudge.export(run, "chat"),
        lambda: appjudge.label.sample(run, 1),
    ):
        with pytest.raises(InputError, match="holds only its evidence"):
            refused()
    assert (site.hits, fresh.exists()) == ([], False)
    written = [file.read_bytes().decode("latin-1") for file in tmp_path.rglob("*") if file.is_file() and file != login]
    everything = "".join([*written, *(json.dumps(each.body) for each in fake.requests)])
    assert "sid=[hidden]" in everything
    assert not [secret for secret in (SESSION, "hunter2", "t0ps3cret", "touch /") if secret in everything]
