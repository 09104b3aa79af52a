"""Amazon sentiment on 5,000 counted features: the tables of Bai et al. (2018) beside ours, and our recipe.

--data-dir holds a folder for each domain, with negative.review, positive.review and unlabeled.review, the test set.
The only target data is the target's 2,000 training reviews, without their labels.
"""

import random
from functools import cache
from itertools import permutations
from statistics import fmean
from typing import Any

from common import benchmark_parser, records

import hf_adapt
from dataset_scripts import Record
from hf_adapt.evaluation.tables import format_table, points

DOMAINS = {"B": "books", "D": "dvd", "E": "electronics", "K": "kitchen"}
PAIRS = ["".join(pair) for pair in permutations(DOMAINS, 2)]
RECIPE = "term-scaling+self-training"
SVM = {"classifier": "svm", "linear_c": 0.1}
PERCEPTRON = {"classifier": "perceptron", "num_train_epochs": 50}

# The paper's accuracies, in the order of the pairs. Its 84.5 for source-only on BK looks like a misprint.
TABLE_1 = {
    "target-trained": [82.2, 85.2, 87.8, 83.1, 85.2, 87.8, 83.1, 82.2, 87.8, 83.1, 82.2, 85.2],
    "source-only": [80.6, 76.1, 84.5, 76.2, 76.1, 79.5, 71.2, 72.2, 84.9, 71.3, 74.0, 84.2],
    "ulsif": [80.6, 75.6, 77.8, 73.3, 74.8, 77.3, 71.4, 70.8, 85.4, 70.7, 73.3, 84.7],
    "naive-bayes": [81.1, 75.5, 77.9, 74.5, 75.3, 78.2, 72.3, 72.3, 85.7, 71.4, 72.3, 85.2],
    "keyword-weights": [80.9, 76.5, 78.5, 74.1, 75.8, 78.9, 71.9, 71.4, 85.5, 71.5, 73.6, 84.5],
}
TABLE_3_PAIRS = ["BE", "DB", "EK", "KD"]
TABLE_3 = {
    "source-only": [76.1, 76.2, 84.9, 74.0],
    "coral": [76.3, 78.3, 83.6, 73.9],
    "keyword-weights": [76.0, 75.6, 84.9, 74.3],
    "scl": [75.7, 73.2, 85.2, 73.2],
    "keyword-weights+scl": [75.6, 73.3, 85.3, 73.3],
}
TABLE_4 = {"source-only": [76.18], "autoencoder": [76.67], "keyword-weights+autoencoder": [76.97]}

parser = benchmark_parser(__doc__, [0])
parser.add_argument("--only", choices=["paper", "recipe"])
args = parser.parse_args()


@cache
def reviews(domain: str, split: str, positive: float | None = None) -> list[Record]:
    """With `positive`, the rarer class is thinned until that is the share of positive reviews."""
    data = records(f"amazon:{DOMAINS[domain]}:{split}", args.data_dir)
    if positive is None:
        return data
    common = [record for record in data if (record["label"] == "positive") == (positive > 0.5)]
    rare = [record for record in data if (record["label"] == "positive") != (positive > 0.5)]
    return common + random.Random(0).sample(rare, round(len(common) * (1 / max(positive, 1 - positive) - 1)))


def run(name: str, pair: str, methods: Any, positive: float | None = None, **options: Any) -> hf_adapt.Comparison:
    return hf_adapt.compare(
        reviews(pair[0], "train"),
        reviews(pair[1], "train", positive),
        test=reviews(pair[1], "test", positive),
        methods=methods,
        encoder="bow",
        validation_share=0,  # the paper trains on all 2,000
        seeds=args.seeds,
        output_dir=args.output_dir / f"{name}-{pair}",
        **options,
    )


def show_beside(title: str, name: str, pairs: list[str], paper: dict[str, list[float]], options: dict) -> None:
    found = [run(name, pair, list(paper), **options).rows for pair in pairs]
    columns = {method: [100 * rows[method].means["accuracy"] for rows in found] for method in paper}
    table = [["", *paper]]
    table += [[pair, *(f"{columns[m][i]:.1f} ({paper[m][i]:.1f})" for m in paper)] for i, pair in enumerate(pairs)]
    table.append(["mean", *(f"{fmean(columns[m]):.1f} ({fmean(paper[m]):.1f})" for m in paper)])
    print(f"{title}: accuracy, with the paper's in brackets\n{format_table(table)}\n", flush=True)


def show_recipe(positive: float | None) -> None:
    methods = {"source-only": SVM, "logistic": {"method": "source-only"}, RECIPE: {}, "target-trained": SVM}
    found = [run(f"recipe-{positive or 'whole'}", pair, methods, positive).rows for pair in PAIRS]

    def cell(name: str, among: list[dict]) -> str:
        return " / ".join(
            points(fmean(rows[name].means[score] for rows in among)) for score in ("accuracy", "macro_f1")
        )

    table = [["", *methods]] + [
        [pair, *(cell(m, [rows]) for m in methods)] for pair, rows in zip(PAIRS, found, strict=True)
    ]
    table.append(["mean", *(cell(name, found) for name in methods)])
    slowest = max(rows[RECIPE].seconds or 0 for rows in found)
    title = f"The target {positive:.0%} positive" if positive else "The whole target"
    print(f"{title}: accuracy / macro F1; the recipe's slowest pair took {slowest:.1f} s", flush=True)
    print(format_table(table), end="\n\n", flush=True)


if args.only != "recipe":
    show_beside("Table 1, SVM", "svm", PAIRS, TABLE_1, SVM)
    show_beside("Table 3, SVM", "svm", TABLE_3_PAIRS, TABLE_3, SVM)
    show_beside("Table 4, perceptron", "perceptron", ["BE"], TABLE_4, PERCEPTRON)
if args.only != "paper":
    for share in (None, 0.8, 0.2):
        show_recipe(share)
