"""Find event triggers with the patterns and maximum-entropy model of Cao et al. (2015), and show why.

    python examples/train_events.py --source events.jsonl --test events-test.jsonl --output-dir out

With a copy of ACE 2005, give its splits in place of files, and its folder as --data-dir.
"""

import argparse

import hf_adapt

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--source", nargs="+", required=True, help="texts with their triggers as spans")
parser.add_argument("--test", nargs="+", help="labelled texts, only for scoring")
parser.add_argument("--text", default="The drug caused a rash after troops attacked the town.", help="one to try")
parser.add_argument("--output-dir", required=True)
parser.add_argument("--data-dir", help="the folder of a named corpus")
options = vars(parser.parse_args())
reading, text = hf_adapt.ReadOptions(data_dir=options.pop("data_dir")), options.pop("text")

try:
    run = hf_adapt.adapt(task="spans", encoder="syntax", syntax_system="events", read_options=reading, **options)
except (ValueError, OSError) as error:
    parser.exit(2, f"{error}\n")
print(run, text, sep="\n\n")

for span in hf_adapt.pipeline(run.output_dir)(text, explain=True)["spans"]:
    print(f"  {text[span['start'] : span['end']]}: {span['label']}  ({span['score']:.2f})  by {span['pattern']}")
