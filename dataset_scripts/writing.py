"""Records as JSON Lines, and the replacing of a file that all writers share."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from .base import DataError, Record
from .files import SUFFIXES
from .opening import suffix_of

_STYLE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


def write_records(records: Iterable[Record], path: str | os.PathLike[str]) -> int:
    """Writes UTF-8 JSON Lines, gzipped if the name ends in .gz, and returns the number of records.

    The file appears only when it is complete, so a failure leaves an earlier one whole.
    """
    path, count = Path(path).expanduser(), 0
    if SUFFIXES.get(suffix_of(path), "jsonl") not in ("json", "jsonl") and not path.is_dir():
        raise DataError(f"{path}: records are written as JSON Lines. End the name in .jsonl or .jsonl.gz.")
    with replacing(path, "records.jsonl") as file:
        for count, record in enumerate(records, 1):
            file.write(dumps(record, path, count))
    return count


def dumps(value: Any, path: Path | str, number: int) -> bytes:
    """A line of JSON."""
    try:
        return orjson.dumps(value, default=str, option=_STYLE)
    except TypeError as error:
        raise DataError(f"{path}, record {number}: {error}. Give values that JSON can hold.") from error


def is_replaceable(path: Path) -> bool:
    """A device or a pipe must not be replaced."""
    return path.is_file() or not path.exists()


@contextmanager
def replacing(path: Path, example: str) -> Iterator[Any]:
    """A binary file, gzipped if the name ends in .gz, that takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name a file, such as {path / example}.")
    opener: Any = partial(gzip.open, compresslevel=6) if path.suffix.lower() == ".gz" else open
    if not is_replaceable(path):
        with opener(path, "wb") as file:
            yield file
        return
    final = path.resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    unfinished = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        unfinished.touch()
        if final.exists():
            shutil.copymode(final, unfinished)
        with opener(unfinished, "wb") as file:
            yield file
        unfinished.replace(final)
    finally:
        unfinished.unlink(missing_ok=True)
