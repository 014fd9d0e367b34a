"""Choosing a browser, and the remedies for a machine on which one does not start."""

import os
import shlex
import shutil

import pytest

from appjudge import SetupError
from appjudge.benches.web_bench.toolchain import Toolchain
from appjudge.browser import locate
from appjudge.browser.chromium import Chromium
from appjudge.cli import doctor
from appjudge.hosting import apparmor
from appjudge.hosting.projects.failures import Failure
from appjudge.hosting.projects.sandbox import Sandbox


def failing(path, message):
    path.write_text(f"#!/bin/sh\necho {shlex.quote(message)} >&2\nexit 127\n")
    path.chmod(0o755)
    return str(path)


async def test_a_browser_on_path_that_does_not_start_is_passed_over(browser, tmp_path, monkeypatch):
    await browser.start()
    executable = await browser.executable()
    stub = failing(tmp_path / "stub", "Command 'chromium-browser' requires the chromium snap to be installed.")
    monkeypatch.delenv(locate.SETTING, raising=False)
    monkeypatch.setattr(locate, "_NAMES", (stub, executable))
    async with Chromium() as second:
        await second.start()
        assert (second.program, second.version) == (executable, browser.version)
    assert str((await Toolchain.find(allow_unconfined=False)).browser) == executable


async def test_a_missing_library_is_named_with_the_command_that_installs_it(tmp_path, monkeypatch):
    complaint = "chrome: error while loading shared libraries: libnss3.so: cannot open shared object file"
    monkeypatch.setenv(locate.SETTING, failing(tmp_path / "chrome", complaint))
    async with Chromium() as browser:
        with pytest.raises(SetupError, match=r"libnss3\.so.*-m playwright install-deps chromium"):
            await browser.start()


def test_libraries_are_installed_only_if_the_download_does_not_start(monkeypatch):
    commands = []
    monkeypatch.setattr(locate, "_as_root", tuple)
    monkeypatch.setattr(locate, "_run", lambda *command: not commands.append(" ".join(command)))
    monkeypatch.delenv(locate.SETTING, raising=False)

    async def starts_with_its_libraries():
        if not any("install-deps" in command for command in commands):
            raise SetupError("It does not start.")
        return "Chromium", None

    monkeypatch.setattr(doctor, "_try_browser", starts_with_its_libraries)
    for _ in range(2):
        doctor._working_browser(install=True)
    assert [command.split("playwright ")[1] for command in commands] == [
        "install --only-shell chromium",
        "install-deps chromium",
    ]


@pytest.mark.parametrize("switch", ["0", "1"])
def test_apparmor_is_named_only_where_it_restricts_namespaces(tmp_path, monkeypatch, switch):
    program, which = failing(tmp_path / "bwrap", "bwrap: setting up uid map: Permission denied"), shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: program if name == "bwrap" else which(name))
    (tmp_path / "switch").write_text(f"{switch}\n")
    monkeypatch.setattr(apparmor, "SWITCH", tmp_path / "switch")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(Failure, match="uid map") as failure:
        Sandbox.find()
    assert (f'"{program}" flags=(unconfined) {{ userns, }}' in failure.value.reason) == (switch == "1")
