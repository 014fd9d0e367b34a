import os
import stat
import zipfile

import pytest

from appjudge import InputError, read_app, read_tasks
from appjudge.tasks.readers.app_files import read_apps
from tests.helpers import write
from tests.tasks.saving import declaring, with_rows, with_sheet, workbook, zipped

PAGE = "<html><p>Hi</p></html>"


def aliases(first, form):
    levels = "".join(f"    a{n}: &a{n} {form.format(', '.join([f'*a{n - 1}'] * 9))}\n" for n in range(1, 12))
    return f"- id: a\n  prompt: p\n  tags:\n    a0: &a0 {first}\n{levels}"


TOO_MUCH = {
    "aliases.yaml": (aliases("[x]", "[{}]"), "with its aliases written out"),
    "merges.yaml": (aliases("{x: y}", "{{<<: [{}]}}"), "with its aliases written out"),
    "long.yaml": (f"- &a {'x' * 10**4}\n- &b [{'*a,' * 100}]\n- [{'*b,' * 100}]", "32 MiB of text"),
    "loop.yaml": ("- &a {id: a, prompt: p, tags: {self: *a}}", "refers to itself"),
    "deep.yaml": ("- " * 5000 + "a", "more than 50 levels"),
    "deep.json": ("[" * 10**5, "more than 50 levels"),
    "tags.json": ('{"id": "a", "prompt": "p", "tags": ' + '{"a":' * 60 + "1" + "}" * 61, "more than 50 levels"),
    "inner.json": ({"index": 1, "query": "p", "eval-reference": "[" * 10**5}, "nested too deeply"),
    "large.xlsx": (declaring(workbook([]), 2**31), "may unpack to 200 MiB"),
    "lying.xlsx": (declaring(workbook([]), 10), "not a valid workbook"),
    "wide.xlsx": (with_rows("".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(3, 999))), "5,000,000 cells"),
    "tall.xlsx": (with_rows('<row r="999999999999"><c><v>1</v></c></row>'), "1,048,576 rows"),
    "entities.xlsx": (with_sheet('<!DOCTYPE a [<!ENTITY a "b">]>'.__add__), "XML entities"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_small_file_that_expands_past_the_limits_is_refused(tmp_path, name):
    content, message = TOO_MUCH[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_tasks(write(tmp_path, {name: content}) / name)


def test_aliases_in_ordinary_use_work(tmp_path):
    text = "- &first {id: a, prompt: p, tags: {level: Easy}}\n- {<<: *first, id: b}"
    assert [task.tags for task in read_tasks(write(tmp_path, {"t.yaml": text}) / "t.yaml")] == [{"level": "Easy"}] * 2


def test_a_workbook_that_understates_its_size_is_read_in_full(tmp_path):
    book = with_sheet(lambda sheet: sheet.replace('ref="A1:B3"', 'ref="A1:B2"'))
    assert [task.id for task in read_tasks(write(tmp_path, {"t.xlsx": book}) / "t.xlsx")] == ["1", "2"]


@pytest.mark.parametrize(
    ("read", "name", "limit"),
    [(read_tasks, "t.csv", 512), (read_tasks, "t.jsonl", 512), (read_tasks, "t.yaml", 32), (read_app, "t.md", 200)],
)
def test_a_file_over_its_limit_is_refused(tmp_path, read, name, limit):
    os.truncate(write(tmp_path, {name: ""}) / name, limit * 2**20 + 1)
    with pytest.raises(InputError, match=f"{name}: .*may have {limit} MiB"):
        read(tmp_path / name)


BAD_ZIPS = {
    "may have 200 MiB": declaring(zipped({"index.html": PAGE}), 2**31),
    "may have 10,000 files": zipped(dict.fromkeys(map(str, range(10_001)), ""), zipfile.ZIP_STORED),
    "cannot read this zip": declaring(zipped({"index.html": "a" * 10**6}), 10),
    "another method than Deflate": zipped({"index.html": PAGE}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("message", BAD_ZIPS)
def test_a_zip_that_could_expand_too_far_is_refused(tmp_path, message):
    with pytest.raises(InputError, match=f"t.zip: .*{message}"):
        read_app(write(tmp_path, {"t.zip": BAD_ZIPS[message]}) / "t.zip")


def test_folders_nested_too_deeply_are_refused(tmp_path):
    with pytest.raises(InputError, match="nested 50 deep"):
        read_app(write(tmp_path, {"a/" * 60 + "index.html": PAGE}))


def test_a_zips_links_and_escaping_paths_are_left_out_and_named(tmp_path, caplog):
    link = zipfile.ZipInfo("link.js")
    link.external_attr = stat.S_IFLNK << 16
    files = {"index.html": PAGE, "js\\a.js": "", "js\\": "", "node_modules\\b.js": "", "..\\up.js": "", link: "../x"}
    assert list(read_app(write(tmp_path, {"t.zip": zipped(files)}) / "t.zip").files) == ["index.html", "js/a.js"]
    assert "'../up.js', 'link.js'" in caplog.text


def test_an_app_that_is_a_link_is_followed_only_within_the_apps(tmp_path):
    write(tmp_path, {"private.txt": PAGE, "elsewhere/own.html": PAGE, "apps/a/own.html": PAGE})
    apps = tmp_path / "apps"
    (apps / "b").symlink_to(tmp_path / "elsewhere")
    links = {"near.html": "own.html", "out.txt": "../../private.txt", "up": "../..", "loop.html": "loop.html"}
    for name, target in links.items():
        (apps / "a" / name).symlink_to(target)
    os.mkfifo(apps / "a/pipe.html")
    found = read_apps(apps, ["own", "near", "out", "up", "loop", "pipe", "../../private"]).apps
    assert {str(id) for id, app in found.items() if app.files} == {"a/own", "a/near", "b/own"}
    assert {id.task for id, app in found.items() if app.problem} == {"out", "up", "loop", "pipe"}
