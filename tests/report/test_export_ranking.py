"""Ranking a run's export gives what ranking the run gives."""

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import appjudge
from appjudge import CheckpointResult, Record, Task
from appjudge.judges.bench import Bench
from appjudge.judges.record import Entry
from appjudge.judges.settings import Settings
from appjudge.runs.manifest import Manifest
from appjudge.runs.store import open_store

IDS = ["a", "b", "=c", "1.1", "d e", "番茄"]
NAMES = [
    *("dimension", "Dimension", "item", "score", "tag_score", "system", "task", "sample", "rater", "probability"),
    *("repeat", "outcome", "reason", "task_family", "model", "threshold", "tags", "level", " Level", ""),
]
VALUES = st.sampled_from(["2D", "static", "-x", 'a,"b"\nc', 7, 0.5, True, None, ["x", "y"], {"k": "v"}])
TASK = st.tuples(
    st.sampled_from(["A clock.", "A game.", "A shop.", "A map.", "A chart."]),
    st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=3),
    st.none() | st.sampled_from([*IDS, "gone"]),
)
REPEATS = st.lists(st.sampled_from(["yes", "no", "unknown"]), min_size=2, max_size=2)
SAMPLES = st.lists(REPEATS, max_size=3)
"""A system's verdicts on a task, by sample and repeat. With no sample, it has no app."""
LAYOUT = st.dictionaries(st.sampled_from(IDS), st.tuples(TASK, SAMPLES, SAMPLES), min_size=2)


def run_of(path, layout, repeats):
    checkpoints = [{"id": "works", "dimension": "dynamic", "text": "It works."}]
    tasks, entries, verdicts = {}, [], {}
    for id, ((prompt, tags, original), *systems) in layout.items():
        tasks[id] = Task(id=id, prompt=prompt, tags={**tags, "variant_of": original}, checkpoints=checkpoints)
        # A task that no system attempted has no row, but it still links its variants.
        for system, samples in zip("AB", systems, strict=True) if any(systems) or not entries else ():
            entries += [Entry(system=system, task=id, app=None, key=None)] * (not samples)
            for at, given_verdicts in enumerate(samples):
                for repeat, verdict in enumerate(given_verdicts[:repeats]):
                    key, sample = f"k{len(entries)}", str(at) if len(samples) > 1 else None
                    entries.append(Entry(system=system, task=id, sample=sample, repeat=repeat, app="a", key=key))
                    verdicts[key] = verdict
    used = Settings(bench=Bench(name="own", title="Own", scoring="tests", metric="pass"), threshold=1, repeats=repeats)
    with open_store(path) as store:
        store.write_plan(Manifest(settings=used, entries=entries), list(tasks.values()))
        for entry in filter(lambda entry: entry.key, entries):
            verdict = verdicts[entry.key]
            result = CheckpointResult(id="works", dimension="dynamic", verdict=verdict, reason="r", by="tests")
            store.write_record(Record.tested(entry, tasks[entry.task], [result]))
    return appjudge.Run(path)


def figures(source, by):
    """Everything but who gave the scores, which an export does not say."""
    ranking = appjudge.rank(source, by=by, resamples=1000)
    return {
        name: [each.model_dump(exclude={"tested", "validated"}) for each in (*part.systems, *part.pairs)]
        for name, part in {None: ranking, **ranking.groups}.items()
    }


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=40, phases=(Phase.explicit, Phase.generate))
@given(LAYOUT, st.integers(1, 2))
@example(
    {
        "a": (("A clock.", {"dimension": "2D", "score": 7, "tag_score": "-x"}, "b"), [["yes", "unknown"]], []),
        "b": (("A game.", {}, "d e"), [], []),
        "d e": (("A shop.", {}, None), [["no", "no"]] * 3, [["yes", "no"]]),
        "1.1": (("A map.", {"item": 7}, None), [["no", "yes"]], []),
    },
    2,
)
def test_an_export_ranks_as_its_run_does(tmp_path_factory, layout, repeats):
    folder = tmp_path_factory.mktemp("export")
    run = run_of(folder / "run", layout, repeats)
    names = [name.strip().lower() for record in run.records for name in run.tasks[record.task].tags]
    spellings = {name for task in run.tasks.values() for name in task.tags}
    by = next(name for name in names if name and sum(each.strip().lower() == name for each in spellings) == 1)
    for format in ("csv", "jsonl"):
        (table := folder / f"scores.{format}").write_text(appjudge.export(run, format), encoding="utf-8")
        assert figures(table, by) == figures(run, by), format
