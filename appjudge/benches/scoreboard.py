"""The metrics that a benchmark reports for a run, each with its confidence interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from appjudge.calibration.items import JudgeScores
from appjudge.calibration.ranking import Ranking, rank
from appjudge.calibration.standings import Standing, Standings
from appjudge.judges.grades import BEST_APPEARANCE
from appjudge.models.usage import Usage, total
from appjudge.runs.folder import Run
from appjudge.tasks.grouping import grouped


@dataclass(frozen=True)
class Spending:
    """The tokens and cost that a system used to generate its apps, summed over the apps with known usage."""

    apps: int
    usage: Usage

    @property
    def tokens_per_app(self) -> float:
        return (self.usage.input_tokens + self.usage.output_tokens) / self.apps


@dataclass(frozen=True)
class Scoreboard:
    run: Run
    figures: dict[str, Ranking]
    """The rankings, keyed by the benchmark's own metric names. The first is the headline metric."""
    breakdowns: dict[str, dict[str, Standings]] = field(default_factory=dict)
    """The headline metric, keyed by tag and then by the tag's value."""
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Counts of outcomes, keyed by system and then by outcome."""
    remarks: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """What is wrong with the set-up. Until that is fixed, the figures do not measure the systems."""

    @property
    def headline(self) -> Ranking:
        return next(iter(self.figures.values()))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys((*self.remarks, *self.headline.notes)))

    @property
    def spending(self) -> dict[str, Spending]:
        generations = ((record.system, record.generation) for record in self.run.records)
        known = grouped((system, usage) for system, usage in generations if usage and usage.output_tokens)
        return {system: Spending(len(usages), total(usages)) for system, usages in known.items()}

    def scale(self, figure: str) -> int:
        """The maximum of a metric's scale. Rankings hold shares from 0 to 1, which are multiplied by this."""
        return BEST_APPEARANCE if self.figures[figure].metric == "appearance" else 1

    def to_dict(self) -> dict[str, Any]:
        """The scoreboard as JSON data, with the best system first."""
        return {
            "bench": self.run.settings.bench and self.run.settings.bench.name,
            "run": str(self.run.path),
            "systems": [self._row(each.system) for each in self.headline.systems],
            "pairs": [pair.model_dump() for pair in self.headline.pairs],
            "left_out": self.headline.left_out,
            "notes": self.notes,
            "broken": list(self.broken),
        }

    def _row(self, system: str) -> dict[str, Any]:
        figures = {
            name: _figure(standing, self.scale(name))
            for name, ranking in self.figures.items()
            if (standing := standing_of(system, ranking))
        }
        spent = self.spending.get(system)
        return {
            "system": system,
            **{name: figure["estimate"] for name, figure in figures.items()},
            "intervals": figures,
            "by": {
                tag: {value: _figure(each) for value, group in groups.items() if (each := standing_of(system, group))}
                for tag, groups in self.breakdowns.items()
            },
            "counts": dict(self.counts.get(system, {})),
            "generation": spent and {"apps": spent.apps, "tokens_per_app": spent.tokens_per_app, **dict(spent.usage)},
        }


def standing_of(system: str, standings: Standings) -> Standing | None:
    return next((each for each in standings.systems if each.system == system), None)


def _figure(standing: Standing, scale: int = 1) -> dict[str, Any]:
    scaled = {name: scale * getattr(standing, name) for name in ("estimate", "low", "high")}
    return scaled | standing.model_dump(include={"rank_low", "rank_high", "n", "unscored", "corrected", "reason"})


def scoreboard(
    run: Run,
    figures: Mapping[str, str],
    *,
    by: Sequence[str] = (),
    counts: Mapping[str, Mapping[str, int]] | None = None,
    remarks: Sequence[str] = (),
    broken: Sequence[str] = (),
) -> Scoreboard:
    """Rank a run on each of a benchmark's metrics.

    `figures` maps the benchmark's metric names to the metrics of `rank`. A tag in `by` gets a breakdown only if it has
    at least two values.
    """
    headline = next(iter(figures.values()))
    items = JudgeScores(run).items(headline).values()
    tags = [tag for tag in by if len({item.tag(tag) for item in items}) > 1]
    return Scoreboard(
        run,
        {name: rank(run, metric=metric) for name, metric in figures.items()},
        {tag: rank(run, metric=headline, by=tag).groups for tag in tags},
        counts or {},
        tuple(remarks),
        tuple(dict.fromkeys(broken)) or (run.stalled if run.settings.rule.has_judge else ()),
    )
