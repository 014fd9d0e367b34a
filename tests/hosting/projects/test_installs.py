import asyncio
import json

import pytest

from appjudge.hosting.projects.packages import read_package
from tests.hosting.projects.examples import manifest

HELLO = {"index.js": "module.exports = 'Hello'"}
GREETS = "fs.mkdirSync('dist'); fs.writeFileSync('dist/index.html', require('greeting'))"


def project(dependencies, **scripts):
    return {"package.json": manifest(dependencies, build=f'node -e "{GREETS}"', **scripts)}


async def test_equal_dependencies_are_installed_once_and_nothing_of_the_projects_is_obeyed(build, registry, tmp_path):
    touch = f"touch {tmp_path}/ran"
    registry.publish("greeting", "1.0.0", HELLO, scripts={"postinstall": touch})
    wanted = {"greeting": "^1"}
    overreaching = {
        **project(
            {**wanted, "remote": f"{registry.url}/asked/remote.tgz", "local": f"file:{tmp_path}"}, preinstall=touch
        ),
        ".npmrc": f"registry={registry.url}/asked/\nignore-scripts=false",
        "package-lock.json": json.dumps(
            {"packages": {"node_modules/greeting": {"resolved": f"{registry.url}/asked/g"}}}
        ),
    }
    builds = await asyncio.gather(build(overreaching), build(project(wanted)))
    assert [each.site for each in builds] == [{"index.html": b"Hello"}] * 2
    assert registry.requests == ["/greeting", "/greeting/-/1.0.0.tgz"]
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


@pytest.mark.parametrize("wanted", [{"invented": "^1"}, {"lodash": "^99"}])
async def test_a_package_or_version_that_does_not_exist_is_the_apps_fault(build, registry, wanted):
    made = await build(project(wanted))
    assert made.summary.blame == "app"
    assert made.summary.reason == "it depends on {}@{}, which does not exist".format(*wanted, *wanted.values())
    assert registry.url not in made.log


@pytest.mark.parametrize("down", [True, False])
async def test_a_registry_that_is_down_or_has_nothing_is_our_fault(build, registry, down):
    registry.replies, registry.down = {}, down
    assert (await build(project({"greeting": "^1"}))).summary.blame == "fault"


async def test_an_install_that_lost_an_optional_package_is_not_kept(build, registry):
    registry.publish(
        "greeting", "1.0.0", {"index.js": "module.exports = require('binary')"}, optionalDependencies={"binary": "1"}
    )
    registry.publish("binary", "1.0.0", HELLO)
    registry.replies["/binary/-/1.0.0.tgz"] = (503, {}, b"")
    assert (await build(project({"greeting": "1"}))).summary.blame == "fault"
    registry.publish("binary", "1.0.0", HELLO)
    assert (await build(project({"greeting": "1"}))).site == {"index.html": b"Hello"}


async def test_a_package_may_not_bring_in_a_file_from_a_host_of_its_choice(build, registry):
    registry.publish("greeting", "1.0.0", {}, dependencies={"more": f"{registry.url}/asked/more.tgz"})
    assert (await build(project({"greeting": "1"}))).summary.blame == "limit"
    assert "/asked/more.tgz" not in registry.requests
