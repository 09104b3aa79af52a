"""`hf-adapt export`"""

import argparse

from hf_adapt.hub.export import export


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a checkpoint's folder or Hub id")
    parser.add_argument("--output", required=True, metavar="DIR", help="for the graph, its tokenizer and its labels")
    parser.add_argument("--overwrite", action="store_true", help="write into a folder that is not empty")
    parser.add_argument("--revision", help="a branch, tag or commit of a Hub model")


def run(args: argparse.Namespace) -> None:
    difference = export(args.model, args.output, overwrite=args.overwrite, revision=args.revision)
    print(f"Exported to {args.output}. ONNX Runtime's probabilities were within {difference:.1e} of the model's.")
