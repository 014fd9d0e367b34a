import json
import shutil

import pytest

from appjudge.cache_folder import cache_folder
from appjudge.hosting.projects.builder import Builder
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.installs import install_again
from appjudge.hosting.projects.locks import find_lock, lock_file
from appjudge.hosting.projects.packages import Package
from appjudge.runs.store import Store
from tests.hosting.projects.examples import manifest
from tests.hosting.projects.test_installs import project

ADDRESS = "https://example.invalid/a.tgz"
NESTED = {"@s/a": "1.2.0", "b": "2.0.0", "@s/a/node_modules/b": "1.0.0"}
FLAT = {"@s/a": "1.2.0", "b": "2.0.0"}
PACKAGES = {
    "": {"version": "1.0.0"},
    **{f"node_modules/{place}": {"version": version, "resolved": ADDRESS} for place, version in NESTED.items()},
    "node_modules/linked": {"link": True, "resolved": "packages/linked"},
    "node_modules/cloned": {"version": "1.0.0", "resolved": "git+ssh://example.invalid/r"},
    "node_modules/alias": {"version": "1.0.0", "name": "b"},
    "node_modules/remote": {"version": ADDRESS},
    "node_modules/../outside": {"version": "1.0.0"},
}
YARN_1 = '"@s/a@^1", "@s/a@~1.2":\n  version "1.2.0"\n\n"@s/a@^3":\n  version "3.0.0"\n\nb@2:\n  version "2.0.0"\n'
YARN_4 = (
    '__metadata:\n  version: 8\n\n"@s/a@npm:^1, @s/a@npm:~1.2":\n  version: 1.2.0\n\n"b@npm:2":\n  version: 2.0.0\n'
)
PNPM_5 = "dependencies: {'@s/a': 1.2.0_b@2.0.0}\npackages: {/@s/a/3.0.0: {}, /b/2.0.0: {}, /b/1.10.0: {}}"
PNPM_9 = "importers: {.: {dependencies: {'@s/a': {version: 1.2.0(b@2.0.0)}}}}\npackages: {b@2.0.0: {}}"
BUN = '{"packages": {"@s/a": ["@s/a@1.2.0", ""], "b": ["b@2.0.0"], "@s/a/b": ["b@1.0.0"], "c": ["b@1.0.0"],},}'


@pytest.mark.parametrize(
    ("name", "text", "versions"),
    [
        ("package-lock.json", json.dumps({"packages": PACKAGES}), NESTED),
        ("npm-shrinkwrap.json", lock_file(NESTED), NESTED),
        ("yarn.lock", YARN_1, FLAT),
        ("yarn.lock", YARN_4, FLAT),
        ("pnpm-lock.yaml", PNPM_5, FLAT),
        ("pnpm-lock.yaml", PNPM_9, FLAT),
        ("bun.lock", BUN, NESTED),
        *(
            ("package-lock.json", text, {})
            for text in ("", "<<<<<<< HEAD", "[]", '{"packages": {"node_modules/a": 1}}')
        ),
        *(("pnpm-lock.yaml", text, {}) for text in ("", "a: [", "importers: {}")),
    ],
)
def test_only_versions_in_the_registry_are_read_from_a_lock_file(name, text, versions):
    assert find_lock({name: text.encode()}, Package("", {"@s/a": "^1"})) == (name, versions)


def test_a_workspace_locks_its_members_but_a_plain_folder_does_not():
    packages = {"web/node_modules/b": {"version": "3.0.0"}, **PACKAGES}
    files = {"package-lock.json": json.dumps({"packages": packages}).encode(), "package.json": b"{}"}
    assert find_lock(files, Package("web")) is None
    files["package.json"] = b'{"workspaces": ["web"]}'
    assert find_lock(files, Package("web")).versions == NESTED | {"b": "3.0.0"}


