"""Write any readable data as JSON Lines records, and print what it holds."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from dataset_scripts import Record, iter_records, write_records

from .reading import add_read_flags, read_options, refuse_overwriting_input

_SHOWN_LABELS = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, corpus splits or Hub datasets")
    parser.add_argument("--output", required=True, metavar="FILE.jsonl", help="where to write the records")
    add_read_flags(parser)


def run(args: argparse.Namespace) -> None:
    refuse_overwriting_input(args.output, args.files)
    totals: Counter[str] = Counter()
    labels: Counter[str] = Counter()
    write_records(_counted(iter_records(args.files, read_options(args)), totals, labels), args.output)
    print(f"Wrote {args.output}", file=sys.stderr)
    for name, count in totals.items():
        print(f"{name}: {count:,}")
    print(f"labels: {len(labels):,}")
    for label, count in labels.most_common(_SHOWN_LABELS):
        print(f"  {label}: {count:,}")
    if len(labels) > _SHOWN_LABELS:
        print(f"  ... and {len(labels) - _SHOWN_LABELS:,} rarer ones")


def _counted(records: Iterable[Record], totals: Counter[str], labels: Counter[str]) -> Iterator[Record]:
    for record in records:
        totals["records"] += 1
        for key in ("entities", "relations", "spans"):
            if key in record:
                totals[key] += len(record[key])
        units = [*record.get("relations", ()), *record.get("spans", ())]
        if "label" in record or ("relations" not in record and "spans" not in record):
            units.append(record)
        for unit in units:
            if "label" in unit:
                labels[unit["label"]] += 1
            else:
                totals["without a label"] += 1
        yield record
