import json
import zipfile

import pytest

from appjudge import InputError, read_app
from appjudge.tasks.readers.app_files import read_apps
from tests.helpers import write

PAGE = "<html><p>Hi</p></html>"
REPLY = f"Here:\n```html\n{PAGE}\n```"


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def test_every_layout_gives_the_same_page(tmp_path):
    write(tmp_path, {"a/t.html": PAGE, "b/t.md": REPLY, "c/t.txt": REPLY, "d/t/index.html": PAGE, "e/t.html": REPLY})
    write(tmp_path, {f"{name}.jsonl": lines({"id": "t", name: REPLY}) for name in ("response", "answer", "output")})
    write(tmp_path, {"html.jsonl": lines({"id": "t", "html": PAGE}), "f/.DS_Store": ""})
    with zipfile.ZipFile(tmp_path / "f/t.zip", "w") as archive:
        archive.writestr("by-f/f.html", PAGE)
        archive.writestr("../escape.js", "")
    found = read_apps(tmp_path, ["t"])
    assert len(found.apps) == 10
    assert not found.unmatched
    for app in found.apps.values():
        assert {path: content.strip() for path, content in app.files.items()} == {"index.html": PAGE.encode()}


def test_samples_come_from_names_and_rows(tmp_path):
    rows = lines({"id": 1, "sample": 0, "html": PAGE}, {"id": 1, "sample": 1, "html": PAGE})
    write(tmp_path, {"a/1@x.html": PAGE, "a/me@home.html": PAGE, "a/v1.2/index.html": PAGE, "b.jsonl": rows})
    found = read_apps(tmp_path, ["1", "me@home", "v1.2"])
    assert {(id.system, id.task, id.sample) for id in found.apps} == {
        ("a", "1", "x"),
        ("a", "me@home", None),
        ("a", "v1.2", None),
        ("b", "1", "0"),
        ("b", "1", "1"),
    }


def test_a_row_yields_the_field_that_holds_the_app_and_a_null_reply_is_not_a_failure(tmp_path):
    rows = lines({"id": 1.0, "response": "See the page.", "html": PAGE}, {"id": 2, "response": None})
    filled, null = read_apps(write(tmp_path, {"a.jsonl": rows}), ["1", "2"]).apps.values()
    assert (filled.entry, filled.problem) == ("index.html", None)
    assert "null" in null.problem


def test_a_site_with_no_index_opens_at_the_page_named_like_it_or_not_at_all(tmp_path):
    write(tmp_path, {f"{folder}/{name}.html": PAGE for folder in ("tip", "other") for name in ("about", "tip")})
    assert (read_app(tmp_path / "tip").entry, read_app(tmp_path / "other").entry) == ("tip.html", None)


def test_a_script_beside_a_static_page_does_not_make_it_a_server_app(tmp_path):
    write(
        tmp_path,
        {"a/index.html": PAGE, "a/serve.py": "", "b/index.html": "<script>fetch('/api')</script>", "b/app.py": ""},
    )
    assert not read_app(tmp_path / "a").needs_build
    assert read_app(tmp_path / "b").needs_build


def test_what_matches_no_task_is_named(tmp_path):
    write(tmp_path, {"a/t.html": PAGE, "a/typo.html": PAGE, "b.jsonl": lines({"id": "other", "html": PAGE})})
    unmatched = read_apps(tmp_path, ["t"]).unmatched
    assert [name.removeprefix(f"{tmp_path}/") for name in unmatched] == ["a/typo.html", "b.jsonl, line 1 (id 'other')"]


