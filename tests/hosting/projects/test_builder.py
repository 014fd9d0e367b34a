import socket

import pytest

from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.server import NoResponse
from tests.hosting.projects.examples import manifest

PAGE = "<p>Hello</p>"


def server(handler="response.end('<p>Hello')", port="process.env.PORT"):
    return {"server.js": f"require('http').createServer((request, response) => {{ {handler} }}).listen({port});"}


async def test_a_type_checker_stops_no_build_and_the_source_that_a_page_names_is_served_too(build, registry):
    registry.publish(
        "typescript",
        "1.0.0",
        {"index.js": "#!/usr/bin/env node\nconsole.log('error TS2322'); process.exit(2)"},
        bin={"tsc": "index.js"},
    )
    package = manifest({"typescript": "1"}, build="tsc -b && mkdir dist && cp src/page.html dist/index.html")
    made = await build(
        {"web/package.json": package, "web/src/page.html": "<img src=a.svg>", "web/a.svg": "", "web/b.svg": ""}
    )
    assert made.summary.blame is None
    assert set(made.site) == {"index.html", "a.svg"}
    assert "error TS2322" in made.log


async def test_the_new_build_is_shown_and_not_one_that_came_with_the_source(build):
    made = await build(
        {"package.json": manifest(build="mkdir build; echo new > build/index.html"), "out/index.html": ""}
    )
    assert made.site == {"index.html": b"new\n"}


async def test_a_build_that_runs_out_of_time_is_our_fault(build, monkeypatch):
    monkeypatch.setattr("appjudge.hosting.projects.builder.BUILD_SECONDS", 0)
    assert (await build({"package.json": manifest(build="sleep 99")})).summary.blame == "fault"


async def test_a_failure_is_not_the_apps_if_a_dependency_was_left_out(build):
    summary = (await build({"package.json": manifest({"kit": "github:a/kit"}, build="kit")})).summary
    assert summary.blame == "limit"
    assert summary.reason.endswith("left out kit")


async def test_a_static_page_with_a_package_json_needs_no_sandbox(build, registry, without_bubblewrap):
    made = await build({"package.json": manifest({"serve": "14"}, start="serve ."), "index.html": PAGE})
    assert made.summary.blame is None
    assert made.app.entry == "index.html"
    assert registry.requests == []


@pytest.mark.parametrize(
    ("files", "blame", "reason"),
    [
        (server("oops("), "app", "its server stopped: SyntaxError"),
        (server("response.statusCode = 500; response.end()"), "app", "its server answers 500"),
        (server("response.statusCode = 404; response.end()"), "limit", "cannot tell which page to open"),
        (server("require('net').connect(5432, '127.0.0.1')"), "limit", "needs a network or a database"),
        (server("response.end(process.env.SECRET.trim())"), "limit", "reads the setting SECRET"),
        (server("process.env.SECRET.trim("), "app", "SyntaxError"),
        (server("require('node:no-such-module')"), "fault", "another version of Node.js"),
        (server("require('fs').writeFileSync('data/db.json', '')"), "limit", "reads no empty folder"),
        (
            server("response.statusCode = 404; response.end()") | {"public/index.html": "<script>fetch('/a')</script>"},
            "limit",
            "cannot tell which page to open",
        ),
        ({"App.jsx": "import Link from 'next/link'"}, "limit", "no whole project"),
    ],
)
async def test_a_server_that_gives_no_first_page_says_why(build, files, blame, reason):
    summary = (await build(files)).summary
    assert summary.blame == blame
    assert reason in summary.reason


async def test_the_pages_beside_a_server_that_is_only_an_api_are_served_separately(build):
    made = await build({**server("response.end('{}')", port=5000), "web/index.html": PAGE})
    assert (made.app.entry, made.summary.launch.port) == ("web/index.html", 5000)


async def test_an_apis_welcome_page_is_not_taken_for_a_front_end_that_lies_elsewhere(build):
    api = {"api/package.json": manifest(start="node server.js"), "api/server.js": server(port=5000)["server.js"]}
    made = await build(api | {"web/index.html": "<script>fetch('http://localhost:5000/add')</script>"})
    assert made.app.entry == "web/index.html"


@pytest.mark.parametrize(("page", "blame"), [(PAGE, None), ('<script src="dist/main.js"></script>', "app")])
async def test_a_broken_package_json_fails_only_a_page_that_needs_it(build, page, blame):
    assert (await build({"package.json": "{ // optional\n}", "index.html": page})).summary.blame == blame


async def test_a_source_file_gives_way_to_a_built_folder_of_its_name(build):
    script = "mkdir -p dist/docs; echo docs > dist/index.html; cp docs dist/docs/notes.txt"
    assert set((await build({"package.json": manifest(build=script), "docs": ""})).site) == {
        "index.html",
        "docs/notes.txt",
    }


async def test_unconfined_servers_do_not_compete_for_their_port(build, without_bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        made = await build(server(port=taken.getsockname()[1]), allow_unconfined=True)
    assert made.summary.blame is None


async def test_the_bridge_follows_no_link_to_another_socket(build, tmp_path):
    path = tmp_path / "s"
    link = f"require('fs').symlinkSync('{path}', '/tmp/appjudge-ports/81'); response.end('<p>')"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        async with Builder().serve(await build(server(link)), None) as running:
            await running.request("GET", "/", [("host", "localhost")])
            with pytest.raises(NoResponse, match="not a socket"):
                await running.request("GET", "/", [("host", "localhost")], port=81)
