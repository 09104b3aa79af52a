"""The benchmarks that run on `compare`, and MAPDA's example, on model-written data."""

import json
import runpy
import sys

import pytest

from benchmarks import ace05_tables, nyt10
from tests.ace_documents import NEWS, write_document
from tests.support import ROOT, make_records

TINY = ["--embeddings", "", "--seeds", "0", "--max-steps", "1", "--hidden-size", "8", "--embedding-size", "8"]


@pytest.fixture(scope="module")
def ace(tmp_path_factory):
    root = tmp_path_factory.mktemp("ace")
    for genre in ("bc", "bn", "cts", "nw", "un", "wl"):
        for number in range(3):
            sgm = NEWS.replace("talks", f"{genre} talks {number}").replace("pays", f"pays {genre} {number}")
            write_document(root, f"English/{genre}/timex2norm/{genre}.{number}", sgm)
            if genre in ("bn", "nw", "wl"):
                sgm = f"<T>林舟在青禾公司工作了{number + 1}年。</T>"
                mentions, relations = {"林舟": "PER", "青禾公司": "ORG"}, [("ORG-AFF", "Employment", 0, 1)]
                write_document(root, f"Chinese/{genre}/adj/zh-{genre}.{number}", sgm, mentions, relations, None)
    return root


def test_zous_table(ace, tmp_path, monkeypatch, capsys, calls, fake_translator):
    loaded = []
    monkeypatch.setattr(
        ace05_tables, "marian", lambda *pair: loaded.append(pair) or fake_translator(hired="林舟在青禾公司工作了一年")
    )
    ace05_tables.main(["zou2018", "--data-dir", str(ace), "--output-dir", str(tmp_path), *TINY])
    rows = json.loads((tmp_path / "english-to-chinese/results.json").read_text())["rows"]
    assert len(rows) == 10 and set(ace05_tables.ZOU_FIGURES["english"]) <= set(rows)
    assert set(loaded) == {("english", "chinese"), ("chinese", "english")}
    assert [call["encoder"] for call in calls if call["method"] == "gan"] == ["cnn", "cnn", "bilstm", "bilstm"]
    [line] = [line for line in capsys.readouterr().out.splitlines() if "68.41" in line]
    assert line.split()[:2] == ["CNN-GAN", f"{100 * rows['CNN-GAN']['means']['micro_f1']:.2f}"]


def test_caos_table(ace, tmp_path, capsys, calls):
    ace05_tables.main(["cao2020", "--data-dir", str(ace), "--output-dir", str(tmp_path), "--genres", "cts", *TINY])
    assert "cts full  cts partial" in capsys.readouterr().out
    labels = [{pair["label"] for record in call["source"] for pair in record["relations"]} for call in calls]
    assert ["ORG-AFF" in each for each in labels] == [True] * 11 + [False]  # the partial target-trained
    # Only the annotation of a relation joins these two sentences.
    assert not any("there. Acme" in record["text"] for record in calls[1]["target"])


def test_nyt10(tmp_path, capsys, calls):
    for seed, split in enumerate(("train", "test")):
        lines = []
        for record in make_records("relations", 40, seed=seed):
            head, tail = (record["text"][entity["start"] : entity["end"]] for entity in record["entities"][:2])
            label = record["relations"][0]["label"].replace("sees", "NA")
            lines.append(f"m.{head}\tm.{tail}\t{head}\t{tail}\t{label}\t{record['text']} ###END###\n")
        (tmp_path / f"{split}.txt").write_text("".join(lines))
    nyt10.main(["--data-dir", str(tmp_path), "--output-dir", str(tmp_path / "out"), *TINY])
    assert "P@300" in capsys.readouterr().out
    assert ["target_labelled" in call for call in calls] == [False] * 4 + [True] * 4 + [False]
    assert "MADA-weight, fine-tuned" in (tmp_path / "out/precision_recall.svg").read_text()


def test_the_mapda_example_weighs_the_targets_labels_most(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_mapda.py", "--output-dir", str(tmp_path)])
    found = runpy.run_path(str(ROOT / "examples/train_mapda.py"))
    weights = found["run"].class_weights
    assert set(sorted(weights, key=weights.get)[-2:]) == found["DEMO_LABELS"]
    assert "class weight" in capsys.readouterr().out
