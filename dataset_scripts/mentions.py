"""Annotation tools differ in what their offsets count. The words that they saved beside the offsets tell."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .base import BadRow, show
from .offsets import Extent

_ASTRAL = "[\U00010000-\U0010ffff]"  # two units in UTF-16
_IGNORED = re.compile(r"\s|\\[nr]|\ufeff")  # a line break is saved as a space, or as a backslash and n


class Mention(NamedTuple):
    name: str
    extents: list[Extent]
    words: str | None


def place(text: str, mentions: Sequence[Mention], bom: bool = False) -> list[list[Extent]]:
    """Each mention's extents in characters. `bom` says that the text lost a byte-order mark, which may be counted."""
    if all(_fits(text, mention.extents, mention.words) for mention in mentions):
        return [mention.extents for mention in mentions]
    readings = []
    for pattern in ("(?!)", "\r\n", _ASTRAL, f"\r\n|{_ASTRAL}"):
        for skipped in range(bom + 1):
            move = _mover(text, pattern, skipped)
            moved = [([(move(start), move(end)) for start, end in each.extents], each.words) for each in mentions]
            readings.append([extents if _fits(text, extents, words) else None for extents, words in moved])
    # A repeated word can fit by chance, so the way of counting that fits most mentions goes first.
    readings.sort(key=lambda reading: reading.count(None))
    placed = []
    for at, (name, extents, words) in enumerate(mentions):
        if not (found := next((reading[at] for reading in readings if reading[at]), None)):
            covered = " ".join(text[start:end] for start, end in extents)
            raise BadRow(
                f"{name} at {extents[0][0]}-{extents[-1][1]} covers {show(covered)}, not {show(words)}. "
                "Restore the text that was annotated, or correct the offsets."
            )
        placed.append(found)
    return placed


def _fits(text: str, extents: list[Extent], words: str | None) -> bool:
    if words is None:
        return True
    covered = "".join(text[start:end] for start, end in extents)
    return all(0 <= a < b <= len(text) for a, b in extents) and _IGNORED.sub("", covered) == _IGNORED.sub("", words)


def _mover(text: str, pattern: str, skipped: int) -> Callable[[int], int]:
    """From offsets that count a matched CRLF as one and a matched emoji as two, to characters."""
    ends, shifts = [], [-skipped]
    for match in re.finditer(pattern, text):
        shifts.append(shifts[-1] + (1 if match[0] == "\r\n" else -1))
        ends.append(match.end() - shifts[-1])
    return lambda offset: max(0, offset + shifts[bisect_right(ends, offset)])
