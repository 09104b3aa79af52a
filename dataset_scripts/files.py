"""Chooses a file's reader: by the option, else by its name, else by the signature in its first lines."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from .base import DataError, Source
from .formats import amazon, conll, delimited, json_rows, lines, nyt10, parquet, semeval2010, semeval_xml, xlsx
from .opening import first_lines
from .options import FORMATS, ReadOptions

READERS: dict[str, Callable[[Path, ReadOptions], Source]] = {
    "csv": delimited.read,
    "tsv": delimited.read_tabbed,
    "json": json_rows.read,
    "jsonl": json_rows.read_lines,
    "parquet": parquet.read,
    "xlsx": xlsx.read,
    "lines": lines.read,
    "conll": conll.read,
    "semeval2010": semeval2010.read,
    "semeval-xml": semeval_xml.read,
    "nyt10": nyt10.read,
    "amazon-bow": amazon.read_bags,
    "amazon-raw": amazon.read_reviews,
}
SUFFIXES = {
    **{f".{name}": name for name in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "conll")},
    ".ndjson": "jsonl",
    ".xlsm": "xlsx",
    ".bio": "conll",
    ".iob": "conll",
    ".xml": "semeval-xml",
}
_PLAIN_SUFFIXES = ("", ".txt", ".text")
_SIGNATURES = {
    "jsonl": r'^\s*\{\s*"',
    "amazon-raw": r"^<review>",
    "amazon-bow": r"#label#:[^#:]*$",
    "semeval-xml": r"^\s*<(\?xml|sentences>|Reviews>)",
    "semeval2010": r'^\d+\t".*<e[12]>',
    "nyt10": r"###END###\s*$|^(m\.|/guid/)\S+\s+(m\.|/guid/)",
}


def read_file(path: Path, options: ReadOptions) -> Source:
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name its files, or give it as --data-dir beside a corpus's name.")
    if not path.is_file():
        raise DataError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    source = READERS[options.format or _format_of(path, options)](path, options)
    rows = iter(source.rows)
    if (first := next(rows, None)) is None:
        raise DataError(f"{path} holds no rows. Export it again, or leave it out.")
    return replace(source, rows=chain([first], rows))


def _format_of(path: Path, options: ReadOptions) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".docx", ".pdf", ".zip"):
        raise DataError(f"{path}: {suffix} files are not read. Save the data as .xlsx or .csv.")
    head = first_lines(path, options.encoding)
    if not head:
        return "lines"
    for name, signature in _SIGNATURES.items():
        if re.search(signature, head[0]):
            return name
    if suffix == ".review":
        return "amazon-bow"
    if conll.recognises(head):
        return "conll"
    if 2 * sum("\t" in line.strip() for line in head) >= len(head):
        return "tsv"
    if delimited.recognises(head, options):
        return "csv"
    if suffix in _PLAIN_SUFFIXES:
        return "lines"
    raise DataError(f"{path}: the format is not recognised. Name it with --format: {', '.join(FORMATS)}.")