def publish(registry, *versions):
    """The page will say which versions of `greeting`, of its dependency and of its optional binary it was given."""
    for version in versions:
        code = f"module.exports = ['{version}', require('word'), require('binary')].join(' ')"
        needs = {"dependencies": {"word": "^1"}, "optionalDependencies": {"binary": version, "foreign": version}}
        registry.publish("greeting", version, {"index.js": code}, **needs)
        registry.publish("foreign", version, {}, os=["aix"])
        for name in ("word", "binary"):
            registry.publish(name, version, {"index.js": f"module.exports = '{version}'"})


def locked(registry, spec, **versions):
    packages = {
        f"node_modules/{name}": {"version": version, "resolved": f"{registry.url}/asked/{name}"}
        for name, version in versions.items()
    }
    return project({"greeting": spec}) | {"package-lock.json": json.dumps({"packages": packages})}


async def test_a_lock_from_another_platform_gives_its_versions_and_this_platforms_binary(build, registry):
    publish(registry, "1.0.0", "1.1.0")
    files = locked(registry, "^1", greeting="1.0.0", word="1.0.0", foreign="1.0.0")
    made = await build(files)
    assert made.site == {"index.html": b"1.0.0 1.0.0 1.0.0"}
    assert "come from package-lock.json" in made.log
    assert not any("asked" in path for path in registry.requests)

    registry.down = True  # The same versions in another form share the install.
    again = await build(
        files | {"package-lock.json": lock_file(dict.fromkeys(("greeting", "word", "foreign"), "1.0.0"))}
    )
    assert again.site == made.site
    assert (await build(locked(registry, "^1", greeting="1.1.0"))).summary.blame == "fault"


@pytest.mark.parametrize(
    ("spec", "versions", "page", "note"),
    [
        ("^1.1", {"greeting": "1.0.0", "word": "1.0.0"}, "1.1.0 1.0.0 1.1.0", "does not match it: greeting"),
        ("latest", {"greeting": "1.0.0"}, "1.0.0 1.1.0 1.0.0", "come from"),
        ("^1", {"greeting": "1.0.0", "word": "1.0.7"}, "1.0.0 1.1.0 1.0.0", "lacks the locked word@1.0.7"),
        ("^1", {"greeting": "1.0.1"}, "1.1.0 1.1.0 1.1.0", "could not install the locked versions"),
    ],
)
async def test_what_a_lock_cannot_give_is_resolved_from_the_ranges(build, registry, spec, versions, page, note):
    registry.publish("greeting", "1.0.1", {}, os=["aix"])
    publish(registry, "1.0.0", "1.1.0")
    made = await build(locked(registry, spec, **versions))
    assert made.site == {"index.html": page.encode()}
    assert note in made.log


async def test_what_was_resolved_is_recorded_for_a_server_and_for_a_new_run(build, registry, sandbox, tmp_path):
    publish(registry, "1.0.0")
    answer = "require('http').createServer((_, reply) => reply.end('<p>' + require('greeting'))).listen(3000)"
    files = {"package.json": manifest({"greeting": "^1"}, start="node server.js"), "server.js": answer}
    made = await build(files)
    assert "no lock file" in made.log
    assert registry.requests.count("/greeting") == 1
    Store(tmp_path).builds.write("app", made)

    publish(registry, "1.1.0")
    shutil.rmtree(cache_folder() / "installs")
    async with Builder().serve(made, None) as server:
        assert (await server.request("GET", "/", [("host", "app.localhost")])).body == b"<p>1.0.0 1.0.0 1.0.0"
    stored = (tmp_path / "builds/app/locks/package-lock.json").read_text()
    assert registry.url not in stored
    again = await build(project({"greeting": "^1"}) | {"package-lock.json": stored})
    assert again.site == {"index.html": b"1.0.0 1.0.0 1.0.0"}

    with pytest.raises(Failure, match=r"lacks the locked greeting@1\.0\.7"):
        await install_again(made.summary.installed[""].locked_to({"greeting": "1.0.7"}), sandbox.node)
