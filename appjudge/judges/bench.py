"""What a run records of the public benchmark whose protocol it follows."""

from typing import Literal

from appjudge.base import Frozen
from appjudge.judges.scorecard import Scoring

BenchName = Literal["miniapp", "webgen", "webtest", "web-bench", "webapp1k"]

TITLES: dict[BenchName, str] = {
    "miniapp": "MiniAppBench", "webgen": "WebGen-Bench", "webtest": "WebTestBench", "web-bench": "Web-Bench",
    "webapp1k": "WebApp1K",
}  # fmt: skip


class Bench(Frozen):
    name: BenchName
    scoring: Scoring
    metric: str
    """What `rank` and `report` measure unless told otherwise."""
    method: str = ""
    """Sentences for the report's methods paragraph, such as the versions that ran the tests."""

    @property
    def others(self) -> tuple[str, ...]:
        """The metrics that it reports beside `metric`, whatever the number of samples."""
        return {"webgen": ("appearance",), "web-bench": ("pass@2",)}.get(self.name, ())

    @property
    def title(self) -> str:
        return TITLES[self.name]
