"""Votes between two apps, by a judge or by people."""

from typing import Literal, NamedTuple

Winner = Literal["model_a", "model_b", "tie", "tie (bothbad)"]


class Vote(NamedTuple):
    """One preference between two systems' apps for a task, in the Arena's columns."""

    task: str
    model_a: str
    model_b: str
    winner: Winner | None
    """None if it is undecided: the judge gave no answer, or a rater could not tell."""
    sample_a: str = ""
    sample_b: str = ""
    rater: str = ""
    probability: float | None = None
    """The chance that this pair was in the sample that people voted on."""
