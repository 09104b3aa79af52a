"""The formats that are not tables, the limits, and writing."""

import gzip
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_scripts import DataError, write_records

records = st.lists(
    st.fixed_dictionaries(
        {"text": st.text(min_size=1).filter(str.strip)},
        optional={"id": st.integers(0, 9), "meta": st.lists(st.text() | st.floats(-1, 1), max_size=2)},
    ),
    min_size=1,
    max_size=3,
)
ABSA = """<?xml version="1.0"?>
<Reviews><Review rid="r1"><sentences>
<sentence id="r1:0"><text>Soup &amp; bread, cold.</text><Opinions>
  <Opinion target="bread" from="7" to="12"/><Opinion target="soup" from="0" to="4"/>
  <Opinion target="bread" from="7" to="12"/><Opinion target="NULL" from="3" to="9"/>
</Opinions></sentence>
<sentence id="r1:1"><text>We left.</text></sentence>
</sentences></Review></Reviews>"""


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(records)
def test_json_in_any_layout_gives_the_records_back(write, load, rows):
    written = write("a.jsonl.gz", "")
    assert write_records(rows, written) == len(rows)
    layouts = {
        "lines.json": "\r\n\r\n".join(map(json.dumps, rows)),
        "array.json.gz": "\ufeff" + json.dumps(rows, ensure_ascii=False),
        "indented.json": "\n".join(json.dumps(row, indent=1) for row in rows),
    }
    for path in (written, *(write(name, content, written.parent) for name, content in layouts.items())):
        assert load(path) == rows


def test_plain_lines(write, load):
    path = write("a.txt", "\ufeffsentence, then\u0085more \r\n\r\nPlan B\nwith\ttab")
    assert [record["text"] for record in load(path)] == ["sentence, then\u0085more", "Plan B", "with\ttab"]


def test_conll_is_recognised_with_documents_comments_and_more_columns(write, load, covered):
    content = "-DOCSTART- -X- O\n\n# id = 1\nAda NNP B-PER\n# SYM O\n\n\n1 CD O\n-DOCSTART- -X- O\nBo NNP B-PER"
    first, second, third = load(write("a.txt", content))
    assert (first["text"], covered(first, "spans"), second["text"], second["spans"]) == ("Ada #", ["Ada"], "1", [])
    assert first["document"] == second["document"] != third["document"]


def test_conll_with_numbered_tokens_or_without_tags(write, load):
    assert load(write("a.conll", "1\tNew York\tB-LOC\n2\twins\tO\n"))[0]["text"] == "New York wins"
    assert load(write("a.conll", "Ada\nleft\n")) == [{"text": "Ada left"}]
    assert load(write("a.conll", "Ada ?!\nleft\n"), labels=False) == [{"text": "Ada left"}]


def test_semeval_2010_keeps_the_direction_in_the_label(write, load, covered):
    content = '1\t"A "<e1>lid</e1>" of a <e2>pot</e2>."\r\nPart(e2,e1)\r\nComment: x\r\n\r\n'
    first, second = load(write("TRAIN.TXT", content + '2\t"<e1>a</e1> <e2>b</e2>"\r\n'))
    assert (first["id"], first["text"], covered(first)) == ("1", 'A "lid" of a pot.', ["lid", "pot"])
    assert first["relations"] == [{"head": 0, "tail": 1, "label": "Part(e2,e1)"}]
    assert second["relations"] == [{"head": 0, "tail": 1}]


def test_opinion_targets_are_distinct_and_explicit(write, load, covered):
    first, second = load(write("test.xml.gold", ABSA))
    assert covered(first, "spans") == ["Soup", "bread"]
    assert second == {"id": "r1:1", "document": "r1", "text": "We left.", "spans": []}


def test_wrong_opinion_offsets_matter_only_with_labels(write, load, refusal):
    path = write("a.xml", ABSA.replace('from="0"', 'from="1"'))
    assert "sentence r1:0: 1-4 covers 'oup'" in refusal(path)
    assert len(load(path, labels=False)) == 2


@pytest.mark.parametrize(
    "declaration", ['<!ENTITY x SYSTEM "{uri}">', '<!ENTITY % y SYSTEM "{uri}">%y;', '<!ENTITY x "a">']
)
def test_xml_entities_are_refused(write, refusal, declaration):
    declaration = declaration.format(uri=write("other.txt", "private").as_uri())
    said = refusal(write("a.xml", f"<!DOCTYPE s [{declaration}]><s><sentence><text>&x;</text></sentence></s>"))
    assert "entities are not resolved" in said
    assert "private" not in said


def test_a_named_dtd_is_not_read(write, refusal):
    dtd = write("a.dtd", '<!ENTITY x "private">').as_uri()
    path = write("a.xml", f'<!DOCTYPE s SYSTEM "{dtd}"><s><sentence><text>&x;</text></sentence></s>')
    assert "undefined entity" in refusal(path)


