import inspect

import pytest
import typer.main

import appjudge
from appjudge import InputError, Judge
from appjudge.cli.main import app
from appjudge.judges.options import JudgeOptions
from appjudge.options import declared
from tests.helpers import COUNTER, COUNTER_TASK, cli, write

FILES = {
    "a.yaml": "model: openai/m\nbase-url: http://127.0.0.1:1\nthreshold: 0.5\nseed: 7\nconditions: {locale: fr-FR}\ncache: c\nrepeats: 2",
    "a.json": '{\n\t"models": ["openai/m"], "base_url": "http://127.0.0.1:1", "threshold": 0.5, "cache": "c", "conditions": {"seed": 7, "locale": "fr-FR"}}',
    "a.toml": 'models = ["openai/m"]\nbase_url = "http://127.0.0.1:1"\nthreshold = 0.5\ncache = "c"\n[conditions]\nseed = 7\nlocale = "fr-FR"',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_config_file_sets_options_and_arguments_take_precedence(tmp_path, name, encoding):
    file = write(tmp_path, {name: FILES[name].replace("\n", "\r\n").encode(encoding)}) / name
    judge = Judge(config=file)
    assert (judge.settings.panel, judge.settings.threshold, judge.cache.folder) == (["openai/m"], 0.5, tmp_path / "c")
    settings = Judge(config=file, threshold=0.8, conditions={"seed": 1}).settings
    assert (settings.threshold, settings.conditions.seed, settings.conditions.locale) == (0.8, 1, "fr-FR")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold: 1", "a.yaml: there is no option 'treshold'. Did you mean threshold"),
        ("threshold: high", "a.yaml: threshold: .*number"),
        ("without: [eyes]", "a.yaml: without: .*'dynamic'"),
        ("- threshold", "maps options to their values"),
        ("threshold: [", "cannot be read"),
        ("max-pages: 0", "`max_pages` must be at least 1, not 0"),
        ("viewport: wide", "`viewport`: "),
    ],
)
def test_a_bad_config_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Judge(config=write(tmp_path, {"a.yaml": text}) / "a.yaml")


@pytest.mark.browser
def test_a_flag_takes_precedence_over_the_file_even_at_its_default(tmp_path):
    config = "threshold: 0.5\nseed: 3\nlocale: de-DE\ndate: 2030-01-02\nwithout: code_review"
    write(tmp_path, {"t.json": [COUNTER_TASK], "apps/a/counter.html": COUNTER, "a.yaml": config})
    cli("judge", "t.json", "apps", "--out", "run", "--config", "a.yaml", "--threshold", 0.8, "--seed", 0, cwd=tmp_path)
    settings = appjudge.Run(tmp_path / "run").settings
    assert (settings.threshold, settings.without) == (0.8, ("code_review",))
    assert (settings.conditions.seed, settings.conditions.locale, settings.conditions.date.year) == (0, "de-DE", 2030)


def test_a_message_names_an_argument_to_a_program_and_a_flag_to_a_command(tmp_path):
    with pytest.raises(InputError, match="`cdn_hosts` needs `cdn='live'`"):
        Judge(cdn_hosts=["cdn.example.com"])
    done = cli("check", "app.html", "--prompt", "p", "--cdn-host", "cdn.example.com", cwd=tmp_path)
    assert "--cdn-host needs --cdn live" in done.stderr


def test_a_misspelt_argument_is_a_type_error():
    with pytest.raises(TypeError, match="'treshold'"):
        Judge(treshold=1)


@pytest.mark.parametrize("name", ["judge", "check", "bench miniapp", "bench webgen", "bench webtest"])
def test_every_judging_command_and_function_takes_every_option(name):
    command, function = typer.main.get_command(app), appjudge
    for word in name.split():
        command, function = command.commands[word], getattr(function, word)
    options = declared(JudgeOptions)
    assert options.keys() <= inspect.signature(function).parameters.keys()
    flags = {each.name for each in command.params} | {"scorer"}
    assert {name for name, option in options.items() if option.text} <= flags


def test_a_yaml_config_file_may_hold_words_that_yaml_takes_for_booleans(tmp_path):
    config = "cdn: off\nlocale: no\ntouch: yes\ntrace: false\nseed: 3\ntime-limit: 90\nmax-cost: null"
    settings = Judge(config=write(tmp_path, {"a.yaml": config}) / "a.yaml").settings
    assert (settings.cdn, settings.time_limit) == ("off", 90)
    assert (settings.conditions.locale, settings.conditions.touch, settings.conditions.seed) == ("no", True, 3)


def test_a_plugin_class_that_needs_arguments_is_refused_with_the_remedy(tmp_path):
    file = write(tmp_path, {"mine.py": "class Mine:\n    def __init__(self, word): ...\n"}) / "mine.py"
    with pytest.raises(InputError, match=r"Mine needs arguments .*'word'.* an instance"):
        Judge(checks=[f"{file}:Mine"])
