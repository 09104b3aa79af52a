"""Score predictions against their gold labels, with bootstrap intervals and a row for each label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dataset_scripts import Record
from hf_adapt.evaluation.counting import Tally, Task, count_predictions
from hf_adapt.evaluation.metrics import Score, f1, f1_scores, has_semeval_form, ratio, semeval_f1
from hf_adapt.evaluation.tables import format_table, points

CAUSES = {"tagger": "whose entities the tagger missed", "limits": "beyond the limits on candidate pairs"}
TITLES = {"micro_f1": "micro F1", "macro_f1": "macro F1", "semeval_f1": "SemEval-2010 F1"}


@dataclass(frozen=True)
class LabelScores:
    label: str
    precision: float
    recall: float
    f1: float
    correct: int
    predicted: int
    gold: int


@dataclass(frozen=True)
class Gain:
    baseline: float  # the source-only model's score
    gain: float
    interval: tuple[float, float] | None  # 95%, paired; None with a single document


@dataclass(frozen=True)
class Evaluation:
    """Scores are fractions from 0 to 1; `str()` shows them as points."""

    task: Task
    records: int
    negative_label: str | None
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]  # 95%; empty without resamples or with a single document
    per_label: list[LabelScores]  # the negative class has no row
    unknown_labels: dict[str, int]  # gold labels that training lacked, and how often each occurs
    lost: dict[str, int] = field(default_factory=dict)  # true relations that were never scored, by one of `CAUSES`
    gains: dict[str, Gain] = field(default_factory=dict)  # over the source-only model, if one lies beside this one

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        bounds = {name: f"{points(low)} to {points(high)}" for name, (low, high) in self.intervals.items()}
        overall = [["", "score", "95% interval" if bounds else ""]]
        overall += [[TITLES.get(name, name), points(x), bounds.get(name, "")] for name, x in self.scores.items()]
        by_label = [["label", "precision", "recall", "F1", "predicted", "gold"]]
        by_label += [
            [row.label, *map(points, (row.precision, row.recall, row.f1)), str(row.predicted), str(row.gold)]
            for row in self.per_label
        ]
        notes = [f"Records: {self.records:,}."]
        if self.negative_label is not None:
            notes.append(f"Precision, recall and F1 leave out the negative class, {self.negative_label!r}.")
        if self.unknown_labels:
            listed = ", ".join(f"{label!r} ({count})" for label, count in self.unknown_labels.items())
            notes.append(f"Labels that training lacked, counted as errors: {listed}.")
        total = sum(row.gold for row in self.per_label)
        for cause, count in self.lost.items():
            notes.append(f"True relations {CAUSES[cause]}, counted as misses: {count:,} of {total:,}.")
        return "\n\n".join([format_table(overall), format_table(by_label), "\n".join(notes), *self._comparison()])

    def _comparison(self) -> list[str]:
        if not self.gains:
            return []
        rows = [["", "source-only", "gain", "95% interval"]]
        for name, each in self.gains.items():
            bounds = " to ".join(f"{100 * bound:+.2f}" for bound in each.interval or ())
            rows.append([TITLES[name], points(each.baseline), f"{100 * each.gain:+.2f}", bounds])
        low, high = self.gains["micro_f1"].interval or (0, 0)
        verdict = "These records cannot show whether adapting helped. More of them would narrow the interval."
        if low > 0:
            verdict = "On these records, adapting helped."
        elif high < 0:
            verdict = "On these records, adapting harmed. If they are from the target, use the model in source-only/."
        return [format_table(rows), verdict]


def score_predictions(
    predictions: Iterable[Record],
    *,
    task: Task,
    negative_label: str | None = None,
    known_labels: Iterable[str] | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Evaluation:
    """Score predictions in one pass, against what each holds under `gold`.

    `negative_label` counts towards accuracy only. `known_labels` are the labels that the model was trained on.
    """
    if resamples < 0:
        raise ValueError(f"resamples is {resamples}. Give a positive number, or 0 for no intervals.")
    tally = count_predictions(predictions, task)
    totals = tally.totals()
    per_label = [
        LabelScores(label, float(ratio(c, p)), float(ratio(c, g)), float(f1(c, p, g)), c, p, g)
        for label, (c, p, g) in zip(tally.labels, totals.T.tolist(), strict=True)
        if label != negative_label
    ]
    known = set(tally.labels if known_labels is None else known_labels)
    lost: Counter[str] = Counter()
    for (cause, label), count in sorted(tally.lost.items()):
        if label != negative_label:
            lost[cause] += count
    return Evaluation(
        task=task,
        records=tally.records,
        negative_label=negative_label,
        scores={name: float(score) for name, score in scores_from_counts(tally, totals, negative_label).items()},
        intervals=_intervals(tally, negative_label, resamples, seed),
        per_label=per_label,
        unknown_labels={row.label: row.gold for row in per_label if row.gold and row.label not in known},
        lost=dict(lost),
    )


def scores_from_counts(tally: Tally, counts: np.ndarray, negative_label: str | None) -> dict[str, Score]:
    """`counts` is [3, labels] or [3, resamples, labels]."""
    positive = counts[..., [label != negative_label for label in tally.labels]]
    micro, macro = f1_scores(*positive)
    correct, predicted, gold = positive.sum(-1)
    scores = {
        "micro_f1": micro,
        "macro_f1": macro,
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, gold),
    }
    if tally.same_units:
        scores["accuracy"] = ratio(*counts[:2].sum(-1))
    if has_semeval_form(tally.labels):
        scores["semeval_f1"] = semeval_f1(tally.labels, *counts)
    return scores


def _intervals(tally: Tally, negative_label: str | None, resamples: int, seed: int) -> dict[str, tuple[float, float]]:
    # Resampling one document would give an interval of width 0, which reads as certainty.
    if not resamples or tally.repeats.sum() < 2:
        return {}
    chunks = [scores_from_counts(tally, counts, negative_label) for counts in tally.resample(resamples, seed)]
    return {
        name: tuple(np.percentile(np.concatenate([chunk[name] for chunk in chunks]), [2.5, 97.5]).tolist())
        for name in chunks[0]
    }
