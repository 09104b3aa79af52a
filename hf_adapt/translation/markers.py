"""Markers that carry a text's mentions through a translation: `[1: Ada] joined [2: Acme].`"""

import re
from itertools import accumulate, pairwise

from dataset_scripts import Record

Range = tuple[int, int]

# A Chinese or Japanese translation may widen the markers' punctuation.
_MARKER = re.compile(r"(?P<opener>[\[［【]\s*(?:(?P<number>\d{1,6})\s*[:：]\s*)?)|[\]］】]")
_BRACKETS_TO_PARENTHESES = str.maketrans("[［【]］】", "(（（)））")


class MarkedText:
    """A record's text with a numbered marker around each mention, and the way back from its translation."""

    def __init__(self, record: Record) -> None:
        text = record["text"]
        mentions = {(m["start"], m["end"]) for field in ("entities", "spans") for m in record.get(field) or ()}
        # Brackets can nest but not cross, so a mention that crosses the end of another is marked in parts.
        self.parts: dict[Range, list[Range]] = {}
        for start, end in mentions:
            cuts = sorted({start, end} | {e for s, e in mentions if s < start < e < end})
            self.parts[start, end] = [part for cut in pairwise(cuts) if (part := _trim(text, *cut))]
        # Outer before inner; marker n is around ranges[n - 1].
        self.ranges = sorted({part for parts in self.parts.values() for part in parts}, key=lambda r: (r[0], -r[1]))
        self.enclosing: dict[Range, list[Range]] = {}  # outermost first, ending with the range itself
        self.text = text
        if self.ranges:
            characters, stack = list(text.translate(_BRACKETS_TO_PARENTHESES)), list[Range]()
            for part in self.ranges:
                stack = self.enclosing[part] = [*(outer for outer in stack if outer[1] >= part[1]), part]
            for number, (start, end) in reversed(list(enumerate(self.ranges, 1))):
                characters[start] = f"[{number}: {characters[start]}"
                characters[end - 1] += "]"
            self.text = "".join(characters)

    def unmark(self, translated: str) -> tuple[str, dict[Range, Range]]:
        """The translation without markers, and the place in it of each mention that came through."""
        if not self.ranges:
            return translated, {}
        text, found = self._read_markers(translated)
        # Where one bracket of a nest is missing, the others may have paired up wrongly.
        broken = {self.enclosing[part][0] for part in self.ranges if part not in found}
        places = {}
        for mention, parts in self.parts.items():
            if parts and not any(self.enclosing[part][0] in broken for part in parts):
                moved = sorted(found[part] for part in parts)
                if not any(text[left[1] : right[0]].strip() for left, right in pairwise(moved)):
                    places[mention] = moved[0][0], moved[-1][1]
        return text, places

    def _read_markers(self, translated: str) -> tuple[str, dict[Range, Range]]:
        """Find the markers that stand once, closed, not empty, and nested as they were."""
        text, position = "", 0
        stack: list[Range] = []
        starts: dict[Range, list[int]] = {part: [] for part in self.ranges}
        ends: dict[Range, int] = {}
        for match in _MARKER.finditer(translated):
            text += translated[position : match.start()]
            position, number = match.end(), int(match["number"] or 0)
            if not match["opener"]:
                if stack:
                    ends[stack.pop()] = len(text)
            elif 1 <= number <= len(self.ranges):
                *outer, part = self.enclosing[self.ranges[number - 1]]
                starts[part].append(len(text))
                stack = [*outer, part] if stack[: len(outer)] == outer else []
            else:
                stack = []  # the next closing bracket may be this stray one's
        text += translated[position:]
        found = {part: _trim(text, starts[part][0], end) for part, end in ends.items() if len(starts[part]) == 1}
        return text, {part: place for part, place in found.items() if place}


def _trim(text: str, start: int, end: int) -> Range | None:
    """The range without its outer whitespace, or None if nothing else is in it."""
    content = text[start:end]
    return (end - len(content.lstrip()), start + len(content.rstrip())) if content.strip() else None


def cut_points(text: str, boundary: re.Pattern) -> list[int]:
    """The ends of the boundaries that lie inside the text and outside every marker."""
    marked = any(match["number"] for match in _MARKER.finditer(text))
    depth = list(accumulate(marked * ((character == "[") - (character == "]")) for character in text))
    return [match.end() for match in boundary.finditer(text) if match.end() < len(text) and depth[match.end() - 1] <= 0]
