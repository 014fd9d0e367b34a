import pytest

from tests.servers import Server


@pytest.fixture
def cdn():
    with Server() as server:
        yield server


async def test_a_redirect_is_followed_and_the_file_is_cached(new_store, cdn):
    cdn.replies["/kit"] = (302, {"Location": "/kit@1/kit.css"}, b"")
    cdn.serve("/kit@1/kit.css", "a { background: url(a.png), url(data:,) }", "text/css")
    for _ in range(2):
        assets = await new_store("live", cdn.host)
        assert (await assets.get(f"{cdn.url}/kit")).status == "fetched"
        assert (
            assets.file(f"{cdn.url}/kit").content.decode()
            == f"a {{ background: url({cdn.url}/kit@1/a.png), url(data:,) }}"
        )
    assert cdn.requests == ["/kit", "/kit@1/kit.css"]


async def test_no_other_host_is_reached_even_by_a_redirect(new_store, cdn):
    assets = await new_store("live", cdn.host)
    with Server() as other:
        cdn.replies["/away"] = (302, {"Location": f"{other.url}/kit.js"}, b"")
        assert await assets.get(f"{other.url}/kit.js") is None
        assert "not allowed" in (await assets.get(f"{cdn.url}/away")).detail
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
async def test_only_a_plain_not_found_is_the_apps_fault(new_store, cdn, reply, status):
    cdn.replies["/kit.js"] = reply
    assert (await (await new_store("live", cdn.host)).get(f"{cdn.url}/kit.js")).status == status
