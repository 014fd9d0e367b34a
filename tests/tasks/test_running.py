import pytest

from appjudge import App, InputError
from appjudge.judges.inputs import as_app
from appjudge.tasks.running import is_address
from tests.helpers import write

TOKEN = "a1b2c3d4e5f6a7b8c9d0e1f2"


@pytest.mark.parametrize(
    ("given", "url", "endpoint"),
    [
        ("localhost:3000", "http://localhost:3000/", "localhost:3000"),
        ("HTTPS://Shop.Example:443/a/b?c=d/e#/f", "https://shop.example/a/b?c=d/e#/f", "shop.example:443"),
        ("http://sam:hunter2@[::1]:81?token=abc&page=2", "http://[::1]:81/?token=[hidden]&page=2", "[::1]:81"),
    ],
)
def test_an_address_is_written_as_a_browser_would_and_without_its_secrets(given, url, endpoint):
    app = App.at(given)
    assert (app.url, app.running.endpoints) == (url, [endpoint])
    assert "hunter2" not in repr(app)


@pytest.mark.parametrize("origin", ["*", "http://*.example", "http://a,MAP * b", "http://a/api", "ftp://a", "a:99999"])
def test_an_origin_that_could_stand_for_more_than_one_is_refused(origin):
    with pytest.raises(InputError, match="allow_origins"):
        App.at("localhost:3000", allow_origins=[origin])


def test_only_the_same_scheme_host_and_port_are_allowed():
    running = App.at("http://localhost:3000/a").running
    assert running.allows("ws://localhost:3000/socket")
    others = ("https://localhost:3000", "http://localhost:30000", "http://127.0.0.1:3000", "http://localhost:3000@a")
    assert not any(map(running.allows, others))


def test_a_file_is_not_taken_for_an_address_nor_is_a_string_that_a_model_may_have_written():
    assert [is_address(each) for each in ("localhost:3000/a", "https://a", "app.html", "a/b:1")] == [1, 1, 0, 0]
    assert as_app("http://localhost:3000").running is None


def test_a_running_app_is_never_the_same_as_an_earlier_one():
    app = App.at("localhost:3000")
    assert as_app(app).digest != as_app(app).digest
    assert as_app(app).likeness != as_app(app).likeness


def test_a_logins_secrets_are_hidden_even_when_cut_short_and_its_other_values_are_not(tmp_path):
    cookies = [
        {"name": name, "value": value, "domain": "localhost"} for name, value in [("a", TOKEN), ("b", "midnight")]
    ]
    stored = [{"name": "user", "value": '{"name": "Samantha", "refreshToken": "open-sesame"}'}]
    write(
        tmp_path, {"login": {"cookies": cookies, "origins": [{"origin": "http://localhost", "localStorage": stored}]}}
    )
    redact = App.at("localhost", login=tmp_path / "login").running.redact
    assert (
        redact(f"{TOKEN} {TOKEN[:15]}… open-sesame Samantha midnight")
        == "[hidden] [hidden]… [hidden] Samantha midnight"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"sid={TOKEN}", "not a storage-state file"),
        ({"cookies": [{"name": "sid", "value": TOKEN}]}, "not a storage-state file"),
        ({"cookies": [{"name": "sid", "value": TOKEN, "domain": "127.0.0.1"}]}, "no cookie or storage for"),
        ({"cookies": [{"name": "sid", "value": TOKEN, "domain": "localhost", "expires": 1}]}, "has expired"),
    ],
)
def test_a_login_that_cannot_work_is_refused_without_being_quoted(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        App.at("localhost:3000", login=write(tmp_path, {"login": content}) / "login")
    assert TOKEN not in str(error.value)
