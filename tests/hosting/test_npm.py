"""The npm client, as both the CDN stand-ins and the installs use it."""

import os
import shutil

import pytest

from appjudge import App
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.cdn.modes import open_cdn
from appjudge.hosting.npm import find_node, run_npm
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.installs import install
from appjudge.hosting.projects.packages import Dependencies
from tests.helpers import write

KIT = Dependencies(dependencies={"kit": "1"})


@pytest.fixture(autouse=True)
def kit(registry, monkeypatch):
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    registry.publish("kit", "1.0.0", {"index.js": ""})


async def library():
    async with open_cdn("npm") as cdn:
        return await AssetStore(cdn, App()).get("https://unpkg.com/kit@1")


async def test_the_users_global_npmrc_is_read(tmp_path, monkeypatch):
    (tmp_path / "prefix/etc").mkdir(parents=True)
    (tmp_path / "prefix/etc/npmrc").write_text("init-license=from-the-global-file")
    monkeypatch.setenv("npm_config_prefix", str(tmp_path / "prefix"))
    assert (await run_npm(tmp_path, "config", "list")).output["init-license"] == "from-the-global-file"


async def test_a_scopes_registry_may_be_set_in_the_environment(registry, tmp_path, monkeypatch):
    monkeypatch.setenv("npm_config_@scope:registry", f"{registry.url}/private/")
    await run_npm(tmp_path, "view", "@scope/kit", "name")
    assert registry.requests == ["/private/@scope/kit"]


async def test_a_project_around_the_cache_is_neither_obeyed_nor_changed(registry, tmp_path, monkeypatch):
    (tmp_path / "package.json").write_text('{"workspaces": ["cache/*/*", "cache/cdn/.*"]}')
    (tmp_path / ".npmrc").write_text("offline=true")
    monkeypatch.setenv("APPJUDGE_CACHE", str(tmp_path / "cache"))
    assert (await library()).detail == "kit@1.0.0/index.js"
    shutil.rmtree(os.environ["npm_config_cache"])  # noqa: SIM112 (npm's variables are in lower case)
    modules, _ = await install(KIT, find_node())
    assert (modules / "kit/index.js").is_file()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".npmrc", "cache", "package.json"]


async def test_a_listed_archive_that_is_missing_is_not_the_apps_fault(registry):
    del registry.replies["/kit/-/1.0.0.tgz"]
    assert (await library()).status == "outage"
    with pytest.raises(Failure) as failure:
        await install(KIT, find_node())
    assert failure.value.blame == "fault"
    assert registry.host not in failure.value.log


async def test_a_time_out_is_not_the_apps_fault(monkeypatch):
    monkeypatch.setattr("appjudge.hosting.npm.INSTALL_SECONDS", 0)
    monkeypatch.setattr("appjudge.hosting.npm.OTHER_SECONDS", 0)
    assert (await library()).status == "outage"
    with pytest.raises(Failure, match="npm took over 0 s") as failure:
        await install(KIT, find_node())
    assert failure.value.blame == "fault"


async def test_it_runs_where_there_are_no_process_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("appjudge.hosting.processes._IS_POSIX", False)
    assert (await library()).detail == "kit@1.0.0/index.js"
    assert (await run_npm(tmp_path, "view", "invented", "name")).is_not_found


async def test_on_windows_a_version_range_never_reaches_the_batch_file(registry, tmp_path, monkeypatch):
    """The folder is laid out as Node.js's installer does it, and its npm.CMD only records that it was run."""
    installed, which = write(tmp_path / "nodejs", {"npm.CMD": f"#!/bin/sh\ntouch {tmp_path}/shell\n"}), shutil.which
    (installed / "npm.CMD").chmod(0o755)
    (installed / "node_modules").mkdir()
    (installed / "node_modules/npm").symlink_to(find_node().npm)
    monkeypatch.setattr(shutil, "which", lambda name: str(installed / "npm.CMD") if name == "npm" else which(name))
    monkeypatch.setattr("appjudge.hosting.npm._IS_WINDOWS", True)
    assert find_node().npm == installed / "node_modules/npm"
    assert "1.0.0" in (await run_npm(tmp_path, "view", "kit@^9 || >=1", "version")).output
    assert not (tmp_path / "shell").exists()
