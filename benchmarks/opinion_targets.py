"""SemEval-2016 task 5, slot 2, in English: the feature sets of Falk et al. (2016) beside the default."""

import argparse
from statistics import mean, stdev
from typing import Any

from common import benchmark_parser, records

import hf_adapt
from dataset_scripts import Record
from hf_adapt.evaluation.tables import format_table, points

HEADER = ["system", "precision", "recall", "F1", "sd of F1"]
SUBMITTED = "vector directed sentiment"
ABLATION = ("token", "token combined", "vector", "vector combined", "vector undirected", "vector directed", SUBMITTED)


def span_parser(description: str | None) -> argparse.ArgumentParser:
    parser = benchmark_parser(description, [0, 1, 2])
    parser.add_argument("--encoders", nargs="*", default=[], help="also train these: cnn, bilstm or Hub ids")
    return parser


def row(name: str, scores: list[dict[str, float]]) -> list[str]:
    means = [points(mean(each[metric] for each in scores)) for metric in ("precision", "recall", "micro_f1")]
    return [name, *means, points(stdev(each["micro_f1"] for each in scores)) if len(scores) > 1 else ""]


def measure(name: str, train: list[Record], test: list[Record], args: Any, **options: Any) -> list[str]:
    """The mean test scores over the seeds."""
    folder = args.output_dir / name.replace("/", "--").replace(" ", "-").replace(":", "")
    runs = (
        hf_adapt.adapt(train, test=test, output_dir=folder / str(seed), seed=seed, overwrite_output_dir=True, **options)
        for seed in args.seeds
    )
    return row(name, [run.scores["target test set"] for run in runs])


if __name__ == "__main__":
    args = span_parser(__doc__).parse_args()
    train, test = (records(f"semeval2016:en:{split}", args.data_dir) for split in ("train", "test"))
    paper: dict[str, Any] = {"encoder": "syntax", "syntax_phrases": "compounds"}
    systems = {f"paper: {features}": paper | {"syntax_features": features} for features in ABLATION}
    systems |= {"default features with compounds": paper, "default": {"encoder": "syntax"}}
    systems |= {encoder: {"encoder": encoder} for encoder in args.encoders}
    print(format_table([HEADER, *(measure(name, train, test, args, **options) for name, options in systems.items())]))
    print(f"\nThe paper submitted {SUBMITTED}, and reports an F1 of 56.8.")
