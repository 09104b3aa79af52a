"""Find what a review's opinions are about, with the SVM over parses of Falk et al. (2016).

    python examples/train_opinion_targets.py --source reviews.jsonl --test reviews-test.jsonl --output-dir out

Without files it uses SemEval-2016's restaurant reviews, which --data-dir holds.
"""

import argparse

import hf_adapt

PAPER = {"syntax_features": ["vector", "directed", "sentiment"], "syntax_phrases": "compounds"}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--source", nargs="+", default=["semeval2016:en:train"], help="texts with their targets as spans")
parser.add_argument("--test", nargs="+", help="labelled texts, only for scoring")
parser.add_argument("--paper", action="store_true", help="use just the paper's submitted features")
parser.add_argument("--output-dir", required=True)
parser.add_argument("--data-dir", help="the folder of a named corpus")
options = vars(parser.parse_args())
reading = hf_adapt.ReadOptions(data_dir=options.pop("data_dir"))
options |= PAPER if options.pop("paper") else {}

try:
    run = hf_adapt.adapt(encoder="syntax", syntax_system="targets", read_options=reading, **options)
except (ValueError, OSError) as error:
    parser.exit(2, f"{error}\n")
print(run, end="\n\n")

find = hf_adapt.pipeline(run.output_dir)
for prediction in find(["The onion soup was superb, but our waiter was rude.", "We came on a Tuesday."]):
    print(hf_adapt.describe(prediction))
