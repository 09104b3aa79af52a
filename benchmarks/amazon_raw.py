"""Adapting a Hub encoder on raw Amazon reviews. Half of the target is unlabelled, and the other half is the test."""

import random

from common import ENGLISH, benchmark_parser, records

import hf_adapt

SHIFTS = [("books", "electronics"), ("kitchen", "dvd")]

parser = benchmark_parser(__doc__, [0])
parser.add_argument("--encoder", default=ENGLISH)
parser.add_argument("--methods", nargs="+", default=["self-training"])
parser.add_argument("--max-length", type=int, help="default: the product's")
parser.add_argument("--epochs", type=float, help="default: the product's")
args = parser.parse_args()
for source, domain in SHIFTS:
    reviews = records(f"amazon:{domain}/raw:train", args.data_dir)
    random.Random(0).shuffle(reviews)
    half = len(reviews) // 2
    comparison = hf_adapt.compare(
        records(f"amazon:{source}/raw:train", args.data_dir),
        [{"text": review["text"]} for review in reviews[:half]],
        test=reviews[half:],
        methods=args.methods,
        encoder=args.encoder,
        max_length=args.max_length,
        num_train_epochs=args.epochs,
        seeds=args.seeds,
        output_dir=args.output_dir / f"{source}-{domain}",
    )
    print(f"{source} to {domain}\n\n{comparison}\n", flush=True)
