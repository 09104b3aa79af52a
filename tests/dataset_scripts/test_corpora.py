"""Named corpora: finding, downloading and splitting them."""

import io
import json
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dataset_scripts import load_corpus

ENGLISH = {
    "doc_key": "ai-1",
    "sentence": ["Ada", "founded", "Acme", "Labs"],
    "ner": [[0, 0, "person"], [2, 3, "org"]],
    "relations": [[0, 0, 2, 3, "role", "", False, False], [0, 0, 2, 3, "origin", "", False, False]],
}
CHINESE = {
    **ENGLISH,
    "sentence": ["艾达", "创立了", "顶点", "实验室"],
    "sentence-detokenized": "艾达创立了顶点实验室",
    "token2charspan": [[0, 2], [2, 5], [5, 7], [7, 10]],
}
SEMEVAL = '1\t"<e1>a</e1> <e2>b</e2>"\nOther\nComment:\n'
NYT = "".join(f"m.{a}\tm.{b}\tx{a}\tx{b}\tNA\tx{a} and x{b} ###END###\n" for a in range(8) for b in range(8) if a != b)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder that a loopback server offers as every corpus's public home."""
    folder = tmp_path / "home"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for corpus in ("amazon", "crossre", "nyt10", "semeval"):
            monkeypatch.setattr(f"dataset_scripts.corpora.{corpus}.HOME", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("datasets.config.DOWNLOADED_DATASETS_PATH", tmp_path / "cache")
        monkeypatch.setattr("datasets.config.EXTRACTED_DATASETS_PATH", tmp_path / "cache/extracted")
        monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_public_corpora_are_downloaded_once(home, write, load):
    write("crossre_data/ai-dev.json", json.dumps(ENGLISH), home)
    write("multi-crossre_data/translation/chinese/ai-dev.json", json.dumps(CHINESE), home)
    row = {"text": "a b", "relation": "NA", "h": {"id": "1", "pos": [0, 1]}, "t": {"id": "2", "pos": [2, 3]}}
    write("nyt10_test.txt", json.dumps(row), home)
    with zipfile.ZipFile(home / "SemEval2010_task8_all_data.zip", "w") as archive:
        archive.writestr("all/training/TRAIN_FILE.TXT", SEMEVAL)
        archive.writestr("all/keys/TEST_FILE_FULL.TXT", SEMEVAL * 2)
    with tarfile.open(home / "processed_acl.tar.gz", "w:gz") as archive:
        for label in ("negative", "positive"):
            member, content = tarfile.TarInfo(f"processed_acl/dvd/{label}.review"), f"a:1 #label#:{label}".encode()
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    assert load_corpus("semeval2010").num_rows == {"train": 1, "test": 2}
    assert list(load_corpus("amazon", "dvd")["train"]["label"]) == ["negative", "positive"]
    (home / "processed_acl.tar.gz").unlink()
    assert len(load("amazon:dvd:train")) == 2
    texts = [record["text"] for record in load(["crossre:ai:dev", "crossre:chinese/ai:dev", "nyt10:test"])]
    assert texts == ["Ada founded Acme Labs", "艾达创立了顶点实验室", "a b"]


def test_a_failed_download_says_what_to_do(home, refusal):
    assert "Fetch it yourself and give --data-dir" in refusal("nyt10:train")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ace05:train", "LDC2006T06"),
        ("semeval2014:laptops:train", "semeval2014/task4"),
        ("semeval2016:en:train", "semeval2016/task5"),
        ("amazon:toys:train", "'books'"),
        ("crossre:ai", "names no split"),
        ("crossre:ai:validation", "train, dev, test, adapt, as in crossre:ai:train"),
        ("semeval2010", "semeval2010:train"),
    ],
)
def test_licensed_corpora_and_wrong_names_are_explained(refusal, spec, message):
    assert message in refusal(spec)


def test_a_translation_follows_its_original(tmp_path, write, load, refusal, covered):
    write("crossre/english/ai-train.json", json.dumps(ENGLISH), tmp_path)
    write("crossre/chinese/ai-train.json.gz", json.dumps(CHINESE), tmp_path)
    english, chinese = load(["crossre:ai:train", "crossre:chinese/ai:train"], data_dir=tmp_path, format="csv")
    assert (covered(english), covered(chinese)) == (["Ada", "Acme Labs"], ["艾达", "顶点实验室"])
    assert english["id"] == english["document"] == chinese["document"] == "ai-1"
    assert chinese["relations"] == [{"head": 0, "tail": 1, "label": label} for label in ("role", "origin")]
    assert "no split 'test'" in refusal("crossre:ai:train+test", data_dir=tmp_path)
    assert "no folder 'english'" in refusal("crossre:ai:train", data_dir=tmp_path / "crossre/chinese")
    assert "no folder 'german'" in refusal("crossre:german/ai:train", data_dir=tmp_path / "crossre/english")
    assert "no folder 'german'" in refusal("crossre:german/ai:train", data_dir=tmp_path)


def test_nyt_is_halved_by_entity_pair_in_either_direction(tmp_path, write):
    write("train.txt", NYT, tmp_path)
    write("test.txt", NYT, tmp_path)
    corpus = load_corpus("nyt10", "halved", tmp_path)
    adapt, test = (
        {frozenset(entity["id"] for entity in entities) for entities in corpus[split]["entities"]}
        for split in ("adapt", "test")
    )
    assert not adapt & test
    assert min(len(adapt), len(test)) >= 8
    assert len(corpus["adapt"]) + len(corpus["test"]) == len(corpus["train"]) == 56


def test_bags_are_not_served_for_raw_reviews(tmp_path, write, refusal):
    write("books/negative.review", "a:1 #label#:negative", tmp_path)
    assert "not from sorted_data_acl" in refusal("amazon:books/raw:train", data_dir=tmp_path)


def test_two_languages_are_never_mixed(tmp_path, write, load, refusal):
    for language in ("fr", "tr"):
        write(f"{language}/Rest_Train.xml", f"<s><sentence><text>{language}</text></sentence></s>", tmp_path)
    assert load("semeval2016:tr:train", data_dir=tmp_path) == [{"text": "tr", "spans": []}]
    assert "several files" in refusal("semeval2016:train", data_dir=tmp_path)
