"""Rows with named columns, as users have them, turned into the shape of a record."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from . import offsets
from .base import MAX_COLUMNS, BadRow, DataError, Record, show
from .formats import crossre, opennre
from .options import FIELDS, PAIR_FIELDS, ReadOptions, fold
from .validation import integer, listed, objects, plain, without_labels

ALIASES = {"sentence": "text", "relation": "label", "token": "tokens", "ner_tags": "tags"}
_FLAT = frozenset({"tokens", "tags", *PAIR_FIELDS})


def field_names(names: Iterable[Any], options: ReadOptions) -> list[Any]:
    """Each column's field, or its own name. A mapped column wins over a field's own name, and that over an alias."""
    names = list(names)
    if len(names) > MAX_COLUMNS:
        raise DataError(f"there are {len(names):,} columns, over the limit of {MAX_COLUMNS:,}. Remove some.")
    folded = [fold(name) for name in names]
    mapped = {fold(column): field for field, column in options.columns.items()}
    found: dict[int, str] = {}
    for known in (mapped, dict(zip(FIELDS, FIELDS, strict=True)), ALIASES):
        taken = set(found.values())
        found = {at: known[key] for at, key in enumerate(folded) if key in known and known[key] not in taken} | found
    # A column that lost its name to a mapped one must not overwrite it.
    return [found.get(at, f"original_{key}" if key in FIELDS else names[at]) for at, key in enumerate(folded)]


class RowParser:
    """Makes a record of a dict. The meaning of the keys is worked out once for each set of them."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._renamed = lru_cache(256)(self._rename)

    def __call__(self, row: Any) -> Record:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise BadRow(f'found {show(row)} in place of a record. Give an object such as {{"text": "..."}}.')
        if "doc_key" in row and "ner" in row and "sentence" in row:
            return crossre.parse(row)
        if "h" in row and isinstance(row["h"], Mapping) and "t" in row:
            return opennre.parse(row)
        if names := self._renamed(tuple(row)):
            row = dict(zip(names, row.values(), strict=True))
        return self.shape(row)

    def shape(self, row: Record) -> Record:
        """The record of a row whose keys are already fields."""
        if _FLAT.isdisjoint(row) and (row.get("entities") is not None or not offsets.has_markers(row.get("text"))):
            return row
        return self._reshape(row)

    def _rename(self, keys: tuple[Any, ...]) -> list[Any] | None:
        names = field_names(keys, self.options)
        if len(set(names)) < len(names):
            twice = [key for key, name in zip(keys, names, strict=True) if names.count(name) > 1]
            raise DataError(f"the columns {show(twice)} mean the same field. Rename or remove one.")
        return None if tuple(names) == keys else names

    def _reshape(self, row: Record) -> Record:
        if not self.options.labels:
            row = without_labels(row)
            if "tokens" in row:
                row.pop("tags", None)
        row = plain(row)
        if not isinstance(row.get("text", ""), str):
            raise BadRow(f"the text is {show(row['text'])}. Give a string, or a list in a column named tokens.")
        extents = self._take_tokens(row)
        if "entities" not in row and "text" in row:
            self._take_pair(row, extents)
        return row

    def _take_tokens(self, row: Record) -> list[offsets.Extent] | None:
        """Removes the tokens: a record that kept them would have its offsets converted again by the next read."""
        if "tokens" not in row or ("text" in row and not _are_words(row["tokens"])):
            return None
        tokens = _items(row.pop("tokens"), "tokens")
        if self.options.character_offsets and "tags" not in row:
            row.setdefault("text", " ".join(map(str, tokens)))
            return None
        if "text" in row and row.keys().isdisjoint(("tags", "spans", "entities", "head_start")):
            return None
        row["text"], extents = offsets.place_tokens(tokens, row.get("text"))
        if (tags := row.pop("tags", None)) is not None:
            row["spans"] = offsets.from_tags(_items(tags, "tags"), len(tokens))
        for key in row.keys() & ("entities", "spans"):
            row[key] = [offsets.from_tokens(item, extents) for item in objects(row[key], key)]
        return extents

    def _take_pair(self, row: Record, extents: list[offsets.Extent] | None) -> None:
        if not row.keys().isdisjoint(("head_start", "head_end", "tail_start", "tail_end")):
            if offsets.has_markers(row["text"]):
                raise BadRow("the row has both offsets and <e1> or <e2> markers. Keep one of the two.")
            entities = [self._take_offsets(row, end, extents) for end in ("head", "tail")]
        elif offsets.has_markers(row["text"]):
            row["text"], entities = offsets.from_markers(row["text"])
        elif "head" in row and "tail" in row:
            entities = [offsets.from_name(str(row[end]).strip(), row["text"]) for end in ("head", "tail")]
        else:
            return
        for end, entity in zip(("head", "tail"), entities, strict=True):
            for column, key in ((end, "text"), (f"{end}_type", "label"), (f"{end}_id", "id")):
                if column in row:
                    entity[key] = row.pop(column)
        row["entities"] = entities
        row["relations"] = [{"head": 0, "tail": 1, "label": row.pop("label", None)}]

    def _take_offsets(self, row: Record, end: str, extents: list[offsets.Extent] | None) -> Record:
        entity = {key: integer(row.pop(f"{end}_{key}", None), f"{end}_{key}") for key in ("start", "end")}
        entity["end"] += self.options.inclusive_ends
        return entity if extents is None else offsets.from_tokens(entity, extents)


def _items(value: Any, name: str) -> list[Any]:
    return value.split() if isinstance(value, str) else listed(value, name)


def _are_words(tokens: Any) -> bool:
    """Beside a text, "tokens" may also be its length, or an annotation tool's objects."""
    if isinstance(tokens, str):
        return not tokens.isdecimal()
    return isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)
