"""SemEval-2010 task 8: a numbered, quoted sentence with <e1> and <e2>, then perhaps its label and a comment."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..base import BadRow, Record, Source, show
from ..offsets import from_markers
from ..opening import filled_lines
from ..options import ReadOptions

_START = re.compile(r'\s*\d+\s+"')
_SENTENCE = re.compile(r'\s*(\d+)\s+"(.*)"\s*')


def read(path: Path, options: ReadOptions) -> Source:
    def parse(block: list[str]) -> Record:
        if not (match := _SENTENCE.fullmatch(block[0])):
            raise BadRow(f"found {show(block[0])}. Give a number, a tab and the sentence in quotes.")
        if len(block) > 2 and options.labels:
            raise BadRow(f"the sentence is followed by {show(block[1:])}. Give one label, then perhaps Comment: ...")
        text, entities = from_markers(match[2])
        # The direction stays in the label, as the official score has it. Swapping the entities would reveal it.
        relation = {"head": 0, "tail": 1, "label": block[1] if len(block) > 1 else None}
        return {"id": match[1], "text": text, "entities": entities, "relations": [relation]}

    return Source(str(path), _blocks(path, options.encoding), parse, "line")


def _blocks(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    start = 0
    block: list[str] = []
    for number, line in filled_lines(path, encoding):
        if line.lstrip().startswith("Comment"):
            continue
        if not block or _START.match(line) or "<e1>" in line:
            if block:
                yield start, block
            start, block = number, [line]
        elif len(block) < 3:
            block.append(line)
    if block:
        yield start, block
