"""Event triggers on MAVEN and PHEE: the pattern system of Cao et al. (2015) beside a list of words.

--data-dir must hold events/maven/ and events/phee/, each with train.jsonl and test.jsonl as span records.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from common import records
from opinion_targets import HEADER, measure, row, span_parser

from dataset_scripts import Record
from hf_adapt.evaluation.scoring import score_predictions
from hf_adapt.evaluation.tables import format_table

WORD = re.compile(r"\w+")


def event_records(corpus: str, split: str, data_dir: Path | None) -> list[Record]:
    if data_dir is None or not (path := data_dir / "events" / corpus / f"{split}.jsonl").is_file():
        raise SystemExit(f"Give a --data-dir that holds events/{corpus}/{split}.jsonl.")
    return records(str(path), None)


def word_list(train: list[Record], test: list[Record]) -> Iterator[Record]:
    """Each word takes its commonest training label, which may be none."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for record in train:
        labels = {(span["start"], span["end"]): span["label"] for span in record["spans"]}
        for word in WORD.finditer(record["text"]):
            counts[word[0].lower()][labels.get(word.span())] += 1
    commonest = {word: seen.most_common(1)[0][0] for word, seen in counts.items()}
    for record in test:
        guesses = [(word, commonest.get(word[0].lower())) for word in WORD.finditer(record["text"])]
        spans = [{"start": word.start(), "end": word.end(), "label": label} for word, label in guesses if label]
        yield record | {"spans": spans, "gold": record["spans"]}


if __name__ == "__main__":
    parser = span_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["maven", "phee"])
    args = parser.parse_args()
    for corpus in args.corpora:
        train, test = (event_records(corpus, split, args.data_dir) for split in ("train", "test"))
        baseline = score_predictions(word_list(train, test), task="spans", resamples=0).scores
        rows = [measure(f"{corpus}: {name}", train, test, args, encoder=name) for name in ("syntax", *args.encoders)]
        print(format_table([HEADER, row(f"{corpus}: word list", [baseline]), *rows]), end="\n\n", flush=True)
