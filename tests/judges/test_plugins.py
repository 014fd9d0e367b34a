import json
from dataclasses import dataclass

import pytest

import appjudge
from appjudge import CallFailed, Checked, Completion, InputError, Judge, Observation, Prompt, Reply, Run, Text, Tokens
from appjudge.plugins import plugin_fingerprint
from tests.fake_model import diligent, records, verdict
from tests.helpers import BROKEN_COUNTER, COUNTER, COUNTER_PLANS, COUNTER_TASK, cli, outcomes, without_steps, write

pytestmark = pytest.mark.end_to_end


@dataclass
class Lacks:
    word: str
    name, dimension, critical = "lacks", "static", True

    async def run(self, context, evidence):
        return Checked(self.word not in context.app.files["index.html"].decode(), f"<b>{self.word}</b>")


class Titles:
    name = "titles"

    async def gather(self, context, evidence):
        async with context.open() as page:
            title = await page.evaluate("document.title")
            return [
                Observation(text=f"The title is <i>{title}</i>.", screenshot=await page.screenshot()),
                Observation(text="The count rose by one.", checkpoint="counts"),
            ]


class Share:
    name = "share"

    def bounds(self, card):
        return card.share()


class Raises:
    name, dimension, critical = "raises", "static", False

    async def run(self, *_):
        raise KeyError("oops")

    gather = run

    def bounds(self, _):
        raise KeyError("oops")


@pytest.fixture
def judge(tmp_path):
    def run(task=COUNTER_TASK, **options):
        write(
            tmp_path, {"tasks.json": [task], "apps/good/counter.html": COUNTER, "apps/bad/counter.html": BROKEN_COUNTER}
        )
        return appjudge.judge(tmp_path / "tasks.json", tmp_path / "apps", out=tmp_path / "run", **options)

    return run


def test_a_check_decides_an_outcome_shows_in_the_report_and_enters_the_key(judge, tmp_path):
    first = judge(checks=[Lacks("Reset")]).record("good", "counter")
    assert first.outcome == "pass"
    assert judge(checks=[Lacks("Reset")]).record("good", "counter").judged_at == first.judged_at

    run = judge(checks=[Lacks("Add")])
    record = run.record("good", "counter")
    assert (record.outcome, record.reason, record.scores.static) == ("fail", "check.lacks: <b>Add</b>", 0.5)
    assert record.key != first.key
    appjudge.write_report(run, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "The judge was extended with the check lacks." in report
    assert "<b>Add</b>" not in report


def test_an_agents_observations_are_shown_to_the_judges_cited_and_stored(judge, fake, tmp_path):
    def cite(request):
        return {
            "verdicts": [verdict(id, "yes", "titles.2" if id == "counts" else "titles.1") for id in records(request)]
        }

    fake.answer = diligent({}, judge=cite)
    run = judge(without_steps(COUNTER_TASK), agents=[Titles()], models="openai/gpt-5", base_url=fake.url)
    record = Run(run.path).record("good", "counter")
    assert [(each.verdict, each.evidence) for each in record.checkpoints] == [
        ("yes", ("titles.1",)),
        ("yes", ("titles.2",)),
    ]
    assert "titles.1: The title is <i>Counter</i>." in fake.of("judge")[0].text
    assert run.evidence(record).observations[0].screenshot in run.screenshots(record)
    assert "titles.2: The count rose by one." in cli("show", run.path, "good", "counter").stdout
    appjudge.write_report(run, tmp_path / "report.html")
    assert "The count rose by one." in (tmp_path / "report.html").read_text()


def test_an_observation_about_no_checkpoint_cannot_decide_behaviour(fake):
    fake.answer = diligent(
        {}, judge=lambda request: {"verdicts": [verdict(id, "yes", "titles.1") for id in records(request)]}
    )
    with Judge(agents=[Titles()], models="openai/gpt-5", base_url=fake.url) as judge:
        (record,) = judge.score([(without_steps(COUNTER_TASK), COUNTER)])
    assert [each.verdict for each in record.checkpoints] == ["yes", "unknown"]


def test_an_agents_own_model_calls_are_counted(fake):
    class Answer(Reply):
        description: str

    class Asks:
        name = "asks"

        async def gather(self, context, evidence):
            return [
                Observation(text=(await context.ask(Prompt("tone", "Be brief.", (Text("?"),)), Answer)).description)
            ]

    fake.answer = diligent(COUNTER_PLANS, describe={"description": "It is terse."})
    with Judge(agents=[Asks()], models="openai/gpt-5", base_url=fake.url) as judge:
        (judgment,) = judge.evaluate([(COUNTER_TASK, COUNTER)])
    assert judgment.evidence.observations == (Observation(id="asks.1", text="It is terse."),)
    assert judgment.record.usage_by_role["tone"].calls == 1


def test_a_scorers_run_opens_ranks_and_takes_a_new_threshold_without_its_code(judge, tmp_path):
    run = judge(scorer=Share())
    assert outcomes(run) == {"good/counter": "pass", "bad/counter": "fail"}
    assert run.record("bad", "counter").reason.startswith("the scorer share gives 0.5; counts: ")
    assert [each["estimate"] for each in json.loads(cli("rank", run.path, "--json").stdout)["systems"]] == [1, 0]
    assert set(outcomes(appjudge.rejudge(run.path, out=tmp_path / "lower", threshold=0.5)).values()) == {"pass"}
    appjudge.write_report(run.path, tmp_path / "report.html")
    assert "the custom scorer share gives it at least 0.8" in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="your own scorer 'share'"):
        appjudge.rejudge(run.path, out=tmp_path / "other", models="openai/x", base_url="http://127.0.0.1:1")


