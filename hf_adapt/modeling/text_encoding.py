"""Text records to rows: one row and one unit for each."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from .bag_encoder import FIRST_TERM
from .encoded import Encoded, Record, Tokenisation, texts_of


def one_unit_rows(rows: Iterable[Sequence[int]], pad_id: int, max_length: int) -> Encoded:
    tokens, lengths = array("i"), array("q")
    for row in rows:
        tokens.extend(row or [pad_id])
        lengths.append(len(row) or 1)
    return _encoded(np.array(tokens), np.array(lengths), pad_id, max_length)


def _encoded(tokens: np.ndarray, lengths: np.ndarray, pad_id: int, max_length: int, **per_token: Any) -> Encoded:
    units = np.arange(len(lengths))
    return Encoded(
        tokens, lengths.cumsum() - lengths, lengths, units, units[:, None], {}, pad_id, max_length, per_token
    )


class TextEncoding:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.config = model, model.config
        self.tokenise = Tokenisation(tokenizer)

    def encode(self, records: Sequence[Record], name: str = "input", first_row: int = 1) -> Encoded:
        if self.config.encoder_type == "bow":
            return self._count(records, name, first_row)
        encodings = self.tokenise(texts_of(records, name, first_row), offsets=False)
        rows = (self._ends(self.tokenise.prefix + encoding.ids + self.tokenise.suffix) for encoding in encodings)
        return one_unit_rows(rows, self.tokenise.pad_id, self.config.max_length)

    def _ends(self, tokens: list[int]) -> list[int]:
        """A text that is too long keeps its start and its end, where verdicts tend to stand."""
        size = self.config.max_length
        return tokens if len(tokens) <= size else tokens[: size // 2] + tokens[size // 2 - size :]

    def _count(self, records: Sequence[Record], name: str, first_row: int) -> Encoded:
        counted = [record.get("terms") is not None for record in records]
        raw = [{"text": ""} if is_counted else record for record, is_counted in zip(records, counted, strict=True)]
        encodings = self.tokenise(texts_of(raw, name, first_row), offsets=False)
        words = one_unit_rows((encoding.ids for encoding in encodings), 0, 0)
        word_rows = torch.from_numpy(words.rows.repeat(words.lengths))
        found = self.model.members[0].encoder.count_terms(torch.from_numpy(words.tokens).long(), word_rows)
        # Each row starts with a padding term, so that none is empty.
        cells = [(words.rows, np.zeros(len(records), int), np.zeros(len(records))), [each.numpy() for each in found]]
        vocabulary = self.tokenise.backend.get_vocab() if any(counted) else {}
        for index in np.flatnonzero(counted).tolist():
            record = records[index]
            terms = np.array([vocabulary.get(term, 0) for term in record["terms"]], int)
            counts = np.array(record.get("counts") or [], float)
            if len(terms) != len(counts) or not (counts >= 0).all():
                raise ValueError(f'{name}, row {first_row + index}: "counts" needs a number from 0 up for each term.')
            cells.append(
                (np.full(np.sum(terms >= FIRST_TERM), index), *(v[terms >= FIRST_TERM] for v in (terms, counts)))
            )
        rows, terms, counts = map(np.concatenate, zip(*cells, strict=True))
        size = self.config.vocab_size
        keys, cell = np.unique(rows * size + terms, return_inverse=True)  # a term listed twice adds up
        totals = np.bincount(cell, counts).astype(np.float32)
        return _encoded((keys % size).astype(np.int32), np.bincount(keys // size), 0, size, counts=totals)
