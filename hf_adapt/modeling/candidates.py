"""Which pairs of a record's entities are classified."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from .encoded import Record
from .windows import Span

MAX_ENTITIES = 1000  # in a record of which every pair is a candidate
CANDIDATES = "hf_adapt_candidates"  # in a piece of a document: the pairs that stand for all


@dataclass(frozen=True)
class Limits:
    """Which pairs a prediction searches. None is no limit."""

    distance: int | None
    type_pairs: Sequence[Sequence[str]] | None


def near_pairs(record: Record, spans: list[Span], distance: int | None) -> list[tuple[int, int]]:
    """The ordered pairs with at most `distance` tokens between their entities."""
    if CANDIDATES in record:
        between = ((h, t, max(spans[h][0] - spans[t][1], spans[t][0] - spans[h][1])) for h, t in record[CANDIDATES])
        return [(head, tail) for head, tail, tokens in between if distance is None or tokens <= distance]
    if distance is not None:
        return sorted(_sweep(spans, distance))
    if len(spans) > MAX_ENTITIES:
        raise ValueError(
            f"it has {len(spans)} entities, and the limit for scoring all pairs is {MAX_ENTITIES}. "
            'Give --max-sentence-gap or --max-pair-distance, or list the candidate pairs under "relations".'
        )
    return list(permutations(range(len(spans)), 2))


def _sweep(spans: list[Span], distance: int) -> Iterator[tuple[int, int]]:
    order = sorted(range(len(spans)), key=spans.__getitem__)
    starts = [spans[index][0] for index in order]
    for rank, first in enumerate(order, 1):
        for second in order[rank : bisect_right(starts, spans[first][1] + distance)]:
            yield from ((first, second), (second, first))


def listed_pairs(record: Record) -> list[tuple[int, int]]:
    """The distinct (head, tail) pairs, in the record's order."""
    count = len(record["entities"])
    pairs = list(dict.fromkeys([(pair["head"], pair["tail"]) for pair in record.get("relations") or ()]))
    for head, tail in pairs:
        if not (0 <= head < count and 0 <= tail < count):
            raise ValueError(f"the pair ({head}, {tail}) is outside its {count} entities, which count from 0.")
    return pairs
