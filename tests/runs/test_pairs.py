from collections import Counter
from itertools import combinations

import pytest

from appjudge.judges.record import Entry
from appjudge.runs.pairs import choose_pairs
from tests.preferring import run_of, with_preferences


def entries(systems, tasks=1, samples=(None,)):
    return [
        Entry(system=f"s{system}", task=f"t{task}", sample=sample, app="a", key="k")
        for task in range(tasks)
        for system in range(systems)
        for sample in samples
    ]


def named(pairs):
    return {(str(a), str(b)) for a, b in pairs}


@pytest.mark.parametrize(
    ("systems", "opponents", "met"), [(1, 2, 0), (2, 2, 1), (3, 2, 2), (40, 2, 2), (40, 3, 4), (6, 5, 5), (5, 99, 4)]
)
def test_every_app_meets_as_many_opponents_as_are_asked_for_and_none_twice(systems, opponents, met):
    pairs = choose_pairs(entries(systems), opponents)

    assert len(pairs) == len({frozenset(pair) for pair in pairs}) == systems * met // 2
    assert set(Counter(entry for pair in pairs for entry in pair).values()) <= {met}


def test_over_many_tasks_every_two_systems_meet_about_equally_often_on_either_side():
    met = Counter((a.system, b.system) for a, b in choose_pairs(entries(5, tasks=400)))

    assert len(met) == 2 * len(list(combinations(range(5), 2)))
    assert 70 < min(met.values()) <= max(met.values()) < 130


def test_a_new_system_displaces_one_pair_in_each_task_and_the_order_of_the_apps_changes_none():
    before, after = (named(choose_pairs(entries(systems, tasks=10))) for systems in (6, 7))

    assert len(before - after) == 10
    assert named(choose_pairs(reversed(entries(6, tasks=10)))) == before


def test_every_sample_meets_other_systems_and_its_own():
    apps = entries(3, samples=[str(number) for number in range(20)])
    kinds = Counter((entry, a.system == b.system) for a, b in choose_pairs(apps) for entry in (a, b))

    assert kinds == {(entry, is_own): 2 for entry in apps for is_own in (True, False)}
    assert len(choose_pairs(entries(1, samples="1234"))) == 4


def test_a_system_with_no_app_keeps_its_pairs_and_takes_no_opponent_from_the_others():
    others, missing = entries(5), Entry(system="absent", task="t0", app=None, key=None)
    pairs = choose_pairs([*others, missing])

    assert [pair for pair in pairs if missing not in pair] == choose_pairs(others)
    assert sum(missing in pair for pair in pairs) == 2


def test_a_run_has_preferences_only_once_they_were_asked_for(tmp_path):
    assert run_of(tmp_path / "run", tasks=2).preferences == ()

    preferences = with_preferences(tmp_path / "run").preferences

    winners = Counter((each.a if each.winner == "model_a" else each.b).system for each in preferences)
    assert winners == {"aster": 4, "birch": 2}
