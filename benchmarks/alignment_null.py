"""How often `align` claims a gain from labels that hold nothing to learn.

    python -m benchmarks.alignment_null [TRIALS]

The labels of 20 tasks are shuffled. The scripted judge errs at random on a fifth of the items, and the scripted writer
memorises every disagreement, so a label that leaked into its own fold would show as a large gain.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import appjudge
from tests.aligning import labels, memorise, scripted, stored_run
from tests.fake_model import FakeModel


def trial(run: appjudge.Run, url: str, seed: int) -> appjudge.Alignment:
    with tempfile.TemporaryDirectory() as folder:
        paths = {"out": Path(folder, "guidance.md"), "work": Path(folder, "work")}
        return appjudge.align(run, labels(run, seed), **paths, models="openai/m", base_url=url, seed=seed)


if __name__ == "__main__":
    fake, trials = FakeModel(), int(sys.argv[1]) if sys.argv[1:] else 200
    fake.answer = scripted(memorise, noise=0.2)
    with tempfile.TemporaryDirectory() as scratch:
        source = stored_run(Path(scratch, "run"))
        results = [trial(source, fake.url, seed) for seed in range(trials)]
    gains = [each.gain.kappa.value or 0 for each in results if each.gain]
    print(f"A gain was claimed in {sum(each.helps for each in results)} of {trials} trials.")
    print(f"The gain in kappa has a mean of {statistics.mean(gains):.3f} and an SD of {statistics.stdev(gains):.3f}.")
