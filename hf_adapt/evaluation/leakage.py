"""Find test rows that also stand in the training data."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from dataset_scripts import Record


@dataclass(frozen=True)
class Leakage:
    leaked: int
    records: int

    def to_dict(self) -> dict[str, int]:
        return asdict(self)

    def __str__(self) -> str:
        warning = " The scores may be too high." if self.leaked else ""
        return f"Test records that are also in the training data: {self.leaked:,} of {self.records:,}.{warning}"


def count_leakage(test: Iterable[Record], training: Iterable[Record]) -> Leakage:
    """Count test records whose text, or bag of words, is a training record's. Labels, case and spacing are ignored."""
    seen = set(map(digest_text, training))
    leaked = Counter(digest_text(record) in seen for record in test)
    return Leakage(leaked[True], leaked.total())


def digest_text(record: Record) -> bytes:
    """A digest, so that a large corpus's text need not stay in memory."""
    if record.get("text") is None:
        content = repr(sorted(zip(record["terms"], map(float, record["counts"]), strict=True)))
    else:
        content = "".join(unicodedata.normalize("NFKC", record["text"]).casefold().split())
    return hashlib.blake2b(content.encode(errors="surrogatepass"), digest_size=16).digest()
