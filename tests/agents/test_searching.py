"""What a search for a feature matches."""

import pytest

from appjudge.agents.dynamic.searching import around


@pytest.mark.parametrize("line", ["Sorted by date", "onSort()", "by_sort", "UISort", "SORT", "排sort", r"a\nsort"])
def test_a_term_matches_where_a_word_begins(line):
    assert around("sort", line) == line


@pytest.mark.parametrize("line", ["A ski resort", "ASSORTED", "consortium"])
def test_a_term_does_not_match_inside_a_word(line):
    assert around("sort", line) is None


def test_a_term_in_a_script_without_spaces_matches_anywhere_and_a_long_line_is_quoted_at_the_match():
    assert around("排序", "按日期排序") == "按日期排序"
    assert around("sort", "word " * 100 + "sort by date").endswith("word sort by date")
