"""Predictions as a CSV for spreadsheets."""

import csv

import pytest

from dataset_scripts import DataError, write_facts

TEXT = "Ada left. Bo came. Cy sat."
ENTITIES = [{"start": 0, "end": 3}, {"start": 10, "end": 12}, {"start": 19, "end": 21}]


@pytest.fixture
def rows(tmp_path):
    def rows(predictions, **options):
        assert write_facts(iter(predictions), tmp_path / "a.csv", **options) == len(predictions)
        assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfdocument,")
        with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    return rows


def test_relations_come_with_the_sentences_that_cover_them(rows):
    pairs = [{"head": 2, "tail": 1, "label": "met", "score": 0.5}, {"head": 0, "tail": 1, "label": "no", "score": 0.9}]
    record = {"text": TEXT, "entities": ENTITIES, "relations": pairs}
    long = record | {"id": "i", "document": "d", "sentences": [[0, 9], [10, 18], [19, 26]]}
    assert rows([record | {"relations": []}, long, record | {"id": 0}, record], negative_label="no") == [
        ["document", "head", "relation", "tail", "score", "sentence"],
        ["d", "Cy", "met", "Bo", "0.5", "Bo came. Cy sat."],
        ["0", "Cy", "met", "Bo", "0.5", TEXT],
        ["4", "Cy", "met", "Bo", "0.5", TEXT],
    ]


def test_spans_and_texts_have_their_own_columns(rows):
    spans = [{"start": 10, "end": 12, "label": "P", "score": 1.0}]
    record = {"text": TEXT, "relations": [], "spans": spans, "sentences": [[0, 10], [10, 18], [18, 26]]}
    assert rows([record])[1] == ["1", "Bo", "P", "1.0", "10", "12", "Bo came."]
    assert rows([{"text": TEXT, "spans": []}]) == [["document", "text", "label", "score", "start", "end", "sentence"]]
    assert rows([{"text": '微,"a"\nb', "label": "x", "score": 0.25}])[1] == ["1", "x", "0.25", '微,"a"\nb']


@pytest.mark.parametrize(
    "start", ["=", "+", "-", "@", "\t", "\r", "  =", "\n=", "\u3000＝", "＋", "－", "＠", "\u200b="]
)
def test_no_cell_becomes_a_formula(rows, start):
    bad = f"{start}SUM(1)"
    assert rows([{"id": bad, "text": bad, "label": bad, "score": 0.5}])[1] == [f"'{bad}", f"'{bad}", "0.5", f"'{bad}"]


def test_a_long_text_is_cut_to_fit_a_cell(rows):
    text = "😀" * 20_000 + "Ada" + "😀" * 20_000
    assert len(rows([{"text": text, "label": "x", "score": 0.5}])[1][-1].encode("utf-16-le")) < 2 * 32_767
    spans = [{"start": 20_000, "end": 20_003, "label": "P", "score": 0.5}]
    assert rows([{"text": text, "spans": spans}])[1][-1] == f"…{text[19_000:21_003]}…"


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("earlier")
    spans = [{"start": 0, "end": 1, "label": "P", "score": 0.5}]
    with pytest.raises(DataError, match="record 2"):
        write_facts([{"text": "a", "label": "x", "score": 0.5}, {"text": "a", "spans": spans}], path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.csv", "earlier")]
