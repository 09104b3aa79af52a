"""A bag-of-words model of the same texts, as a second opinion for a neural text classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from dataset_scripts import DataError
from hf_adapt.building.factory import build
from hf_adapt.data.bags import count_matrix
from hf_adapt.data.examples import encode_unlabelled
from hf_adapt.data.splits import Corpora
from hf_adapt.methods.fit import Context, Fit
from hf_adapt.options import ModelOptions
from hf_adapt.tasks import TEXT, task_of

MIN_COVERAGE = 0.6  # of the target's terms by the source's; below it, as in another language, words say too little
WEIGHT = 0.6  # beside the neural model's 1


def bag_view(context: Context, fit: Fit) -> tuple[Context, Fit] | None:
    """The same data for an untrained linear `bow` model, or None where it would be no use."""
    config, target = fit.model.config, context.data.target
    if task_of(config) is not TEXT or config.encoder_type == "bow" or target is None:
        return None
    records = [fit.source.records[index] for index in fit.source.encoded.keys[:, 0]]
    try:
        model, tokenizer, _ = build(Corpora(records, list(target.records)), ModelOptions(task="text", encoder="bow"))
    except DataError:  # too few texts for a vocabulary
        return None
    source = replace(encode_unlabelled(model, tokenizer, records, "source"), labels=fit.source.labels)
    bags = encode_unlabelled(model, tokenizer, target.records, "target")
    in_source, in_target = count_matrix(model, source).getnnz(0) > 0, count_matrix(model, bags).getnnz(0)
    if model.config.labels != config.labels or in_target[in_source].sum() <= MIN_COVERAGE * in_target.sum():
        return None
    return replace(context, data=replace(context.data, target=bags)), Fit("bow view", model, source, None, main=False)


def with_view(probabilities: np.ndarray, view: np.ndarray) -> Any:
    """Join two models' opinions. Each is scaled to a like spread, since a fine-tuned network is sure of everything."""
    scores = [np.log(each + 1e-30) for each in (probabilities, view)]
    own, other = ((centred := each - each.mean(1, keepdims=True)) / max(centred.std(), 1e-6) for each in scores)
    return np.exp(own + WEIGHT * other)
