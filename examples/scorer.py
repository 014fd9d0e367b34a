"""A scoring rule of your own. A command takes it as: --scorer examples/scorer.py:WorstCheckpoint"""

import appjudge


class WorstCheckpoint:
    """An app is as good as its worst checkpoint."""

    name = "worst"

    def bounds(self, card: appjudge.Scorecard) -> tuple[float, float]:
        worth = {"yes": 1.0, "partial": 0.5, "no": 0.0}
        verdicts = [each.verdict for each in card.checkpoints]
        low, high = (min((worth.get(each, unknown) for each in verdicts), default=unknown) for unknown in (0, 1))
        return low, high


if __name__ == "__main__":
    from score_in_memory import PAGE, TASK

    with appjudge.Judge(scorer=WorstCheckpoint()) as judge:
        (record,) = judge.score([(TASK, PAGE.replace("STEP", "2"))])
    print(f"{record.outcome}: {record.reason}")