def test_hidden_files_and_links_out_of_a_folder_are_left_out(tmp_path):
    write(tmp_path, {"app/index.html": PAGE, "app/.env": "KEY=1", "app/node_modules/x.js": "", "private.txt": "mine"})
    (tmp_path / "app/notes.txt").symlink_to(tmp_path / "private.txt")
    assert list(read_app(tmp_path / "app").files) == ["index.html"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.html": PAGE}, "no app belongs to any task.*APPS/<system>/<task id>.html"),
        ({"a/t.html": PAGE, "a/t.md": REPLY}, "a/t is already given by .*t.html"),
        ({"a.jsonl": lines({"id": "t", "html": PAGE}, {"id": "t", "html": PAGE})}, "line 2: a/t is already given"),
        ({"a.jsonl": lines({"html": PAGE})}, "line 1: the row has no `id`"),
        ({"a.jsonl": lines({"id": "t", "text": PAGE})}, "line 1: .*response, answer, output, html"),
        ({"a.jsonl": lines({"id": "t", "answer": PAGE, "output": "<p>Other</p>"})}, "answer and output hold different"),
    ],
)
def test_a_bad_folder_is_refused_with_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_apps(write(tmp_path, files), ["t"])


def keys(tmp_path, files, task_ids):
    return {(id.system, id.task, id.sample) for id in read_apps(write(tmp_path, files), task_ids).apps}


@pytest.mark.parametrize("task", ["000001", "1", "1.0"])
def test_retyped_ids_find_their_task_and_the_match_is_reported(tmp_path, caplog, task):
    files = {"a/000001.html": PAGE, "b/1@x.html": PAGE, "c.jsonl": lines({"ID": 1.0, "Sample": 2.0, "HTML": PAGE})}
    assert keys(tmp_path, files, [task]) == {("a", task, None), ("b", task, "x"), ("c", task, "2")}
    assert "matched 2 ids that the tasks spell another way" in caplog.text


def test_an_app_for_a_neighbouring_task_is_not_taken_for_a_retyped_one(tmp_path):
    files = {"a/1.1.html": PAGE, "a/1.10.html": PAGE, "b/1.10.html": PAGE}
    assert keys(tmp_path, files, ["1.1"]) == {("a", "1.1", None)}


def test_an_id_that_fits_two_tasks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"1\.html: '1' could stand for '001' or '01'"):
        keys(tmp_path, {"a/1.html": PAGE}, ["01", "001"])


def test_names_may_hold_slashes_spaces_and_any_script(tmp_path):
    task = "jeux/café 番茄钟"
    files = {
        f"org/model 1/{task}.html": PAGE,
        "org/mode\u0300le.jsonl": lines({"id": task, "html": PAGE}),
        "org%2Fother/jeux%2Fcafe\u0301 番茄钟/index.html": PAGE,
    }
    assert keys(tmp_path, files, [task]) == {(name, task, None) for name in ("org/model 1", "org/modèle", "org/other")}


def test_a_reply_in_a_windows_encoding_keeps_its_words_or_is_not_judged(tmp_path):
    western, cyrillic = REPLY.replace("Hi", "Café: 5 €"), REPLY.replace("Hi", "Привет")
    write(tmp_path, {"a.md": western.encode("cp1252"), "b.md": cyrillic.encode("cp1251")})
    assert "Café: 5 €" in read_app(tmp_path / "a.md").files["index.html"].decode()
    assert "not UTF-8" in read_app(tmp_path / "b.md").problem


def test_a_component_is_an_app_and_a_project_keeps_its_hidden_build_settings(tmp_path):
    write(tmp_path, {"a/t.jsx": "<p />", "b/t/package.json": "{}", "b/t/.babelrc": "{}", "b/t/.npmrc": ""})
    apps = read_apps(tmp_path, ["t"]).apps.values()
    assert [list(app.files) for app in apps] == [["App.jsx"], [".babelrc", "package.json"]]


def test_a_broken_zip_does_not_affect_other_apps(tmp_path):
    apps = read_apps(write(tmp_path, {"a/t.zip": b"PK\x03\x04 cut off", "b/t.html": PAGE}), ["t"]).apps
    assert [app.problem and app.problem[:20] for app in apps.values()] == ["cannot read this zip", None]
