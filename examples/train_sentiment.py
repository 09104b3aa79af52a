"""Carry a sentiment classifier to a new domain, with the keyword weights of Bai et al. (2018) or a stronger recipe.

    python examples/train_sentiment.py --source books.csv --target kitchen.txt --test kitchen-test.csv --output-dir out

Without files it uses Amazon's book and kitchen reviews, which it downloads unless --data-dir holds them.
"""

import argparse

from transformers import pipeline

import hf_adapt

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--source", nargs="+", default=["amazon:books/raw:train"], help="texts with labels")
parser.add_argument("--target", nargs="+", default=["amazon:kitchen/raw:train"], help="texts of the new domain")
parser.add_argument("--test", nargs="+", help="labelled texts of the new domain, only for scoring")
parser.add_argument("--method", default="term-scaling+self-training", help="or the paper's keyword-weights")
parser.add_argument("--output-dir", required=True)
parser.add_argument("--data-dir", help="the folder of a named corpus")
options = vars(parser.parse_args())
reading = hf_adapt.ReadOptions(data_dir=options.pop("data_dir"))

# term-scaling mutes the words that only tell the domains apart. self-training then learns the target's own words
# from the reviews that the model is surest of. Any labels in the target are dropped.
try:
    run = hf_adapt.adapt(encoder="bow", read_options=reading, **options)
except (ValueError, OSError) as error:
    parser.exit(2, f"{error}\n")
print(run, end="\n\n")

# The checkpoint runs in the stock pipeline. Without hf_adapt installed, add trust_remote_code=True.
classify = pipeline("text-classification", str(run.output_dir))
for text in ["It heats evenly and is easy to clean.", "The handle broke after a week, so I returned it."]:
    print(text, classify(text)[0])
