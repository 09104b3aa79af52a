import socket

import evaluate
import pytest

from hf_adapt.evaluation.hf_metrics import load_metric

SPAN = {"start": 0, "end": 2, "label": "a"}


@pytest.fixture
def load(monkeypatch, tmp_path):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a metric used the network"))
    return lambda name: load_metric(name, cache_dir=str(tmp_path))


@pytest.mark.parametrize(
    ("name", "predictions", "references", "options", "expected"),
    [
        ("accuracy", ["a", "b"], ["a", "a"], {}, {"accuracy": 0.5}),
        ("accuracy", [1, 0], [1, 1], {}, {"accuracy": 0.5}),
        ("f1", ["NA", "NA"], ["NA", "a"], {}, {"micro_f1": 0}),
        ("f1", ["NA", "NA"], ["NA", "a"], {"negative_label": None}, {"micro_f1": 0.5}),
        ("f1", [0, 0, 1], [0, 1, 1], {"negative_label": 0}, {"precision": 1, "recall": 0.5}),
        ("semeval2010", ["A(e1,e2)", "A(e1,e2)"], ["A(e1,e2)", "A(e2,e1)"], {}, {"semeval_f1": 0.5}),
        ("span_f1", [[], [SPAN]], [[SPAN], [SPAN]], {}, {"precision": 1, "recall": 0.5}),
        (
            "bags",
            [[0.1, 0.9], [0.6, 0.4], [0.9, 0.1]],
            [["NA"], ["a"], ["a"]],
            {"bags": ["x", "y", "y"], "labels": ["NA", "a"]},
            {"auc": 0.5, "p@100": 0.5},
        ),
    ],
)
def test_each_metric_is_an_offline_evaluate_metric(load, name, predictions, references, options, expected):
    metric = load(name)
    assert isinstance(metric, evaluate.Metric)
    assert metric.compute(predictions=predictions, references=references, **options).items() >= expected.items()


def test_batches_add_up_and_two_metrics_do_not_mix(load):
    first, second = load("accuracy"), load("accuracy")
    first.add_batch(predictions=["a"], references=["a"])
    second.add(prediction="a", reference="b")
    first.add_batch(predictions=["a"], references=["b"])
    assert (first.compute(), second.compute()) == ({"accuracy": 0.5}, {"accuracy": 0})


def test_a_wrong_choice_names_the_right_ones(load):
    with pytest.raises(ValueError, match="Choose from accuracy, f1"):
        load("bleu")
    with pytest.raises(ValueError, match="use the metric 'f1'"):
        load("semeval2010").compute(predictions=["a"], references=["a"])
