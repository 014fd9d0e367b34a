from itertools import combinations
from statistics import fmean

import pytest

import appjudge
from appjudge import CheckpointResult, InputError, Record, Task
from appjudge.calibration.items import JudgeScores
from appjudge.calibration.metrics import pass_at_k
from appjudge.judges.bench import Bench
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.runs.manifest import Manifest
from appjudge.runs.store import open_store


def run_of(path, name, *samples):
    """One task, with each sample's verdicts as words."""
    steps = range(len(samples[0].split()))
    task = Task(id="t", prompt="p", checkpoints=[{"id": at, "dimension": "dynamic", "text": "x"} for at in steps])
    entries = [Entry(system="s", task="t", sample=str(at), app="a", key=f"k{at}") for at in range(len(samples))]
    settings = Settings(bench=Bench(name=name, scoring="tests", metric="pass@1"), threshold=1)
    with open_store(path) as store:
        store.write_plan(Manifest(settings=settings, entries=entries), [task])
        for entry, words in zip(entries, samples, strict=True):
            rulings = [
                CheckpointResult(
                    id=at, dimension="dynamic", verdict=word, reason="r", by="tests", output="<b>Expected</b>"
                )
                for at, word in enumerate(words.split())
            ]
            store.write_record(Record.tested(entry, task, rulings))
    return appjudge.Run(path)


def ends(run, metric):
    items = JudgeScores(run).items(metric).values()
    return pytest.approx((fmean(item.low for item in items), fmean(item.high for item in items)))


@pytest.mark.parametrize(("passed", "k"), [(0, 3), (2, 1), (2, 3), (5, 3), (1, 7)])
def test_pass_at_k_is_the_mean_over_every_choice_of_k_samples(passed, k):
    assert pass_at_k(7, passed, k) == pytest.approx(fmean(min(some) < passed for some in combinations(range(7), k)))


def test_an_unscored_sample_widens_pass_at_k_and_too_few_samples_leave_it_undefined(tmp_path):
    run = run_of(tmp_path, "webapp1k", "yes", "no", "no", "unknown")
    assert ends(run, "pass@2") == (1 - 3 / 6, 1 - 1 / 6)
    with pytest.raises(InputError, match="undefined with fewer than 5 samples"):
        appjudge.rank(run, metric="pass@5")
    with pytest.raises(InputError, match="no metric 'pass@0'"):
        appjudge.rank(run, metric="pass@0")


def test_web_benchs_figures_are_the_lengths_of_prefixes(tmp_path):
    run = run_of(tmp_path, "web-bench", "yes partial yes unknown unknown")
    assert ends(run, "pass@1") == (1 / 5, 1 / 5)
    assert ends(run, "pass@2") == (3 / 5, 1)


def test_a_run_that_tests_decided_has_no_judge_to_doubt_or_change(tmp_path):
    run = run_of(tmp_path / "run", "web-bench", "yes no")
    assert "by tests" in appjudge.render(appjudge.rank(run), "markdown")
    page = appjudge.write_report(run, tmp_path / "report.html").page.read_text()
    assert "There is no judge here" in page
    assert "not validated" not in page.lower()
    assert r"lt;b\u0026gt;Expected" in page
    with pytest.raises(InputError, match="no judge to change"):
        appjudge.rejudge(run, out=tmp_path / "again")
