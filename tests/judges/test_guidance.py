import pytest

import appjudge
from appjudge import InputError, Task
from appjudge.judges.guidance import CrossFitting, Guidance, GuidanceFold, prompt_key
from appjudge.judges.keys import task_key
from appjudge.judges.settings import Settings
from tests.aligning import guidance_in, scripted, stored_run
from tests.fake_model import diligent
from tests.helpers import COUNTER, COUNTS, write

TAUGHT, NEW = Task(id="1", prompt="Taught."), Task(id="1", prompt="New.")
FITTING = CrossFitting(
    helps=True, rules=["All --> tasks."], folds=[GuidanceFold(prompts=[prompt_key(TAUGHT)], rules=["Held --> out."])]
)
LEARNED = Guidance(text="Mine.", learned="- All --> tasks.", cross_fitting=FITTING).markdown


@pytest.fixture
def read(tmp_path):
    return lambda content: Guidance.read(write(tmp_path, {"guidance.md": content}) / "guidance.md")


@pytest.mark.browser
@pytest.mark.end_to_end
def test_it_reaches_every_role_and_the_methods_paragraph_and_a_change_keeps_the_drafts(fake, tmp_path):
    fake.answer = diligent({"dynamic-1": COUNTS})
    tasks = [{"id": "counter", "prompt": "A counter.", "guidance": "Counters start at zero."}]
    write(tmp_path, {"tasks.json": tasks, "apps/a/counter.html": COUNTER, "rubric.md": "# Ours\nA typo is a *defect*."})
    options = {"out": tmp_path / "run", "models": "openai/m", "base_url": fake.url, "guidance": tmp_path / "rubric.md"}
    first = appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", **options)
    assert {"draft", "review", "plan", "judge"} <= set(fake.roles)
    assert set(map(guidance_in, fake.requests)) == {"# Ours\nA typo is a *defect*.\n\nCounters start at zero."}
    appjudge.write_report(first, tmp_path / "report.html")
    methods = (tmp_path / "report.html").read_text()
    assert "# Ours A typo is a *defect*." in methods
    assert "Counters start at zero." in methods
    drafted = first.tasks

    fake.requests.clear()
    write(tmp_path, {"rubric.md": "A typo is fine."})
    assert appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", **options).tasks == drafted
    assert "judge" in fake.roles
    assert "draft" not in fake.roles


def test_a_key_holds_only_the_guidance_that_its_task_gets(read):
    def keys(guidance):
        settings = Settings.resolve("openai/m", None, None).model_copy(update={"guidance": guidance})
        return task_key(TAUGHT, settings), task_key(NEW, settings)

    none, learned, edited = keys(None), keys(read(LEARNED)), keys(read(LEARNED.replace("- All", "- Most")))
    assert not {*none} & {*learned}
    assert edited[0] == learned[0]
    assert edited[1] != learned[1]
    assert task_key(NEW.model_copy(update={"guidance": "No model reads this."}), Settings()) == task_key(
        NEW, Settings()
    )


def test_a_task_that_taught_the_rules_gets_its_folds_and_all_get_what_the_user_adds(read):
    guidance = read(LEARNED + "Added.")
    assert guidance.for_task(TAUGHT) == "Mine.\n\nAdded.\n\n- Held --> out."
    assert guidance.for_task(NEW) == "Mine.\n\nAdded.\n\n- All --> tasks."
    assert guidance.warnings == []
    assert "edits do not reach the 1 task" in read(LEARNED.replace("- All", "- Most")).warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read(LEARNED.replace("\n", "\r\n").encode(encoding)) == read(LEARNED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        ("word " * 9000, "may have 40,000 characters"),
        (b"PK\x03\x04", "not text"),
        (LEARNED.partition("<!-- appjudge: cross")[0], "missing or repeated"),
        (LEARNED + LEARNED, "missing or repeated"),
        (LEARNED.replace('"folds"', '"fold"'), "cross-fitting comment is damaged"),
        (LEARNED + "- All -->\n  tasks.", "Move it back"),
    ],
    ids=["empty", "long", "archive", "cut", "doubled", "damaged", "moved"],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_guidance_needs_a_model_and_a_task_holds_its_text(tmp_path):
    with pytest.raises(InputError, match="`guidance` needs a model"):
        appjudge.Judge(guidance="rubric.md")
    with pytest.raises(InputError, match="No such file"):
        appjudge.Judge(guidance=tmp_path / "rubric.md", models="openai/m")
    write(tmp_path, {"tasks.json": [{"id": "a", "prompt": "A.", "guidance": "rubric.md"}]})
    with pytest.raises(InputError, match="write the guidance itself here"):
        appjudge.read_tasks(tmp_path / "tasks.json")


def test_rejudging_keeps_guidance_until_other_guidance_is_given(fake, tmp_path):
    fake.answer = scripted()
    write(tmp_path, {"strict.md": "Fail: has a typo", "lenient.md": "Pass: crashes"})
    run, options = stored_run(tmp_path / "run", tasks=1), {"models": "openai/m", "base_url": fake.url}

    def verdicts(source, out, **more):
        new = appjudge.rejudge(source, out=tmp_path / out, **options, **more)
        return [each.verdict for each in new.records[0].checkpoints[-2:]]

    assert verdicts(run, "a", guidance=tmp_path / "strict.md") == ["no", "no"]
    assert verdicts(tmp_path / "a", "b") == ["no", "no"]
    assert verdicts(tmp_path / "a", "b", guidance=tmp_path / "lenient.md") == ["yes", "yes"]
