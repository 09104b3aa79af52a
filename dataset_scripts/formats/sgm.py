"""The text of an ACE 2005 `.sgm` file, as its annotations count it, and its sentences."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from xml.sax.saxutils import unescape

from ..base import MAX_TOKENISED, BadRow, Record
from ..offsets import Extent
from ..opening import check_decoded, open_bytes

_TAG = re.compile(r"(<[^>]*(?:>|\Z))")
_METADATA = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATETIME|ENDTIME|POSTDATE)\b")
_BREAK = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|Jr|Lt|mr|ms|dr))(?<!\b(?:Mrs|Gen|Sen|Rep|Gov|Col|Sgt|mrs))"
    r"\.[\"')]{0,3}(?=\s)|[!?][\"')]{0,3}(?=\s)|[。！？]+[”’」』）]*"
)
_PIECE = re.compile(r"\s+|&(?:amp|lt|gt);|.")


class Document:
    def __init__(self, path: Path) -> None:
        with open_bytes(path) as file:
            content = file.read(MAX_TOKENISED + 1)
        if len(content) > MAX_TOKENISED:
            raise BadRow(f"the document is over the limit of {MAX_TOKENISED:,} bytes. Split it.")
        source = content.decode("utf-8-sig", "surrogateescape")
        check_decoded(source, path.name)
        parts = _TAG.split(source)
        self.text = "".join(parts[::2])
        self.breaks = {0, *(match.end() for match in _BREAK.finditer(self.text))}
        self.metadata: set[int] = set()
        offset = 0
        for tag, part in zip(["", *parts[1::2]], parts[::2], strict=True):
            if _METADATA.match(tag):
                self.metadata.update(range(offset, offset + len(part)))
            offset += len(part)
            self.breaks.add(offset)

    def holds(self, start: int, end: int, mention: str) -> bool:
        covered, expected = ("".join(unescape(text).split()) for text in (self.text[start:end], mention))
        return 0 <= start < end <= len(self.text) and covered == expected != ""

    def sentences(self, whole: list[Extent]) -> list[Extent]:
        """Breaks at tags and at sentence-final punctuation, but never inside one of the extents in `whole`."""
        inside: set[int] = set()
        covered, reach = {start for start, _ in whole}, 0
        for start, end in sorted(whole):
            inside.update(range(max(start + 1, reach), end))
            reach = max(reach, end)
        return [
            (start, end)
            for start, end in pairwise(sorted(self.breaks - inside))
            if self.text[start:end].strip()
            and (start not in self.metadata or not covered.isdisjoint(range(start, end)))
        ]

    def tidy(self, start: int, end: int, chinese: bool) -> tuple[str, Callable[[Record], Record]]:
        """A sentence with escapes decoded and white space folded, and a function that moves offsets into it."""
        pieces: list[str] = []
        places = []
        for match in _PIECE.finditer(self.text, start, end):
            piece = unescape(match[0])
            if piece.isspace():
                neighbours = self.text[match.start() - 1] + self.text[match.end() : match.end() + 1]
                # Chinese lines break inside words, so white space counts only between Latin words.
                piece = " " if pieces and match.end() < end and (not chinese or neighbours.isascii()) else ""
            places += [len(pieces)] * len(match[0])
            pieces += piece

        def move(item: Record) -> Record:
            return {**item, "start": places[item["start"] - start], "end": places[item["end"] - start - 1] + 1}

        return "".join(pieces), move
