"""Train each paper's system once on a public corpus, and keep the runs' cards in model_cards/."""

import shutil
from pathlib import Path
from typing import Any

from common import DOMAINS, ENGLISH, MULTILINGUAL, benchmark_parser, commonest_labels, cut, records

import hf_adapt

CARDS = Path(__file__).parent.parent / "model_cards"

args = benchmark_parser(__doc__, [0]).parse_args()
politics = records("crossre:politics:train+dev", args.data_dir)
present = commonest_labels(politics, 4)
kitchen = records("amazon:kitchen/raw:train", args.data_dir)
runs: dict[str, dict[str, Any]] = {
    "gan": {
        "source": f"crossre:english/{DOMAINS}:train+dev",
        "translation": f"crossre:chinese/{DOMAINS}:train+dev",
        "test": f"crossre:chinese/{DOMAINS}:test",
        "encoder": "cnn",
        "embeddings": MULTILINGUAL,
        "source_domain": "CrossRE (Bassignana and Plank 2022)",
        "target_domain": "its machine translation (Bassignana et al. 2023)",
        "target_language": "zh",
    },
    "mapda": {
        "source": "crossre:science:train+dev",
        "target": cut(politics, present),
        "test": cut(records("crossre:politics:test", args.data_dir), present),
        "encoder": "cnn",
        "embeddings": ENGLISH,
        "source_domain": "CrossRE science (Bassignana and Plank 2022)",
        "target_domain": "CrossRE politics, cut to its four commonest labels",
    },
    "keyword-weights": {
        "source": "amazon:books/raw:train",
        "target": kitchen[::2],
        "test": kitchen[1::2],
        "encoder": "bow",
        "classifier": "svm",
        "source_domain": "Amazon book reviews (Blitzer et al. 2007)",
        "target_domain": "Amazon kitchen reviews",
    },
}
CARDS.mkdir(exist_ok=True)
for method, options in runs.items():
    shared = {"source_language": "en", "target_language": "en", "seed": args.seeds[0], "overwrite_output_dir": True}
    reading = hf_adapt.ReadOptions(data_dir=args.data_dir)
    print(hf_adapt.adapt(method=method, output_dir=args.output_dir / method, read_options=reading, **shared | options))
    shutil.copyfile(args.output_dir / method / "README.md", CARDS / f"{method}.md")
