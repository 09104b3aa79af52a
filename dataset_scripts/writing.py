"""Records as JSON Lines."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

import orjson

from .base import DataError, Record

_STYLE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


def write_records(records: Iterable[Record], path: str | os.PathLike[str]) -> int:
    """Writes UTF-8 JSON Lines, gzipped if the name ends in .gz, and returns the number of records.

    The file appears only when it is complete, so a failure leaves an earlier one whole.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name a file, such as {path / 'records.jsonl'}.")
    if Path(path.name.lower().removesuffix(".gz")).suffix in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise DataError(f"{path}: records are written as JSON Lines. End the name in .jsonl or .jsonl.gz.")
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        return _write(records, path, path)
    final = path.resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch()
        if final.exists():
            shutil.copymode(final, partial)
        count = _write(records, partial, path)
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
    return count


def _write(records: Iterable[Record], destination: Path, name: Path) -> int:
    count = 0
    with gzip.open(destination, "wb", 6) if name.suffix.lower() == ".gz" else destination.open("wb") as file:
        for count, record in enumerate(records, 1):
            try:
                file.write(orjson.dumps(record, default=str, option=_STYLE))
            except TypeError as error:
                raise DataError(f"{name}, record {count}: {error}. Give values that JSON can hold.") from error
    return count
