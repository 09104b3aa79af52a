"""Encoded units with their labels and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dataset_scripts import DataError, Record
from hf_adapt.modeling.encoded import Encoded

NO_LABEL = -1


@dataclass(frozen=True)
class Examples:
    encoded: Encoded
    labels: np.ndarray  # [U, M] ids, padded with NO_LABEL, since a unit may have several. K is a label the model lacks
    weights: np.ndarray  # [U]

    def __len__(self) -> int:
        return len(self.encoded)

    def select(self, units: np.ndarray) -> "Examples":
        return Examples(self.encoded.select(units), self.labels[units], self.weights[units])

    def weighted(self, factor: float) -> "Examples":
        return replace(self, weights=self.weights * factor)

    def join(self, other: "Examples | None") -> "Examples":
        if other is None:
            return self
        labels = np.full((len(self) + len(other), max(self.labels.shape[1], other.labels.shape[1])), NO_LABEL)
        labels[: len(self), : self.labels.shape[1]] = self.labels
        labels[len(self) :, : other.labels.shape[1]] = other.labels
        return Examples(self.encoded.join(other.encoded), labels, np.concatenate([self.weights, other.weights]))

    def distributions(self, units: np.ndarray, classes: int) -> np.ndarray:
        """[U, K]: a unit's labels share its probability equally, and an unlabelled unit has none."""
        hits = (self.labels[units, :, None] == np.arange(classes)).any(1).astype(np.float32)
        return hits / np.maximum(hits.sum(1, keepdims=True), 1)


def encode_unlabelled(model: Any, tokenizer: Any, records: Sequence[Record], name: str) -> Examples:
    pairs = "all" if model.config.pairs == "all" else "listed-or-all"
    encoded = _encode(model, tokenizer, records, name, pairs)
    return Examples(encoded, np.full((len(encoded), 1), NO_LABEL), np.ones(len(encoded), np.float32))


def encode_labelled(model: Any, tokenizer: Any, records: Sequence[Record], name: str) -> Examples:
    config = model.config
    encoded = _encode(model, tokenizer, records, name, config.pairs)
    ids = {label: index for index, label in enumerate(config.labels)}
    given: dict[tuple[int, ...], set[int]] = {}
    for index, record in enumerate(records):
        for relation in record.get("relations") or ():
            key = index, relation["head"], relation["tail"]
            if relation.get("label") is None:
                raise DataError(f'The {name}, row {index + 1}: the pair {key[1:]} has no "label". Label or remove it.')
            given.setdefault(key, set()).add(ids.get(relation["label"], len(ids)))
    width = max(map(len, given.values()), default=1)
    padding, unlisted = [NO_LABEL] * width, [config.negative_id]
    labels = [(sorted(given.get(tuple(key), unlisted)) + padding)[:width] for key in encoded.keys.tolist()]
    return Examples(encoded, np.array(labels), np.ones(len(encoded), np.float32))


def _encode(model: Any, tokenizer: Any, records: Sequence[Record], name: str, pairs: str) -> Encoded:
    encoded = model.encoding_class(model.config, tokenizer).encode(records, pairs, name=f"The {name}")
    if not len(encoded):
        raise DataError(f'The {name} has no pairs of entities. Records need "entities" and the pairs in "relations".')
    return encoded