def test_measuring_a_run_needs_its_plugins_again_unchanged(judge):
    run = judge(checks=[Lacks("Add")])
    with pytest.raises(InputError, match=r"your own check 'lacks'.*`checks`"):
        appjudge.ablate(run, without=["static_dom"])
    with pytest.raises(InputError, match="has changed"):
        appjudge.ablate(run, without=["static_dom"], checks=[Lacks("Reset")])
    assert appjudge.ablate(run, without=["static_dom"], checks=[Lacks("Add")]).variants[1].outcomes["fail"] == 2


@pytest.mark.parametrize(("option", "kind"), [("checks", "check"), ("agents", "agent"), ("scorer", "scorer")])
def test_a_plugin_that_raises_leaves_the_app_unscored_and_is_named(option, kind):
    with Judge(**{option: Raises()}) as judge:
        (record,) = judge.score([(COUNTER_TASK, COUNTER)])
    assert (record.outcome, record.reason) == ("unscored", f"the {kind} raises failed (KeyError('oops'))")
    assert not record.settled


class Client:
    name, price, images = "mine", (1, 1), False

    def __init__(self):
        self.roles = []

    async def complete(self, prompt, schema, max_tokens):
        self.roles.append(prompt.role)
        assert not prompt.images
        if len(self.roles) == 1:
            raise CallFailed("busy", "not now")
        replies = {
            "review": {"guide": "", "findings": [], "leads": []},
            "judge": {"verdicts": [verdict(id, "yes", "page") for id in ("starts", "counts")]},
        }
        return Completion(json.dumps(replies[prompt.role]), Tokens(1000, 0))


def test_a_model_client_is_retried_priced_and_not_asked_again_on_resuming(judge):
    client, task = Client(), without_steps(COUNTER_TASK)
    run = judge(task, models=client, without=["dynamic"], max_cost=1)
    assert set(outcomes(run).values()) == {"pass"}
    assert (run.settings.panel, run.spent.calls, run.spent.cost) == (["custom/mine"], 5, 0.004)
    judge(task, models=client, without=["dynamic"])
    assert len(client.roles) == 5


def test_a_command_and_a_config_file_load_a_plugin_from_a_file(tmp_path):
    source = (
        "class Never:\n name, dimension, critical = 'never', 'dynamic', True\n async def run(self, *_): return False"
    )
    write(tmp_path, {"app.html": COUNTER, "my/checks.py": source, "my/appjudge.yaml": "check: checks.py:Never"})
    for flags in (["--check", "my/checks.py:Never"], ["--config", "my/appjudge.yaml"]):
        done = cli("check", "app.html", "--prompt", "A counter.", *flags, cwd=tmp_path)
        assert done.returncode == 1
        assert "check.never: it failed" in done.stdout


def named(name, **members):
    return type("Mine", (Raises,), {"name": name, **members})()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": [Titles()]}, "Titles is not an appjudge.Check: it lacks dimension, critical, run"),
        ({"models": [Share()]}, "it lacks complete"),
        ({"checks": [named("errors")]}, "'errors' is taken"),
        ({"agents": [named("panel")]}, "'panel' is taken"),
        ({"agents": [Titles(), Titles()]}, "'titles' is taken"),
        ({"agents": [named("t1")]}, "lower case"),
        ({"checks": [named("mine", dimension="looks")]}, "needs a dimension"),
        ({"scorer": named("holistic")}, "another name"),
        ({"scorer": "holistic"}, "need a model"),
        ({"checks": ["no_such_file.py:Mine"]}, "cannot be loaded"),
        ({"scorer": "strict"}, "FILE.py:NAME"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused_before_any_app(options, message):
    with pytest.raises(InputError, match=message):
        Judge(**options)


def test_a_fingerprint_follows_code_constants_helpers_and_arguments_and_nothing_else():
    source = """
LIMIT = 1
def helper(): return 2
class Mine:
    name = "mine"
    def __init__(self, size=3): self.size, self.calls = size, 0
    def run(self): return [helper() for _ in range(4)], LIMIT, "x" in {"a", "b"}
"""

    def made(text, *arguments):
        exec(text, module := {"__name__": "mine"})
        return module["Mine"](*arguments)

    edits = [made(source.replace(digit, "9")) for digit in "1234"]
    assert len(set(map(plugin_fingerprint, [made(source), made(source, 5), *edits]))) == 6
    used = made(f"# A comment.\n{source}")
    used.calls += 1
    assert plugin_fingerprint(used) == plugin_fingerprint(made(source))
