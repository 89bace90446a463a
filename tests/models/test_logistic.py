"""The logistic model, its terms and its trials, against scikit-learn and known probabilities."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from sparsefs_spark.errors import InputError
from sparsefs_spark.models import logistic
from sparsefs_spark.models.sample import Sample
from sparsefs_spark.models.terms import terms_of
from sparsefs_spark.models.trial import Trial


def as_sample(values, classes, weights=None):
    weights = np.ones(len(classes)) if weights is None else weights
    return Sample(csr_array(np.asarray(values, float)), np.asarray(classes, np.int32), weights, int(max(classes)) + 1)


def flags(seed, class_count=2, rows=3000, width=40):
    """Related flags of very different frequencies, with a rare last class and uneven weights."""
    rule, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    values = random.random((rows, width)) < np.geomspace(0.003, 0.9, width)
    values[:, 1] = values[:, -1] & values[:, -2]
    odds = values @ rule.normal(size=(width, class_count)) / 2 - 2 * (np.arange(class_count) == class_count - 1)
    classes = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return as_sample(values, classes, random.integers(1, 6, rows).astype(float))


def scikit_learns(training, unseen, penalty):
    model = LogisticRegression(alpha=penalty, tol=1e-8, max_iter=2000)
    return model.fit(training.matrix, training.classes, training.weights).predict_proba(unseen.matrix)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("penalty", [0.1, 1, 100])
def test_the_log_loss_is_scikit_learns(class_count, penalty):
    training, unseen = flags(0, class_count), flags(1, class_count)
    expected = log_loss(unseen.classes, scikit_learns(training, unseen, penalty), sample_weight=unseen.weights)
    assert logistic.mean_loss(unseen, logistic.fit(training, penalty).coefficients) == pytest.approx(expected, rel=1e-3)


def test_a_trial_takes_the_best_penalty_and_gives_that_models_figures():
    training, unseen = flags(0, rows=600), flags(1)
    trial, labels, weights = Trial(training, unseen), unseen.classes, {"sample_weight": unseen.weights}
    figures = trial.figures(trial.judge(np.arange(40)))
    chances = {penalty: scikit_learns(training, unseen, penalty)[:, 1] for penalty in 3.0 ** np.arange(-2, 6)}
    losses = {penalty: log_loss(labels, own, **weights) for penalty, own in chances.items()}
    best = min(losses, key=losses.get)
    blind = log_loss(labels, np.full(len(labels), np.average(training.classes, weights=training.weights)), **weights)
    assert figures["penalty"] == pytest.approx(best)
    assert figures["log_loss_saved"] == pytest.approx(1 - losses[best] / blind, abs=1e-3)
    assert figures["roc_auc"] == pytest.approx(roc_auc_score(labels, chances[best], **weights), abs=2e-3)
    expected = average_precision_score(labels, chances[best], **weights)
    assert figures["average_precision"] == pytest.approx(expected, abs=2e-3)


def test_an_offset_takes_the_effect_that_the_baseline_knows():
    random = np.random.default_rng(0)
    values = random.random((20_000, 2)) < 0.4
    sample = as_sample(values, random.random(20_000) < expit(values @ [2, -1] - 1))
    fitted = logistic.fit(replace(sample, offsets=2.0 * values[:, 0]), 1)
    np.testing.assert_allclose(fitted.coefficients[:, 0], [-1, 0, -1], atol=0.08)


EFFECTS = {
    "a rise": (lambda z: z, lambda z: 1.5 * z),
    "a rise far from zero": (lambda z: 1000 + 10 * z, lambda z: 1.5 * z),
    "a rise far from zero, where present": (lambda z: (1000 + 10 * z) * (z > -1), lambda z: 1.5 * z.clip(-1)),
    "heavy tails": (lambda z: np.exp(3 * z), lambda z: 1.5 * z),
    "a valley": (lambda z: z, lambda z: 2 * abs(z).clip(max=1.5) - 2),
    "one count in the middle": (lambda z: (z + 2).clip(0, 4).round(), lambda z: 3.0 * (abs(z) < 0.5) - 2),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1, 1e-315, -1e300])
@pytest.mark.parametrize("effect", EFFECTS)
def test_one_feature_saves_nearly_what_the_truth_does(effect, scale):
    random, (value, odds) = np.random.default_rng(0), EFFECTS[effect]
    z = random.normal(size=20_000)
    sample = as_sample(value(z)[:, None] * scale, random.random(len(z)) < expit(odds(z)))
    trial = Trial(sample.take(np.arange(10_000)), unseen := sample.take(np.arange(10_000, 20_000)))
    possible = trial.nothing.losses.mean() - log_loss(unseen.classes, expit(odds(z[10_000:])))
    assert trial.nothing.losses.mean() - trial.judge(np.array([0])).losses.mean() > 0.88 * possible


def test_noise_gets_one_term_and_a_flag_stays_a_flag():
    random = np.random.default_rng(0)
    values = np.column_stack([random.poisson(3, (5000, 30)), 7.0 * (random.random(5000) < 0.1), np.zeros(5000)])
    sample = as_sample(values, random.random(5000) < 0.05)
    encoded = terms_of(sample).encode(sample)
    assert encoded.width == 32
    assert (encoded.matrix.toarray()[:, 30] == values[:, 30] / 7).all()


def test_too_many_classes_for_the_memory_are_refused():
    with pytest.raises(InputError, match="with 1,000 classes"):
        logistic.fit(replace(as_sample(np.ones((2000, 1)), np.arange(2000) % 1000), memory=1), 1)
