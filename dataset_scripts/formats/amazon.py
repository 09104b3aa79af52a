"""Blitzer's Amazon reviews: bags of words, and raw reviews in something that only resembles XML."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..base import MAX_ROW, BadRow, DataError, Record, Source, show
from ..opening import filled_lines, lines
from ..options import ReadOptions


def read_bags(path: Path, options: ReadOptions) -> Source:
    return Source(str(path), filled_lines(path, options.encoding), _parse_bag, "line")


def _parse_bag(line: str) -> Record:
    bag, _, label = line.partition("#label#:")
    terms, counts = [], []
    for token in filter(None, bag.split(" ")):  # a term may hold any other white space
        term, colon, count = token.rpartition(":")
        if not (colon and count.isdecimal() and len(count) < 10):
            raise BadRow(f"found {show(token)}. Give term:count pairs, then #label#:LABEL.")
        terms.append(term)
        counts.append(int(count))
    return {"terms": terms, "counts": counts, "label": label}


def read_reviews(path: Path, options: ReadOptions) -> Source:
    def parse(review: str) -> Record:
        if not review.rstrip().endswith("</review>"):
            raise BadRow(f"{show(review)} does not end with </review>. Complete or remove it.")
        record = {"id": _field(review, "unique_id"), "text": _field(review, "review_text")}
        if options.labels and (rating := _field(review, "rating")):
            if not re.fullmatch(r"[1-5](\.0)?", rating):
                raise BadRow(f"the rating is {show(rating)}. Give 1 to 5.")
            record["label"] = {"1": "negative", "2": "negative", "4": "positive", "5": "positive"}.get(rating[0])
        return record

    return Source(str(path), _reviews(path, options.encoding), parse, "review at line")


def _field(review: str, tag: str) -> str | None:
    return review.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip() or None


def _reviews(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    start, length = 1, 0
    review: list[str] = []
    for number, line in enumerate(lines(path, encoding), 1):
        if line.strip() == "<review>":
            if review:
                yield start, "\n".join(review)
            start, length, review = number, 0, []
        if (length := length + len(line)) > MAX_ROW:
            raise DataError(f"{path}, line {start}: a review of over {MAX_ROW:,} characters. Shorten it.")
        if review or line.strip():
            review.append(line.rstrip("\r\n"))
    if review:
        yield start, "\n".join(review)
