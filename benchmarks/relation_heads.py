"""The default relation head of a Hub encoder, which reads a sentence once, beside a pass for each marked pair."""

from common import ENGLISH, benchmark_parser, records

import hf_adapt

SHIFTS = [("science", "politics"), ("ai", "science")]
MARKED = {"method": "source-only", "relation_head": "marked", "num_train_epochs": 6}

args = benchmark_parser(__doc__, [0, 1, 2]).parse_args()
for source, target in SHIFTS:
    comparison = hf_adapt.compare(
        records(f"crossre:{source}:train+dev", args.data_dir),
        test=records(f"crossre:{target}:test", args.data_dir),
        methods={"marked": MARKED},
        encoder=ENGLISH,
        seeds=args.seeds,
        output_dir=args.output_dir / f"{source}-{target}",
    )
    print(f"CrossRE, {source} to {target}; source-only has the default head\n\n{comparison}\n", flush=True)
