"""Tokenised records as flat arrays, from which any batch is cut without a Python loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

PAD_MULTIPLE = 8  # few distinct shapes let the math libraries reuse their kernels
MAX_UNREADABLE = 0.3
TOKENISED_AT_ONCE = 2048

Record = dict[str, Any]


@dataclass(frozen=True)
class Encoded:
    """A row is a run of tokens that the encoder reads once; a unit is a thing to classify in one row."""

    tokens: np.ndarray  # all rows, end to end
    starts: np.ndarray  # [R], into `tokens`
    lengths: np.ndarray  # [R]
    rows: np.ndarray  # [U], each unit's row
    keys: np.ndarray  # [U, ...], the unit's record and its place there
    inputs: dict[str, np.ndarray]  # [U, ...] each, further arguments of the model
    pad_id: int
    max_length: int
    token_inputs: dict[str, np.ndarray] = field(default_factory=dict)  # beside `tokens`, such as a bag's counts

    def __len__(self) -> int:
        return len(self.rows)

    def widths(self, rows: np.ndarray) -> np.ndarray:
        """The padded length of each row."""
        return np.minimum(-(-self.lengths[rows] // PAD_MULTIPLE) * PAD_MULTIPLE, self.max_length)

    def select(self, units: np.ndarray) -> "Encoded":
        inputs = {name: values[units] for name, values in self.inputs.items()}
        return replace(self, rows=self.rows[units], keys=self.keys[units], inputs=inputs)

    def join(self, other: "Encoded") -> "Encoded":
        return replace(
            self,
            tokens=np.concatenate([self.tokens, other.tokens]),
            token_inputs=_joined(self.token_inputs, other.token_inputs),
            starts=np.concatenate([self.starts, other.starts + len(self.tokens)]),
            lengths=np.concatenate([self.lengths, other.lengths]),
            rows=np.concatenate([self.rows, other.rows + len(self.starts)]),
            keys=np.concatenate([self.keys, other.keys]),
            inputs=_joined(self.inputs, other.inputs),
        )

    def batch(self, units: np.ndarray | slice = slice(None)) -> dict[str, torch.Tensor]:
        """The model's arguments for these units, with each row that they need given once."""
        rows, unit_rows = np.unique(self.rows[units], return_inverse=True)
        positions = np.arange(self.widths(rows).max(initial=0))
        mask = positions < self.lengths[rows, None]
        places = self.starts[rows, None] + positions
        input_ids = np.where(mask, self.tokens.take(places, mode="clip"), self.pad_id)
        arrays = {"input_ids": input_ids, "attention_mask": mask, "rows": unit_rows}
        arrays.update((name, values[units]) for name, values in self.inputs.items())
        arrays = {name: values.astype(np.int64, copy=False) for name, values in arrays.items()}
        arrays.update((name, values.take(places, mode="clip") * mask) for name, values in self.token_inputs.items())
        return {name: torch.from_numpy(values) for name, values in arrays.items()}


def _joined(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([values, second[name]]) for name, values in first.items()}


def texts_of(records: Sequence[Record], name: str, first_row: int) -> list[str]:
    for row, record in enumerate(records, first_row):
        if not isinstance(record.get("text"), str):
            raise ValueError(f'{name}, row {row}: there is no "text". Only the bow encoder reads counted terms.')
    return [record["text"] for record in records]


class Tokenisation:
    """A fast tokenizer without its own truncation, padding and special tokens, which are added for each row."""

    def __init__(self, tokenizer: Any) -> None:
        self.backend = tokenizer.backend_tokenizer
        self.pad_id = tokenizer.pad_token_id or 0
        self.unknown_id = tokenizer.unk_token_id
        self.backend.no_truncation()
        self.backend.no_padding()
        probe = self.backend.encode("a")
        content = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.prefix, self.suffix = probe.ids[: content[0]], probe.ids[content[-1] + 1 :]

    def __call__(self, texts: Sequence[str], offsets: bool = True) -> Iterator[Any]:
        encode = self.backend.encode_batch if offsets else self.backend.encode_batch_fast
        for begin in range(0, len(texts), TOKENISED_AT_ONCE):
            yield from encode(texts[begin : begin + TOKENISED_AT_ONCE], add_special_tokens=False)

    def unreadable_share(self, texts: Sequence[str]) -> float:
        """The share of letters that become the unknown token or fall apart into bytes, in a sample of the texts."""
        sample = [text[:1000] for text in texts[:: len(texts) // 64 + 1]]
        unreadable = 0
        for text, encoding in zip(sample, self(sample), strict=True):
            lost: set[int] = set()
            reached = 0
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                if token == self.unknown_id:
                    lost.update(range(start, end))
                elif start < reached and start > 0 and not text[start - 1].isspace():
                    lost.add(start)  # after a space, the overlap is only SentencePiece's mark for a new word
                reached = end
            unreadable += sum(text[index].isalpha() for index in lost)
        return unreadable and unreadable / sum(map(str.isalpha, "".join(sample)))

    def check_readable(self, texts: Sequence[str], name: str, limit: float = MAX_UNREADABLE) -> None:
        if (share := self.unreadable_share(texts)) > limit:
            raise ValueError(
                f"The tokenizer cannot read {share:.0%} of the letters in {name}. Train with a multilingual encoder "
                "(or its embeddings), such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
            )
