"""The options that can change a verdict or an outcome, as a run folder stores them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from appjudge.base import Frozen, InputError, StrPath, argument, explain, listing
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.hosting.cdn.library import CdnMode
from appjudge.judges.ablations import PARTS, Part
from appjudge.judges.bench import Bench
from appjudge.judges.calibration import FittedCalibration
from appjudge.judges.grades import Screens
from appjudge.judges.guidance import Guidance, joined
from appjudge.judges.options import JudgeOptions, PluginOptions
from appjudge.judges.plugins import Kind, Plugin, plugins_in
from appjudge.judges.scorecard import DEFAULT_THRESHOLD, ScoringRule
from appjudge.judges.scorers import BUILT_IN
from appjudge.judges.scorers.custom import CustomRule, StoredScorer
from appjudge.models.spec import AnyModel, Models, ModelSpec, listed
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.task import Dimension, Task


class Settings(Frozen):
    models: tuple[ModelSpec, ...] = ()
    """The panel."""
    agent_model: ModelSpec | None = None
    """The model that drafts checkpoints and gathers evidence."""
    threshold: float = Field(default=DEFAULT_THRESHOLD, gt=0, le=1)
    conditions: Conditions = Conditions()
    repeats: int = Field(default=1, ge=1, le=100)
    cdn: CdnMode = "npm"
    cdn_hosts: tuple[str, ...] = ()
    """The hosts that `live` may fetch from, beside the well-known CDNs."""
    time_limit: float = Field(default=DEFAULT_TIME_LIMIT, gt=0, allow_inf_nan=False)
    """The seconds that one app may take in the browser."""
    tuning: FittedCalibration | None = None
    """The calibration in force."""
    bench: Bench | None = None
    without: tuple[Part, ...] = ()
    """The parts of the judge that are switched off."""
    scorer: str | None = None
    """The name of the scoring rule, if it is neither the default nor the benchmark's."""
    plugins: tuple[Plugin, ...] = ()
    guidance: Guidance | None = None
    appearance: bool = False
    """Whether the panel grades each app's looks on several screens."""

    @field_validator("without")
    @classmethod
    def _in_one_order(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(part for part in PARTS if part in parts)

    @model_validator(mode="after")
    def _hosts_are_of_use(self) -> Self:
        if self.cdn_hosts and self.cdn != "live":
            raise ValueError(f"{argument('cdn_hosts')} needs {argument('cdn', 'live')}")
        for host in self.cdn_hosts:
            if not re.fullmatch(r"[a-z\d.-]+(:\d+)?", host):
                example = "such as cdn.example.com:8443"
                raise ValueError(f"{argument('cdn_hosts')} takes a host in lower case, {example}, not {host!r}")
        return self

    @property
    def panel(self) -> list[str]:
        return [str(model) for model in self.models]

    @property
    def specs(self) -> list[ModelSpec]:
        """Every model that is called: the panel, and then the agents' one."""
        return [*self.models, *([self.agent_model] if self.agent_model else [])]

    @property
    def scoring(self) -> str:
        """The name of the scoring rule."""
        return self.scorer or (self.bench.scoring if self.bench else "checkpoints")

    @property
    def rule(self) -> ScoringRule:
        loaded = (each.object for each in self.plugins if each.kind == "scorer" and each.is_loaded)
        return BUILT_IN.get(self.scoring) or CustomRule(next(loaded, StoredScorer(self.scoring)))

    def custom(self, kind: Kind) -> list[Any]:
        """The user's own agents, checks or scorer. Raises if these settings were read from a run folder."""
        return [plugin.object for plugin in self.plugins if plugin.kind == kind]

    @property
    def metric(self) -> str:
        return self.bench.metric if self.bench else "pass"

    @property
    def has_dimensions(self) -> bool:
        return self.rule.has_dimensions

    @property
    def grades_appearance(self) -> bool:
        return self.graded_screens is not None

    @property
    def graded_screens(self) -> Screens | None:
        """What the appearance grade rests on. Unless more is asked for, a benchmark keeps to its own protocol."""
        return "several" if self.appearance else "first" if self.bench and self.bench.grades_appearance else None

    @property
    def other_metrics(self) -> tuple[str, ...]:
        """What is reported beside `metric`."""
        return tuple(dict.fromkeys((*(self.bench.others if self.bench else ()), *["appearance"] * self.appearance)))

    @property
    def ablation_warning(self) -> str | None:
        """The caveat that goes with every figure from a run that had parts of the judge switched off."""
        return f"Part of the judge was switched off: {', '.join(self.without)}." if self.without else None

    def calibrated(self, file: StrPath | None) -> Self:
        if file is None:
            return self
        fitted = FittedCalibration.read(file)
        fitted.check(self.panel, self.threshold)
        if fitted.use == "combiner" and self.scoring not in BUILT_IN:
            raise InputError(f"{file}: this calibration changes stored verdicts, which a custom scorer cannot follow.")
        return self.model_copy(update={"tuning": fitted})

    def reloaded(self, options: PluginOptions) -> Self:
        """Stored settings, with the code of those of their plugins that are given again unchanged."""
        given = {(each.kind, each.fingerprint): each for each in plugins_in(options)}
        plugins = tuple(given.pop((each.kind, each.fingerprint), each) for each in self.plugins)
        if other := next(iter(given.values()), None):
            raise InputError(f"The run did not use this {other.kind} {other.name!r}, or its code has changed since.")
        return self.model_copy(update={"plugins": plugins})

    def undrafted(self, task: Task) -> tuple[Dimension, ...]:
        """The dimensions in which the task is still to get drafted checkpoints."""
        return task.bare_dimensions if task.draft and self.agent_model else ()

    def guided(self, task: Task) -> Task:
        """The task as models see it, with the run's guidance before its own."""
        if not self.guidance:
            return task
        return task.model_copy(update={"guidance": joined(self.guidance.for_task(task), task.guidance)})

    def conditions_of(self, repeat: int, task: Task) -> Conditions:
        """A task's own conditions override the run's, and each repeat takes the next seed."""
        seed = (self.conditions.seed + repeat) % 2**31
        return task.conditions.applied_to(self.conditions).model_copy(update={"seed": seed})

    @classmethod
    def from_options(cls, options: JudgeOptions, bench: Bench | None = None) -> Self:
        """Each field takes the option of the same name."""
        given: Mapping[str, Any] = options
        plugins = tuple(plugins_in(options))
        scorer = next((each.name for each in plugins if each.kind == "scorer"), options["scorer"])
        if bench and scorer not in (None, bench.scoring):
            raise InputError(f"{bench.title} has its own scoring rule. Leave out {argument('scorer')}.")
        if isinstance(scorer, str) and scorer in BUILT_IN and not BUILT_IN[scorer].has_judge:
            raise InputError(f"The scorer {scorer!r} is for benchmarks that run their own tests. Choose another.")
        fields = {name: given[name] for name in cls.model_fields if name in given}
        fields |= {"bench": bench, "plugins": plugins, "scorer": scorer, "base_url": options["base_url"]}
        settings = cls.resolve(**fields)
        if settings.rule.is_holistic and not settings.models:
            raise InputError(f"Holistic scores need a model to give them. Name one with {argument('models')}.")
        return settings.calibrated(options["calibration"])

    @classmethod
    def resolve(
        cls,
        models: Models,
        agent_model: AnyModel | None,
        base_url: str | None,
        guidance: StrPath | None = None,
        **others: Any,
    ) -> Self:
        """Settings from options as a user gives them. `base_url` serves the models that have none."""

        spec = partial(ModelSpec.of, base_url=base_url)
        panel = tuple(map(spec, listed(models)))
        given = {"agent_model": agent_model, "base_url": base_url, "guidance": guidance} | others
        for name in () if panel else ("agent_model", "base_url", "guidance", "appearance"):
            if given.get(name):
                add = argument("models", "PROVIDER/NAME")
                raise InputError(f"{argument(name)} needs a model to judge with. Add {add}.")
        others["guidance"] = None if guidance is None else Guidance.read(guidance)
        try:
            return cls(
                models=panel, agent_model=spec(agent_model) if agent_model else next(iter(panel), None), **others
            )
        except ValidationError as error:
            raise InputError(f"{explain(error)}.") from None

    def warnings(self, systems: Iterable[str]) -> list[str]:
        warnings = [self.ablation_warning] if self.ablation_warning else []
        if self.models and len(self.models) % 2 == 0:
            warnings.append(
                f"A panel of {len(self.models)} has no middle member, so the lower of the two middle verdicts "
                "decides. An odd number is fairer."
            )
        if self.tuning and not self.tuning.helps:
            warnings.append("In cross-validation, this calibration was not shown to be more accurate than none.")
        if self.grades_appearance and (blind := [str(model) for model in self.models if not model.images]):
            warnings.append(f"A model that takes no images cannot grade appearance: {listing(blind)}.")
        warnings += self.guidance.warnings if self.guidance else []
        return list(dict.fromkeys([*warnings, *contestant_warnings(self.specs, systems)]))


def contestant_warnings(judges: Sequence[ModelSpec], systems: Iterable[str]) -> list[str]:
    return [
        f"The judge {judge} seems also to be the system {system!r}. Models tend to favour their own work."
        for system in systems
        for judge in judges
        if _same_model(judge.name, system)
    ]


def _same_model(judge: str, system: str) -> bool:
    def stem(name: str) -> str:
        undated = re.sub(r"[-_@](\d{4}-?\d\d-?\d\d|\d{4}|latest|preview)$", "", name.lower().rpartition("/")[2])
        return re.sub(r"[\W_]+", "-", undated)

    # A system's folder often has its provider in front: openai_gpt-5.
    return stem(system) == stem(judge) or stem(system).endswith(f"-{stem(judge)}")
