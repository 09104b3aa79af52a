import random

import numpy as np
import pytest
from scipy.special import softmax

import hf_adapt
from hf_adapt.training.calibration import best_temperature
from tests.support import make_records, train


def test_the_temperature_undoes_overconfidence_and_stays_above_0_on_a_perfect_score():
    draw = np.random.default_rng(0)
    logits = draw.normal(size=(4000, 3)) * 2
    labels = (softmax(logits, 1).cumsum(1) < draw.random((4000, 1))).sum(1)
    assert best_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)
    assert best_temperature(np.array([[0, 3.9]] * 49), np.ones(49, int)) == pytest.approx(1, abs=0.03)
    assert best_temperature(logits[:10], labels[:10]) == 1


@pytest.mark.parametrize("encoder", ["bow", "cnn"])
def test_a_saved_models_mean_score_is_its_accuracy_on_noisy_labels(tmp_path, encoder):
    def noisy(count, seed):
        draw = random.Random(seed)
        records = make_records("text", count, seed=seed, labels=("likes", "owns"))
        return [each | {"label": draw.choice(["likes", "owns"])} if draw.random() < 0.4 else each for each in records]

    options = {"linear_c": 0.01} if encoder == "bow" else {"max_steps": 100, "label_smoothing_factor": 0.4}
    train(tmp_path, "text", encoder=encoder, source=noisy(3000, 0), validation_share=0.5, save_strategy="no", **options)
    pipe = hf_adapt.pipeline(tmp_path)
    predictions = pipe(noisy(1000, 1))
    assert pipe.model.config.temperature < 0.7
    right = np.mean([each["label"] == each["gold"] for each in predictions])
    assert np.mean([each["score"] for each in predictions]) == pytest.approx(right, abs=0.05)
