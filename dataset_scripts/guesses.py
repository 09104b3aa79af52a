"""Tells a model's guesses from a record's own labels."""

from typing import Any

from .base import Record


def score_of(item: Record) -> float | None:
    """A probability. Any other `score`, such as a review's stars, is an ordinary field."""
    score: Any = item.get("score")
    if isinstance(score, str) and score[:2] in ("0.", "1.") and score[2:].isdecimal():  # from a table
        score = float(score)
    return score if isinstance(score, float) and 0 <= score <= 1 else None


def guessed(record: Record) -> list[str]:
    """The fields that hold guesses."""
    lists = ("relations", "spans", "entities")
    keys = [key for key in lists if any(score_of(item) is not None for item in record.get(key) or ())]
    if record.get("label") is not None and score_of(record) is not None and not isinstance(record.get("gold"), list):
        keys.append("label")
    return keys
