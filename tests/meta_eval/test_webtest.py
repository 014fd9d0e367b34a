import json
import shutil

import pytest

import appjudge
from appjudge import InputError
from appjudge.calibration.defects import DetectionItem, detection
from tests.fake_model import diligent, read_the_record
from tests.helpers import COUNTER, COUNTS, cli, write

BUG = "A rater's note of what is wrong."


def project(number, *items):
    checklist = [
        {"id": id, "content": f"Say {said}.", "class": kind, "pass": holds, "bug": "" if holds else BUG}
        for id, (said, holds, kind) in enumerate(items, 1)
    ]
    return {"index": f"WebTestBench_000{number}", "instruction": "A counter.", "checklist": checklist}


PROJECTS = [
    project(1, ("yes", True, "functionality"), ("no", False, "functionality"), ("yes", False, "constraint")),
    project(2, ("no", False, "functionality")),
    project(3, ("partial", False, "constraint"), ("no", True, "interaction"), ("yes", True, "interaction")),
]


def dataset(folder, projects=PROJECTS):
    apps = {f"web_applications_zip/{each['index']}/index.html": COUNTER for each in PROJECTS}
    return write(folder, {"WebTestBench_original.jsonl": "\n".join(map(json.dumps, projects))} | apps)


def as_the_item_says(request):
    said = [line.removesuffix(".").rpartition(" ")[2] for line in request.text.splitlines() if line.startswith("Say ")]
    verdicts = read_the_record(request)["verdicts"]
    return {"verdicts": [each | {"verdict": word} for each, word in zip(verdicts, said, strict=True)]}


@pytest.fixture
def model(fake):
    fake.answer = diligent(dict.fromkeys("123", COUNTS), judge=as_the_item_says)
    return fake


@pytest.mark.end_to_end
def test_it_compares_verdicts_with_the_labels(tmp_path, model):
    words = ("bench", "webtest", dataset(tmp_path / "data"), "--out", tmp_path / "run", "--split", "odd")
    words += ("--model", "openai/x", "--base-url", model.url)
    result = json.loads(cli(*words, "--json").stdout)

    overall = result["overall"]
    assert (result["projects"], overall["items"], overall["defects"]) == (2, 6, 3)
    values = [overall[name]["value"] for name in ("accuracy", "kappa", "precision", "recall", "f1")]
    assert values == pytest.approx([4 / 6, 1 / 3, 2 / 3, 2 / 3, 2 / 3])
    assert overall["accuracy"]["low"] < 4 / 6 < overall["accuracy"]["high"]
    assert result["classes"]["constraint"]["recall"]["value"] == 0.5
    assert result["cost"]["input_tokens"] == 1000 * len(model.requests) / 2
    assert "A judge that passed every item would have an accuracy of 0.50" in cli(*words).stdout
    assert appjudge.ablate(tmp_path / "run", without=[]).reference == "labels"


def test_its_labels_and_bug_descriptions_are_the_runs_own(tmp_path, model):
    def bench():
        appjudge.bench.webtest(dataset(tmp_path / "data"), out=run, models="openai/x", base_url=model.url, batch="1")

    run = tmp_path / "run"
    bench()
    calls = len(model.requests)
    shutil.rmtree(run / "labels")  # As a release that stored none left the folder.
    bench()
    assert len(model.requests) == calls
    agreement = appjudge.agree(run, resamples=1000)
    assert (agreement.metric, agreement.overall.n) == ("checkpoints", 3)
    assert agreement.overall.accuracy.value == pytest.approx(2 / 3)
    assert [(row["score"], row["note"]) for row in appjudge.label.table(run)] == [(1, ""), (0, BUG), (0, BUG)]
    page = appjudge.write_report(run, tmp_path / "report.html").page.read_text()
    assert "On 3 labelled checkpoints" in page


@pytest.mark.end_to_end
def test_the_labels_change_no_request(tmp_path, model):
    opposite = [
        each | {"checklist": [item | {"pass": not item["pass"]} for item in each["checklist"]]} for each in PROJECTS
    ]
    sent, accuracies = [], []
    for name, projects in (("given", PROJECTS), ("opposite", opposite)):
        model.requests.clear()
        folder = dataset(tmp_path / name / "data", projects)
        result = appjudge.bench.webtest(
            folder, out=tmp_path / name / "run", models="openai/x", base_url=model.url, batch="1"
        )
        sent.append([request.text for request in model.requests])
        accuracies.append(result.overall.accuracy.value)
    assert sent[0] == sent[1]
    assert accuracies == pytest.approx([2 / 3, 1 / 3])
    assert BUG not in "".join(sent[0]) + (tmp_path / "given/run/tasks.json").read_text()


@pytest.mark.parametrize(
    ("projects", "options", "message"),
    [
        (PROJECTS, {"models": ()}, "they need a judge"),
        (PROJECTS, {"batch": "2", "split": "odd"}, "None of the chosen projects has an odd number"),
        (PROJECTS, {"without": ["checkpoints"]}, "use `ablate`"),
        ([project(1, ("yes", "true", "functionality"))], {}, "item 1 needs its label"),
        ([{"id": "a", "prompt": "A counter."}], {}, "there is no `checklist`"),
    ],
)
def test_bad_input_is_named_before_any_call(tmp_path, fake, projects, options, message):
    options = {"models": "openai/x", "base_url": fake.url} | options
    with pytest.raises(InputError, match=message):
        appjudge.bench.webtest(dataset(tmp_path / "data", projects), out=tmp_path / "run", **options)
    assert fake.requests == []


def test_a_judge_gains_nothing_by_abstaining():
    found = detection(
        [DetectionItem("a", "no", True), DetectionItem("b", "unknown", True), DetectionItem("c", "yes", False)]
    )
    assert (found.decided, found.accuracy.value, found.recall.value) == (2, 1, 1)
    assert (found.accuracy_of_all.value, found.recall_of_all.value) == pytest.approx((2 / 3, 1 / 2))


def test_an_undefined_metric_is_none_and_not_zero():
    found = detection([DetectionItem("a", "yes", False), DetectionItem("b", "yes", False)])
    assert [each.value for each in (found.precision, found.recall, found.f1)] == [None] * 3
    assert found.precision.reason == "the judge found no defect"
