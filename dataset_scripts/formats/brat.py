"""brat's standoff format: each text file has an `.ann` file beside it, with an annotation on each line."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

from .. import mentions
from ..base import BadRow, DataError, Record, Source, report, show
from ..opening import filled_lines, open_bytes
from ..options import ReadOptions
from . import documents

_MAX_EQUIVALENT = 500  # each ordered pair becomes a relation
_SHAPES = {
    "T": (r"\S+ +\d{1,18} +\d{1,18}( *; *\d{1,18} +\d{1,18})*", "T1<TAB>TYPE START END<TAB>WORDS"),
    "E": (r"\S+:\S+( +\S+:\S+)*", "E1<TAB>TYPE:T1 ROLE:T2"),
    "R": (r"\S+ +\S+:\S+ +\S+:\S+", "R1<TAB>TYPE Arg1:T1 Arg2:T2"),
    "*": (r"\S+( +\S+){2,}", "*<TAB>TYPE T1 T2"),
    **dict.fromkeys("AM", (r"\S+ +\S.*", "A1<TAB>NAME T1 [VALUE]")),
    "N": (r"\S+ +\S+ +\S+:\S+", "N1<TAB>Reference T1 RESOURCE:ENTRY<TAB>NAME"),
    "#": (r"\S+ +\S+", "#1<TAB>AnnotatorNotes T1<TAB>NOTE"),
}
_Line = tuple[str, str, list[str], str]  # place, id, the words of the middle column, the last column


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() == ".ann"


def text_of(path: Path) -> Path:
    """The text beside an annotation file, or where it should be."""
    beside = [path.with_suffix(case) for suffix in documents.TEXT_SUFFIXES for case in (suffix, suffix.upper())]
    return next(filter(Path.is_file, beside), beside[0])


def read(path: Path, options: ReadOptions) -> Source:
    return read_files([path if is_annotation(path) else path.with_suffix(".ann")], options)


def read_files(paths: Sequence[Path], options: ReadOptions) -> Source:
    """Annotation files that were named together are one project."""
    paths = [Path(os.path.abspath(path)) for path in paths]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    pairs = {}
    for path in paths:
        if not path.is_file():
            raise DataError(f"{path}: no such file. brat keeps a text's annotations beside it, under that name.")
        pairs[text_of(path)] = path
    return _source(folder, pairs, options)


def read_folder(folder: Path, files: Sequence[Path], options: ReadOptions) -> Source:
    left = {path.with_suffix(""): path for path in files if is_annotation(path)}
    if not left:
        raise DataError(f"{folder} holds no .ann files. Give brat's data folder, or leave out --format.")
    texts = [path for suffix in documents.TEXT_SUFFIXES for path in files if path.suffix.lower() == suffix]
    pairs = {path: left.pop(path.with_suffix(""), None) for path in texts}
    others = [path for path in files if path not in pairs and not is_annotation(path) and path.suffix != ".conf"]
    documents.report_unread(folder, [documents.name_of(path, folder) for path in others])
    pairs |= {path.with_suffix(".txt"): path for path in left.values()}
    return _source(folder, {path: pairs[path] for path in sorted(pairs, key=Path.as_posix)}, options)


def _source(folder: Path, pairs: dict[Path, Any], options: ReadOptions) -> Source:
    kinds = {kind for path in pairs.values() if path for kind in _kinds(path, options.encoding)}
    notes: Counter[str] = Counter()

    def annotate(path: Path, record: Record) -> Record:
        if pairs[path] is None:
            notes["texts without an .ann file are unlabelled"] += 1
            return record
        with open_bytes(path) as file:
            bom = file.read(3) == codecs.BOM_UTF8
        lines = list(_lines(pairs[path], options.encoding))
        if not lines:
            notes["texts with an empty .ann file count as annotated, with nothing to mark"] += 1
        return record | _Document(record["text"], lines, bom, notes).fields(kinds, options.spans_as_entities)

    def rows() -> Iterator[tuple[str, Any]]:
        for path in pairs:
            if not path.exists():
                fault = BadRow(f"there is no {path.name} beside it. Add the text that was annotated.")
                yield documents.name_of(pairs[path] or path, folder), fault
        yield from documents.rows(folder, [path for path in pairs if path.exists()], options.encoding, annotate)
        report(str(folder), notes)

    return Source(str(folder), rows(), unit="file")


def _kinds(path: Path, encoding: str) -> set[str]:
    try:
        return {line.lstrip()[0] for _, line in filled_lines(path, encoding)}
    except DataError:  # reported when the document is read
        return set()


def _lines(path: Path, encoding: str) -> Iterator[_Line]:
    names = set()
    for number, line in filled_lines(path, encoding):
        place = f"{path.name}, line {number}"
        name, body, last = (*(cell.strip() for cell in line.strip().split("\t", 2)), "", "")[:3]
        pattern, example = _SHAPES.get(name[0], ("(?!)", "an id that starts with T, E, R, *, A, M, N or #, and a tab"))
        if not re.fullmatch(pattern, body):
            raise BadRow(f"{place}: {show(line)} is not a brat annotation. Write {example}.")
        if name in names and name[0] not in "*#":
            raise BadRow(f"{place}: the id {show(name)} is used twice. Give each annotation its own.")
        names.add(name)
        yield place, name, body.replace(";", " ").split() if name[0] == "T" else body.split(), last


class _Document:
    """The lines may come in any order, so each kind is read after those that it can refer to."""

    def __init__(self, text: str, lines: list[_Line], bom: bool, notes: Counter[str]) -> None:
        self.lines, self.notes = lines, notes
        self.items: dict[str, Record] = {}
        self.triggers: dict[str, str] = {}
        self.positions: dict[str, int] = {}
        self.loose: Record = {}
        found = []
        for place, name, (_, *numbers), words in self._of("T"):
            extents = list(zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True))
            found.append(mentions.Mention(f"{place}: {name}", extents, words.partition("\t")[0] or None))
        placed = mentions.place(text, found, bom)
        for (_, name, (label, *_), _), extents in zip(self._of("T"), placed, strict=True):
            self.items[name] = {"start": min(extents)[0], "end": max(end for _, end in extents), "label": label}
            if len(extents) > 1:
                self.items[name]["fragments"] = [list(extent) for extent in extents]
                notes['discontinuous mentions run from first to last part, which are kept in "fragments"'] += 1

    def fields(self, kinds: set[str], as_entities: bool) -> Record:
        bound = list(self.items)
        for place, name, (head, *_), _ in self._of("E"):
            label, _, trigger = head.rpartition(":")
            self.items[name], self.triggers[name] = {**self._item(trigger, place, "T"), "label": label}, trigger
        triggers = set(self.triggers.values())
        self.positions = {name: at for at, name in enumerate(name for name in bound if name not in triggers)}
        spans = [self._event(*line) for line in self._of("E")]
        relations = [relation for line in self._of("R*") for relation in self._relations(*line)]
        for line in self._of("AMN#"):
            self._attach(*line)
        for name, trigger in self.triggers.items():
            for key in ("attributes", "normalisations", "notes"):
                if key in self.items[trigger]:
                    self.items[name][key] = self.items[name].get(key, []) + self.items[trigger][key]
        marked = "entities" if as_entities or kinds & set("ER*") else "spans"
        fields = {marked: [self.items[name] for name in self.positions]}
        if kinds & set("R*"):
            fields["relations"] = relations
        if "E" in kinds:
            fields["spans"] = spans
        return fields | self.loose

    def _of(self, kinds: str) -> list[_Line]:
        return [line for line in self.lines if line[1][0] in kinds]

    def _item(self, name: str, place: str, kinds: str = "TER") -> Record:
        if name not in self.items or name[0] not in kinds:
            raise BadRow(f"{place}: {show(name)} is not among the file's {'/'.join(kinds)} lines. Add or correct it.")
        return self.items[name]

    def _entity(self, name: str, place: str) -> int:
        """An event that is an argument, or the end of a relation, stands there as its trigger."""
        self._item(name, place, "TE")
        return self.positions.setdefault(self.triggers.get(name, name), len(self.positions))

    def _event(self, place: str, name: str, words: list[str], _: str) -> Record:
        roles = [word.rpartition(":")[::2] for word in words[1:]]
        names = {role for role, _ in roles}
        self.items[name]["arguments"] = [
            # A repeated role is numbered: Theme, Theme2.
            {
                "entity": self._entity(target, place),
                "role": bare if (bare := role.rstrip("0123456789")) in names else role,
            }
            for role, target in roles
        ]
        return self.items[name]

    def _relations(self, place: str, name: str, words: list[str], _: str) -> list[Record]:
        label, *ends = words
        if name[0] == "*":
            if len(ends) > _MAX_EQUIVALENT:
                raise BadRow(
                    f"{place}: {len(ends):,} equivalent mentions, over the limit of {_MAX_EQUIVALENT}. Split it."
                )
            members = dict.fromkeys(self._entity(end, place) for end in ends)
            return [{"head": head, "tail": tail, "label": label} for head, tail in permutations(members, 2)]
        numbered = {end.partition(":")[0] for end in ends} == {"Arg1", "Arg2"}
        roles, targets = zip(*(end.rpartition(":")[::2] for end in (sorted(ends) if numbered else ends)), strict=True)
        head, tail = (self._entity(target, place) for target in targets)
        self.items[name] = {"head": head, "tail": tail, "label": label} | ({} if numbered else {"roles": list(roles)})
        return [self.items[name]]

    def _attach(self, place: str, name: str, words: list[str], last: str) -> None:
        kind, target, *rest = words
        if name[0] == "#":  # a note may also be about a sentence
            self.items.get(target, self.loose).setdefault("notes", []).append(last)
        elif name[0] == "N":
            self._item(target, place).setdefault("normalisations", []).append({"reference": rest[0], "name": last})
        else:
            attribute = {"name": kind, "value": " ".join(rest) or "true"}
            self._item(target, place).setdefault("attributes", []).append(attribute)
