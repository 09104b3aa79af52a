"""One round of active learning: train on the source, choose 20 target records, label them, and train again.

    python examples/active_learning.py --source laptops.jsonl --pool restaurants.txt --output-dir out

Run it again for another round. For event triggers, --encoder syntax --strategy patterns is Cao et al. (2015).
"""

import argparse
from pathlib import Path

import hf_adapt
from hf_adapt.active import STRATEGIES, suggest, write_suggestions
from hf_adapt_cli.main import main

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--source", nargs="+", required=True, help="labelled records")
parser.add_argument("--pool", nargs="+", required=True, help="unlabelled records of the new domain")
parser.add_argument("--output-dir", type=Path, required=True)
parser.add_argument("--encoder", default="auto")
parser.add_argument("--strategy", choices=STRATEGIES, default=STRATEGIES[0])
args = parser.parse_args()
model, questions, answers = (args.output_dir / name for name in ("model", "next.jsonl", "answers.jsonl"))


def answered() -> list[Path]:
    return [answers] if answers.exists() and answers.stat().st_size else []


def train() -> hf_adapt.Run:
    options = {"method": "source-only", "encoder": args.encoder, "overwrite_output_dir": True}
    return hf_adapt.adapt(args.source, target_labelled=answered() or None, output_dir=model, **options)


try:
    if not (model / "config.json").exists():
        train()
    # Earlier answers count as source, so that none is asked twice.
    write_suggestions(suggest(model, args.pool, args.source + answered(), 20, strategy=args.strategy), questions)
    if main(["annotate", str(questions), "--output", str(answers)]) == 0:
        print(train())
except (ValueError, OSError) as error:
    parser.exit(2, f"{error}\n")
