"""Showing other people's text in a terminal."""

import re
import shutil
import unicodedata
from collections.abc import Iterable

# Control characters, line separators, the marks that reorder a line, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSPACED = ("THAI", "LAO", "KHMER", "MYANMAR")  # the other scripts without spaces have wide characters


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*lines: str) -> None:
    print(*map(inert, lines), sep="\n")


def wrapped(items: Iterable[str]) -> list[str]:
    """Indented lines that break only between items."""
    limit, lines, used = shutil.get_terminal_size().columns, [""], 0
    for item in map(inert, items):
        width = 2 + len(item) + sum(map(_is_wide, item))
        if used and used + width > limit:
            lines.append("")
            used = 0
        lines[-1] += f"  {item}"
        used += width
    return lines


def word_offsets(text: str) -> list[tuple[int, int]]:
    """What a span is made of: words, signs, and each character of a script without spaces."""
    words: list[tuple[int, int]] = []
    in_word = False
    for index, character in enumerate(text):
        is_mark = unicodedata.category(character).startswith("M")
        joins = character.isalnum() and not (
            _is_wide(character) or unicodedata.name(character, "").startswith(_UNSPACED)
        )
        if words and words[-1][1] == index and (is_mark or (joins and in_word)):
            words[-1] = words[-1][0], index + 1
        elif not character.isspace():
            words.append((index, index + 1))
        in_word = in_word if is_mark else joins
    return words


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"
