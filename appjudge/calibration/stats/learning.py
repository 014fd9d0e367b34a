"""Fitting a threshold, a combiner and its deferral margin to human labels."""

from collections.abc import Sequence

import numpy as np

from appjudge.calibration.stats.bootstrap import Floats


def folds_of(tasks: Sequence[str], folds: int, seed: int) -> list[tuple[str, ...]]:
    """Cross-validation folds of whole tasks, since a task's items are correlated and would leak between folds."""
    from sklearn.model_selection import KFold

    names = sorted(set(tasks))
    splits = KFold(min(folds, len(names)), shuffle=True, random_state=seed % 2**32).split(names)
    return [tuple(names[at] for at in held_out) for _, held_out in splits]


def best_threshold(scores: Floats, truth: Floats, weight: Floats, default: float, above: float) -> float:
    """The threshold with the highest accuracy, on a grid with steps of 0.01.

    Among ties, the default is preferred, and then the middle value.
    """
    grid = np.array([default, *(step / 100 for step in range(1, 101) if step / 100 > above)])
    right = ((scores >= grid[:, None]) == truth) @ weight
    best = grid[np.isclose(right, right.max())]
    return default if default in best else float(best[len(best) // 2])


def logistic(features: Floats, truth: Floats, weight: Floats) -> tuple[float, list[float]]:
    """An intercept and a weight for each feature, with scikit-learn's default ridge penalty.

    One neutral pseudo-observation of each class keeps the fit defined when a fold has only one class.
    """
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit(
        np.vstack([features, np.zeros((2, features.shape[1]))]),
        np.append(truth, [0, 1]),
        sample_weight=np.append(weight * len(weight) / (weight.sum() or 1), [1, 1]),
    )
    return float(model.intercept_[0]), [float(each) for each in model.coef_[0]]


def margin_for(probabilities: Floats, weight: Floats, share: float) -> float:
    """The margin around 0.5 that defers closest to `share` of the items. Items with equal confidence are not split."""
    distances, level = np.unique(np.abs(probabilities - 0.5).round(9), return_inverse=True)
    shares = np.append(0, np.cumsum(np.bincount(level, weight))[:-1] / weight.sum())
    deferred = int(np.abs(shares - share).argmin())
    return float(distances[deferred - 1 : deferred + 1].mean()) if deferred else 0
