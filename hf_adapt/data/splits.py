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


def part_corpora(corpora: Corpora, share: float, seed: int) -> dict[str, np.ndarray]:
    """For the source and its translation, a mask of the records that are held out."""
    held = {"source": hold_out(corpora.source, share, seed)}
    if corpora.translation:
        held["translation"] = follow_originals(corpora.translation, corpora.source, held["source"])
    return held


def encode_corpora(corpora: Corpora, model: Any, tokenizer: Any, held: dict[str, np.ndarray], in_pieces: Any) -> Data:
    """`in_pieces` applies an encoding function to records, and gives the examples with each unit's record."""

    def encode(records: list[Record] | None, name: str, function: Any = encode_labelled) -> Examples | None:
        return in_pieces(function, model, tokenizer, records, name)[0] if records else None

    def split(name: str) -> Split:
        examples, owners = in_pieces(encode_labelled, model, tokenizer, getattr(corpora, name), name)
        out = held[name][owners]
        if out.all() or not out.any():
            return Split(examples, None)
        return Split(examples.select(~out), examples.select(out))

    return Data(
        split("source"),
        encode(corpora.target, "target", encode_unlabelled),
        split("translation") if corpora.translation else None,
        encode(corpora.target_labelled, "labelled target"),  # too scarce to hold any out
        encode(corpora.target_dev, "target dev set"),
    )
