"""The average cost of judging one app."""

from appjudge.base import Frozen
from appjudge.models.usage import total
from appjudge.runs.folder import Run


class Cost(Frozen):
    """Means over the judged apps. A reused reply counts as if it were paid for, and drafting is not counted."""

    calls: float
    input_tokens: float
    output_tokens: float
    dollars: float | None
    most_input_tokens: int


def cost_per_app(run: Run) -> Cost:
    usages = [record.usage + record.reused for record in run.all_records if record.judged_at]
    whole, apps = total(usages), max(len(usages), 1)
    return Cost(
        calls=whole.calls / apps,
        input_tokens=whole.input_tokens / apps,
        output_tokens=whole.output_tokens / apps,
        dollars=None if whole.cost is None else whole.cost / apps,
        most_input_tokens=max((usage.input_tokens for usage in usages), default=0),
    )
