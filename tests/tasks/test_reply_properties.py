"""What holds of any reply. The examples are the same on every run."""

from hypothesis import given, settings
from hypothesis import strategies as st

from appjudge import app_from_reply
from appjudge.tasks.app import safe_path
from appjudge.tasks.readers.fences import blocks_in, looks_like_a_reply

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

MARKERS = [
    "```", "````", "~~~\n", "```html\n", "```jsx\n", "```css\n", "```md\n", "\n", "\r\n", "<think>", "</think>",
    "[THINK]", "<html>", "</html>", "<!doctype html>", "<script>", "</script>", '<script src="../a.js">', "<textarea>",
    "#### ../a.js\n", "#### /b/c.html\n", "#### C:\\d.js\n", "#### a.js/b.js\n", "#### a.js\n", "#### package.json\n",
    "import './../../e.css'\n", "import A from './A'\n", "export default A\n", "<boltArtifact>", "</boltArtifact>",
    '<boltAction type="file" filePath="../../d">', '<boltAction filePath="/etc/e">', "<boltAction>", "</boltAction>",
]  # fmt: skip
jumbles = st.lists(st.sampled_from(MARKERS) | st.text(max_size=5), max_size=25).map("".join)

names = st.text("abcxyz_", min_size=1, max_size=6)
paths = st.builds(
    "{}{}.{}".format, st.sampled_from(["", "src/", "app/(shop)/[id]/"]), names, st.sampled_from(["js", "tsx", "css"])
)
code = st.text("abc {}();=\n'\"é中", min_size=1).map(lambda text: f"x{text}x")
projects = st.dictionaries(paths, code, max_size=5).map(lambda files: {"package.json": "{}", **files})
prose = st.text("abc ,!\n", max_size=30)


def as_markdown(files, between=""):
    return "".join(
        f"{between}\n#### {path}\n```{path.rpartition('.')[2]}\n{text}\n```\n" for path, text in files.items()
    )


def as_bolt(files, between=""):
    actions = (f'<boltAction type="file" filePath="{path}">\n{text}\n</boltAction>' for path, text in files.items())
    return f'{between}<boltArtifact id="a">{between.join(actions)}</boltArtifact>'


forms = st.sampled_from([as_markdown, as_bolt])


def read(reply):
    return {path: content.decode().strip() for path, content in app_from_reply(reply).files.items()}


@settings(seeded, max_examples=400)
@given(jumbles)
def test_any_text_gives_an_app_that_can_be_written_inside_its_folder(reply):
    app = app_from_reply(reply)
    assert all(safe_path(path) == path for path in app.files)
    assert not any(other.startswith(f"{path}/") for path in app.files for other in app.files)
    assert app.unfinished in (None, *app.files)
    assert looks_like_a_reply(reply) in (True, False)


@settings(seeded, max_examples=400)
@given(jumbles.filter(lambda reply: "THINK" not in reply))
def test_blocks_are_parts_of_the_reply_in_order_and_only_the_last_is_open(reply):
    blocks, position = blocks_in(reply), 0
    for block in blocks:
        position = reply.index(block.code.strip(), position) + len(block.code.strip())
    assert all(block.closed for block in blocks[:-1])


@seeded
@given(projects, forms, prose)
def test_a_project_comes_back_as_it_was_written(files, form, between):
    assert read(form(files, between)) == files


@seeded
@given(projects, projects, forms)
def test_drafts_inside_reasoning_tags_are_ignored(files, drafts, form):
    assert read(f"<think>{form(drafts)}</think>\n{form(files)}") == files


@seeded
@given(projects, st.sampled_from(["</boltArtifact>", "</boltAction>"]))
def test_a_bolt_reply_needs_only_one_kind_of_closing_tag(files, tag):
    reply = as_bolt(files).replace(tag, "")
    assert (read(reply), app_from_reply(reply).unfinished) == (files, None)


@seeded
@given(projects, forms, st.data())
def test_a_reply_that_is_cut_off_in_a_file_keeps_the_rest_and_names_it(files, form, data):
    last = data.draw(code)
    kept = last[: data.draw(st.integers(1, len(last)))]
    reply = form({**files, "last.js": "\0"}).partition("\0")[0] + kept
    assert read(reply) == {**files, "last.js": kept.strip()}
    assert app_from_reply(reply).unfinished == "last.js"
