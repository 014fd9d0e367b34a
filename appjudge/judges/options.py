"""Every option that functions and commands share.

An option that is declared here becomes an argument of each function that takes its group, a flag of each command
that does, and a key of the config file. If it can change a verdict, give `Settings` a field of the same name too, and
it will be stored with the run and enter each record's key.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

from appjudge import options
from appjudge.agents.protocols import Check, EvidenceAgent
from appjudge.base import StrPath
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.hosting.cdn.library import CdnMode
from appjudge.judges.ablations import PARTS, Part
from appjudge.judges.scorecard import DEFAULT_THRESHOLD, Scorer
from appjudge.models.client import ModelClient
from appjudge.models.providers import PROVIDERS
from appjudge.models.queue import OnProgress
from appjudge.models.spec import AnyModel, Models
from appjudge.options import COUNT, DOLLARS, SECONDS, Option
from appjudge.tasks.conditions import Conditions

_MODEL = "PROVIDER/NAME"
_PLUGIN = "FILE.py:NAME"
MODEL_HELP = (
    f"The providers are {', '.join(PROVIDERS)}; openai also stands for any compatible server. Options follow after "
    "commas: base_url=URL, key_env=VARIABLE, effort=LEVEL, price=IN/OUT, images=no, max_tokens=N, temperature=T, "
    "timeout=S, extra_body=JSON, header=NAME:VALUE, header_env=NAME:VARIABLE."
)


# fmt: off
class WorkOptions(TypedDict, total=False):
    """The options of all work that may call a model."""

    config: Annotated[StrPath | None, Option(
        None, "A YAML, JSON or TOML file of options. Those given directly take precedence.", Path, "FILE")]
    concurrency: Annotated[int | None, Option(
        None, "How many apps or tasks to work on at once.", int, "N", valid=COUNT)]
    max_cost: Annotated[float | None, Option(
        None, "Stop when the work has cost this much in all, earlier invocations included.", float, "USD",
        valid=DOLLARS)]
    on_progress: Annotated[OnProgress | None, Option(None, "A function that is called with each new `Progress`.")]


class SandboxOptions(WorkOptions, total=False):
    allow_unconfined: Annotated[bool, Option(
        False, "Where there is no sandbox, run projects' code anyway, with your own rights.", bool,
        flag="--no-sandbox")]


class ScorerOptions(TypedDict, total=False):
    scorer: Annotated[Scorer | str | None, Option(
        None, "A scoring rule of your own, or a built-in one: checkpoints, checklist or holistic.", str, _PLUGIN)]


class PluginOptions(ScorerOptions, total=False):
    agents: Annotated[Sequence[EvidenceAgent | str], Option(
        (), "Evidence agents of your own.", list[str], _PLUGIN, "--agent")]
    checks: Annotated[Sequence[Check | str], Option((), "Checks of your own.", list[str], _PLUGIN, "--check")]


class CallOptions(TypedDict, total=False):
    max_calls: Annotated[int | None, Option(
        None, "The most calls in flight to one model. Rate limits lower it.", int, "N", valid=COUNT)]
    cache: Annotated[StrPath | None, Option(None, "A folder in which runs share models' replies.", Path, "FOLDER")]


class ExecutionOptions(SandboxOptions, PluginOptions, CallOptions, total=False):
    """What it takes to judge apps under settings that are known already."""

    max_pages: Annotated[int | None, Option(None, "How many pages one browser may have open.", int, "N", valid=COUNT)]
    ray: Annotated[str | None, Option(
        None, "Judge on a Ray cluster: HOST:PORT, auto, or local for a new one on this machine.", str, "[ADDRESS]")]
    workers: Annotated[int | None, Option(
        None, "How many Ray workers. By default, one for each CPU.", int, "N", valid=COUNT)]
    trace: Annotated[bool, Option(
        False, "Send a trace of each app's graph, with its source and evidence, to LangSmith.", bool)]


class ModelOptions(TypedDict, total=False):
    models: Annotated[Models, Option(
        (), f"The judge, or several for a panel. {MODEL_HELP}",
        list[str], _MODEL, "--model")]
    base_url: Annotated[str | None, Option(None, "The server of each model that names none.", str, "URL")]


class GuidanceOptions(TypedDict, total=False):
    guidance: Annotated[StrPath | None, Option(
        None, "Your own standard for the judge, as a Markdown file that you or `align` wrote.", Path, "FILE")]


class PanelOptions(ModelOptions, GuidanceOptions, total=False):
    calibration: Annotated[StrPath | None, Option(None, "Apply a calibration that `calibrate` saved.", Path, "FILE")]


class GradingOptions(TypedDict, total=False):
    appearance: Annotated[bool, Option(
        False, "Also grade each app's looks from 1 to 5, on several screens and both widths. No outcome depends on it.",
        bool)]


class JudgeOptions(PanelOptions, GradingOptions, ExecutionOptions, total=False):
    """The options of `Judge`."""

    agent_model: Annotated[AnyModel | None, Option(
        None, "The model that gathers evidence. By default, the first judge.", str, _MODEL)]
    threshold: Annotated[float, Option(DEFAULT_THRESHOLD, "What each of the three scores must reach.", float)]
    conditions: Annotated[Conditions | Mapping[str, Any] | None, Option(
        None, "The pages' `seed`, `viewport`, `touch`, `locale`, `time_zone`, `date` and `location`.")]
    without: Annotated[Sequence[Part], Option(
        (), f"Parts of the judge to switch off, among {', '.join(PARTS)}.", list[Part], "PART")]
    cdn: Annotated[CdnMode, Option(
        "npm", "Where apps' CDN libraries come from: npm packages, the CDNs themselves, or nowhere.", CdnMode)]
    cdn_hosts: Annotated[Sequence[str], Option(
        (), "Further hosts that live CDN requests may go to.", list[str], "HOST", "--cdn-host")]
    time_limit: Annotated[float, Option(
        DEFAULT_TIME_LIMIT, "How many seconds one app may take in the browser.", float, "SECONDS", valid=SECONDS)]


class RunOptions(JudgeOptions, total=False):
    """The options of `judge`."""

    repeats: Annotated[int, Option(1, "How many times to judge each app, to measure the judge's noise.", int, "N")]
    only_tasks: Annotated[str | Sequence[str], Option((), "Judge only these tasks.", list[str], "ID", "--task")]
    only_systems: Annotated[str | Sequence[str], Option((), "Judge only these systems.", list[str], "NAME", "--system")]
    limit: Annotated[int | None, Option(None, "Judge only the first N tasks that have an app.", int, "N", valid=COUNT)]


class RejudgeOptions(WorkOptions, PanelOptions, GradingOptions, ScorerOptions, total=False):
    threshold: Annotated[float | None, Option(None, "A new threshold. By default, the run's.", float)]


class PreferOptions(ModelOptions, GuidanceOptions, WorkOptions, CallOptions, total=False):
    """The options of `prefer`."""


class AlignOptions(WorkOptions, ModelOptions, ScorerOptions, total=False):
    """The options of `align`."""

    writer: Annotated[AnyModel | None, Option(
        None, "The model that writes the guidance. By default, the first judge.", str, _MODEL)]


class StudyOptions(ExecutionOptions, total=False):
    """The options of `mutate` and `ablate`, which take their settings from a run."""

    base_urls: Annotated[Sequence[str], Option(
        (), "The run's servers that may be called, or the one to which all its models have moved.", list[str], "URL",
        "--base-url")]
    clients: Annotated[Sequence[ModelClient | str], Option(
        (), "The model clients of your own that the run used.", list[str], _PLUGIN, "--client")]
# fmt: on


takes_options = options.takes_options(RunOptions)
