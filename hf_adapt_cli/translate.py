"""Translate records, carrying their entities and spans through."""

import argparse
from typing import TYPE_CHECKING

from dataset_scripts import iter_records, write_records
from hf_adapt_cli.reading import add_read_flags, read_options, refuse_overwriting_input

if TYPE_CHECKING:
    from hf_adapt.translation import Translator

_OPTIONS = {
    "source_language": ("--source-language", str, "CODE", "the text's language, in the model's codes"),
    "target_language": ("--target-language", str, "CODE", "the language to translate into, in the model's codes"),
    "prefix": ("--translator-prefix", str, "TEXT", "put before every text, in place of the model's own prefix"),
    "batch_size": ("--translator-batch-size", int, "N", "sentences translated at once"),
    "beams": ("--translator-beams", int, "N", "width of the beam search; 1 is quicker and loses more entities"),
}


def add_translator_flags(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    """The flags of every command that can translate."""
    group = parser.add_argument_group("translation")
    group.add_argument("--translator", required=required, metavar="MODEL", help="a Hub translation model, or a folder")
    for name, (flag, kind, metavar, text) in _OPTIONS.items():
        group.add_argument(flag, dest=f"translator_{name}", type=kind, metavar=metavar, help=text)


def load_translator(args: argparse.Namespace) -> "Translator":
    from hf_adapt.translation import Translator  # so that --help need not import torch

    given = {name: value for name in _OPTIONS if (value := getattr(args, f"translator_{name}")) is not None}
    return Translator(args.translator, **given)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="the records to translate")
    parser.add_argument("--output", required=True, metavar="FILE", help="the JSON Lines file to write")
    parser.add_argument("--complete-only", action="store_true", help="leave out records that lost an entity or span")
    add_translator_flags(parser, required=True)
    add_read_flags(parser)


def run(args: argparse.Namespace) -> None:
    refuse_overwriting_input(args.output, args.files)
    # Reading is quick beside translating, so a bad row is found before any of that work is spent.
    records = list(iter_records(args.files, read_options(args)))
    translator = load_translator(args)
    kept = (t.record for t in translator.translate(records) if t.record and (t.complete or not args.complete_only))
    written = write_records(kept, args.output)
    print(f"{translator.report}\nRecords written to {args.output}: {written:,}.")
