"""Anything that holds records, as one validated stream."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from . import corpora, multilabel
from .base import BadRow, DataError, Record, Source, logger, show
from .columns import RowParser
from .files import read_file
from .formats import brat, hub, in_memory
from .options import ReadOptions
from .validation import Validator


def iter_records(data: Any, options: ReadOptions | None = None) -> Iterator[Record]:
    """Streams the records of `data`, checked and copied.

    `data` is a path, a corpus split (`crossre:german/ai:train+dev`), a Hub dataset (`owner/name:split`), a
    `Dataset`, a DataFrame, a dict, an iterable of dicts, or a list of any of these.
    """
    options = options or ReadOptions()
    return validated(_sources(data, options), options)


def validated(sources: Iterable[Source], options: ReadOptions) -> Iterator[Record]:
    validate = Validator(options)
    labels: dict[str, None] = {}
    for source in sources:
        watch = multilabel.Watch(source.name, labels) if options.labels and not options.single_label else None
        parse, kept, skipped, first_fault = source.parse, 0, 0, ""
        for place, row in source.rows:
            try:
                if type(row) is BadRow:
                    raise row
                record = validate(parse(row))
                if watch:
                    watch.see(record)
            except DataError as error:
                fault = f"{source.name}, {source.unit} {place}: {error}"
                if not (options.skip_bad_rows and isinstance(error, BadRow)):
                    raise DataError(fault) from None
                skipped, first_fault = skipped + 1, first_fault or fault
            else:
                kept += 1
                yield record
        if watch:
            watch.finish()
        if skipped and not kept:
            raise DataError(f"All {skipped:,} rows are bad. The first: {first_fault}")
        if skipped:
            logger.warning(f"{source.name}: skipped {skipped:,} of {skipped + kept:,} rows. The first: {first_fault}")


def _sources(data: Any, options: ReadOptions) -> Iterator[Source]:
    if isinstance(data, str | os.PathLike):
        yield from _named(data, options)
    elif _is(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise DataError(f"The data has the splits {', '.join(map(str, data))}. Choose one, as in data['train'].")
    elif _is(data, "datasets", "Dataset", "IterableDataset"):
        yield in_memory.read_dataset(data, "Dataset", options)
    elif _is(data, "pandas", "DataFrame"):
        yield in_memory.read_frame(data, options)
    elif isinstance(data, Mapping):
        yield Source("records", [(0, data)], RowParser(options), "index")
    elif isinstance(data, list | tuple) and data and options.format in (None, "brat") and all(map(_is_brat, data)):
        yield brat.read_files([Path(name).expanduser() for name in data], options)
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        items = iter(data)
        for first in items:
            if isinstance(first, Mapping) and not _is(first, "datasets", "DatasetDict", "IterableDatasetDict"):
                yield Source("records", enumerate(chain([first], items)), RowParser(options), "index")
            else:
                yield from _sources(first, options)
    else:
        raise DataError(f"Cannot read {show(data)}. Give a path, a corpus split, a Dataset, a DataFrame or dicts.")


def _named(name: str | os.PathLike[str], options: ReadOptions) -> Iterator[Source]:
    if os.path.exists(path := os.path.expanduser(name)):
        yield read_file(Path(path), options)
    elif isinstance(name, str) and name.partition(":")[0] in corpora.CORPORA:
        yield from corpora.read_spec(name, options)
    elif isinstance(name, str) and hub.recognises(name):
        yield from hub.read(name, options)
    else:
        raise DataError(
            f"{os.fspath(name)[:300]!r}: no such file. Give a file, a Hub dataset (owner/name:split), or a split of "
            f"{', '.join(corpora.CORPORA)} (name:config:split). A text goes in a record: {{'text': ...}}."
        )


def _is_brat(name: Any) -> bool:
    return isinstance(name, str | os.PathLike) and brat.is_annotation(Path(name))


def _is(data: Any, module: str, *classes: str) -> bool:
    """isinstance without the import: an object cannot come from a library that nobody has imported."""
    return any(isinstance(data, getattr(sys.modules.get(module), name, ())) for name in classes)
