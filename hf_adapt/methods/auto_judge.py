"""The evidence for each of `auto`'s candidates, and the verdict."""

from typing import Any

import numpy as np

from hf_adapt.data.examples import Examples
from hf_adapt.data.unit_scores import score_units
from hf_adapt.methods.fit import Context, Fit
from hf_adapt.methods.self_training import Belief
from hf_adapt.shift.evidence import ReverseValidation, agreement, guesses_of
from hf_adapt.shift.label_mix import guessed_mix
from hf_adapt.shift.words import Words
from hf_adapt.verdict import BASELINE, Candidate, Diagnosis, Verdict

DEV, SOURCE, TRANSLATIONS = "target dev set", "held-out source", "held-out translations"
REVERSE, AGREEMENT, DRIFT = "reverse validation", "agreement with source-only", "drift from the estimated mix"


class Judge:
    """Candidates come in order of their promise, so the last one to pass is kept."""

    def __init__(self, context: Context, fit: Fit, baseline: Any, words: Words | None) -> None:
        self.context, self.fit, self.baseline, self.words = context, fit, baseline, words
        self.candidates = [Candidate(BASELINE, "the baseline", self.on_source(baseline) | self._on_dev(baseline))]
        self.best, self.model, self.reason = self.candidates[0], baseline, ""
        self.reverse: Any = None
        self.guesses: Any = None

    def on_source(self, model: Any) -> dict[str, float]:
        return self._score(SOURCE, model, self.context.data.source.validation)

    def pass_over(self, name: str, reason: str) -> None:
        self.candidates.append(Candidate(name, f"not tried: {reason}"))

    def weigh_translated(self, name: str, model: Any) -> bool:
        held = self.context.data.translation and self.context.data.translation.validation
        self.candidates[0].evidence |= self._score(TRANSLATIONS, self.baseline, held)
        evidence = self.on_source(model) | self._score(TRANSLATIONS, model, held) | self._on_dev(model)
        fault = None
        if evidence.get(TRANSLATIONS, 1) < self.best.evidence.get(TRANSLATIONS, 0) - self._error(held):
            fault = "it does worse on the held-out translations"
        return self._consider(Candidate(name, "", evidence), model, fault, "It learned from the translations too.")

    def weigh(self, name: str, model: Any, probabilities: np.ndarray, evidence: dict, belief: Belief) -> None:
        config, target, first = model.config, self.context.target, self.candidates[0].evidence
        if self.guesses is None:
            self.guesses = guesses_of(belief.probabilities, self.baseline.config)
            self.reverse = ReverseValidation(self.fit.source, target, config)
            first[REVERSE] = self.reverse(self.guesses, config)
            first[DRIFT] = float(
                np.abs(guessed_mix(belief.probabilities, self.baseline.config) - belief.mix.target).sum() / 2
            )
        evidence = evidence | self._on_dev(model)
        evidence[REVERSE] = self.reverse(guesses_of(probabilities, config), config)
        evidence[DRIFT] = float(np.abs(guessed_mix(probabilities, config) - belief.mix.target).sum() / 2)
        evidence[AGREEMENT] = agreement(probabilities, self.guesses, target, config)
        self._consider(Candidate(name, "", evidence), model, None, "")

    def decide(self, diagnosis: Diagnosis | None, skipped: dict[str, str]) -> Any:
        for name, reason in skipped.items():
            self.pass_over(name, reason)
        if self.best.name == BASELINE:
            causes: dict[str, list[str]] = {}
            for each in self.candidates[1:]:
                causes.setdefault(each.outcome, []).append(each.name)
            self.reason = " ".join(f"{' and '.join(names).capitalize()}: {cause}." for cause, names in causes.items())
        self.best.outcome = "kept"
        outcome = self.context.outcome
        outcome.verdict = Verdict(self.best.name, self.reason, diagnosis, self.candidates)
        outcome.baseline = self.baseline if outcome.verdict.adapted else None
        return self.model

    def _consider(self, candidate: Candidate, model: Any, fault: str | None, reason: str) -> bool:
        if DEV in candidate.evidence:
            gain = candidate.evidence[DEV] - self.candidates[0].evidence[DEV]
            fault = (
                None if candidate.evidence[DEV] > self.best.evidence[DEV] else "it is no better on the target dev set"
            )
            reason = f"It is {100 * gain:.1f} points above source-only on the target dev set, which also chose it."
        self.candidates.append(candidate)
        if fault:
            candidate.outcome = f"rejected, since {fault}"
        else:
            self.best.outcome = self.best.outcome or "passed, but a later candidate did too"
            self.best, self.model, self.reason = candidate, model, reason
        return not fault

    def _on_dev(self, model: Any) -> dict[str, float]:
        return self._score(DEV, model, self.context.data.target_dev)

    def _score(self, name: str, model: Any, examples: Examples | None) -> dict[str, float]:
        if examples is None:
            return {}
        probabilities = self.context.predict(model, examples)
        return {name: score_units(probabilities, examples, model.config, model.config.threshold)["micro_f1"]}

    @staticmethod
    def _error(examples: Examples | None) -> float:
        """About the standard error of a difference between two scores on these examples."""
        return 0.5 / np.sqrt(len(np.unique(examples.encoded.keys[:, 0]))) if examples else 1.0
