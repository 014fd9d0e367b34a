import pytest

from appjudge import InputError
from appjudge.tasks.ids import match_ids


def matched(given, known, **options):
    return match_ids(dict.fromkeys(given, "here"), known, **options)


@pytest.mark.parametrize(
    ("written", "retyped"),
    [
        ("000001", "1"),
        ("1", "1.0"),
        ("007", "7.0"),
        ("1.10", "1.1"),
        ("1.5", "1,5"),
        ("1200", "1,200"),
        ("12e3", "1.20E+04"),
        ("true", "TRUE"),
        ("3-4", "4-Mar"),
        ("3-4", "2025-03-04"),
        ("2025-03-14", "14/03/2025"),
        ("2025-03-14", "3/14/25"),
        ("2025-03-14", "2025-03-14 00:00:00"),
        ("café", "cafe\u0301"),
    ],
)
def test_a_retyped_id_matches_whichever_side_it_is_on(written, retyped):
    assert matched([retyped], [written, "other"]) == {retyped: written}
    assert matched([written], [retyped, "other"]) == {written: retyped}


@pytest.mark.parametrize(
    ("given", "known"),
    [
        (["1-2"], ["2-1"]),
        (["2025-01-02"], ["2025-02-01", "2024-01-02"]),
        (["1.2.10", "1.2.3"], ["1.2"]),
        (["01", "001"], ["1"]),
        (["Tip"], ["tip"]),
        (["t01"], ["t1"]),
        (["1.23457E+17"], ["123456789012345678"]),
        (["1.10"], ["1.1", "2.10"]),
        (["1.1", "2.10"], ["1.10"]),
    ],
)
def test_neighbouring_ids_do_not_match(given, known):
    assert matched(given, known) == {}


def test_ids_that_one_side_tells_apart_are_not_merged():
    assert matched(["1.1", "1.10"], ["1.1"]) == {"1.1": "1.1"}
    assert matched(["1.1", "1.10"], ["1.1", "1.10"], from_sheet=True) == {"1.1": "1.1", "1.10": "1.10"}
    assert matched(["1.1"], ["1.1", "1.10"]) == {"1.1": "1.1"}


@pytest.mark.parametrize(("id", "known"), [("1", ["001", "01"]), ("1.1", ["1.1", "1.10"]), ("2-Jan", ["1-2", "2-1"])])
def test_an_id_that_could_be_either_of_two_is_refused(id, known):
    with pytest.raises(InputError, match=f"here: '{id}' could stand for '{known[0]}' or '{known[1]}'"):
        matched([id], known, from_sheet=True)
