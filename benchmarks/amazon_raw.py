"""`auto` with a Hub encoder on raw Amazon reviews. Half of the target is unlabelled, and the other half is the test."""

import random

from common import ENGLISH, benchmark_parser, records

import hf_adapt

SHIFTS = {"books": "electronics", "kitchen": "dvd"}

parser = benchmark_parser(__doc__, [0])
parser.add_argument("--encoder", default=ENGLISH)
parser.add_argument("--method", default="auto", help="only auto keeps a source-only model to compare with")
parser.add_argument("--sources", nargs="+", default=SHIFTS, choices=SHIFTS)
args = parser.parse_args()
for source in args.sources:
    reviews = records(f"amazon:{SHIFTS[source]}/raw:train", args.data_dir)
    random.Random(0).shuffle(reviews)
    half = len(reviews) // 2
    for seed in args.seeds:
        run = hf_adapt.adapt(
            records(f"amazon:{source}/raw:train", args.data_dir),
            reviews[:half],
            method=args.method,
            encoder=args.encoder,
            seed=seed,
            output_dir=args.output_dir / f"{source}-{args.method}-{seed}",
            resume_from_checkpoint=True,
        )
        print(f"{source} to {SHIFTS[source]}", run, hf_adapt.evaluate(run.output_dir, reviews[half:]), "", sep="\n\n")
