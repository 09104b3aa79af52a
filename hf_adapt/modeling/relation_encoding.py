"""Relation records to rows and units. Training, the command line and the pipeline all come through here."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from operator import itemgetter
from typing import Any

import numpy as np

from .encoded import Encoded, Record, Tokenisation, texts_of
from .windows import Span, Window, choose_window, locate, mark

MAX_ENTITIES = 1000  # in a record of which every pair is a candidate
MAX_PAIRS_IN_ROW = 256  # bounds the memory of a batch; further pairs get another copy of the row
CANDIDATES = "hf_adapt_candidates"  # in a piece of a document: the pairs that stand for all

_start, _end = itemgetter(0), itemgetter(1)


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


def token_span(entity: Record, text: str, offsets: list[Span]) -> Span:
    """The tokens that overlap the entity's characters."""
    start, end = entity["start"], entity["end"]
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"the entity at {start}-{end} is empty, reversed or outside the text's {len(text)} characters. "
            "Offsets count characters and exclude the end."
        )
    if entity.get("text") is not None and entity["text"] != text[start:end]:
        raise ValueError(
            f"the entity {entity['text']!r} is given at {start}-{end}, which covers {text[start:end]!r}. "
            "Offsets count characters, not tokens."
        )
    first, stop = bisect_right(offsets, start, key=_end), bisect_left(offsets, end, key=_start)
    if first >= stop:
        raise ValueError(f"the entity at {start}-{end} covers only {text[start:end]!r}. Check its offsets.")
    return first, stop


class RelationEncoding:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.config = config = model.config
        self.tokenise = Tokenisation(tokenizer)
        self.type_ids = {name.casefold(): index for index, name in enumerate(config.entity_types or (), 1)}
        self.size = config.max_length - len(self.tokenise.prefix) - len(self.tokenise.suffix)
        self.markers = None
        if config.relation_head == "marked":
            head, tail = self.tokenise([" @", " #"])
            self.markers = head.ids[-1], tail.ids[-1]
            self.size -= 4

    def encode(
        self,
        records: Sequence[Record],
        name: str = "input",
        first_row: int = 1,
        pairs: str | None = None,
        limits: Limits | None = None,
    ) -> Encoded:
        """A unit's key is (record, head, tail).

        `pairs` is "listed", "all", or "listed-or-all" for all pairs of just the records that have no `relations`.
        Without `limits`, "all" is what training needs: pairs of any types within the config's distance, and the listed.
        """
        ids, allowed = self.type_ids, None
        if limits and limits.type_pairs is not None:
            allowed = {(ids[head.casefold()], ids[tail.casefold()]) for head, tail in limits.type_pairs}
        pairs = pairs or self.config.pairs
        tokens, lengths, units = array("i"), array("q"), array("q")
        texts = texts_of(records, name, first_row)
        # A record that lists no pair needs no tokens.
        needed = [index for index, record in enumerate(records) if pairs == "all" or record.get("relations") != []]
        for index, encoding in zip(needed, self.tokenise([texts[index] for index in needed]), strict=True):
            record = records[index]
            every_pair = pairs == "all" or (pairs == "listed-or-all" and record.get("relations") is None)
            try:
                offsets = encoding.offsets
                spans = [token_span(entity, texts[index], offsets) for entity in record["entities"]]
                types = [ids.get(str(entity.get("label") or "").casefold(), 0) for entity in record["entities"]]
                if not every_pair:
                    chosen = listed_pairs(record)
                elif limits is None:
                    listed = [pair for pair in listed_pairs(record) if pair[0] != pair[1]]
                    chosen = sorted({*near_pairs(record, spans, self.config.max_pair_distance), *listed})
                else:
                    chosen = near_pairs(record, spans, limits.distance)
                    if allowed is not None:
                        chosen = [
                            (h, t) for h, t in chosen if (types[h], types[t]) in allowed or not types[h] * types[t]
                        ]
                self._add(index, chosen, encoding.ids, spans, types, tokens, lengths, units)
            except ValueError as error:
                raise ValueError(f"{name}, row {first_row + index}: {error}") from None
            except (KeyError, TypeError) as error:
                raise ValueError(
                    f'{name}, row {first_row + index}: a record needs "entities" with whole-number "start" and '
                    f'"end", and its "relations" need "head" and "tail" ({error!r}).'
                ) from None
        table, sizes = np.array(units).reshape(-1, 10), np.array(lengths)
        return Encoded(
            tokens=np.array(tokens),
            starts=sizes.cumsum() - sizes,
            lengths=sizes,
            rows=table[:, 0],
            keys=table[:, 1:4],
            inputs={"pairs": table[:, 4:8] + len(self.tokenise.prefix), "entity_types": table[:, 8:]},
            pad_id=self.tokenise.pad_id,
            max_length=self.config.max_length,
        )

    def _add(
        self,
        index: int,
        pairs: list[tuple[int, int]],
        ids: list[int],
        spans: list[Span],
        types: list[int],
        tokens: array,
        lengths: array,
        units: array,
    ) -> None:
        too_long = len(ids) > self.size
        rows: dict[Window, list[int]] = {}  # a window's latest row, and the number of pairs in it
        window: Window = ((0, len(ids)),)
        for head, tail in pairs:
            head_span, tail_span = spans[head], spans[tail]
            if too_long:
                window = choose_window(len(ids), head_span, tail_span, self.size)
                head_span, tail_span = locate(head_span, window), locate(tail_span, window)
            row = rows.get(window)
            if row is None or row[1] == MAX_PAIRS_IN_ROW or self.markers:
                content = [token for start, end in window for token in ids[start:end]] if too_long else ids
                if self.markers:
                    content, head_span, tail_span = mark(content, head_span, tail_span, self.markers)
                row = rows[window] = [len(lengths), 0]
                content = self.tokenise.prefix + content + self.tokenise.suffix
                tokens.fromlist(content)
                lengths.append(len(content))
            row[1] += 1
            units.fromlist([row[0], index, head, tail, *head_span, *tail_span, types[head], types[tail]])
