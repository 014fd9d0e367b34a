import io
import json
import zipfile

import pytest

import appjudge
from appjudge import InputError
from appjudge.tasks.readers.app_files import read_apps
from tests.fake_model import FakeModel, Raw, diligent, read_the_record
from tests.helpers import COUNTER, COUNTS, write

FUNCTION, DISPLAY, DESIGN = "Functional Testing", "Data Display Testing", "Design Validation Testing"


def site(id, category, *cases):
    listed = [
        {"task": "Press Add.", "expected_result": f"Say {said}.", "task_category": {"primary_category": kind}}
        for said, kind in cases
    ]
    return {"id": id, "instruction": "A counter.", "Category": {"primary_category": category}, "ui_instruct": listed}


TASKS = [
    site("000001", "User Interaction", ("yes", FUNCTION), ("partial", FUNCTION), ("no", DISPLAY), ("yes", DESIGN)),
    site("000002", "Data Management", ("yes", FUNCTION), ("yes", DISPLAY), ("yes", DESIGN)),
    site("000003", "Content Presentation", ("partial", DISPLAY)),
]


def zipped(html):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("site/index.html", html)
    return buffer.getvalue()


def chat(html):
    action = f'<boltArtifact id="a"><boltAction type="file" filePath="index.html">{html}</boltAction>'
    return {
        "messages": [{"role": "user", "content": "[Model: m] A counter."}, {"role": "assistant", "content": action}]
    }


def as_the_case_says(request):
    verdicts = read_the_record(request)["verdicts"]
    said = [line.removesuffix(".").rpartition(" ")[2] for line in request.text.splitlines() if "Expected: Say" in line]
    return {"verdicts": [each | {"verdict": word} for each, word in zip(verdicts, said, strict=True)]}


def model(**roles):
    plans = {f"case-{number}": COUNTS for number in range(1, 5)}
    return diligent(plans, **{"judge": as_the_case_says, "appearance": {"reason": "Plain.", "grade": 3}} | roles)


def tasks_in(folder):
    return write(folder, {"test.jsonl": "\n".join(map(json.dumps, TASKS))}) / "test.jsonl"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """The second site shows nothing, and the third has only its chat."""
    folder, fake = tmp_path_factory.mktemp("webgen"), FakeModel()
    files = {"000001.zip": zipped(COUNTER), "000001.json": chat("<p>An older page"), "000003.json": chat(COUNTER)}
    write(folder / "bolt", files | {"000002.zip": zipped("<body></body>"), "000002.json": chat("")})
    fake.answer = model()
    yield appjudge.bench.webgen(
        tasks_in(folder), folder / "bolt", out=folder / "run", models="openai/j", base_url=fake.url
    )
    fake.close()


def test_known_verdicts_give_the_accuracy_worked_out_by_hand(board):
    (row,) = board.to_dict()["systems"]
    assert row["counts"] == {"yes": 2, "partial": 2, "no": 1, "start_failed": 3, "unknown": 0}
    assert (row["system"], row["accuracy"]) == ("bolt", pytest.approx((2 + 0.5 * 2) / 8))
    assert {name: each["estimate"] for tag in row["by"].values() for name, each in tag.items()} == pytest.approx(
        {"User Interaction": 2.5 / 4, "Data Management": 0, "Content Presentation": 0.5}
        | {FUNCTION: 1.5 / 3, DISPLAY: 0.5 / 3, DESIGN: 1 / 2}
    )
    assert row["appearance"] == pytest.approx((3 + 0 + 3) / 3)
    assert not board.run.manifest.warnings


def test_rank_and_report_use_the_benchmarks_metric(board, tmp_path):
    assert appjudge.rank(board.run.path).systems == board.headline.systems
    page = appjudge.write_report(board.run, tmp_path / "report.html").page.read_text()
    for text in ("Checkpoints met (95% interval)", "Appearance, 3 of 5", f"kind: {DESIGN}", "of WebGen-Bench"):
        assert text in page


def test_compare_uses_the_benchmarks_metric(board):
    comparison = appjudge.compare(board.run, board.run)
    assert (comparison.metric, comparison.systems[0].new) == ("checkpoints", board.headline.systems[0].estimate)


def test_people_who_label_the_cases_correct_the_accuracy(board):
    rows = [{"system": "bolt", "task": "000001", "item": f"case-{number}", "score": "yes"} for number in range(1, 5)]
    assert appjudge.agree(board.run, rows).overall.accuracy.value == 0.5


def test_training_data_can_be_chosen_by_appearance(board):
    def answers(**bars):
        return [
            json.loads(row)["messages"][-1]["content"]
            for row in appjudge.export(board.run, "chat", bars=bars).splitlines()
        ]

    # The first chat does not hold the site that was judged, so its files stand in for it.
    assert answers(appearance=3) == [f"```html\n{COUNTER}\n```", chat(COUNTER)["messages"][1]["content"]]
    assert len(answers(appearance=3, checkpoints=0.6)) == 1
    assert answers(appearance=4) == []
    with pytest.raises(InputError, match="It has pass, checkpoints, appearance"):
        answers(dynamic=0.5)


@pytest.mark.end_to_end
def test_it_generates_too_and_a_grade_that_failed_is_unknown_until_the_next_invocation(fake, tmp_path):
    def run():
        options = {"contestants": "anthropic/writer", "models": "openai/j", "base_url": fake.url, "batch": "3"}
        (row,) = appjudge.bench.webgen(tasks_in(tmp_path), out=tmp_path / "run", **options).to_dict()["systems"]
        return row["accuracy"], row["intervals"]["appearance"]["unscored"], row["appearance"]

    fake.answer = model(generate=Raw(f"```html\n{COUNTER}\n```"), appearance={"reason": "", "grade": 9})
    assert run() == (0.5, 1, 1)
    fake.answer = model()
    assert run() == (0.5, 0, pytest.approx(3))
    assert (len(fake.of("generate")), len(fake.of("plan"))) == (1, 1)


def test_a_run_of_another_command_is_not_replaced(board):
    with pytest.raises(InputError, match="holds a run of `bench webgen`"):
        appjudge.judge(
            board.run.path.with_name("test.jsonl"),
            write(board.run.path.with_name("apps"), {"a/000001.html": COUNTER}),
            out=board.run.path,
        )


def test_other_json_beside_an_app_is_no_chat(tmp_path):
    write(tmp_path, {"s/1.html": COUNTER, "s/1.json": chat("<p>Another"), "s/2.json": {"messages": 3}})
    read = read_apps(tmp_path, ["1", "2"])
    assert [app.files for app in read.apps.values()] == [{"index.html": COUNTER.encode()}]
    assert read.unmatched == (str(tmp_path / "s/2.json"),)
