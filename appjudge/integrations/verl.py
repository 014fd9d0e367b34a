"""Reward functions in the forms that verl calls. They do not import verl.

verl may load this file by its path, and more than once, so it holds no state.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from appjudge.integrations import training

__all__ = ["compute_score", "compute_score_batch"]

_VERLS_OWN = ("reward_router_address", "reward_model_tokenizer")


def compute_score(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **options: Any
) -> dict[str, float]:
    """One sample's `score`, with `acc` (1 if it passes) and `infrastructure_fault` (1 if it should be dropped).

    `ground_truth` is the task: a prompt, a dictionary or a JSON object. `options` are those of `Judge`, which verl
    takes from `reward_kwargs`.
    """
    return compute_score_batch([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_score_batch(
    data_sources: Any,
    solution_strs: Iterable[str],
    ground_truths: Iterable[Any],
    extra_infos: Any = None,
    **options: Any,
) -> list[dict[str, float]]:
    """`compute_score` for verl's `batch` reward manager."""
    tasks = (training.task_from(training.task_row(truth) or {"prompt": truth}) for truth in ground_truths)
    options = {name: _unwrapped(value) for name, value in options.items() if name not in _VERLS_OWN}
    return [
        {
            "score": each.reward,
            "acc": float(training.passes(each)),
            "infrastructure_fault": float(each.infrastructure_fault),
        }
        for each in training.score(list(zip(tasks, solution_strs, strict=True)), options)
    ]


def _unwrapped(value: Any) -> Any:
    """Hydra gives lists and dictionaries in containers of its own."""
    if isinstance(value, Mapping):
        return {name: _unwrapped(each) for name, each in value.items()}
    return list(map(_unwrapped, value)) if isinstance(value, Sequence) and not isinstance(value, str) else value
