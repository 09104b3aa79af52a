"""Self-training on the surest target units of each class.

Plain self-training drifts towards the class that the model already favours. Here the target's mix of labels is
estimated once, from the source model, and each round's guesses are made to follow it. A network's bias in a new domain
looks like a change of that mix, so for whole texts a bag-of-words model estimates it, and shares in the guesses.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from hf_adapt.data.bags import is_linear
from hf_adapt.data.examples import Examples
from hf_adapt.methods.bag_view import bag_view, with_view
from hf_adapt.methods.fit import FIRST, Context, Fit, Part, Train
from hf_adapt.methods.projections import term_scaling

MIN_HELD_OUT = 50  # units for each class; with fewer, a network's confusions are too noisy to invert
LINEAR_ROUNDS, NEURAL_ROUNDS = (0.5, 0.8), (0.8,)  # the share of each guessed class that a round trains on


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


def _teach(context: Context, fit: Fit, proceed: Train, view: Any = None) -> tuple[Any, np.ndarray]:
    """The self-trained model and the target's estimated mix. `view` is another model's (probabilities, mix)."""
    target, linear = context.data.target, is_linear(fit.model.config)
    assert target is not None
    untrained = fit.model if linear else deepcopy(fit.model)  # a linear model is always fitted afresh
    source = first = _balanced(fit.source) if linear else fit.source
    held = fit.validation
    if linear or held is None:
        mask = _every_fourth(source.labels[:, 0])
        first, held = source.select(~mask), source.select(mask)
    model = proceed(replace(fit, source=first))

    probabilities = context.predict(model, target)
    if view is not None:
        probabilities, shares = with_view(probabilities, view[0]), view[1]
    elif not linear and len(held) < MIN_HELD_OUT * model.config.num_labels:
        shares = np.bincount(probabilities.argmax(1), minlength=model.config.num_labels) / len(target)
    else:
        prior = np.bincount(source.labels[:, 0], minlength=model.config.num_labels) / len(source)
        held_guesses = context.predict(model, held).argmax(1)
        shares = estimate_shares(held_guesses, held.labels[:, 0], probabilities.argmax(1), prior)
    for number, fraction in enumerate(LINEAR_ROUNDS if linear else NEURAL_ROUNDS):
        units, labels = surest_guesses(context.predict(model, target) if number else probabilities, shares, fraction)
        guessed = replace(target.select(units), labels=labels[:, None])
        name = "self-training" if fit.name == FIRST else f"{fit.name}, self-training"
        model = proceed(replace(fit, name=name, model=untrained, source=source.join(guessed)))
    return model, shares


def _second_opinion(context: Context, fit: Fit) -> tuple[np.ndarray, np.ndarray] | None:
    if (view := bag_view(context, fit)) is None:
        return None
    context, fit = view
    model, shares = term_scaling(context, fit, lambda scaled: _teach(context, scaled, context.train))
    assert context.data.target is not None
    return context.predict(model, context.data.target), shares


def apply(context: Context, fit: Fit, proceed: Train) -> Any:
    model, shares = _teach(context, fit, proceed, _second_opinion(context, fit))
    for label, share in zip(model.config.labels, shares.tolist(), strict=True):
        if share >= 0.05:
            context.measures[f"estimated target share of {label}"] = share
    return model


SELF_TRAINING = Part("self-training", "stage", apply, ("target",))
