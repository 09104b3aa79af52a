"""The target's mix of labels: reading or estimating it, and shifting a model's logits to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from hf_adapt.data.examples import Examples
from hf_adapt.modeling.configuration import RelationConfig, SpanConfig
from hf_adapt.modeling.inference import decide
from hf_adapt.modeling.span_decoding import type_probabilities
from hf_adapt.shift.words import Words

GIVEN, OWN_GUESSES = "given", "the source-only model's guesses"
BOTH_AGREE = f"{OWN_GUESSES}, which a bag-of-words model confirms"
CLEAR_CHANGE = 0.1  # of a mix, as the share of units that change class; estimates err by nearly as much
CONFIRMED, DISCORD, NUDGE = 0.35, 0.2, 0.045  # see `reconcile` and `beside_network`
EM_STEPS = 4  # run to its end, EM feeds on the model's own errors
FREELY, WARILY = 4.0, 1.5  # how far the rate of spans may move from what the source-only model finds
ABOUT_RIGHT = 1.3  # estimates of the rate err by nearly as much
FEW_SPANS = 0.55  # of the source's rate


@dataclass(frozen=True)
class Mix:
    """Shares of units by label. For spans they are shares of tokens by type, the first being no span."""

    source: np.ndarray
    target: np.ndarray
    basis: str
    doubt: str | None = None  # why guesses that follow it could do harm


def by_class(probabilities: np.ndarray, config: Any) -> tuple[np.ndarray, int | None]:
    """The probabilities of the classes that a `Mix` counts, and the negative class."""
    if isinstance(config, SpanConfig):
        return type_probabilities(probabilities, config), 0
    return probabilities, config.negative_id


def labelled_mix(examples: Examples, config: Any) -> np.ndarray:
    counts = np.bincount(examples.labels[:, 0], minlength=config.num_labels)[None] + 0.5
    return by_class(counts / counts.sum(), config)[0][0]


def guessed_mix(probabilities: np.ndarray, config: Any) -> np.ndarray:
    scores, negative = by_class(probabilities, config)
    counts = np.bincount(decide(scores, negative, config.threshold), minlength=scores.shape[1]) + 0.5
    return counts / counts.sum()


def read_prior(prior: Any, config: Any) -> np.ndarray:
    """A number for each of the config's classes, from a mapping or from text such as `good=80,bad=20`."""
    spans, example = isinstance(config, SpanConfig), f"{config.classes[0]}=0.8"
    if not isinstance(prior, Mapping):
        text, prior = str(prior), {}
        while "=" in text:  # a label may hold commas, as SemEval's do
            label, _, text = text.partition("=")
            prior[label.strip(" ,")], _, text = text.partition(",")
        if text.strip(" ,") or not prior:
            raise ValueError(f"target_prior cannot be read at {text!r}. Write LABEL=NUMBER,..., as in {example}.")
    values = dict.fromkeys(config.classes, 0.0)
    for label, number in prior.items():
        if str(label) not in values:
            raise ValueError(f"target_prior names {label!r}, but the labels are {', '.join(values)}.")
        try:
            values[str(label)] = float(str(number).strip(" %"))
        except ValueError:
            raise ValueError(f"target_prior gives {label} {number!r}. Give a number, as in {example}.") from None
    numbers = np.array(list(values.values()))
    if not ((numbers >= 0).all() and 0 < numbers.sum() < np.inf):
        raise ValueError("target_prior needs numbers from 0 up, and one above 0.")
    if not spans and len(prior) < len(values) and not np.isclose(numbers.sum(), [1, 100], rtol=0.02).any():
        raise ValueError("target_prior leaves out labels, which count as absent, so it must add up to 1 or to 100.")
    if config.searches and not spans and not numbers[config.negative_id]:
        raise ValueError(f"target_prior needs the share of {config.negative_label} too, since all pairs are searched.")
    return numbers if spans else numbers / numbers.sum()


def spans_per_token(examples: Examples, config: Any) -> np.ndarray:
    """By type, how many spans one token inside a span stands for."""
    tags = np.bincount(examples.labels[:, 0], minlength=config.num_labels)[None] + 0.5
    begins = np.array([tag.startswith("B-") for tag in config.labels])
    return (type_probabilities(tags * begins, config) / type_probabilities(tags, config))[0, 1:]


def tokens_per_record(examples: Examples) -> float:
    return len(examples) / len(np.unique(examples.encoded.keys[:, 0]))


def given_mix(prior: Any, source: Examples, target: Examples, config: Any) -> Mix:
    shares = read_prior(prior, config)
    if isinstance(config, SpanConfig):
        shares = shares / spans_per_token(source, config) / tokens_per_record(target)
        if shares.sum() >= 1:
            raise ValueError("target_prior counts spans a record, and the target's records are too short for so many.")
        shares = np.append(1 - shares.sum(), shares)
    shares = shares + 1e-4
    return Mix(labelled_mix(source, config), shares / shares.sum(), GIVEN)


def estimate_shares(held_guesses: np.ndarray, held_labels: np.ndarray, guesses: np.ndarray, prior: np.ndarray) -> Any:
    """Black-box shift estimation (Lipton et al. 2018), pulled to the source's mix where the evidence is thin."""
    identity = np.eye(len(prior))
    confusion = identity[held_guesses].T @ identity[held_labels] + 1e-6 * identity  # for a class with no held-out unit
    pull = np.sqrt(0.01 + 30 / len(guesses))
    system = np.vstack([confusion / confusion.sum(0), pull * identity])
    shares = nnls(system, np.append(identity[guesses].mean(0), pull * prior))[0] + 1e-3
    return shares / shares.sum()


