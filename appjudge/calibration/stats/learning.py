"""Fitting a threshold, a combiner and its deferral to people's labels."""

from collections.abc import Sequence

import numpy as np

from appjudge.calibration.stats.bootstrap import Floats


def folds_of(tasks: Sequence[str], folds: int, seed: int) -> list[tuple[str, ...]]:
    """Whole tasks, since a task's cases would otherwise vouch for each other."""
    from sklearn.model_selection import KFold

    names = sorted(set(tasks))
    splits = KFold(min(folds, len(names)), shuffle=True, random_state=seed % 2**32).split(names)
    return [tuple(names[at] for at in held_out) for _, held_out in splits]


def best_threshold(scores: Floats, truth: Floats, weight: Floats, default: float, above: float) -> float:
    """The most accurate hundredth. The default wins a tie; otherwise the middle one of those that tie."""
    grid = np.array([default, *(step / 100 for step in range(1, 101) if step / 100 > above)])
    right = ((scores >= grid[:, None]) == truth) @ weight
    best = grid[np.isclose(right, right.max())]
    return default if default in best else float(best[len(best) // 2])


def logistic(features: Floats, truth: Floats, weight: Floats) -> tuple[float, list[float]]:
    """An intercept and a weight for each feature, with scikit-learn's default ridge penalty.

    One phantom of each class, on which no judge leans either way, keeps it defined if a fold holds only one.
    """
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit(
        np.vstack([features, np.zeros((2, features.shape[1]))]),
        np.append(truth, [0, 1]),
        sample_weight=np.append(weight * len(weight) / (weight.sum() or 1), [1, 1]),
    )
    return float(model.intercept_[0]), [float(each) for each in model.coef_[0]]


def margin_for(probabilities: Floats, weight: Floats, share: float) -> float:
    """The margin around a half that comes nearest to holding `share` of the items. Equal items stay together."""
    distances, level = np.unique(np.abs(probabilities - 0.5).round(9), return_inverse=True)
    shares = np.append(0, np.cumsum(np.bincount(level, weight))[:-1] / weight.sum())
    deferred = int(np.abs(shares - share).argmin())
    return float(distances[deferred - 1 : deferred + 1].mean()) if deferred else 0
