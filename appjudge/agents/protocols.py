"""What an evidence agent and a check must provide. The built-in ones and users' own run in the same graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from appjudge.tasks.task import Dimension

if TYPE_CHECKING:
    from appjudge.agents.context import AppContext
    from appjudge.agents.evidence import Evidence, Exploration, Inspection, Observation, Review


class EvidenceAgent(Protocol):
    """Gathers evidence about an app that has started. It becomes a node of the graph, under its name."""

    @property
    def name(self) -> str: ...

    async def gather(
        self, context: "AppContext", evidence: "Evidence"
    ) -> "Sequence[Observation] | Review | Inspection | Exploration":
        """Return observations, which the judges cite as `NAME.1`, `NAME.2` and so on.

        `evidence` holds what has been gathered so far. Each built-in agent returns its own section of it.
        """
        ...


class Checked(NamedTuple):
    """What a check found. `passed` is None if the check could not be made."""

    passed: bool | None
    detail: str = ""


class Check(Protocol):
    """A test that every app gets, whatever its task. The judges cite it as `check.NAME`."""

    @property
    def name(self) -> str: ...

    @property
    def dimension(self) -> Dimension: ...

    @property
    def critical(self) -> bool:
        """A critical failure caps its dimension at 0.5. All the others together cannot take it below 0.8."""
        ...

    async def run(self, context: "AppContext", evidence: "Evidence") -> Checked | bool: ...
