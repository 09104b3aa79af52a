"""CSV and TSV. CleverCSV finds the delimiter; the cells are then parsed strictly."""

import csv
import re
from dataclasses import replace
from pathlib import Path

from ..base import MAX_COLUMNS, MAX_TEXT, DataError, Source, show
from ..opening import first_lines, lines
from ..options import ReadOptions
from . import table

_DELIMITERS = [",", ";", "\t", "|"]
_ONE_COLUMN = "\0"  # a delimiter that no line holds
_QUOTE_REMEDY = 'Close the quotes and double any inside them (""), or pass --literal-quotes if they are plain text.'


def recognises(head: list[str], options: ReadOptions) -> bool:
    return any(table.known_fields(_loose_cells(line), options) > 1 for line in head)


def read_tabbed(path: Path, options: ReadOptions) -> Source:
    return read(path, options, "\t")


def read(path: Path, options: ReadOptions, usual: str = ",") -> Source:
    head = first_lines(path, options.encoding)
    at = None if options.header else table.find_header([_loose_cells(line) for line in head], options)
    if at is None and not options.header:
        if _texts_with_numbers(head, options):
            options = replace(options, header="text,label", delimiter="\t", literal_quotes=True)
        elif not options.delimiter and not options.columns:
            raise table.no_header(str(path), head[:1])
    # The header is the surest sample, since it holds no prose.
    sample = head if at is None else [head[at]]
    delimiter = options.delimiter or _delimiter(sample, usual)
    padded = at is not None and f"{delimiter} " in head[at]
    return table.read(str(path), _rows(path, delimiter, padded, options), options)


def _loose_cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;\t|]", line, maxsplit=MAX_COLUMNS)]


def _texts_with_numbers(head: list[str], options: ReadOptions) -> bool:
    """`text<TAB>number`: the one layout that is safe to read without a header."""
    rows = [line.split("\t") for line in head]
    return (
        all(len(cells) == 2 for cells in rows)
        and 2 * sum(len(text.split()) > 1 or not text.isascii() for text, _ in rows) > len(rows)
        and (not options.labels or all(re.fullmatch(r"\s*-?\d+\s*", label) for _, label in rows))
    )


def _delimiter(sample: list[str], usual: str) -> str:
    present = [mark for mark in _DELIMITERS if all(mark in line for line in sample)]
    if len(present) <= 1:
        return present[0] if present else usual if len(sample) > 1 else _ONE_COLUMN
    from clevercsv import Detector

    dialect = Detector().detect("".join(f"{line[:2000]}\n" for line in sample), delimiters=present)
    return (dialect and dialect.delimiter) or usual


def _rows(path: Path, delimiter: str, padded: bool, options: ReadOptions) -> table.Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    reader = csv.reader(
        lines(path, options.encoding),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if options.literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=padded,
        strict=True,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if delimiter == "\t" and reader.line_num > number:
                for cell in cells:
                    if "\t" in cell and ("\n" in cell or "\r" in cell):
                        raise DataError(f"{path}, row {number}: a quote joins rows: {show(cell)}. {_QUOTE_REMEDY}")
            yield number, cells
    except csv.Error as error:
        raise DataError(f"{path}, row {number + 1}: the quotes do not pair up ({error}). {_QUOTE_REMEDY}") from error
