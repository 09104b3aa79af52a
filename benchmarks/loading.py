"""Time and peak memory of reading 100,000 and 1,000,000 relation rows, each in a fresh process.

python benchmarks/loading.py [--formats jsonl csv ...] [--rows N ...] [--model DIR]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

from dataset_scripts import Record, iter_records, write_records

FORMATS = ("jsonl", "csv", "json", "parquet", "xlsx")
PROGRAMS = {
    "iter_records": "from dataset_scripts import iter_records; count = sum(1 for _ in iter_records(path))",
    "read": "from dataset_scripts import read; count = len(read(path))",
}


def made_up_rows(count: int) -> Iterator[Record]:
    """Sentences of 20 words, each with one labelled pair."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(5000)]
    for _ in range(count):
        words = rng.choices(vocabulary, k=20)
        text = " ".join(words)
        yield {
            "text": text,
            "head_start": 0,
            "head_end": len(words[0]),
            "tail_start": len(text) - len(words[-1]),
            "tail_end": len(text),
            "label": f"relation-{rng.randrange(10)}",
        }


def write_file(path: Path, count: int) -> None:
    rows, header = made_up_rows(count), list(next(made_up_rows(1)))
    if path.suffix == ".jsonl":
        write_records(iter_records(rows), path)
    elif path.suffix == ".json":
        path.write_text("[" + ",\n".join(map(json.dumps, iter_records(rows))) + "]")
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, header)
            writer.writeheader()
            writer.writerows(rows)
    elif path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        batches = iter(lambda: list(islice(rows, 10_000)), [])
        pq.write_table(pa.concat_tables(map(pa.Table.from_pylist, batches)), path)
    else:
        import openpyxl

        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        sheet.append(header)
        for row in rows:
            sheet.append(list(row.values()))
        workbook.save(path)


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, start-up included, and peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=["jsonl", "csv", "parquet"])
    parser.add_argument(
        "--model", metavar="DIR", help="a relation model: also run hf-adapt predict on the first format"
    )
    args = parser.parse_args()
    print("| Format | Step | Rows | File MB | Seconds | Seconds per million rows | Peak MB |\n" + "|---" * 7 + "|")
    for name in args.formats:
        for count in args.rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"rows.{name}")
                # Written elsewhere, because a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(write_file, path, count).result()
                commands = {
                    step: [sys.executable, "-c", f"path = {str(path)!r}; {program}; assert count == {count}"]
                    for step, program in PROGRAMS.items()
                }
                if args.model and name == args.formats[0]:
                    script = os.path.join(sysconfig.get_path("scripts"), "hf-adapt")
                    commands["predict"] = [script, "predict", args.model, str(path), "--output", f"{folder}/out.jsonl"]
                for step, command in commands.items():
                    seconds, peak = measure(command)
                    sizes = f"{count:,} | {path.stat().st_size / 1e6:.0f}"
                    print(f"| {name} | {step} | {sizes} | {seconds:.1f} | {seconds / count * 1e6:.1f} | {peak:.0f} |")
                    sys.stdout.flush()


if __name__ == "__main__":
    main()
