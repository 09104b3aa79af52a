"""NYT-10 in Lin's format: two ids, two names, a relation and the sentence on each line."""

from pathlib import Path

from ..base import BadRow, Record, Source, show
from ..opening import filled_lines
from ..options import ReadOptions


def read(path: Path, options: ReadOptions) -> Source:
    return Source(str(path), filled_lines(path, options.encoding), _parse, "line")


def _parse(line: str) -> Record:
    line, _, after = line.partition("###END###")
    if after.strip():
        raise BadRow(f"{show(after)} follows ###END###. Give each sentence a line of its own.")
    cells = line.rstrip().split("\t" if line.rstrip().count("\t") >= 5 else None, 5)
    if len(cells) < 6:
        raise BadRow(f"{show(line)} has {len(cells)} fields. Give two ids, two names, a relation and a sentence.")
    head_id, tail_id, head, tail, label, text = cells
    first = _mention(head, text)
    second = _mention(tail, text, first["end"] if head == tail and text.count(head) > 1 else 0)
    entities = [{**first, "id": head_id}, {**second, "id": tail_id}]
    return {"text": text, "entities": entities, "relations": [{"head": 0, "tail": 1, "label": label}]}


def _mention(name: str, text: str, after: int = 0) -> Record:
    """The format has no offsets: take the first whole-token mention, with underscores and spaces alike if need be."""
    spaced_name, spaced_text = name.replace("_", " "), text.replace("_", " ")
    for wanted, within in ((f" {name} ", f" {text} "), (f" {spaced_name} ", f" {spaced_text} "), (name, text)):
        if (start := within.find(wanted, after)) >= 0:
            return {"start": start, "end": start + len(name)}
    raise BadRow(f"the entity {show(name)} is not in {show(text)}. Correct the name or the sentence.")
