"""Files from npm packages, with the real npm client."""

import asyncio
import os
from pathlib import Path

import pytest

from appjudge.hosting.cdn.packages import unpack
from tests.servers import tarball

JSDELIVR = "https://cdn.jsdelivr.net/npm"
CDNJS = "https://cdnjs.cloudflare.com/ajax/libs"


async def answers(assets, urls):
    libraries = await asyncio.gather(*map(assets.get, urls))
    return {library.url: library.detail if library.sha256 else library.status for library in libraries}


async def test_each_cdn_has_the_files_that_the_real_one_would(new_store, registry):
    files = {"build/three.js": "", "examples/js/Orbit.js": "", "main.js": "import './build/three.js'"}
    registry.publish("kit", "1.0.0", {"dist/kit-1.0.0.js": ""})
    registry.publish("three", "0.128.0", files, main="./main", jsdelivr="build/three.js")
    expected = {
        f"{JSDELIVR}/three@0.128.0": "three@0.128.0/build/three.js",
        f"{JSDELIVR}/three@0.128.0/examples/js/Orbit.min.js": "three@0.128.0/examples/js/Orbit.js",
        f"{JSDELIVR}/three@0.128.0/..%2fthree@0.128.0/main.js": "nonexistent",
        f"{JSDELIVR}/three@0.128.0/addons": "unavailable",
        f"{JSDELIVR}/three@0.999.0/build/three.js": "nonexistent",
        "https://unpkg.com/three@0.128.0": "three@0.128.0/main.js",
        "https://unpkg.com/three@0.128.0/build/three.min.js": "nonexistent",
        f"{CDNJS}/three.js/r128/three.min.js": "three@0.128.0/build/three.js",
        f"{CDNJS}/three.js/r128/examples/js/Orbit.js": "nonexistent",
        f"{CDNJS}/Kit.js/1.0.0/kit.min.js": "kit@1.0.0/dist/kit-1.0.0.js",
        f"{CDNJS}/uncharted/1.0.0/uncharted.js": "unavailable",
        "https://polyfill.io/v3/polyfill.min.js?features=es6": "an empty script",
    }
    assets = await new_store()
    assert await answers(assets, expected) == expected
    assert (
        assets.file("https://unpkg.com/three@0.128.0").content
        == b"import 'https://unpkg.com/three@0.128.0/build/three.js'"
    )
    assert registry.requests.count("/three/-/0.128.0.tgz") == 1


async def test_jsdelivr_falls_back_to_an_older_release_for_a_file_that_was_dropped(new_store, registry):
    registry.publish("kit", "1.0.0", {"old.js": ""})
    registry.publish("kit", "2.0.0", {})
    expected = {f"{JSDELIVR}/kit/old.js": "kit@1.0.0/old.js", "https://unpkg.com/kit/old.js": "nonexistent"}
    assert await answers(await new_store(), expected) == expected


async def test_processes_share_the_cache_which_outlasts_an_outage_and_no_script_is_run(new_store, registry, tmp_path):
    scripts = dict.fromkeys(("prepack", "prepare", "install"), f"touch {tmp_path / 'ran'}")
    registry.publish("@scope/kit", "1.0.0", {"index.js": ""}, scripts=scripts)
    expected = {f"{JSDELIVR}/@scope/kit": "@scope/kit@1.0.0/index.js"}
    assert await asyncio.gather(*[answers(await new_store(), expected) for _ in range(2)]) == [expected] * 2
    registry.down = True
    (note,) = Path(os.environ["APPJUDGE_CACHE"]).glob("cdn/answers/*")
    os.utime(note, (0, 0))
    assert await answers(await new_store(), expected) == expected
    assert not (tmp_path / "ran").exists()


async def test_a_registry_that_has_nothing_at_all_is_not_the_apps_fault(new_store, registry):
    registry.replies.clear()
    assert (await (await new_store()).get(f"{JSDELIVR}/kit")).status == "outage"


async def test_a_machine_without_npm_is_told_so(new_store, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    library = await (await new_store()).get(f"{JSDELIVR}/kit")
    assert library.status == "outage"
    assert library.detail == "npm is not on PATH; install Node.js 20 or later, with npm"


@pytest.mark.parametrize(
    "spec", ["--version", "kit@..", "kit@file:here", "kit@npm:other", "kit@1.tgz", "kit.tar", "a%20b"]
)
async def test_npm_is_asked_for_nothing_but_a_package_in_its_registry(new_store, registry, spec):
    library = await (await new_store()).get(f"{JSDELIVR}/{spec}/index.js")
    assert library.status == "unavailable"
    assert registry.requests == []


async def test_an_app_that_keeps_asking_is_cut_off(new_store):
    assets = await new_store()
    libraries = [await assets.get(f"{JSDELIVR}/-{number}") for number in range(60)]
    assert len(assets.libraries) == 50
    assert "has asked for over 50 library files" in libraries[-1].detail


def test_nothing_in_a_package_leads_out_of_its_folder(tmp_path):
    (packed := tmp_path / "kit.tgz").write_bytes(tarball({"../out.js": "", "in.js": ""}, links={"link": tmp_path.name}))
    unpack(packed, tmp_path / "kit")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in.js", "kit", "kit.tgz"]
