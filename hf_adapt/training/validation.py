"""Scores on held-out units, and the threshold that is best on them."""

from typing import Any

import numpy as np
from accelerate.utils import broadcast_object_list
from torch import Tensor

from hf_adapt.data.examples import NO_LABEL, Examples
from hf_adapt.evaluation.metrics import f1, f1_scores
from hf_adapt.modeling.inference import decide, predict_logits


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


def score_logits(
    logits: Tensor, examples: Examples, config: Any, choose_threshold: bool = False
) -> tuple[dict[str, float], float | None]:
    """The scores, and the threshold that gave them. Only a model that searches all pairs has one."""
    probabilities, threshold = logits.softmax(-1).numpy(), config.threshold
    if choose_threshold and config.searches:
        threshold = best_threshold(probabilities, examples.labels, config.negative_id)
    scores = score_guesses(decide(probabilities, config.negative_id, threshold), examples.labels, config)
    truth = examples.distributions(np.arange(len(examples)), config.num_labels)
    return scores | {"loss": float(-(truth * logits.log_softmax(-1).numpy()).sum(1).mean())}, threshold


def validate(model: Any, examples: Examples, choose_threshold: bool = False) -> tuple[dict[str, float], float | None]:
    scores, threshold = score_logits(predict_logits(model, examples.encoded), examples, model.config, choose_threshold)
    return {name: score for name, score in scores.items() if name != "loss"}, threshold


def agreed(value: Any) -> Any:
    """The main process's value, so that rounding cannot make the processes decide differently."""
    return broadcast_object_list([value])[0]