def _confirmed(mix: Mix, own: np.ndarray) -> float:
    """How much of the change that a model's `own` guesses claim is also in the estimate; 0 unless both see one."""
    if min(distance(own, mix.source), distance(mix.target, mix.source)) <= CLEAR_CHANGE:
        return 0.0
    claimed = own - mix.source
    return (mix.target - mix.source) @ claimed / (claimed @ claimed)


def reconcile(mix: Mix, own: np.ndarray) -> Mix:
    """Join a bag-of-words estimate with the mix of another model's `own` guesses.

    Either understates a change of mix, since it errs more in the target than in the source, and the model's bias can
    feign one. So a change counts in full where the bag confirms a fair part of it, and as bias where it is small.
    """
    if CONFIRMED <= _confirmed(mix, own) < 1:
        return replace(mix, target=own, basis=BOTH_AGREE)
    if distance(own, mix.target) > DISCORD and distance(own, mix.source) > distance(mix.target, mix.source):
        return Mix(mix.source, own, OWN_GUESSES, "two estimates of the target's mix of labels contradict each other")
    return mix


def beside_network(mix: Mix, probabilities: np.ndarray, own: np.ndarray) -> Mix:
    """A network reads better than a bag of words, which therefore only confirms its estimate or nudges it."""
    if _confirmed(mix, own) < CONFIRMED or distance(own, mix.source) < CLEAR_CHANGE + NUDGE:
        return replace(
            mix, target=own + (mix.target - own) * NUDGE / max(distance(own, mix.target), NUDGE), basis=OWN_GUESSES
        )
    shares = mix.source
    for _ in range(EM_STEPS):
        shares = shifted(probabilities, np.log(shares / mix.source + 1e-9)).mean(0)
    return replace(mix, target=shares, basis=BOTH_AGREE)


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """The share of units that would change class."""
    return float(np.abs(first - second).sum() / 2)


def estimate_span_mix(probabilities: np.ndarray, source: Examples, target: Examples, words: Words, config: Any) -> Mix:
    """The source's rate of spans, corrected for how many target records seem to have one, and near the model's."""
    known, guessed = labelled_mix(source, config), guessed_mix(probabilities, config)
    holds = np.zeros(len(source.records), bool)
    holds[source.encoded.keys[source.labels[:, 0] != config.negative_id, 0]] = True
    # Longer records may have more spans or just more other words. The lower rate is the safer.
    rate, found = (1 - known[0]) * min(1, tokens_per_record(source) / tokens_per_record(target)), 1 - guessed[0]
    change, most, basis = found / rate, WARILY, f"the source's rate of spans and {OWN_GUESSES}"
    if words.same_language:
        if (share := words.target_share(holds)) is None:
            doubt = "nothing but the tagger itself tells how many spans the target has, so it could feed on its errors"
            return Mix(known, guessed, OWN_GUESSES, doubt)
        change, basis = share / holds[words.source_records].mean(), "the words that both domains share"
        rate, most = rate * change, FREELY if len(known) == 2 else WARILY  # a new span's type may be new too
    if change < FEW_SPANS:
        doubt = "the target seems to have far fewer spans than the source, so that most guesses could be false alarms"
        return Mix(known, guessed, OWN_GUESSES, doubt)
    if 1 / ABOUT_RIGHT < rate / found < ABOUT_RIGHT:
        return Mix(
            known, guessed, OWN_GUESSES, "the source-only model finds about as many spans as the target should have"
        )
    # In its own language a tagger errs by missing. In another it may take any strange word for a span.
    rate = min(np.clip(rate, found if words.same_language else found / FREELY, found * most), 0.95)
    return Mix(known, np.append(1 - rate, rate * guessed[1:] / found), basis)


def rate_offset(probabilities: np.ndarray, negative: int, threshold: float | None, rate: float) -> float:
    """What to add to the negative class's logit, so that `rate` of the units get another class."""
    others = np.delete(probabilities, negative, axis=1)
    room = others.max(1) if threshold is None else others.max(1) / threshold - others.sum(1)
    return float(np.quantile(np.log(room.clip(1e-12) / probabilities[:, negative].clip(1e-12)), 1 - rate).clip(-12, 12))


def shifted(probabilities: np.ndarray, shift: np.ndarray) -> np.ndarray:
    scaled = probabilities * np.exp(shift).astype(np.float32) + 1e-30
    return scaled / scaled.sum(1, keepdims=True)


def shift_towards(probabilities: np.ndarray, mix: Mix, config: Any) -> np.ndarray:
    """[K], to be added to the logits of the model that gave the target these probabilities."""
    scores, negative = by_class(probabilities, config)
    spans, shift = isinstance(config, SpanConfig), np.zeros(scores.shape[1])
    changed = distance(mix.target, mix.source) > CLEAR_CHANGE
    understated = (mix.target - scores.mean(0)) @ (mix.target - mix.source) > 0
    if mix.basis == OWN_GUESSES:
        if isinstance(config, RelationConfig):  # only down: a rare label's many guesses are mostly noise
            positive = np.arange(len(shift)) != negative
            ratio = (mix.target / mix.target[positive].sum()) / (mix.source / mix.source[positive].sum())
            shift = np.log(ratio.clip(max=1)) * positive
    elif mix.basis == GIVEN or (changed and understated and not spans):
        for _ in range(50):
            shift += np.log(mix.target / shifted(scores, shift).mean(0))
    if negative is not None and (spans or shift.any()):
        shift[negative] += rate_offset(shifted(scores, shift), negative, config.threshold, 1 - mix.target[negative])
    return shift[config.tag_types] if spans else shift
