"""Predictions -> counts of correct, predicted and gold labels for each document, in one pass."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal

import numpy as np
from scipy import sparse

from dataset_scripts import DataError, Record
from hf_adapt.modeling.relation_pipeline import BEYOND_LIMITS

Task = Literal["text", "relations", "spans"]
Answers = set[tuple[tuple[int, ...], str]]  # (unit, label)

UNTAGGED = "untagged"  # in a prediction that is scored end to end: the gold pairs with an entity that the tagger missed

_LOSSES = {"limits": BEYOND_LIMITS, "tagger": UNTAGGED}
_UNIT_FIELDS = {"relations": ("head", "tail"), "spans": ("start", "end")}
_KINDS = _CORRECT, _PREDICTED, _GOLD = range(3)
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Documents with equal counts share a row, so a million records need only a few rows."""

    labels: list[str]
    rows: sparse.csr_array  # [distinct documents, 3 * labels]: correct, predicted, gold
    repeats: np.ndarray  # how many documents each row stands for
    records: int
    same_units: bool  # every gold unit got a prediction, and no other unit did
    lost: Counter[tuple[str, str]] = field(default_factory=Counter)  # gold pairs never scored, by cause and label

    def totals(self) -> np.ndarray:
        """Counts of the whole input: [3, labels]."""
        return (self.repeats @ self.rows).reshape(len(_KINDS), -1)

    def resample(self, times: int, seed: int) -> Iterator[np.ndarray]:
        """Counts of inputs whose documents are drawn with replacement, in chunks: [3, resamples, labels]."""
        rng, documents = np.random.default_rng(seed), self.repeats.sum()
        step = max(1, _CELLS_AT_ONCE // max(self.rows.shape))
        for done in range(0, times, step):
            draws = rng.multinomial(documents, self.repeats / documents, size=min(step, times - done))
            yield (draws @ self.rows).reshape(len(draws), len(_KINDS), -1).swapaxes(0, 1)


def name_record(record: Record, number: int) -> str:
    """How an error message points at a record."""
    return f"Record {number}" + ("" if record.get("id") is None else f" (id {record['id']!r})")


def gold_answers(record: Record, task: Task, number: int) -> Answers:
    """What the input said, as kept under a prediction's `gold`."""
    return answer_set(record, "gold", task, number)


def answer_set(record: Record, name: str, task: Task, number: int) -> Answers:
    value: Any = record.get(name)
    if task == "text":
        answers: Answers = {((), value)}
    else:
        first, second = _UNIT_FIELDS[task]
        answers = {((unit[first], unit[second]), unit.get("label")) for unit in value or ()}
    if any(label is None for _, label in answers):
        what = "has no" if task == "text" else f"has {task} without a"
        side = "gold" if name == "gold" else "predicted"
        raise DataError(f"{name_record(record, number)} {what} {side} label. Scoring needs labelled data.")
    return answers


def scored_answers(record: Record, task: Task, number: int) -> tuple[Answers, Answers]:
    """Gold and predicted. Where a partial annotation says nothing, a prediction is neither right nor wrong."""
    gold = gold_answers(record, task, number)
    predicted = answer_set(record, "label" if task == "text" else task, task, number)
    if task == "text" or record.get("exhaustive") is not False:
        return gold, predicted
    units = {unit for unit, _ in gold}
    if task == "relations":
        return gold, {answer for answer in predicted if answer[0] in units}
    spans = sorted(units)
    reach = [0, *accumulate((end for _, end in spans), max)]
    return gold, {(unit, label) for unit, label in predicted if reach[bisect_left(spans, (unit[1],))] > unit[0]}


def count_answers(gold: Answers, predicted: Answers) -> Counter[tuple[int, str]]:
    """How many answers there are of each kind (correct, predicted, gold) and label."""
    kinds = {_CORRECT: gold & predicted, _PREDICTED: predicted, _GOLD: gold}
    return Counter((kind, label) for kind, answers in kinds.items() for _, label in answers)


def have_same_units(gold: Answers, predicted: Answers) -> bool:
    return {unit for unit, _ in gold} == {unit for unit, _ in predicted}


def count_predictions(predictions: Iterable[Record], task: Task) -> Tally:
    """Compare sets of (unit, label). A record without a `document` is a document of its own."""
    if task != "text" and task not in _UNIT_FIELDS:
        raise ValueError(f"Unknown task {task!r}. Choose text, relations or spans.")
    distinct: Counter[frozenset] = Counter()
    documents: dict[Hashable, Counter] = defaultdict(Counter)
    lost: Counter[tuple[str, str]] = Counter()
    number, same_units = 0, task != "spans"
    for number, record in enumerate(predictions, 1):
        gold, predicted = scored_answers(record, task, number)
        for cause, name in _LOSSES.items():
            if task == "relations" and record.get(name):
                pairs = set(map(tuple, record[name]))
                lost.update((cause, label) for unit, label in gold if unit in pairs)
        same_units = same_units and have_same_units(gold, predicted)
        counts = count_answers(gold, predicted)
        if record.get("document") is None:
            distinct[frozenset(counts.items())] += 1
        else:
            documents[record["document"]].update(counts)
    distinct.update(frozenset(counts.items()) for counts in documents.values())

    cells = [(row, kind, label, n) for row, counts in enumerate(distinct) for (kind, label), n in counts]
    if not any(kind == _GOLD for _, kind, _, _ in cells):
        problem = f"None of the {number} records has gold {task}" if number else "There are no records"
        raise DataError(f"{problem}. Scoring needs labelled data.")
    labels = sorted({label for _, _, label, _ in cells})
    column = {label: i for i, label in enumerate(labels)}
    row, col, data = zip(*((r, kind * len(labels) + column[label], n) for r, kind, label, n in cells), strict=True)
    rows = sparse.csr_array((data, (row, col)), shape=(len(distinct), len(_KINDS) * len(labels)))
    return Tally(labels, rows, np.array(list(distinct.values())), number, same_units, lost)
