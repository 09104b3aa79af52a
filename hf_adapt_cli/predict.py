"""`hf-adapt predict`"""

import argparse
import sys
from typing import Any

import torch
from tqdm.auto import tqdm

import hf_adapt
from dataset_scripts import iter_records, write_records
from hf_adapt_cli.reading import add_read_flags, read_options, refuse_overwriting_input


def device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:  # the latter from a build without that kind of device
        raise argparse.ArgumentTypeError(f"{name} cannot be used: {error}") from None


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a checkpoint's folder or Hub id")
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, corpus splits or Hub datasets")
    parser.add_argument("--pairs", choices=["listed", "all"], help="the pairs to score (default: as trained)")
    parser.add_argument("--threshold", type=float, metavar="P", help="the probability at which a relation holds")
    parser.add_argument("--bf16", action=argparse.BooleanOptionalAction, help="default: where it is faster")
    parser.add_argument("--device", type=device, help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_read_flags(parser)


def load_pipeline(args: argparse.Namespace) -> Any:
    return hf_adapt.pipeline(args.model, pairs=args.pairs, threshold=args.threshold, bf16=args.bf16, device=args.device)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", required=True, metavar="FILE", help="the JSON Lines file to write")
    parser.add_argument("--probabilities", action="store_true", help="also give every class's probability")
    add_model_flags(parser)


def run(args: argparse.Namespace) -> None:
    refuse_overwriting_input(args.output, args.files)
    predictions = load_pipeline(args)(iter_records(args.files, read_options(args)), probabilities=args.probabilities)
    count = write_records(tqdm(predictions, unit=" records", disable=None, leave=False), args.output)
    print(f"Wrote {count:,} records to {args.output}", file=sys.stderr)
