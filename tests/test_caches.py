import os
import subprocess
import sys
import time

import pytest

from appjudge import App, InputError, Usage, list_caches, prune_caches
from appjudge import cache_folder as claims
from appjudge.cache_folder import cache_folder
from appjudge.hosting.cdn.assets import AssetStore
from appjudge.hosting.cdn.modes import open_cdn
from appjudge.hosting.npm import find_node
from appjudge.hosting.projects.installs import install
from appjudge.hosting.projects.packages import Dependencies
from appjudge.models.cache import ReplyCache
from appjudge.models.usage import Call
from tests.helpers import in_process, old_run, write

OLD, NEW = f"installs/{'a' * 24}", f"installs/{'b' * 24}"
OURS = {
    f"{OLD}/receipt.json": "12345",
    f"{NEW}/receipt.json": "123",
    "cdn/packages/kit@1.0.0/index.js": "1",
    f"cdn/files/{'c' * 64}": "12",
    "label-studio-1.0.0/pyvenv.cfg": "1234",
    "label-studio-1.0.0/ready": "",
}
THEIRS = ["notes.txt", "installs/mine/a.js", "cdn/files/logo.png", "label-studio-2.0.0/pyvenv.cfg", "label-studio/db"]


@pytest.fixture
def root():
    return write(cache_folder(), OURS | dict.fromkeys(THEIRS, "The user's own."))


def sizes(caches):
    return {each.name: each.size for each in caches}


def age(path, days):
    os.utime(path, (then := time.time() - days * 24 * 3600, then))


def test_pruning_removes_what_is_listed_and_nothing_of_the_users(root):
    (root / OLD / "link").symlink_to(root / "installs/mine")
    (alias := root / "installs" / ("d" * 24)).symlink_to("a" * 24)
    listed = list_caches()
    assert sizes(listed) == {"packages": 1, "libraries": 2, "installs": 8, "label-studio": 4}
    assert prune_caches(older_than=0, dry_run=True) == listed == list_caches()
    assert prune_caches(older_than=0) == listed
    assert [name for name in (*OURS, *THEIRS) if (root / name).exists()] == THEIRS
    assert not alias.is_symlink()
    assert not any(each.entries for each in list_caches())


def test_a_name_and_an_age_each_narrow_what_is_pruned(root):
    age(root / OLD, 31), age(root / NEW, 29), age(root / "label-studio-1.0.0", 31)
    assert sizes(prune_caches("installs", older_than=30)) == {"installs": 5}
    assert sizes(list_caches()) == {"packages": 1, "libraries": 2, "installs": 3, "label-studio": 4}


def test_labels_that_are_kept_inside_a_cache_protect_it(root, monkeypatch):
    monkeypatch.setenv("APPJUDGE_STUDIO_DATA", str(root / "label-studio-1.0.0/data"))
    assert sizes(prune_caches("label-studio")) == {"label-studio": 0}
    assert (root / "label-studio-1.0.0/ready").exists()


def test_what_another_process_uses_is_kept_until_it_ends_even_if_it_is_killed(root):
    code = f"from appjudge.cache_folder import *; claim(Path({str(root / OLD)!r})); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (pruned,) = prune_caches("installs")
        process.kill()
    assert (pruned.entries, pruned.in_use, (root / OLD).exists()) == (1, 1, True)
    assert sizes(prune_caches("installs")) == {"installs": 5}


@pytest.mark.end_to_end
async def test_real_libraries_and_installs_are_found_claimed_and_fetched_again(registry):
    registry.publish("kit", "1.0.0", {"index.js": ""})
    for _ in range(2):
        async with open_cdn("npm") as cdn:
            assert (await AssetStore(cdn, App()).get("https://unpkg.com/kit@1")).detail == "kit@1.0.0/index.js"
        await install(Dependencies(dependencies={"kit": "1"}), find_node())
        assert [(each.entries, each.in_use) for each in prune_caches(older_than=0)] == [(0, 1)] * 3 + [(0, 0)]
        claims._OURS.release()
        assert [each.entries for each in prune_caches(older_than=0)] == [1, 1, 1, 0]
        assert [each.name for each in cache_folder().rglob("*") if not each.is_dir()] in ([], ["gate"])


def test_replies_go_only_on_request_after_their_cost_is_shown(tmp_path):
    run = old_run(tmp_path, "2-labelled")
    before = {each for each in run.rglob("*") if each.is_file()} | {run / "replies" / f"{'e' * 24}.jsonl"}
    write(run, {f"replies/{'e' * 24}.jsonl": {"not": "a reply"}})
    usage = Usage(calls=1, input_tokens=90, output_tokens=10, cost=1.5)
    cache = ReplyCache(run / "replies")
    for app in ("used", "unused"):
        cache.add([Call(model="m", role="judge", usage=usage, request="r", reply="{}")], app)
    for file in (run / "replies").iterdir():
        age(file, 40)
    cache.read("used")
    assert [(each.entries, each.in_use) for each in prune_caches(replies=run)] == [(0, 2)]
    claims._OURS.release()

    status, message = in_process("cache", "prune", "--replies", run)
    assert (status, "lose 2 paid-for replies (200 tokens; cost $3.00)" in message) == (2, True)
    assert [each.paid for each in prune_caches(replies=run, older_than=30)] == [usage]
    assert in_process("cache", "prune", "--replies", run, "--yes")[0] == 0
    assert {each for each in run.rglob("*") if each.is_file()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name a cache"),
        ({"names": "labels"}, "no cache 'labels'"),
        ({"names": "replies"}, "Name the folder"),
        ({"older_than": float("nan")}, "number of days"),
        ({"names": "installs", "replies": "missing"}, "no such folder"),
    ],
)
def test_a_bad_request_removes_nothing(root, options, message):
    with pytest.raises(InputError, match=message):
        prune_caches(**options)
    assert all((root / name).exists() for name in OURS)
