import json

import pytest

import appjudge
from appjudge import InputError
from tests.fake_model import diligent
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, cli, outcomes, without_steps, write

pytestmark = pytest.mark.end_to_end


def judge(folder, task=COUNTER_TASK, **options):
    write(folder, {"tasks.json": [task], "apps/good/counter.html": COUNTER, "apps/bad/counter.html": BROKEN_COUNTER})
    return appjudge.judge(folder / "tasks.json", folder / "apps", out=folder / "run", **options)


def with_model(folder, fake, **options):
    fake.answer = diligent(COUNTER_PLANS)
    return judge(folder, without_steps(COUNTER_TASK), models="openai/x", base_url=fake.url, **options)


@pytest.mark.parametrize(
    ("part", "roles"), [("code_review", {"plan", "move", "judge"}), ("dynamic", {"review", "judge"})]
)
def test_a_part_that_is_switched_off_makes_no_call(tmp_path, fake, part, roles):
    with_model(tmp_path, fake, without=[part])
    assert set(fake.roles) == roles


def test_without_checkpoints_no_request_holds_them(tmp_path, fake):
    run = with_model(tmp_path, fake, without=["checkpoints"])
    assert {each.text for each in run.tasks["counter"].checkpoints} >= {"Drafted dynamic."}
    assert not any("It counts by one" in request.text for request in fake.requests)


def test_without_the_static_agent_its_checks_are_not_made(tmp_path):
    whole, less = (judge(tmp_path / str(len(parts)), without=parts) for parts in ([], ["static_dom"]))
    names, fewer = ({check.name for check in run.record("good", "counter").checks} for run in (whole, less))
    assert names - fewer >= {"accessibility", "overflow"}
    assert outcomes(less) == outcomes(whole) == {"bad/counter": "fail", "good/counter": "pass"}


def test_each_variant_is_compared_with_the_labels_and_paid_for_once(tmp_path, fake):
    run = with_model(tmp_path, fake)
    labels = write(tmp_path, {"labels.csv": "system,task,score\ngood,counter,1\nbad,counter,0\n"}) / "labels.csv"
    fake.requests.clear()
    result = appjudge.ablate(run, labels)
    variants = {each.without: each for each in result.variants}

    assert result.reference == "labels"
    assert list(variants) == [None, "code_review", "static_dom", "dynamic", "checkpoints"]
    assert [variants[part].fits["pass"].accuracy.value for part in (None, "code_review", "dynamic")] == [1, 1, 0.5]
    assert variants["dynamic"].fits["pass"].gain.value == -0.5
    assert variants["code_review"].cost.calls == variants[None].cost.calls - 1
    assert result.usage.calls == len(fake.requests)

    fake.requests.clear()
    printed = cli("ablate", run.path, labels).stdout
    assert "Agreement with the labels on outcomes" in printed
    assert "without static_dom" in printed
    assert fake.requests == []


def test_with_no_labels_the_whole_judge_is_the_reference(tmp_path):
    run = judge(tmp_path)
    result = json.loads(cli("ablate", run.path, "--without", "dynamic", "--json").stdout)
    whole, less = result["variants"]
    assert (result["reference"], whole["fits"]) == ("whole judge", {})
    assert less["outcomes"] == {"pass": 0, "fail": 0, "unscored": 2}
    assert [less["fits"]["pass"][key] for key in ("items", "decided")] == [2, 0]
    assert less["fits"]["pass"]["accuracy"]["value"] is None

    with pytest.raises(InputError, match="part of the judge was switched off"):
        appjudge.ablate(less["run"])
    with pytest.raises(InputError, match="There is no part panel"):
        appjudge.ablate(run, without=["panel"])
