"""What `hf-adapt evaluate` refuses, and when."""

import pytest

from dataset_scripts import write_records
from hf_adapt_cli.main import main
from tests.support import ROOT, make_records

MODELS = ROOT / "tests/fixtures/format-2"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for task in ("text", "spans", "relations"):
        write_records(make_records(task, 3), f"{task}.jsonl")


@pytest.mark.parametrize(("model", "task"), [("text-bow", "text"), ("spans-cnn", "spans")])
def test_bags_need_a_relation_model(capsys, model, task):
    assert main(["evaluate", str(MODELS / model), f"{task}.jsonl", "--bags"]) == 2
    assert f"is a model for {task}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"), [("--bags --plot curve.pdf", "PNG or SVG"), ("--training absent.jsonl", "no such file")]
)
def test_a_wrong_name_is_refused_before_the_model_is_opened(capsys, flags, message):
    assert main(["evaluate", "./absent/model", "relations.jsonl", *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_plots_folder_is_made(tmp_path):
    model = str(MODELS / "relations-searching")
    assert main(["evaluate", model, "relations.jsonl", "--bags", "--plot", "plots/curve.svg"]) == 0
    assert "<svg" in (tmp_path / "plots/curve.svg").read_text()
