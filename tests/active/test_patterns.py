import math
from collections import Counter

import pytest

import hf_adapt
from hf_adapt.active import PatternOptions, suggest
from hf_adapt.active.patterns import pick_patterns, plainness
from tests.support import make_records


def event(text, trigger, label):
    start = text.index(trigger)
    return {"text": text, "spans": [{"start": start, "end": start + len(trigger), "label": label}]}


SOURCE = [
    event("The rebels took the town.", "took", "capture"),
    event("The party won the election.", "won", "elect"),
    *(event(f"The {who} died.", "died", "die") for who in ("king", "pilot", "farmer")),
]


@pytest.fixture(autouse=True)
def needs_parser():
    pytest.importorskip("en_core_web_md")


def patterns(texts, budget=10, **options):
    """The text picked for each pattern, in order."""
    pool = (text if isinstance(text, dict) else {"text": text} for text in texts)
    picks = pick_patterns(pool, SOURCE, budget, 0, PatternOptions(**options))
    return {pick.reason.split('"')[1]: pick.record["text"] for pick in picks if '"' in pick.reason}


def test_equation_one():
    score = plainness(["he", "took", "office"], Counter(took=5, office=2, he=3), 10, {"he"})
    assert score == pytest.approx(math.log(0.5 * 0.2 / 2))


def test_frequent_new_patterns_of_known_triggers_get_their_plainest_sentence():
    pool = [
        "The general took power in silence.",
        "The eccentric octogenarian chancellor took office.",
        "He took office.",  # too short
        "She will take office again.",
        "The army took the town again.",  # the source has it
        *(f"The {who} painted the old fence." for who in ("boy", "girl", "man", "woman")),  # no trigger
    ]
    assert patterns(pool, 1) == {"take office": "She will take office again."}
    assert list(patterns(pool).values()) == [pool[3], pool[0]]


@pytest.mark.parametrize(
    ("switch", "text", "pattern"),
    [
        ("time_filter", "The rebels took the town on Tuesday.", "take on tuesday"),
        ("topic_filter", "The football team won the title.", "win title"),
        ("certain_filter", "The old man died in hospital.", "die in hospital"),
    ],
)
def test_each_filter_can_be_switched_off(switch, text, pattern):
    assert patterns([text]) == {}
    assert patterns([text], **{switch: False}) == {pattern: text}


def test_a_whole_document_is_off_topic_by_the_given_words():
    texts = ["The chef stirred the soup.", "Then she won the prize."]
    pool = [{"text": text, "document": "d"} for text in texts]
    assert patterns(pool) == patterns(texts, off_topic_words=["Chef", "soup"]) == {"win prize": texts[1]}
    assert patterns(pool, off_topic_words=["Chef", "soup"]) == {}


def test_the_budget_is_filled_when_patterns_run_out(trained):
    pool = [{"text": text} for text in ["She will take office again.", "It rains.", "So it goes."]]
    found = suggest(trained("spans", "cnn").output_dir, pool, SOURCE, 10, strategy="patterns")
    assert ["random" in each["suggestion"]["reason"] for each in found] == [False, True, True]
    with pytest.raises(ValueError, match="finds triggers"):
        suggest(trained("text", "cnn").output_dir, pool, SOURCE, 10, strategy="patterns")


def test_bags_of_words_are_refused_by_name(trained):
    model, bags = trained("spans", "cnn").output_dir, [{"terms": ["took"], "counts": [1]}]
    for pool, source, name in (bags, SOURCE, "pool"), (SOURCE, bags, "source"):
        with pytest.raises(ValueError, match=f"The {name}, .* 1.*text"):
            suggest(model, pool, source, 1, strategy="patterns")


def test_uncertainty_reads_a_syntax_model(tmp_path):
    source = make_records("spans", 30)
    hf_adapt.adapt(source, method="source-only", encoder="syntax", output_dir=tmp_path, disable_tqdm=True)
    pool = [{"text": "ada adores ."}, {"text": "bo likes maps and dee owns kites and eli sees lamps ."}]
    first, _ = suggest(tmp_path, pool, source, 2)
    assert [span["label"] for span in first["suggestion"]["guess"]["spans"]] == ["likes", "owns", "sees"]
