"""CoNLL columns: a token first (or after its number) and its tag last, with blank lines between sentences."""

import re
from collections.abc import Iterator
from pathlib import Path

from .. import offsets
from ..base import MAX_TOKENISED, BadRow, DataError, Record, Source, show
from ..opening import first_lines, lines
from ..options import ReadOptions

_Sentence = tuple[str | None, list[list[str]]]
_COMMENT = re.compile(r"# ?[\w.-]+( [\w.-]+)? ?=")


def recognises(head: list[str]) -> bool:
    rows = [cells for line in head if (cells := _cells(line))]
    tagged = [cells for cells in rows if len(cells) > 1 and offsets.TAG.fullmatch(cells[-1])]
    # "Some text<TAB>B" is a labelled text, and so is a table whose classes are letters.
    return 2 * len(tagged) > len(rows) and any(" " not in cells[0] and cells[-1] == "O" for cells in tagged)


def read(path: Path, options: ReadOptions) -> Source:
    head = [_cells(line) for line in first_lines(path, options.encoding) if not line.startswith("-DOCSTART-")]
    numbered = all(len(cells) > 2 and cells[0].isdecimal() for cells in head if cells)

    def parse(sentence: _Sentence) -> Record:
        document, rows = sentence
        text, extents = offsets.place_tokens([cells[numbered and len(cells) > 1] for cells in rows])
        record: Record = {"text": text, "document": document}
        if options.labels and any(len(cells) > 1 for cells in rows):
            for cells in rows:
                if len(cells) == 1:
                    raise BadRow(f"the token {show(cells[0])} has no tag. Give O, B-LABEL or I-LABEL.")
            spans = offsets.from_tags([cells[-1] for cells in rows], len(rows))
            record["spans"] = [offsets.from_tokens(span, extents) for span in spans]
        return record

    return Source(str(path), _sentences(path, options.encoding), parse, "sentence at line")


def _cells(line: str) -> list[str]:
    if _COMMENT.match(line):
        return []
    return [cell.strip() for cell in line.strip().split("\t")] if "\t" in line.strip() else line.split()


def _sentences(path: Path, encoding: str) -> Iterator[tuple[int, _Sentence]]:
    rows: list[list[str]] = []
    document, start, length = None, 0, 0
    for number, line in enumerate(lines(path, encoding), 1):
        new_document = line.startswith("-DOCSTART-")
        if new_document or line.isspace():
            if rows:
                yield start, (document, rows)
            rows, length = [], 0
            if new_document:
                document = f"{path.name}:{number}"
        elif cells := _cells(line):
            start, length = start if rows else number, length + len(line)
            if length > MAX_TOKENISED:
                raise DataError(
                    f"{path}, line {start}: a sentence of over {MAX_TOKENISED:,} characters. Add blank lines."
                )
            rows.append(cells)
    if rows:
        yield start, (document, rows)
