"""Means over seeds, with intervals that cover both the choice of test documents and the choice of seeds."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, stats

from hf_adapt.comparison.trials import Trial
from hf_adapt.evaluation.counting import Tally
from hf_adapt.evaluation.scoring import scores_from_counts

RESAMPLES = 2000

Interval = tuple[float, float]
Draws = dict[str, np.ndarray]  # by score: its value on the test set, then on each resample of it


def score_trials(trials: Sequence[Trial], documents: int, negative_label: str | None) -> list[Draws]:
    """Every trial is scored on the same resamples of the documents, so that their differences are paired."""
    labels = sorted({label for trial in trials for _, _, label, _ in trial.counts})
    column, shape = {label: index for index, label in enumerate(labels)}, (3, len(trials), len(labels))
    cells = [(row, kind, i, column[label], n) for i, trial in enumerate(trials) for row, kind, label, n in trial.counts]
    row, *place, count = np.array(cells).T
    rows = sparse.csr_array((count, (row, np.ravel_multi_index(tuple(place), shape))), (documents, np.prod(shape)))
    tally = Tally(labels, rows, np.ones(documents, int), documents, all(trial.same_units for trial in trials))
    # Resampling one document would give an interval of width 0, which reads as certainty.
    stacks = [tally.totals()[:, None], *tally.resample(RESAMPLES * (documents > 1), seed=0)]
    chunks = [scores_from_counts(tally, stack.reshape(3, -1, *shape[1:]), negative_label) for stack in stacks]
    scores = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    return [
        {name: values[:, index] for name, values in scores.items()}
        | {name: np.array([value]) for name, value in (trial.bags.scores if trial.bags else {}).items()}
        for index, trial in enumerate(trials)
    ]


def estimate(draws: np.ndarray, least: float) -> tuple[float, Interval | None]:
    """The mean of `draws` [seeds, 1 + resamples] and its 95% interval, which lies between `least` and 1.

    Each arm joins, as the root of their squares, the bootstrap's percentile arm and Student's t arm for the seeds.
    Resampling a handful of seeds instead would understate their spread.
    """
    by_seed, resampled = draws[:, 0], draws[:, 1:].mean(0)
    mean = float(by_seed.mean())
    if len(by_seed) < 2 and not len(resampled):
        return mean, None
    seed_arm = stats.t.ppf(0.975, len(by_seed) - 1) * stats.sem(by_seed) if len(by_seed) > 1 else 0
    test_arms = np.percentile(resampled, [2.5, 97.5]) - mean if len(resampled) else np.zeros(2)
    below, above = np.hypot(np.maximum(test_arms * [-1, 1], 0), seed_arm).tolist()
    return mean, (max(mean - below, least), min(mean + above, 1.0))
