"""Datasets and DataFrames, in and out."""

import os

import datasets
import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from dataset_scripts import DataError, read

MIXED = [
    {"text": "a b", "entities": [], "relations": []},
    {"text": "a b", "entities": [{"start": 0, "end": 1}]},
    {"text": "a b", "entities": [{"label": "x", "start": 2, "end": 3}], "relations": [{"head": 0, "tail": 0}]},
    {"text": "c", "label": "y", "meta": {"page": 1}},
    {"terms": [], "counts": []},
]


@pytest.mark.parametrize("batch", [1, 2, 100])
def test_records_of_different_shapes_survive_a_dataset(load, monkeypatch, batch):
    monkeypatch.setattr("dataset_scripts.arrow._BATCH", batch)
    assert load(read(MIXED)) == MIXED


def test_frames_and_parquet_files_give_plain_records(load, tmp_path):
    read(MIXED).to_parquet(tmp_path / "a.parquet")
    assert load(pd.DataFrame(MIXED)) == MIXED
    assert load(tmp_path / "a.parquet") == MIXED
    assert load(pd.read_parquet(tmp_path / "a.parquet")) == MIXED


def test_numpy_values_and_missing_ones(load):
    frame = pd.DataFrame({"Text": ["a", "b"], "label": [1, None], "n": pd.array([None, 2], dtype="Int64")})
    assert load(frame) == [{"text": "a", "label": "1"}, {"text": "b", "n": 2}]
    [record] = load({"text": np.str_("a"), "entities": [{"start": np.int64(0), "end": np.float32(1)}]})
    assert repr(record) == "{'text': 'a', 'entities': [{'start': 0, 'end': 1}]}"


def test_class_numbers_become_names_in_every_form_of_a_dataset(load, tmp_path):
    features = Features(
        label=ClassLabel(names=["bad", "good"]),
        tokens=List(Value("string")),
        ner_tags=List(ClassLabel(names=["O", "B-X"])),
    )
    dataset = Dataset.from_dict({"label": [-1, 1], "tokens": [["b"], ["a"]], "ner_tags": [[0], [1]]}, features)
    dataset = dataset.select([1, 0])
    dataset.to_parquet(tmp_path / "a.parquet")
    expected = [
        {"text": "a", "label": "good", "spans": [{"start": 0, "end": 1, "label": "X"}]},
        {"text": "b", "spans": []},
    ]
    for form in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset(), tmp_path / "a.parquet"):
        assert load(form) == expected


def test_an_edited_file_is_read_afresh(write):
    path = write("a.csv", "text\none\n")
    times = path.stat()
    assert read(path).map(lambda row: row)[0] == {"text": "one"}
    path.write_text("text\ntwo\n")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert read(path).map(lambda row: row)[0] == {"text": "two"}


def test_several_inputs_are_joined_in_order(write):
    dataset = read(
        write("a.txt", "one"), [[{"text": "two"}], pd.DataFrame({"text": ["three"]})], read({"text": "four"})
    )
    assert list(dataset["text"]) == ["one", "two", "three", "four"]
    assert len(read([])) == 0


@pytest.mark.parametrize("batch", [1, 2])
def test_a_field_of_two_types_is_named(monkeypatch, batch):
    monkeypatch.setattr("dataset_scripts.arrow._BATCH", batch)
    with pytest.raises(DataError, match="page"):
        read([{"text": "a", "page": 1}, {"text": "b", "page": "x"}])


def test_a_hub_id_names_its_config_and_splits(load, refusal, monkeypatch):
    splits = DatasetDict({name: Dataset.from_dict({"text": [name]}) for name in ("train", "test")})
    asked = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *args: asked.append(args) or splits)
    assert load("someone/reviews:de:test+train") == [{"text": "test"}, {"text": "train"}]
    assert load("hf:someone/reviews.v2:test") == [{"text": "test"}]
    assert asked == [("someone/reviews", "de"), ("someone/reviews.v2", None)]
    for undecided in ("someone/reviews", "someone/reviews:dev", splits):
        assert "has the splits train, test" in refusal(undecided)
