"""ACE 2005, on model-written documents that follow the corpus's format."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_scripts import load_corpus
from tests.ace_documents import write_document


@pytest.fixture(scope="session")
def document():
    return write_document


@pytest.fixture
def news(tmp_path, document):
    document(tmp_path, "English/nw/adj/N.1.2", relations=[])
    return document(tmp_path, "English/nw/timex2norm/N.1.2")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, document):
    root = tmp_path_factory.mktemp("ace")
    for genre in ("bn", "nw", "bc"):
        for number in range(10):
            document(root, f"English/{genre}/timex2norm/{genre}.{number}")
    return root


def positive(record):
    return [
        (pair["head"], pair["tail"], pair["label"]) for pair in record["relations"] if pair["label"] != "no_relation"
    ]


def documents(corpus):
    return {split: set(records["document"]) for split, records in corpus.items()}


def test_relations_have_heads_roles_and_negative_pairs(news, load, covered):
    first, second = load("ace05:nw:train", data_dir=news)
    assert first["text"] == "Smith & Co hired Mr. Ada Byron in anti-Oslo talks."
    assert covered(first) == ["Smith & Co", "Ada Byron", "Oslo"]
    assert [entity["label"] for entity in first["entities"]] == ["ORG", "PER", "GPE"]
    assert positive(first) == [(1, 0, "ORG-AFF"), (1, 2, "PHYS")]
    assert len(first["relations"]) == 6
    assert (second["text"], positive(second)) == ("Bo works there. Acme pays.", [(0, 1, "ORG-AFF")])
    assert first["document"] == "N.1.2"


def test_subtypes_and_a_label_subset(news, load, refusal):
    first, second = load("ace05:nw/subtypes/only=PHYS,ORG-AFF.Founder:train", data_dir=news)
    assert (positive(first), positive(second)) == ([(1, 2, "PHYS.Located")], [(0, 1, "ORG-AFF.Founder")])
    assert len(first["relations"]) == 5  # the employment is left out, not made negative
    assert "no label 'PHIS'" in refusal("ace05:nw/only=PHIS:train", data_dir=news)


def test_events_keep_every_sentence_but_the_header(news, load, covered):
    first, *rest = load("ace05:events/nw:train", data_dir=news)
    assert covered(first, "spans") == ["hired"]
    assert first["spans"][0]["label"] == "Personnel.Start-Position"
    assert first["spans"][0]["arguments"] == [{"entity": 1, "role": "Person"}]
    assert [record["text"] for record in rest] == ["Nothing happened.", "Bo works there.", "Acme pays."]
    assert load("ace05:events/nw/only=Life:train", data_dir=news) == rest


def test_a_target_does_not_depend_on_its_relations(news, load):
    annotated, bare = (
        load(f"ace05:nw/{folder}:train", data_dir=news, labels=False) for folder in ("timex2norm", "adj")
    )
    assert annotated == bare
    assert annotated[0]["relations"][0] == {"head": 0, "tail": 1}


def test_a_mention_across_a_sentence_end_stays_whole(tmp_path, document, load, covered):
    document(tmp_path, "English/nw/timex2norm/A", "<T>Yahoo! Inc hired Bo.</T>", {"Yahoo! Inc": "ORG", "Bo": "PER"}, [])
    assert covered(load("ace05:nw:train", data_dir=tmp_path)[0]) == ["Yahoo! Inc", "Bo"]


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.lists(st.sampled_from(["", "\n", " ", "\r\n", "\u3000"]), min_size=11, max_size=11))
def test_chinese_lines_may_break_anywhere(tmp_path_factory, document, load, covered, gaps):
    pieces = [character + gap for character, gap in zip("好。艾达创立顶点公司。", gaps, strict=True)]
    mentions = {"".join(pieces[2:4]): "PER", "".join(pieces[6:10]): "ORG"}
    root = tmp_path_factory.mktemp("ace")
    document(root, "Chinese/bn/adj/C", f"<T>\n{''.join(pieces)}</T>", mentions, [("ORG-AFF", "Founder", 0, 1)], None)
    [record] = load("ace05:chinese/bn:train", data_dir=root)
    assert (record["text"], covered(record)) == ("艾达创立顶点公司。", ["艾达", "顶点公司"])


def test_shifted_offsets_name_the_document_and_mention(news, document, load, refusal, caplog):
    for number in range(4):
        document(news, f"English/nw/timex2norm/M.{number}")
    path = news / "data/English/nw/timex2norm/N.1.2.sgm"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    spec = "ace05:nw:train+dev+test"
    assert "N.1.2.sgm: the mention M0 is 'Smith & Co'" in refusal(spec, data_dir=news)
    assert len(load(spec, data_dir=news, skip_bad_rows=True)) == 8
    assert "skipped 1 of" in caplog.text


def test_splits_are_by_document_and_the_same_in_every_config(corpus):
    source, target, both = (documents(load_corpus("ace05", genres, corpus)) for genres in ("bn+nw", "bc", "bc+bn+nw"))
    assert {split: len(names) for split, names in source.items()} == {"train": 16, "dev": 2, "test": 2}
    assert {split: len(names) for split, names in target.items()} == {"train": 5, "test": 5}
    assert both == {split: names | target.get(split, set()) for split, names in source.items()}
    assert len(set().union(*both.values())) == 30


def test_published_lists_decide_the_genres_that_they_mention(corpus, write, refusal, caplog):
    table = write("a.csv", "\ufefftype,path\rtrain,bc/timex2norm/bc.1\rtest,bc/timex2norm/bc.2")
    names = write("b.txt", "bc/adj/bc.3.sgm.docxml\nbc.4\n")
    lists = [str(table), f"dev={names}"]
    assert documents(load_corpus("ace05", "bc", corpus, split_lists=lists)) == {
        "train": {"bc.1"},
        "dev": {"bc.3", "bc.4"},
        "test": {"bc.2"},
    }
    assert "6 documents of bc are in no list" in caplog.text
    assert len(documents(load_corpus("ace05", "nw", corpus, split_lists=lists))["train"]) == 8
    for wrong, message in [
        ([str(names)], "names no split"),
        ([f"dev={names}", f"test={names}"], "bc.3 is in dev too"),
        ([f"train={write('c.txt', 'bc.99')}"], "['bc.99']"),
    ]:
        assert message in refusal("ace05:bc:train", data_dir=corpus, split_lists=wrong)


@pytest.mark.parametrize(("config", "message"), [("bn/nw", "at most one"), ("tv", "'tv'"), ("cts", "no .sgm files")])
def test_wrong_configs_are_explained(corpus, refusal, config, message):
    assert message in refusal(f"ace05:{config}:train", data_dir=corpus)
