"""Bag-level scores for distant supervision, where a fact belongs to an entity pair and not to a sentence."""

from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dataset_scripts import DataError, Record
from hf_adapt.evaluation.counting import gold_answers, name_record
from hf_adapt.evaluation.metrics import ratio
from hf_adapt.evaluation.tables import format_table, points

CUTOFFS = (100, 200, 300)

Bag = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class BagEvaluation:
    """Scores are fractions from 0 to 1; `str()` shows them as points."""

    bags: int
    facts: int  # distinct gold (bag, label), the negative class aside
    candidates: int  # ranked (bag, label); precision at a greater N is taken over these
    precision_at: dict[int, float]
    auc: float
    precision: list[float]  # the curve, with a point wherever recall rises
    recall: list[float]

    @property
    def scores(self) -> dict[str, float]:
        return {f"p@{n}": value for n, value in self.precision_at.items()} | {"auc": self.auc}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        rows = [
            [f"P@{n}" + (f" (of only {self.candidates})" if self.candidates < n else ""), points(value)]
            for n, value in self.precision_at.items()
        ]
        table = format_table([["", "score"], *rows, ["area under the PR curve", points(self.auc)]])
        return f"{table}\n\nBags: {self.bags:,}. Gold facts: {self.facts:,}. Candidates: {self.candidates:,}."


def score_bags(
    predictions: Iterable[Record], negative_label: str | None, cutoffs: Iterable[int] = CUTOFFS
) -> BagEvaluation:
    """Rank every (bag, label) by the label's highest probability among the bag's sentences.

    Ties keep input order for P@N. They enter the curve together, so its area does not depend on that order.
    """
    labels: list[str] = []
    best: dict[Bag, np.ndarray] = {}
    facts: set[tuple[Bag, str]] = set()
    for number, record in enumerate(predictions, 1):
        gold = gold_answers(record, "relations", number)
        facts.update((_bag(record, *pair), label) for pair, label in gold if label != negative_label)
        for relation in record.get("relations") or ():
            probabilities = relation.get("probabilities") or {}
            labels = labels or [label for label in probabilities if label != negative_label]
            if not probabilities or any(label not in probabilities for label in labels):
                raise DataError(
                    f"{name_record(record, number)} lacks the probability of each label, which ranking bags needs.\n"
                    "Predict again and ask for probabilities."
                )
            bag = _bag(record, relation["head"], relation["tail"])
            best[bag] = np.maximum(best.get(bag, -np.inf), [probabilities[label] for label in labels])
    if not facts:
        raise DataError("No entity pair has a gold relation other than the negative class. Scoring needs some.")

    scores = np.ravel(list(best.values()))
    is_fact = np.fromiter(((bag, label) in facts for bag in best for label in labels), bool)
    order = np.argsort(-scores, kind="stable")
    scores, is_fact = scores[order], is_fact[order]
    ranks = np.searchsorted(-scores, np.unique(-scores[is_fact]), side="right")  # where each fact's ties end
    found = np.cumsum(is_fact)[ranks - 1]
    precision, recall = found / ranks, found / len(facts)
    return BagEvaluation(
        bags=len(best.keys() | {bag for bag, _ in facts}),
        facts=len(facts),
        candidates=len(scores),
        precision_at={n: float(ratio(is_fact[:n].sum(), len(is_fact[:n]))) for n in cutoffs},
        auc=float(np.diff(recall, prepend=0) @ precision),
        precision=precision.tolist(),
        recall=recall.tolist(),
    )


def _bag(record: Record, head: int, tail: int) -> Bag:
    first, second = (
        record["text"][entity["start"] : entity["end"]] if entity.get("id") is None else entity["id"]
        for entity in (record["entities"][head], record["entities"][tail])
    )
    return first, second
