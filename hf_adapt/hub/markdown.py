"""Markdown in which a user's labels and names stay plain text."""

import re
from collections.abc import Iterable, Sequence

# Beside Markdown and HTML, the Hub reads $ as mathematics and makes links of addresses.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.")


def one_line(text: object) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())


def plain(text: object) -> str:
    """Escaped for use inside a line or a table's cell."""
    return _ACTIVE.sub(r"\\\g<0>", one_line(text))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(plain, row))} |" for row in (header, ["---"] * len(header), *rows))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {plain(line)}" for line in lines)


def section(title: str, *blocks: str) -> str:
    """Nothing, if all the blocks are empty."""
    return "\n\n".join([f"## {title}", *filter(None, blocks)]) if any(blocks) else ""
