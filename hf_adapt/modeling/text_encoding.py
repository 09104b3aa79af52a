"""Text records to rows: one row and one unit for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .bag_encoder import FIRST_TERM
from .encoded import Encoded, Record, texts_of
from .tokenisation import Tokenisation


def one_unit_rows(tokens: np.ndarray, lengths: np.ndarray, pad_id: int, max_length: int, **per_token: Any) -> Encoded:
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
        words = self.tokenise.flat(texts_of(records, name, first_row), offsets=False)
        # A text that is too long keeps its start and its end, where verdicts tend to stand.
        size, prefix, suffix = self.config.max_length, len(self.tokenise.prefix), len(self.tokenise.suffix)
        opening = np.minimum(words.counts, size // 2 - prefix)
        closing = np.minimum(words.counts - opening, size - size // 2 - suffix)
        firsts = np.column_stack([words.firsts, words.firsts + words.counts - closing])
        tokens, lengths = self.tokenise.rows(words.ids, firsts, np.column_stack([opening, closing]))
        tokens = np.insert(tokens, lengths.cumsum()[lengths == 0], self.tokenise.pad_id)
        return one_unit_rows(tokens, lengths.clip(1), self.tokenise.pad_id, size)

    def _count(self, records: Sequence[Record], name: str, first_row: int) -> Encoded:
        counted = [index for index, record in enumerate(records) if record.get("terms") is not None]
        raw = list(records)
        for index in counted:
            raw[index] = {"text": ""}
        words, numbers = self.tokenise.flat(texts_of(raw, name, first_row), offsets=False), np.arange(len(records))
        rows, terms, counts = self.model.members[0].encoder.count_terms(words.ids, numbers.repeat(words.counts))
        if counted:
            rows, terms, counts = self._with_counted([(rows, terms, counts)], records, counted, name, first_row)
        # Each row starts with a padding term, so that none is empty.
        starts = rows.searchsorted(numbers)
        terms, counts = np.insert(terms.astype(np.int32), starts, 0), np.insert(counts, starts, 0)
        encoded = one_unit_rows(terms, np.diff(starts, append=len(rows)) + 1, 0, self.config.vocab_size, counts=counts)
        return replace(encoded, pad_multiple=32)  # padding costs less here than another batch

    def _with_counted(
        self, cells: list[Any], records: Sequence[Record], counted: list[int], name: str, first_row: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        vocabulary, size = self.tokenise.backend.get_vocab(), self.config.vocab_size
        for index in counted:
            record = records[index]
            terms = np.array([vocabulary.get(term, 0) for term in record["terms"]], int)
            counts = np.array(record.get("counts") or [], float)
            if len(terms) != len(counts) or not (counts >= 0).all():
                raise ValueError(f'{name}, row {first_row + index}: "counts" needs a number from 0 up for each term.')
            known = terms >= FIRST_TERM
            cells.append((np.full(known.sum(), index), terms[known], counts[known]))
        rows, terms, counts = map(np.concatenate, zip(*cells, strict=True))
        keys, cell = np.unique(rows * size + terms, return_inverse=True)  # a term listed twice adds up
        return keys // size, keys % size, np.bincount(cell, counts).astype(np.float32)
