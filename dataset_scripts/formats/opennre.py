"""OpenNRE's rows: `h` and `t` with a `pos`, which counts characters of `text` or else items of `token`."""

from typing import Any

from .. import offsets
from ..base import BadRow, Record, show
from ..validation import listed, plain


def parse(row: Any) -> Record:
    record = plain({key: value for key, value in row.items() if key != "relation"})
    entities = [_entity(record.pop(key, None)) for key in ("h", "t")]
    tokens = record.pop("token", None)
    if "text" not in record and tokens is not None:
        record["text"], extents = offsets.place_tokens(listed(tokens, "token"))
        entities = [offsets.from_tokens(entity, extents) for entity in entities]
    return {**record, "entities": entities, "relations": [{"head": 0, "tail": 1, "label": row.get("relation")}]}


def _entity(mention: Any) -> Record:
    match mention:
        case {"pos": [start, end]}:
            return {"start": start, "end": end, "label": mention.get("type"), "id": mention.get("id")}
    raise BadRow(f'an entity is {show(mention)}. Give "h" and "t" as {{"pos": [start, end], "id": ...}}.')
