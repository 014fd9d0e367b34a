import pytest

from tests.servers import Server


@pytest.fixture
def cdn():
    with Server() as server:
        yield server


async def test_a_redirect_is_followed_and_the_file_is_cached(new_shelf, cdn):
    cdn.replies["/kit"] = (302, {"Location": "/kit@1/kit.css"}, b"")
    cdn.serve("/kit@1/kit.css", "a { background: url(a.png), url(data:,) }", "text/css")
    for _ in range(2):
        shelf = await new_shelf("live", cdn.host)
        assert (await shelf.ask(f"{cdn.url}/kit")).status == "fetched"
        assert (
            shelf.file(f"{cdn.url}/kit").content.decode()
            == f"a {{ background: url({cdn.url}/kit@1/a.png), url(data:,) }}"
        )
    assert cdn.requests == ["/kit", "/kit@1/kit.css"]


async def test_no_other_host_is_reached_even_by_a_redirect(new_shelf, cdn):
    shelf = await new_shelf("live", cdn.host)
    with Server() as other:
        cdn.replies["/away"] = (302, {"Location": f"{other.url}/kit.js"}, b"")
        assert await shelf.ask(f"{other.url}/kit.js") is None
        assert "not allowed" in (await shelf.ask(f"{cdn.url}/away")).detail
        assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ((404, {}, b""), "nonexistent"),
        ((403, {}, b""), "outage"),
        ((503, {}, b""), "outage"),
        ((200, {"Content-Length": 99}, b"half"), "outage"),
        ((302, {"Location": "/kit.js"}, b""), "unavailable"),
    ],
)
async def test_only_a_plain_not_found_is_the_apps_fault(new_shelf, cdn, reply, status):
    cdn.replies["/kit.js"] = reply
    assert (await (await new_shelf("live", cdn.host)).ask(f"{cdn.url}/kit.js")).status == status
