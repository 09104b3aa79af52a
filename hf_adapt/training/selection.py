"""Early stopping, with the best weights kept in memory."""

from dataclasses import dataclass, field

from torch import Tensor


@dataclass
class Selection:
    patience: int
    start: float  # the share of the fit after which a model may be chosen
    scores: list[float] = field(default_factory=list)
    best: float | None = None
    best_step: int | None = None
    waited: int = 0
    weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def exhausted(self) -> bool:
        return 0 < self.patience <= self.waited

    def consider(self, score: float, step: int, progress: float, weights: dict[str, Tensor]) -> None:
        self.scores.append(score)
        if progress < self.start:
            return
        # A small validation set gives many ties, and of two equal models the longer trained is the safer.
        if self.best is None or score >= self.best:
            self.best, self.best_step, self.waited = score, step, 0
            self.weights = {name: values.to("cpu", copy=True) for name, values in weights.items()}
        else:
            self.waited += 1
