"""Read each of a run's corpora in its role, and encode it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dataset_scripts import DataError, ReadOptions, Record, iter_records
from hf_adapt.data.examples import Examples, encode_labelled, encode_unlabelled
from hf_adapt.data.holdout import follow_originals, hold_out
from hf_adapt.data.tags import entities_as_spans, keep_longest
from hf_adapt.options import ModelOptions
from hf_adapt.tasks import SPANS, TASKS, Task, find_task

ROLES = ("source", "target", "translation", "target_labelled", "target_dev")


def read_role(data: Any, name: str, options: ReadOptions | None = None) -> list[Record]:
    """The records of one role. The target's labels are dropped here, before anything can see them."""
    records = list(iter_records(data, replace(options or ReadOptions(), labels=name != "target")))
    if not records:
        raise DataError(f"The {name} is empty.")
    return records


@dataclass(frozen=True)
class Corpora:
    source: list[Record]
    target: list[Record] | None = None
    translation: list[Record] | None = None
    target_labelled: list[Record] | None = None
    target_dev: list[Record] | None = None
    from_entities: bool = False  # their spans are copies of their entities

    def given(self) -> dict[str, list[Record]]:
        return {role: records for role in ROLES if (records := getattr(self, role))}

    def trained_on(self) -> dict[str, list[Record]]:
        return {name: records for name, records in self.given().items() if name != "target_dev"}

    def labelled(self) -> list[Record]:
        """The records whose labels are trained on."""
        return [*self.source, *(self.translation or ()), *(self.target_labelled or ())]


def choose_task(corpora: Corpora, options: ModelOptions) -> Task:
    return TASKS[options.task] if options.task else find_task(corpora.source)


def with_spans(corpora: Corpora, options: ModelOptions) -> Corpora:
    """The labelled corpora with the spans that a tagger is to learn."""
    if options.task != SPANS.name:
        return corpora
    labelled: dict[str, Any] = {role: records for role, records in corpora.given().items() if role != "target"}
    from_entities = not any(record.get("spans") for record in corpora.source)
    for change in [entities_as_spans] * from_entities + [keep_longest] * (options.overlapping_spans == "longest"):
        labelled = {role: list(map(change, records)) for role, records in labelled.items()}
    return replace(corpora, **labelled, from_entities=from_entities)


@dataclass(frozen=True)
class Split:
    train: Examples
    validation: Examples | None


@dataclass(frozen=True)
class Data:
    source: Split
    target: Examples | None
    translation: Split | None
    target_labelled: Examples | None
    target_dev: Examples | None


def encode_corpora(corpora: Corpora, model: Any, tokenizer: Any, share: float, seed: int) -> Data:
    def split(records: list[Record], name: str, held: np.ndarray) -> Split:
        examples = encode_labelled(model, tokenizer, records, name)
        out = held[examples.encoded.keys[:, 0]]
        if out.all() or not out.any():
            return Split(examples, None)
        return Split(examples.select(~out), examples.select(out))

    held = hold_out(corpora.source, share, seed)
    source = split(corpora.source, "source", held)
    target = translation = labelled = dev = None
    if corpora.target:
        target = encode_unlabelled(model, tokenizer, corpora.target, "target")
    if records := corpora.translation:
        translation = split(records, "translation", follow_originals(records, corpora.source, held))
    if corpora.target_labelled:  # too scarce to hold any out
        labelled = encode_labelled(model, tokenizer, corpora.target_labelled, "labelled target")
    if corpora.target_dev:
        dev = encode_labelled(model, tokenizer, corpora.target_dev, "target dev set")
    return Data(source, target, translation, labelled, dev)
