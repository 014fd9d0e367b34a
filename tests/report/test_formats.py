import csv
import io
import re
from xml.etree import ElementTree

import pytest

from appjudge import InputError, agree, forest_plot, rank, render

ODD = r"=a|b_c & $\frac{x$ <b>"
SCORES = [
    {"system": name, "task": task, "score": task % every == 0}
    for name, every in ((ODD, 2), ("plain", 3))
    for task in range(60)
]


@pytest.fixture(scope="module")
def ranking():
    return rank(SCORES, [dict(row) for row in SCORES[:65]])


def test_the_top_comparison_is_a_plain_sentence():
    summary = rank([row | {"system": "A" if row["system"] == ODD else "B"} for row in SCORES]).summary
    assert summary.startswith("A leads B by 16.7 points (95% interval -")
    assert summary.endswith("). The difference is not significant (not validated).")


@pytest.mark.parametrize("format", ["json", "csv", "markdown", "latex"])
def test_every_format_marks_what_is_not_validated(ranking, format):
    text = render(ranking, format)
    assert "not validated" in text.lower()
    assert "corrected" in text


def test_names_stay_text(ranking):
    assert next(csv.DictReader(io.StringIO(render(ranking, "csv"))))["system"] == f"'{ODD}"
    assert r"| \=a\|b\_c \& \$\\frac{x\$ \<b\> |" in render(ranking, "markdown")
    assert r"=a\textbar{}b\_c \& \$\textbackslash{}frac\{x\$ \textless{}b\textgreater{} &" in render(ranking, "latex")


def test_an_agreement_has_a_row_for_each_statistic_with_its_interval():
    rows = list(csv.DictReader(io.StringIO(render(agree(SCORES, [dict(row) for row in SCORES]), "csv"))))
    accuracy = next(row for row in rows if (row["name"], row["statistic"]) == ("plain", "accuracy"))
    assert float(accuracy["low"]) < float(accuracy["value"]) == 1


def test_the_forest_plot_is_drawn_as_svg_and_png(ranking, tmp_path):
    for name in ("a.svg", "b.svg", "c.png"):
        forest_plot(ranking, tmp_path / name)
    svg = (tmp_path / "a.svg").read_text()
    assert ElementTree.fromstring(svg).tag.endswith("svg")
    assert "not validated" in svg
    assert "60 labels" in svg
    assert svg == (tmp_path / "b.svg").read_text()
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        forest_plot(ranking, tmp_path / "d.gif")


def test_latex_has_a_label_proper_dashes_and_every_note_inside_the_first_table():
    rows = [
        row | {"system": "gpt-4--mini" if row["system"] == ODD else "3-5", "half": row["task"] < 30} for row in SCORES
    ]
    ranking = rank(rows, by="half")
    text = render(ranking, "latex", pairs=True)
    first, *others = re.findall(r"\\begin\{table\}.*?\\end\{table\}", text, re.DOTALL)
    assert "\n\n".join([first, *others]) + "\n" == text
    labels = re.findall(r"\\label\{(.*?)\}", text)
    assert (labels[0], len(set(labels))) == ("tab:ranking-score", 1 + len(others))
    assert r"1--2 & gpt-4-\/-mini & " in first
    assert "1--2 & 3-5 & " in first
    assert r"(95\% interval $-$" in first
    assert ranking.notes
    assert all(note[:25] in first for note in ranking.notes)


def test_latex_passes_only_the_characters_of_every_font_to_the_engine_unguarded(ranking):
    text = render(rank([row | {"system": "Zoë 模"} for row in SCORES[:60]]), "latex")
    assert r"Zoë \appjudgechar{6A21}{模} & " in text
    assert text.index(r"\providecommand{\appjudgechar}") < text.index("模")
    assert "appjudgechar" not in render(ranking, "latex")
