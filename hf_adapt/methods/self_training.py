"""Self-training on the surest target units of each class.

Plain self-training drifts towards the class that the model already favours. Here the target's mix of labels is
estimated once, from the source model, and each round's guesses are made to follow it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from hf_adapt.data.bags import is_linear
from hf_adapt.data.examples import Examples
from hf_adapt.methods.fit import Context, Fit, Part, Train

ROUNDS = (0.5, 0.8)  # the share of each guessed class that a round trains on
ROUND_EFFORT = 1 / 3  # a neural model goes on from its weights


def estimate_shares(held_guesses: np.ndarray, held_labels: np.ndarray, guesses: np.ndarray, prior: np.ndarray) -> Any:
    """Black-box shift estimation (Lipton et al. 2018), pulled to the source's mix where the evidence is thin."""
    identity = np.eye(len(prior))
    confusion = identity[held_guesses].T @ identity[held_labels] + 1e-6 * identity  # for a class with no held-out unit
    pull = np.sqrt(0.01 + 30 / len(guesses))
    system = np.vstack([confusion / confusion.sum(0), pull * identity])
    shares = nnls(system, np.append(identity[guesses].mean(0), pull * prior))[0] + 1e-3
    return shares / shares.sum()


def surest_guesses(probabilities: np.ndarray, shares: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """The chosen units and their labels, after shifting each class's scores until it wins its share of the units."""
    scores = np.log(probabilities + 1e-30)
    for _ in range(10):
        for label, share in enumerate(shares):
            scores[:, label] -= np.quantile(scores[:, label] - np.delete(scores, label, axis=1).max(1), 1 - share)
    guesses, margins = scores.argmax(1), np.diff(np.sort(scores)[:, -2:]).ravel()
    surest = np.argsort(-margins, kind="stable")
    by_class = [surest[guesses[surest] == label] for label in range(len(shares))]
    chosen = np.sort(np.concatenate([units[: int(fraction * len(units))] for units in by_class]))
    return chosen, guesses[chosen]


def _balanced(examples: Examples) -> Examples:
    sizes = np.bincount(examples.labels[:, 0])
    factors = len(examples) / np.count_nonzero(sizes) / sizes[examples.labels[:, 0]]
    return replace(examples, weights=(examples.weights * factors).astype(np.float32))


def _every_fourth(labels: np.ndarray) -> np.ndarray:
    """A mask of a quarter of each class."""
    held = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        held[np.flatnonzero(labels == label)[3::4]] = True
    return held


def apply(context: Context, fit: Fit, proceed: Train) -> Any:
    target, linear = context.data.target, is_linear(fit.model.config)
    assert target is not None
    source = first = _balanced(fit.source) if linear else fit.source
    held = fit.validation
    if linear or held is None:  # a linear model's later fits start afresh, so its first can spare more
        mask = _every_fourth(source.labels[:, 0])
        first, held = source.select(~mask), source.select(mask)
    model = proceed(replace(fit, source=first))

    prior = np.bincount(source.labels[:, 0], minlength=model.config.num_labels) / len(source)
    probabilities = context.predict(model, target)
    shares = estimate_shares(context.predict(model, held).argmax(1), held.labels[:, 0], probabilities.argmax(1), prior)
    for label, share in zip(model.config.labels, shares.tolist(), strict=True):
        if share >= 0.05:
            context.measures[f"estimated target share of {label}"] = share
    for number, fraction in enumerate(ROUNDS):
        units, labels = surest_guesses(context.predict(model, target) if number else probabilities, shares, fraction)
        guessed = replace(target.select(units), labels=labels[:, None])
        changes: Any = {"model": model, "source": source.join(guessed), "effort": ROUND_EFFORT}
        model = proceed(replace(fit, name=f"self-training, round {number + 1}", **changes))
    return model


SELF_TRAINING = Part("self-training", "stage", apply, ("target",))
