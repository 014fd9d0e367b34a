import asyncio
import json

import pytest

from appjudge.browser.projects.packages import read_package
from tests.browser.projects.examples import manifest

GREETS = "fs.mkdirSync('dist'); fs.writeFileSync('dist/index.html', require('greeting'))"


def project(dependencies, **scripts):
    return {"package.json": manifest(dependencies, build=f'node -e "{GREETS}"', **scripts)}


async def test_equal_dependencies_are_installed_once_and_nothing_of_the_projects_is_obeyed(build, npm, tmp_path):
    touch = f"touch {tmp_path}/ran"
    tarball = npm.publish("greeting", "module.exports = 'Hello'", scripts={"postinstall": touch})
    wanted = {"greeting": "^1"}
    wilful = {
        **project({**wanted, "remote": f"{npm.url}/asked/remote.tgz", "local": f"file:{tmp_path}"}, preinstall=touch),
        ".npmrc": f"registry={npm.url}/asked/\nignore-scripts=false",
        "package-lock.json": json.dumps({"packages": {"node_modules/greeting": {"resolved": f"{npm.url}/asked/g"}}}),
    }
    builds = await asyncio.gather(build(wilful), build(project(wanted)))
    assert [each.site for each in builds] == [{"index.html": b"Hello"}] * 2
    assert npm.requests == ["/greeting", tarball]
    assert not (tmp_path / "ran").exists()
    assert "left out remote, local" in builds[0].log
    assert "greeting@1.0.0" in builds[1].log


@pytest.mark.parametrize(
    "spec",
    ["user/repo", "github:a/b", "git+ssh://h/r", "git@h:r", "https://h/a.tgz", "file:a", "link:a", "workspace:*", ".",
     "..", " ..", "../a", "~/a", "/a", "a.tgz", "A.TAR.GZ", "C:\\a", "npm:a@file:b", "npm:a@..", "npm:a.tgz", "npm:a/b"],
)  # fmt: skip
def test_a_dependency_from_anywhere_but_the_registry_is_left_out(spec):
    fields = {"dependencies": {"a": spec, "../b": "1", "c": "1"}, "overrides": {"d": spec, "e": {"f": spec}}}
    kept = read_package("package.json", json.dumps(fields).encode()).dependencies()
    assert (kept.dependencies, kept.overrides) == ({"c": "1"}, {})


@pytest.mark.parametrize("spec", ["", "*", "latest", "^1.2.3-rc.1", ">=1 <3 || 4.x", "npm:b", "npm:@b/c@^1"])
def test_a_dependency_from_the_registry_is_kept(spec):
    assert read_package("package.json", manifest({"@a/a": spec}).encode()).dependencies().dependencies == {"@a/a": spec}


@pytest.mark.parametrize("wanted", [{"invented": "^1"}, {"react": "^99"}])
async def test_a_package_or_version_that_does_not_exist_is_the_apps_fault(build, npm, wanted):
    made = await build(project(wanted))
    assert made.summary.blame == "app"
    assert made.summary.reason == "it depends on {}@{}, which does not exist".format(*wanted, *wanted.values())
    assert npm.url not in made.log


@pytest.mark.parametrize("status", [503, 404])
async def test_a_registry_that_is_down_or_has_nothing_is_our_fault(build, npm, status):
    npm.pages, npm.otherwise = {}, status
    assert (await build(project({"greeting": "^1"}))).summary.blame == "fault"


async def test_an_install_that_lost_an_optional_package_is_not_kept(build, npm):
    npm.publish("greeting", "module.exports = require('binary')", optionalDependencies={"binary": "1"})
    npm.pages[npm.publish("binary")] = 503
    assert (await build(project({"greeting": "1"}))).summary.blame == "fault"
    npm.publish("binary", "module.exports = 'Hello'")
    assert (await build(project({"greeting": "1"}))).site == {"index.html": b"Hello"}


async def test_a_package_may_not_bring_in_a_file_from_a_host_of_its_choice(build, npm):
    npm.publish("greeting", dependencies={"more": f"{npm.url}/asked/more.tgz"})
    assert (await build(project({"greeting": "1"}))).summary.blame == "limit"
    assert "/asked/more.tgz" not in npm.requests
