"""Scores on held-out units, and the threshold that is best on them."""

from typing import Any

import numpy as np

from hf_adapt.data.examples import NO_LABEL, Examples
from hf_adapt.evaluation.metrics import f1, f1_scores
from hf_adapt.modeling.inference import decide, predict_probabilities


def best_threshold(probabilities: np.ndarray, labels: np.ndarray, negative_id: int) -> float | None:
    """The threshold with the best micro F1; None if no threshold finds any relation."""
    guesses = decide(probabilities, negative_id, 0.0)
    scores = probabilities[np.arange(len(guesses)), guesses]
    order = np.argsort(-scores, kind="stable")
    scores = np.append(scores[order], 0.0)
    correct = (labels == guesses[:, None]).any(1)[order].cumsum()
    curve = f1(correct, np.arange(1, len(order) + 1), np.sum((labels != NO_LABEL) & (labels != negative_id)))
    curve[scores[:-1] == scores[1:]] = 0  # no threshold parts equal scores
    best = curve.argmax()
    return float(scores[best] + scores[best + 1]) / 2 if curve[best] > 0 else None


def score_guesses(guesses: np.ndarray, labels: np.ndarray, config: Any) -> dict[str, float]:
    classes = config.num_labels + 1  # the last stands for labels that the model lacks
    right = (labels == guesses[:, None]).any(1)
    counts = np.stack([np.bincount(ids, minlength=classes) for ids in (guesses[right], guesses, labels[labels >= 0])])
    micro, macro = f1_scores(*counts[:, np.arange(classes) != config.negative_id])
    return {"micro_f1": float(micro), "macro_f1": float(macro)}


def validate(
    model: Any, examples: Examples, bf16: bool | None = None, choose_threshold: bool = False
) -> tuple[dict[str, float], float | None]:
    """The scores, and the threshold that gave them. Only a model that searches all pairs has one."""
    config = model.config
    probabilities = predict_probabilities(model, examples.encoded, bf16)
    threshold = config.threshold
    if choose_threshold and config.searches:
        threshold = best_threshold(probabilities, examples.labels, config.negative_id)
    return score_guesses(decide(probabilities, config.negative_id, threshold), examples.labels, config), threshold
