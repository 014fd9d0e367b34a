import krippendorff
import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from statsmodels.stats import inter_rater

from appjudge import agree


def rows(scores, **columns):
    return [{"task": at // 4, "item": at % 4, "score": score, **columns} for at, score in enumerate(scores)]


def noisy(rng, truth, values, share=0.25):
    return np.where(rng.random(len(truth)) < share, rng.choice(values, len(truth)), truth)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "values", [[0, 1], [0, 0.5, 1], [0.1, 0.4, 0.7, 0.8, 0.9]], ids=["binary", "verdicts", "graded"]
)
def test_each_statistic_matches_an_independent_library(values, weighted):
    rng = np.random.default_rng(0)
    human = rng.choice(values, 200)
    judge, probability = noisy(rng, human, values), rng.choice([0.2, 0.5] if weighted else [1], 200)
    found = agree(
        rows(judge), [row | {"probability": each} for row, each in zip(rows(human), probability, strict=True)]
    ).overall

    cut, weights = (human >= 0.8, judge >= 0.8), {"sample_weight": 1 / probability}
    classes = cut if 0.7 in values else (human * 2, judge * 2)
    expected = {
        "accuracy": metrics.accuracy_score(*classes, **weights),
        "kappa": inter_rater.cohens_kappa(metrics.confusion_matrix(*classes, **weights)).kappa,
        "precision": metrics.precision_score(*cut, **weights),
        "recall": metrics.recall_score(*cut, **weights),
        "f1": metrics.f1_score(*cut, **weights),
        "bias": np.average(judge - human, weights=1 / probability),
    }
    if len(values) > 2 and not weighted:
        expected |= {"pearson": stats.pearsonr(judge, human)[0], "spearman": stats.spearmanr(judge, human)[0]}
    for name, value in expected.items():
        ours = getattr(found, name)
        assert ours.value == pytest.approx(value), name
        assert ours.low < value < ours.high < ours.low + 0.35, name
    assert found.confusion.counts == tuple(map(tuple, metrics.confusion_matrix(*classes)[::-1, ::-1]))


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_agreement_among_people_matches_independent_libraries(level):
    rng = np.random.default_rng(1)
    truth = rng.choice([0, 0.5, 1], 120, p=[0.5, 0.1, 0.4])
    ratings = np.array([noisy(rng, truth, [0, 0.5, 1]) for _ in range(3)])
    ratings[2, :30] = ratings[1, :10] = np.nan
    labels = [row for rater, scores in zip("xyz", ratings, strict=True) for row in rows(scores, rater=rater)]
    humans = agree(rows(truth), labels + rows(1 - truth, rater="Adjudicator"), alpha_level=level).humans
    table, _ = inter_rater.aggregate_raters(ratings[:, 30:].T)
    assert humans.items == 110
    assert humans.fleiss_kappa.value == pytest.approx(inter_rater.fleiss_kappa(table))
    assert humans.krippendorff_alpha.value == pytest.approx(krippendorff.alpha(ratings, level_of_measurement=level))
    for each in (humans.fleiss_kappa, humans.krippendorff_alpha):
        assert each.low < each.value < each.high < each.low + 0.35


def test_the_adjudicator_outranks_the_majority_and_ties_are_set_aside():
    votes = {"x": [1, 1, 1], "y": [1, 1, 0], "z": [0, 1, None], "adjudicator": [None, 0, None]}
    found = agree(rows([1, 0, 1]), [row for rater, scores in votes.items() for row in rows(scores, rater=rater)])
    assert (found.overall.n, found.overall.accuracy.value, found.ties) == (2, 1, 1)
    assert (found.with_ties.n, found.with_ties.accuracy.value) == (3, pytest.approx(2 / 3))


def test_an_undefined_statistic_is_null_with_the_reason():
    found = agree(rows([0] * 8 + [None]), rows([0] * 9))
    assert found.overall.accuracy.value == 1
    assert found.overall.accuracy.low < 0.8
    assert found.unscored == 1
    assert found.humans is None
    for name in ("precision", "recall", "f1", "kappa", "pearson"):
        undefined = getattr(found.overall, name)
        assert undefined.value is None
        assert undefined.low is None
        assert undefined.high is None
        assert bool(undefined.reason)
    assert agree(rows([None]), rows([1])).overall.n == 0


@pytest.mark.parametrize(
    ("leniency", "said"), [(0.5, "more lenient to b than to a"), (0, "No significant differential bias")]
)
def test_it_says_whether_the_judge_is_more_lenient_to_one_system(leniency, said):
    rng = np.random.default_rng(2)
    truth = rng.choice([0, 1], 300)
    judged = {
        "a": noisy(rng, truth, [0, 1], 0.1),
        "b": noisy(rng, noisy(rng, truth, [0, 1], 0.1), [1], leniency),
    }
    found = agree(
        [row for name, scores in judged.items() for row in rows(scores, system=name)],
        [row for name in judged for row in rows(truth, system=name)],
    )
    assert said in found.summary
    assert found.systems["b"].accuracy.value == pytest.approx(np.mean(judged["b"] == truth))


def test_a_dimension_column_gives_agreement_for_each():
    def table(dynamic):
        return [
            {"task": task, "dimension": name, "score": score}
            for task in range(5)
            for name, score in (("static", 1), ("dynamic", dynamic))
        ]

    found = agree(table(1), table(0)).dimensions
    assert {name: each.accuracy.value for name, each in found.items()} == {"dynamic": 0, "static": 1}


def test_one_stray_label_does_not_take_over_fleiss_kappa():
    labels = rows([0, 1] * 50, rater="x") + rows([0, 1] * 50, rater="y") + rows([1], rater="z")
    humans = agree(rows([0, 1] * 50), labels).humans
    assert (humans.items, humans.fleiss_items, humans.fleiss_kappa.value) == (100, 99, 1)


def test_the_ceiling_is_binarised_at_the_threshold_whenever_the_judge_is():
    labels = rows([1, 0] * 20, rater="x") + rows([1, 0] * 20, rater="y") + rows([1, 0.5] * 20, rater="z")
    found = agree(rows([0.9, 0.2] * 20), labels)
    assert found.overall.kappa.value == found.humans.fleiss_kappa.value == 1


def test_systems_with_and_without_probabilities_are_weighted_on_one_scale():
    scores = rows([1] * 200, system="a") + rows([1] * 200, system="b")
    labels = rows([1] * 20, system="a", probability=0.1) + rows([0] * 20, system="b")
    assert agree(scores, labels).overall.accuracy.value == pytest.approx(0.5)
