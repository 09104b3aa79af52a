import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from hf_adapt.evaluation.bags import score_bags
from hf_adapt.evaluation.plots import plot_precision_recall


def sentence(head, gold, head_id=None, **probabilities):
    return {
        "text": f"{head} T",
        "entities": [{"start": 0, "end": len(head), "id": head_id}, {"start": len(head) + 1, "end": len(head) + 2}],
        "relations": [{"head": 0, "tail": 1, "probabilities": probabilities}],
        "gold": [{"head": 0, "tail": 1, "label": label} for label in gold],
    }


def test_a_bag_has_all_its_sentences_labels_and_their_best_scores():
    predictions = [
        sentence("H", ["a"], a=0.7, b=0.0, c=0.3, NA=0.0),
        sentence("H", ["b"], a=0.0, b=0.4, c=0.3, NA=0.3),
        sentence("H", ["a"], a=0.0, b=0.0, c=0.3, NA=0.7),
    ]
    result = score_bags(predictions, "NA", cutoffs=[2, 100])
    assert (result.bags, result.facts, result.candidates, result.auc) == (1, 2, 3, 1)
    assert result.precision_at == pytest.approx({2: 1, 100: 2 / 3})
    assert "P@100 (of only 3)" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["recall"] == [0.5, 1]


def test_ids_make_the_bag_before_mentions_do():
    assert score_bags([sentence("Bo", "a", 0, a=1), sentence("Bob", "a", 0, a=1)], None).bags == 1
    assert score_bags([sentence("Bo", "a", 0, a=1), sentence("Bo", "a", 1, a=1)], None).bags == 2


def test_ties_keep_input_order():
    predictions = [sentence(str(i), ["a" if i < 50 else "NA"], a=0.5 + i % 2 / 10) for i in range(100)]
    assert score_bags(predictions, "NA", cutoffs=[25]).precision_at == {25: 1}
    assert score_bags(predictions[::-1], "NA", cutoffs=[25]).precision_at == {25: 0}


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.2, 0.5, 1]))).map(lambda rows: [*rows, (True, 0.5)]))
def test_the_area_is_average_precision(rows):
    predictions = [sentence(str(i), ["a" if holds else "NA"], a=p, NA=1 - p) for i, (holds, p) in enumerate(rows)]
    assert score_bags(predictions, "NA").auc == pytest.approx(average_precision_score(*zip(*rows, strict=True)))


def test_facts_that_were_never_ranked_cost_recall():
    unranked = sentence("G", ["a"]) | {"relations": []}
    assert score_bags([sentence("H", ["a", "new"], a=1), unranked], None).recall == [1 / 3]
    assert score_bags([unranked], None).scores == {"p@100": 0, "p@200": 0, "p@300": 0, "auc": 0}


def test_input_that_cannot_be_ranked_is_refused():
    with pytest.raises(ValueError, match="Record 1 lacks the probability"):
        score_bags([sentence("H", ["a"])], None)
    with pytest.raises(ValueError, match="No entity pair has a gold relation"):
        score_bags([sentence("H", ["NA"], a=1)], "NA")


def test_a_plot_shows_names_as_they_are(tmp_path):
    curve = score_bags([sentence("H", ["a"], a=1)], None)
    names = ["_cnn", r"$\nope$ <b>"]
    plot_precision_recall(dict.fromkeys(names, curve), tmp_path / "curves.svg")
    assert {f"{name} (area 100.00)" for name in names} <= set(
        ElementTree.parse(tmp_path / "curves.svg").getroot().itertext()
    )
    plot_precision_recall({"cnn": curve}, tmp_path / "curves.png")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="PNG or SVG"):
        plot_precision_recall({"cnn": curve}, tmp_path / "curves")
