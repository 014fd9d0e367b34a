"""Small apps that work, or are broken, in ways that a naive driver cannot tell apart."""

import shutil

import pytest

import appjudge
from tests.helpers import FIXTURES

CASES = FIXTURES / "hard-to-operate"

# Three of the apps load real libraries.
pytestmark = [pytest.mark.registry, pytest.mark.usefixtures("one_install")]


@pytest.mark.parametrize("working", ["a", "z"], ids=["working first", "broken first"])
async def test_every_working_app_passes_and_every_broken_one_fails(tmp_path, working):
    shutil.copytree(CASES / "apps/working", tmp_path / "apps" / working)
    shutil.copytree(CASES / "apps/broken", tmp_path / "apps/m")
    run = await appjudge.judge_async(CASES / "tasks.yaml", tmp_path / "apps", out=tmp_path / "run")
    judged = [record for record in run.records if record.app]
    wanted = {working: "pass", "m": "fail"}
    assert {str(each): each.reason for each in judged if each.outcome != wanted[each.system]} == {}
    assert [fault for each in judged for fault in each.faults] == []
    assert len(judged) == len(list(CASES.glob("apps/*/*")))
