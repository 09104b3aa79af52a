"""A simulation's results: F1 against labels for each strategy, as a table and a picture."""

from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from matplotlib import rc_context
from matplotlib.figure import Figure

from hf_adapt.evaluation.plots import STYLE
from hf_adapt.evaluation.tables import format_table, points


@dataclass(frozen=True)
class Step:
    """One strategy and seed, at one budget."""

    strategy: str
    seed: int
    budget: int
    labelled: list[int]  # places in the pool, in the order of their suggestion
    words: int  # in those records
    answers: int  # their spans, relations or labels
    f1: float  # micro, from 0 to 1


@dataclass(frozen=True)
class Simulation:
    steps: list[Step]

    def curves(self) -> dict[str, dict[int, list[Step]]]:
        """The seeds' steps, by strategy and budget."""
        curves: dict[str, dict[int, list[Step]]] = {}
        for step in self.steps:
            curves.setdefault(step.strategy, {}).setdefault(step.budget, []).append(step)
        return curves

    def __str__(self) -> str:
        rows = [["strategy", "records", "words", "answers", "micro F1", "by seed"]]
        for strategy, curve in self.curves().items():
            for steps in curve.values():
                costs = zip(*((len(step.labelled), step.words, step.answers) for step in steps), strict=True)
                scores = [step.f1 for step in steps]
                cells = [*(f"{mean(cost):,.0f}" for cost in costs), points(mean(scores))]
                rows.append([strategy, *cells, " ".join(map(points, scores))])
        return format_table(rows)

    def plot(self, path: str | Path) -> None:
        with rc_context(STYLE):
            figure = Figure(figsize=(9, 4.4), layout="constrained")
            by_records, by_words = figure.subplots(1, 2, sharey=True)
            by_records.set(xlabel="Records labelled", ylabel="Micro F1 (points)")
            by_words.set(xlabel="Words labelled")
            for strategy, curve in self.curves().items():
                scores = [[100 * step.f1 for step in steps] for steps in curve.values()]
                records = [mean(len(step.labelled) for step in steps) for steps in curve.values()]
                words = [mean(step.words for step in steps) for steps in curve.values()]
                for axes, costs in (by_records, records), (by_words, words):
                    line = axes.plot(costs, list(map(mean, scores)), marker="o", label=strategy)[0]
                    band = list(map(min, scores)), list(map(max, scores))
                    axes.fill_between(costs, *band, color=line.get_color(), alpha=0.15, linewidth=0)
                    axes.grid(alpha=0.3)
            by_records.legend(frameon=False)
            figure.suptitle("Lines: means. Bands: from the lowest seed to the highest.", fontsize="medium")
            figure.savefig(path, dpi=150)
