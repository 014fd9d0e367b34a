"""The scoring rules that come with appjudge. Code alone computes scores and outcomes, and never a model."""

from appjudge.judges.scorecard import ScoringRule
from appjudge.judges.scorers.checklist import Checklist, Tests
from appjudge.judges.scorers.dimensions import Dimensions
from appjudge.judges.scorers.holistic import Holistic

BUILT_IN: dict[str, ScoringRule] = {rule.name: rule for rule in (Dimensions(), Holistic(), Checklist(), Tests())}
