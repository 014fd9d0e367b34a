"""Everything that a user chooses about how apps are judged."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from appjudge.base import Frozen, InputError, explain
from appjudge.browser.clocks import DEFAULT_TIME_LIMIT
from appjudge.hosting.cdn.modes import CdnMode
from appjudge.judges.bench import Bench
from appjudge.judges.calibration import FittedCalibration
from appjudge.judges.parts import PARTS, Part
from appjudge.judges.scorecard import Scoring
from appjudge.judges.scoring import DEFAULT_THRESHOLD
from appjudge.models.spec import ModelSpec
from appjudge.tasks.conditions import Conditions
from appjudge.tasks.task import Task

Models = str | ModelSpec | Sequence[str | ModelSpec]
CalibrationFile = str | os.PathLike[str] | None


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

    @field_validator("without")
    @classmethod
    def _in_one_order(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(part for part in PARTS if part in parts)

    @model_validator(mode="after")
    def _hosts_are_of_use(self) -> Self:
        if self.cdn_hosts and self.cdn != "live":
            raise ValueError("--cdn-host needs --cdn live")
        for host in self.cdn_hosts:
            if not re.fullmatch(r"[a-z\d.-]+(:\d+)?", host):
                raise ValueError(f"--cdn-host takes a host in lower case, such as cdn.example.com:8443, not {host!r}")
        return self

    @property
    def panel(self) -> list[str]:
        return [str(model) for model in self.models]

    @property
    def specs(self) -> list[ModelSpec]:
        """Every model that is called: the panel, and then the agents' one."""
        return [*self.models, *([self.agent_model] if self.agent_model else [])]

    @property
    def scoring(self) -> Scoring:
        return self.bench.scoring if self.bench else "checkpoints"

    @property
    def metric(self) -> str:
        return self.bench.metric if self.bench else "pass"

    @property
    def has_dimensions(self) -> bool:
        return self.scoring in ("checkpoints", "holistic")

    @property
    def grades_appearance(self) -> bool:
        return self.bench is not None and self.bench.name == "webgen"

    @property
    def handicap(self) -> str | None:
        """What any figure from a run with parts switched off must be given with."""
        return f"Part of the judge was switched off: {', '.join(self.without)}." if self.without else None

    def calibrated(self, file: CalibrationFile) -> Self:
        if file is None:
            return self
        tuning = FittedCalibration.read(file)
        tuning.check(self.panel, self.threshold)
        return self.model_copy(update={"tuning": tuning})

    def conditions_of(self, repeat: int, task: Task) -> Conditions:
        """A task's own conditions override the run's, and each repeat takes the next seed."""
        seed = (self.conditions.seed + repeat) % 2**31
        return task.conditions.applied_to(self.conditions).model_copy(update={"seed": seed})

    @classmethod
    def resolve(cls, models: Models, agent_model: str | ModelSpec | None, base_url: str | None, **others: Any) -> Self:
        """Settings from options as a user gives them. `base_url` serves the models that have none."""

        spec = partial(ModelSpec.of, base_url=base_url)
        panel = tuple(map(spec, [models] if isinstance(models, str | ModelSpec) else models))
        if not panel and (agent_model or base_url):
            option = "--agent-model" if agent_model else "--base-url"
            raise InputError(f"{option} needs a model to judge with. Add --model PROVIDER/NAME.")
        try:
            return cls(
                models=panel, agent_model=spec(agent_model) if agent_model else next(iter(panel), None), **others
            )
        except ValidationError as error:
            raise InputError(f"{explain(error)}.") from None

    def warnings(self, systems: Iterable[str]) -> list[str]:
        warnings = [self.handicap] if self.handicap else []
        if self.models and len(self.models) % 2 == 0:
            warnings.append(
                f"A panel of {len(self.models)} has no middle member, so the lower of the two middle verdicts "
                "decides. An odd number is fairer."
            )
        if self.tuning and not self.tuning.helps:
            warnings.append("In cross-validation, this calibration was not shown to be more accurate than none.")
        judges = dict.fromkeys(self.specs)
        warnings += [
            f"The judge {judge} seems also to be the system {system!r}. Models tend to favour their own work."
            for system in systems
            for judge in judges
            if _same_model(judge.name, system)
        ]
        return list(dict.fromkeys(warnings))


def _same_model(judge: str, system: str) -> bool:
    def stem(name: str) -> str:
        undated = re.sub(r"[-_@](\d{4}-?\d\d-?\d\d|\d{4}|latest|preview)$", "", name.lower().rpartition("/")[2])
        return re.sub(r"[\W_]+", "-", undated)

    # A system's folder often has its provider in front: openai_gpt-5.
    return stem(system) == stem(judge) or stem(system).endswith(f"-{stem(judge)}")
