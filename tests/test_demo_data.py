import json
from collections import Counter, defaultdict
from difflib import SequenceMatcher

import pytest

from hf_adapt import demo_data

SOURCE, TRANSLATION, TEST = (
    [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for path in (demo_data.SOURCE, demo_data.TRANSLATION, demo_data.TEST)
)


def names(records):
    return {record["text"][entity["start"] : entity["end"]] for record in records for entity in record["entities"]}


def wording(record):
    inside = {i for entity in record["entities"] for i in range(entity["start"], entity["end"])}
    return "".join(character for i, character in enumerate(record["text"]) if i not in inside)


def test_english_entities_are_whole_capitalised_names():
    for record in SOURCE:
        text = f" {record['text']} "
        for entity in record["entities"]:
            before, first, *_, last, after = text[entity["start"] : entity["end"] + 2]
            assert first.isupper() and last.isalpha() and not before.isalpha() and not after.isalpha()


def test_translations_keep_ids_entity_types_and_relations():
    def labels(record):
        return record["id"], [entity["label"] for entity in record["entities"]], record["relations"]

    assert list(map(labels, TRANSLATION)) == list(map(labels, SOURCE))
    assert len({record["id"] for record in SOURCE + TEST}) == len(SOURCE + TEST)


def test_test_sentences_have_other_names_and_other_wording():
    assert not names(TEST) & names(TRANSLATION)
    training = list(map(wording, TRANSLATION))
    for record in TEST:
        matcher = SequenceMatcher(b=wording(record))
        for other in training:
            matcher.set_seq1(other)
            assert matcher.ratio() < 0.75, (record["text"], other)


@pytest.mark.parametrize("records", [SOURCE, TEST], ids=["source", "test"])
def test_entity_types_do_not_give_the_label_away(records):
    by_types = defaultdict(Counter)
    for record in records:
        for relation in record["relations"]:
            types = tuple(record["entities"][relation[end]]["label"] for end in ("head", "tail"))
            by_types[types][relation["label"]] += 1
    assert all(max(labels.values()) < 0.75 * labels.total() for labels in by_types.values())
