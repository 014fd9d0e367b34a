import json

import pytest

import appjudge
from appjudge import InputError, Task
from appjudge.tasks.readers.app_files import read_apps
from tests.fake_model import A_DOLLAR_A_CALL, Raw
from tests.helpers import COUNTER, COUNTER_TASK

TASKS = [Task.model_validate(COUNTER_TASK), Task(id="../odd id", prompt="A clock.")]
REPLY = f"<think>Easy.</think>Here it is.\u2028\n```html\n{COUNTER}\n```"


@pytest.fixture
def generate(fake, tmp_path):
    fake.replies(Raw(REPLY))

    def run(models="openai/org/writer,price=1/10", tasks=TASKS, **options):
        return appjudge.generate(tasks, models=models, out=tmp_path / "apps", base_url=fake.url, **options)

    return run


def apps_in(generated):
    return {str(id): app for id, app in read_apps(generated.folder, [task.id for task in TASKS]).apps.items()}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_raw_reply_tokens_and_cost_are_kept_where_judge_reads_them(generate, fake, provider):
    generated = generate(f"{provider}/org/writer,price=1/10", samples=2)
    apps = apps_in(generated)
    assert sorted(apps) == [f"org_writer/{task}@{sample}" for task in ("../odd id", "counter") for sample in (1, 2)]
    app = apps["org_writer/counter@2"]
    assert (app.reply, app.files["index.html"].strip(), app.asked.request) == (REPLY, COUNTER.encode(), "A counter.")
    usage = generated.usage("org_writer")
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (4000, 400, pytest.approx(0.008))
    for request in fake.requests:
        assert request.schema is None
        assert "It counts by one" not in json.dumps(request.body)


def test_the_kind_or_the_users_instructions_make_the_system_prompt(generate, fake):
    generate({"a": "openai/m"}, TASKS[:1], kind="project")
    generate({"b": "openai/m"}, TASKS[:1], instructions="")
    assert "package.json" in fake.requests[0].body["messages"][0]["content"]
    assert fake.requests[1].body["messages"] == [{"role": "user", "content": "A counter."}]


def test_only_what_is_missing_is_asked_for_again(generate, fake):
    file = generate().folder / "org_writer.jsonl"
    file.write_bytes(file.read_bytes()[:-40])  # As a killed process leaves it.
    assert len(apps_in(generate())) == 2
    assert len(fake.requests) == 3
    assert len(apps_in(generate(samples=2))) == 4
    assert len(fake.requests) == 5
    assert len(generate().replies["org_writer"]) == 2
    assert len(fake.requests) == 5


def test_a_changed_prompt_is_asked_again_and_the_old_reply_is_kept_aside(generate, fake):
    generate()
    fake.replies(Raw("Another."))
    generated = generate(tasks=[TASKS[0].model_copy(update={"prompt": "A better counter."}), TASKS[1]])
    assert [app.reply for _, app in sorted(apps_in(generated).items())] == [REPLY, "Another."]
    assert json.loads((generated.folder / ".org_writer.replaced.jsonl").read_text())["response"] == REPLY


def test_a_failed_call_is_no_reply_and_is_tried_again(generate, fake, caplog):
    fake.replies(Raw("down", status=500))
    (app,) = apps_in(generate(tasks=TASKS[:1])).values()
    assert "HTTP 500" in app.problem
    assert "gave no reply to 1 request" in caplog.text
    fake.replies(Raw(REPLY))
    (app,) = apps_in(generate(tasks=TASKS[:1])).values()
    assert (app.problem, app.reply) == (None, REPLY)


@pytest.mark.parametrize(("stop", "kept_as"), [("length", "cut_off"), ("refusal", "refusal")])
def test_a_cut_off_reply_or_a_refusal_is_the_models_answer_and_gets_no_second_chance(generate, fake, stop, kept_as):
    fake.replies(Raw("```html\n<p>Half", stop=stop), Raw(REPLY))
    generate(tasks=TASKS[:1])
    (row,) = generate(tasks=TASKS[:1]).replies["org_writer"]
    assert (row.response, row.stop, len(fake.requests)) == ("```html\n<p>Half", kept_as, 1)


def test_the_cost_cap_stops_it_and_counts_earlier_invocations(generate, fake):
    assert generate(models=A_DOLLAR_A_CALL, samples=5, max_cost=2.5).stopped
    assert generate(models=A_DOLLAR_A_CALL, samples=5, max_cost=2.5).stopped
    assert len(fake.requests) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "openai/org/writer,temperature=1"}, "with temperature=None"),
        ({"kind": "project"}, "under other instructions"),
        ({"models": {"org_writer": "openai/other"}}, "by openai/org/writer"),
        ({"models": ["openai/a", "anthropic/a"]}, "Two models would be the system 'a'"),
        ({"models": {"../up": "openai/a"}}, "a system's name"),
        ({"samples": 0}, "`samples` must be"),
    ],
)
def test_replies_that_would_not_be_one_systems_are_refused(generate, fake, options, message):
    generate(tasks=TASKS[:1])
    with pytest.raises(InputError, match=message):
        generate(**options)
    assert len(fake.requests) == 1


def test_a_file_of_someone_elses_replies_is_left_alone(generate, tmp_path):
    (file := tmp_path / "apps/org_writer.jsonl").parent.mkdir()
    file.write_text(text := '{"id": "counter", "response": "Mine."}')
    with pytest.raises(InputError, match="line 1: this is not a row that `generate` wrote"):
        generate()
    assert file.read_text() == text


def test_an_outage_in_the_middle_of_a_reply_is_not_the_models_answer(generate, fake):
    fake.replies(Raw("```html\n<p>Half", stop="error"))
    (app,) = apps_in(generate(tasks=TASKS[:1])).values()
    assert "the server ended the reply with error" in app.problem


def test_the_effort_and_the_servers_version_are_kept_and_another_effort_is_another_system(generate):
    (row,) = generate("openai/m,effort=low", TASKS[:1]).replies["m"]
    assert (row.effort, row.version) == ("low", "m-0101")
    with pytest.raises(InputError, match="with effort=low"):
        generate("openai/m,effort=high")


@pytest.mark.parametrize("half", ["", "```html\n<p>Half", "<html><body><p>Half"])
def test_an_unfinished_reply_of_an_earlier_version_is_pointed_out_and_can_be_replaced(generate, fake, caplog, half):
    fake.replies(Raw(half), Raw(REPLY))
    file = generate(concurrency=1).folder / "org_writer.jsonl"
    generate(ask_again=True)
    assert (len(fake.requests), caplog.text) == (2, "")  # This version saw that the model itself ended it.

    rows, new = map(json.loads, file.read_text().splitlines()), ("effort", "extra_body", "version", "checked")
    file.write_text("".join(json.dumps({key: row[key] for key in row if key not in new}) + "\n" for row in rows))
    apps_in(generate())
    assert (len(fake.requests), caplog.text.count("org_writer has 1 empty or unfinished reply")) == (2, 2)

    generated = generate(ask_again=True)
    assert (len(fake.requests), generated.warnings()) == (3, [])
    assert [app.reply for app in apps_in(generated).values()] == [REPLY, REPLY]
    assert json.loads(file.with_name(".org_writer.replaced.jsonl").read_text())["response"] == half
