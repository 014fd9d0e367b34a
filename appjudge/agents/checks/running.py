"""Making a check of a function, and running checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from appjudge.agents.context import AppContext
from appjudge.agents.evidence import CheckResult, Evidence
from appjudge.agents.protocols import Check, Checked
from appjudge.base import clean, clip
from appjudge.tasks.task import Dimension

Rule = Callable[[AppContext, Evidence], Checked]


@dataclass(frozen=True)
class FunctionCheck:
    name: str
    dimension: Dimension
    critical: bool
    function: Rule
    needs_source: bool = False

    async def run(self, context: AppContext, evidence: Evidence) -> Checked:
        return self.function(context, evidence)


def built_in(
    dimension: Dimension, *, critical: bool = False, needs_source: bool = False
) -> Callable[[Rule], FunctionCheck]:
    """Turn a function of the evidence into a check of the same name."""
    return lambda function: FunctionCheck(function.__name__, dimension, critical, function, needs_source)


def result_of(check: Check, checked: Checked | bool) -> CheckResult:
    passed, detail = (checked, "") if isinstance(checked, bool) else checked
    return CheckResult(
        name=check.name,
        passed=passed,
        detail=clip(clean(detail), 2000) or {True: "", False: "it failed", None: "it could not be made"}[passed],
        dimension=check.dimension,
        critical=check.critical,
    )


async def run_checks(checks: Iterable[Check], context: AppContext, evidence: Evidence) -> tuple[CheckResult, ...]:
    if context.app.running:
        checks = [check for check in checks if not (isinstance(check, FunctionCheck) and check.needs_source)]
    return tuple([result_of(check, await check.run(context, evidence)) for check in checks])