def test_nyt_in_both_formats(write, load, covered):
    lin = "m.1\tm.2\tyork\tnew_york_fc\t/in\tyorkshire , york and new_york fc . ###END###\n"
    lin += "m.3 m.3 bo bo NA bo met bo\t###END###\n"
    opennre = {"text": "Bo in York", "relation": "/in", "h": {"id": "m.3", "pos": [0, 2]}, "t": {"pos": [6, 10]}}
    tokens = {"token": ["Bo", "in", "York"], "relation": "/in", "h": {"id": "m.3", "pos": [0, 1]}, "t": {"pos": [2, 3]}}
    a, b, c, d = load([write("a.txt", lin), write("b.txt", f"{json.dumps(opennre)}\n{json.dumps(tokens)}")])
    assert a["entities"] == [{"start": 12, "end": 16, "id": "m.1"}, {"start": 21, "end": 32, "id": "m.2"}]
    assert (b["text"], b["entities"][1]["start"], b["relations"][0]["label"]) == ("bo met bo", 7, "NA")
    assert c == d
    assert (covered(c), c["entities"][0]["id"], c["relations"][0]["label"]) == (["Bo", "York"], "m.3", "/in")


def test_amazon_bags_and_raw_reviews(write, load):
    assert load(write("a.review", "3:30:2 <num>:1 #label#:positive\n#label#:negative\n")) == [
        {"terms": ["3:30", "<num>"], "counts": [2, 1], "label": "positive"},
        {"terms": [], "counts": [], "label": "negative"},
    ]
    raw = "<review>\n<rating>\n{}\n</rating>\n<review_text>\nA & <b>\x1a\n\nB\n</review_text>\n</review>\n"
    path = write("a.review", raw.format("2.0") + raw.format("3.0"))
    assert load(path) == [{"text": "A & <b>\x1a\n\nB", "label": "negative"}, {"text": "A & <b>\x1a\n\nB"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", "", "holds no rows"),
        ("a.jsonl", '{"text": "a"}\n[1]', "line 2: found [1] in place of a record"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 30 + "]" * 30 + "}", "more than 20 levels"),
        ("a.jsonl", "[" * 100_000, "invalid JSON"),
        ("a.json", '[{"text": "a"}, {"x": ' + "[" * 100_000, "item 2: nested more than 20 levels"),
        ("a.json", '[{"text": "a"}, {"te', "item 2: invalid JSON"),
        ("a.conll", "a O\nb\n", "the token 'b' has no tag"),
        ("a.conll", "abcdefgh O\n" * 100_000, "Add blank lines"),
        ("a.txt", '1\t"<e1>a</e1> <e2>b</e2>"\nX\nY\n', "followed by ['X', 'Y']"),
        ("a.txt", "m.1\tm.2\ta\tz\tNA\ta b ###END###", "the entity 'z' is not in"),
        ("a.review", "good #label#:x", "found 'good'"),
        ("a.review", "<review>\n<review_text>\ncut", "does not end with </review>"),
        ("a.xml", "<a>", "cannot be parsed"),
        ("a.xml", "<a/>", "holds no <sentence>"),
        ("a.xlsx", "text", "not a readable workbook"),
        ("a.parquet", "text", "not readable as Parquet"),
        ("a.xls", "text", "Save the data as .xlsx"),
        ("a.dat", "text", "--format"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_and_oversized_files_are_refused_by_name(write, refusal, name, content, message):
    path = write(name, content)
    said = refusal(path)
    assert said.startswith(str(path))
    assert message in said
    assert len(said) < len(str(path)) + 400


def test_oversized_xml_and_a_cut_archive_are_refused(write, refusal, tmp_path, monkeypatch):
    monkeypatch.setattr("dataset_scripts.opening.MAX_XML", 100)
    assert "over the limit" in refusal(write("a.xml.gz", ABSA))
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"one\ntwo\n")[:-6])
    assert "whole" in refusal(tmp_path / "a.txt.gz")


def test_a_mistyped_path_is_not_sent_to_the_hub(refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("data/train", "other/train.csv", "train.csv", "A text, by mistake."):
        assert "no such file" in refusal(name)
    assert "is a folder" in refusal("data")


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "out.jsonl"
    write_records([{"text": "微软"}], path)
    with pytest.raises(DataError, match="record 2"):
        write_records([{"text": "a"}, {"text": "\ud800"}], path)
    assert path.read_bytes() == '{"text":"微软"}\n'.encode()
    assert os.listdir(tmp_path) == ["out.jsonl"]


def test_writing_keeps_a_link_and_the_files_permissions(tmp_path):
    real, link = tmp_path / "real.jsonl", tmp_path / "link.jsonl"
    real.touch(0o600)
    link.symlink_to(real)
    write_records([{"text": "a"}], link)
    assert link.is_symlink()
    assert (real.stat().st_mode & 0o777, real.read_text()) == (0o600, '{"text":"a"}\n')
