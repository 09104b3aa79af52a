"""Train each paper's system once on a public corpus, and keep the runs' cards in model_cards/."""

import shutil
from pathlib import Path
from typing import Any

from common import DOMAINS, ENGLISH, MULTILINGUAL, benchmark_parser, commonest_labels, cut, records
from triggers import event_records

import hf_adapt

CARDS = Path(__file__).parent.parent / "model_cards"


def gan(data_dir: Path | None) -> dict[str, Any]:
    return {
        "method": "gan",
        "source": f"crossre:english/{DOMAINS}:train+dev",
        "translation": f"crossre:chinese/{DOMAINS}:train+dev",
        "test": f"crossre:chinese/{DOMAINS}:test",
        "encoder": "cnn",
        "embeddings": MULTILINGUAL,
        "source_domain": "CrossRE (Bassignana and Plank 2022)",
        "target_domain": "its machine translation (Bassignana et al. 2023)",
        "target_language": "zh",
    }


def mapda(data_dir: Path | None) -> dict[str, Any]:
    politics = records("crossre:politics:train+dev", data_dir)
    present = commonest_labels(politics, 4)
    return {
        "method": "mapda",
        "source": "crossre:science:train+dev",
        "target": cut(politics, present),
        "test": cut(records("crossre:politics:test", data_dir), present),
        "encoder": "cnn",
        "embeddings": ENGLISH,
        "source_domain": "CrossRE science (Bassignana and Plank 2022)",
        "target_domain": "CrossRE politics, cut to its four commonest labels",
    }


def keyword_weights(data_dir: Path | None) -> dict[str, Any]:
    kitchen = records("amazon:kitchen/raw:train", data_dir)
    return {
        "method": "keyword-weights",
        "source": "amazon:books/raw:train",
        "target": kitchen[::2],
        "test": kitchen[1::2],
        "encoder": "bow",
        "classifier": "svm",
        "source_domain": "Amazon book reviews (Blitzer et al. 2007)",
        "target_domain": "Amazon kitchen reviews",
    }


def opinion_targets(data_dir: Path | None) -> dict[str, Any]:
    return {
        "source": "semeval2016:en:train",
        "test": "semeval2016:en:test",
        "encoder": "syntax",
        "source_domain": "SemEval-2016 restaurant reviews (Pontiki et al. 2016)",
        "target_domain": "the same",
    }


def events(data_dir: Path | None) -> dict[str, Any]:
    return {
        "source": event_records("phee", "train", data_dir),
        "test": event_records("phee", "test", data_dir),
        "encoder": "syntax",
        "source_domain": "PHEE medical case reports (Sun et al. 2022)",
        "target_domain": "the same",
    }


runs = {run.__name__.replace("_", "-"): run for run in (gan, mapda, keyword_weights, opinion_targets, events)}
parser = benchmark_parser(__doc__, [0])
parser.add_argument("--cards", nargs="+", choices=runs, default=list(runs), help="the ones to make (default: all)")
args = parser.parse_args()
CARDS.mkdir(exist_ok=True)
for name in args.cards:
    shared = {"source_language": "en", "target_language": "en", "seed": args.seeds[0], "overwrite_output_dir": True}
    reading = hf_adapt.ReadOptions(data_dir=args.data_dir)
    print(hf_adapt.adapt(output_dir=args.output_dir / name, read_options=reading, **shared | runs[name](args.data_dir)))
    shutil.copyfile(args.output_dir / name / "README.md", CARDS / f"{name}.md")
