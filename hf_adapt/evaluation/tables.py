"""Plain-text tables of scores."""

import unicodedata
from collections.abc import Sequence


def points(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Align the first column left and the others right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        right = (" " * (width - _width(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True))
        lines.append("  ".join([name + " " * (widths[0] - _width(name)), *right]).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    """A terminal gives a Chinese character two columns."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
