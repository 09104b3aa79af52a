"""The `relation-classification` pipeline."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from transformers import Pipeline

from .configuration import check_choice
from .encoded import Encoded
from .inference import decide, predict_probabilities
from .relation_encoding import Record, RelationEncoding

CHUNK_CHARACTERS = 500_000  # records are read, sorted by length and answered a chunk at a time
CHUNK_PAIRS = 100_000
MOSTLY_UNREADABLE = 0.5

LISTED_ONLY = (
    "This model never saw a pair without a relation, so it classifies only the pairs that a record lists, as in "
    '"relations": [{"head": 0, "tail": 1}]. To find relations among all pairs, train with pairs="all".'
)


def _chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk: list[Record] = []
    characters = pairs = 0
    for row, record in enumerate(records, 1):
        if not (isinstance(record, Mapping) and isinstance(record.get("text"), str)):
            raise ValueError(f'input, row {row}: expected a record with "text" and "entities", not {record!r:.60}.')
        chunk.append(record)
        characters += len(record["text"]) + 50
        pairs += len(record.get("entities") or ()) ** 2
        if characters >= CHUNK_CHARACTERS or pairs >= CHUNK_PAIRS:
            yield chunk
            chunk, characters, pairs = [], 0, 0
    if chunk:
        yield chunk


class RelationPipeline(Pipeline):
    """Labels the entity pairs of records: one gives one, a list or Dataset gives a list, and an iterator streams.

    Options, when the pipeline is built or called:
        pairs: "listed" or "all"; by default as the model was trained.
        threshold: the probability at which a relation beats the negative class.
        probabilities: also give each pair every class's probability.
        bf16: by default on for a Hub encoder where the hardware makes it faster.
        batch_size: texts in a batch; by default chosen by their length.
    """

    _load_processor = _load_image_processor = _load_feature_extractor = False
    _load_tokenizer = True

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        stages = ("pairs",), ("bf16", "batch_size"), ("threshold", "probabilities")
        if unknown := options.keys() - {name for names in stages for name in names}:
            raise ValueError(f"Unknown pipeline option {min(unknown)!r}; see the help of {type(self).__name__}.")
        given = {name: value for name, value in options.items() if value is not None}
        check_choice("pairs", given.get("pairs", "listed"), ("listed", "all"))
        if not 0 <= given.get("threshold", 0) <= 1:
            raise ValueError(f"threshold is {given['threshold']}; it must be a probability, from 0 to 1.")
        if self.model.config.negative_label is None and (given.get("pairs") == "all" or "threshold" in given):
            raise ValueError(LISTED_ONLY)
        before, during, after = ({name: given[name] for name in names if name in given} for names in stages)
        return before, during, after

    def __call__(self, inputs: Any, **options: Any) -> Any:
        before, during, after = self._sanitize_parameters(**options)
        single = isinstance(inputs, Mapping | str)
        predictions = self._stream(
            [inputs] if single else inputs,
            (self._preprocess_params | before).get("pairs", self.model.config.pairs),
            {"batch_size": self._batch_size} | self._forward_params | during,
            self._postprocess_params | after,
        )
        if isinstance(inputs, Iterator):
            return predictions
        results = list(predictions)
        return results[0] if single else results

    def _stream(self, records: Iterable[Any], pairs: str, during: dict, after: dict) -> Iterator[Record]:
        if pairs == "listed" and self.model.config.negative_label is not None:
            pairs = "listed-or-all"
        rows = units = unlisted = 0
        for chunk in _chunks(records):
            encoded = self.preprocess(chunk, pairs, rows + 1)
            yield from self.postprocess((chunk, encoded, self._forward(encoded, **during)), pairs, **after)
            rows, units = rows + len(chunk), units + len(encoded)
            if pairs == "listed":
                unlisted += sum(record.get("relations") is None and len(record["entities"]) > 1 for record in chunk)
        if unlisted and not units:
            raise ValueError(f"No pairs are listed. {LISTED_ONLY}")
        if pairs == "listed" and (unlisted or (rows and not units)):
            warnings.warn(f"{unlisted or rows} records list no pairs. {LISTED_ONLY}", stacklevel=3)

    def preprocess(self, records: list[Record], pairs: str = "listed", first_row: int = 1) -> Encoded:
        encoding = RelationEncoding(self.model.config, self.tokenizer)
        if first_row == 1:
            encoding.tokenise.check_readable([record["text"] for record in records], "the input", MOSTLY_UNREADABLE)
        return encoding.encode(records, pairs, first_row=first_row)

    def _forward(self, encoded: Encoded, bf16: bool | None = None, batch_size: int | None = None) -> np.ndarray:
        return predict_probabilities(self.model, encoded, bf16, batch_size)

    def postprocess(
        self,
        outputs: tuple[list[Record], Encoded, np.ndarray],
        pairs: str = "listed",
        threshold: float | None = None,
        probabilities: bool = False,
    ) -> list[Record]:
        records, encoded, scores = outputs
        config = self.model.config
        labels, negative_id = config.labels, config.negative_id
        chosen = decide(scores, negative_id, config.threshold if threshold is None else threshold)
        predictions, listed = [], []
        for record in records:
            prediction = {**record, "relations": []}
            given = record.get("relations")
            if given is not None:
                prediction["gold"] = given
            predictions.append(prediction)
            searched = pairs == "all" or given is None
            listed.append(None if searched else {(pair["head"], pair["tail"]): pair for pair in reversed(given or ())})
        confidences = scores[np.arange(len(chosen)), chosen].tolist()
        for unit, ((index, head, tail), label) in enumerate(zip(encoded.keys.tolist(), chosen.tolist(), strict=True)):
            relations = listed[index]
            if relations is None and label == negative_id:
                continue
            relation = {"head": head, "tail": tail} if relations is None else relations[head, tail]
            relation = {**relation, "label": labels[label], "score": confidences[unit]}
            if probabilities:
                relation["probabilities"] = dict(zip(labels, scores[unit].tolist(), strict=True))
            predictions[index]["relations"].append(relation)
        return predictions
