"""Plain text, one record a line."""

from pathlib import Path

from ..base import Source
from ..columns import RowParser
from ..opening import filled_lines
from ..options import ReadOptions


def read(path: Path, options: ReadOptions) -> Source:
    parse_row = RowParser(options)
    return Source(
        str(path), filled_lines(path, options.encoding), lambda line: parse_row({"text": line.strip()}), "line"
    )
