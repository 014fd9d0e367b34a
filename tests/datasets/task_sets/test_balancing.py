import json
from collections import Counter

import pytest

from appjudge import InputError, Task, read_tasks
from appjudge.datasets.task_sets.balancing import parse_mix
from appjudge.task_sets import balance
from tests.helpers import cli


def pool(cells):
    return [
        Task(id=f"{domain}-{level}-{n}", prompt=f"Make {n}", tags={"domain": domain, "level": level})
        for (domain, level), count in cells.items()
        for n in range(count)
    ]


def counts(tasks, tag):
    return Counter(task.tags[tag] for task in tasks)


LOPSIDED = pool({("Art", "Easy"): 40, ("Art", "Hard"): 2, ("Math", "Easy"): 5, ("Math", "Hard"): 9})


def test_two_mixes_are_met_at_once_at_the_largest_size_that_allows_them():
    # A sample of 24 would need 12 of Math, and so 7 that are Hard, where the mix has room for 6.
    result = balance(LOPSIDED, parse_mix(["domain", "level=easy:75%,hard:25%"]))
    assert counts(result.tasks, "domain") == {"Art": 10, "Math": 10}
    assert counts(result.tasks, "level") == {"Easy": 15, "Hard": 5}
    assert result.met


def test_the_seed_decides_the_sample_and_similar_tasks_have_similar_chances():
    tasks = pool({("Art", "Easy"): 4, ("Art", "Hard"): 1})
    draws = [balance(tasks, {"level": None}, seed=seed).tasks for seed in range(80)]
    assert draws[7] == balance(tasks, {"level": None}, seed=7).tasks
    chosen = Counter(draw[0].id for draw in draws)
    assert len(chosen) == 4
    assert min(chosen.values()) >= 10


def test_families_are_spread_before_any_gives_a_second_task():
    parents = pool({("Art", "Easy"): 4})
    variants = [
        Task(id=f"v{n}", prompt="More", tags=parents[0].tags | {"variant_of": parents[0].id}) for n in range(20)
    ]
    assert balance(parents + variants, {"level": None}, size=4).families == 4
    assert len(balance(parents + variants, {"level": None}, per_family=2).tasks) == 5


def test_a_mix_that_cannot_be_met_gives_the_nearest_and_a_failing_status(tmp_path):
    (file := tmp_path / "in.jsonl").write_text("\n".join(task.model_dump_json() for task in LOPSIDED))
    done = cli("tasks", "balance", file, "--mix", "level", "--size", 30, "--out", tmp_path / "out.jsonl", "--json")
    assert (done.returncode, json.loads(done.stdout)["largest"]) == (1, 22)
    assert counts(read_tasks(tmp_path / "out.jsonl"), "level") == {"Easy": 19, "Hard": 11}


@pytest.mark.parametrize(
    ("mix", "size", "message"),
    [
        ("colour", None, "No task has the tag 'colour'"),
        ("level=Easy:1,Mid:1", None, "No task has 'Mid'"),
        ("level=Easy:x", None, "give each tag and value once"),
        ("level=Easy:-1,Hard:2", None, "numbers from 0 up"),
        ("level", 57, "only 56 tasks"),
    ],
)
def test_bad_input_is_named(mix, size, message):
    with pytest.raises(InputError, match=message):
        balance(LOPSIDED, parse_mix([mix]), size=size)
