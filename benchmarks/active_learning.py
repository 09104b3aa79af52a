"""F1 against labels for each way of choosing them. A labelled pool's hidden labels play the annotator.

    python benchmarks/active_learning.py restaurants politics maven --data-dir DATA --output-dir out

maven reads events/maven/{train,test}.jsonl in the data folder: 1,000 training sentences start; the rest is the pool.
"""

import logging
import random
from typing import Any

from common import ENGLISH, benchmark_parser, records

from hf_adapt.active import PatternOptions, simulate

CNN = {"encoder": "cnn", "embeddings": ENGLISH, "budgets": [100, 200]}
SHIFTS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "restaurants": (
        ["semeval2014:laptops:train", "semeval2014:restaurants:train", "semeval2014:restaurants:test"],
        CNN | {"num_train_epochs": 8},
    ),
    "politics": (
        ["crossre:english/science:train+dev", "crossre:english/politics:train+dev", "crossre:english/politics:test"],
        CNN,
    ),
}
MAVEN = {"encoder": "syntax", "budgets": [100, 200, 400], "strategies": ["patterns", "random"]}
MAVEN_START = 1000

parser = benchmark_parser(__doc__, seeds=[0, 1, 2])
parser.add_argument("shifts", nargs="+", choices=[*SHIFTS, "maven"])
parser.add_argument("--strategies", nargs="+")
parser.add_argument("--budgets", nargs="+", type=int)
parser.add_argument("--dev", action="store_true", help="score on 30%% of the pool, held out, and not on the test set")
parser.add_argument("--no-filters", action="store_true", help="pattern expansion as the paper ran it")
args = parser.parse_args()
if "maven" in args.shifts and not args.data_dir:
    parser.error("maven needs --data-dir")
logging.getLogger("hf_adapt").setLevel("WARNING")

for shift in args.shifts:
    if shift == "maven":
        train, test = (records(str(args.data_dir / f"events/maven/{name}.jsonl"), None) for name in ("train", "test"))
        random.Random(0).shuffle(train)
        source, pool, options = train[:MAVEN_START], train[MAVEN_START:], dict[str, Any](MAVEN)
    else:
        source, pool, test = (records(split, args.data_dir) for split in SHIFTS[shift][0])
        options = dict(SHIFTS[shift][1])
    if args.dev:
        random.Random(0).shuffle(pool)
        test, pool = pool[: len(pool) * 3 // 10], pool[len(pool) * 3 // 10 :]
    options |= {name: getattr(args, name) for name in ("strategies", "budgets") if getattr(args, name)}
    if args.no_filters:
        options["patterns"] = PatternOptions(time_filter=False, topic_filter=False, certain_filter=False)
    folder = args.output_dir / (shift + "-dev" * args.dev)
    print(shift, simulate(source, pool, test, output_dir=folder, seeds=args.seeds, **options), "", sep="\n", flush=True)
