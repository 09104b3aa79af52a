import json
import subprocess
import sys

import pytest

import hf_adapt
from dataset_scripts import write_records
from hf_adapt_cli.main import main
from tests.support import ROOT, make_records, run_python


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records(make_records("relations", 80), "source.jsonl")
    write_records(make_records("relations", 30, "target"), "target.jsonl")


def test_train_predict_and_evaluate(files, tmp_path, capsys):
    options = "--method dann --encoder cnn --hidden-size 16 --max_steps 12 --no-lexical-features --bf16 false"
    assert main(f"train --source source.jsonl --target target.jsonl --output-dir out {options}".split()) == 0
    printed = capsys.readouterr()
    assert "held-out source" in printed.out
    assert "12/12" in printed.err
    assert "12/12" not in printed.out
    pipe = hf_adapt.pipeline("out")
    assert (pipe.model.config.hidden_size, pipe.model.config.lexical_features) == (16, False)

    assert main(["predict", "out", "target.jsonl", "--output", "predicted.jsonl"]) == 0
    written = [json.loads(line) for line in (tmp_path / "predicted.jsonl").read_text().splitlines()]
    assert written == pipe(make_records("relations", 30, "target"))

    assert main(["evaluate", "out", "target.jsonl", "--json", "--training", "target.jsonl"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["scores"] == hf_adapt.evaluate(pipe, "target.jsonl").scores
    assert result["leakage"] == {"leaked": 30, "records": 30}

    assert main(["evaluate", "out", "target.jsonl", "--bags", "--plot", "curve.png"]) == 0
    assert "P@" in capsys.readouterr().out
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --source absent.jsonl --output-dir out", "absent.jsonl"),
        ("train --source source.jsonl --target-prior likes=1 --output-dir out", "needs a target"),
        ("train --source source.jsonl --encoder cnn --output-dir .", "is not empty"),
        ("train --source source.jsonl --encoder cnn --output-dir out --optim nothing", "nothing"),
        ("predict . source.jsonl --output out.jsonl", "no finished hf_adapt model"),
        ("predict . source.jsonl --output source.jsonl", "is the input"),
        ("evaluate ./absent/model source.jsonl", "neither a model's folder nor a Hub id"),
    ],
)
def test_bad_input_ends_with_status_2_and_one_message(files, capsys, command, message):
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


def test_help_imports_no_torch():
    code = "import sys, contextlib\nfrom hf_adapt_cli.main import main\n"
    code += "with contextlib.suppress(SystemExit): main(['--help'])\nprint('torch' in sys.modules)"
    assert run_python(code).endswith("False\n")


def test_the_demo_prints_scores_and_predictions(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "model-written" in printed
    assert float(printed.split("micro F1")[1].split()[0]) > 40
    assert printed.count("]->") >= 5


def test_the_gan_example_runs_offline_under_accelerate(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", "1"]
    command = [*launch, ROOT / "examples" / "train_gan.py", "--output-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "target test set" in done.stdout
    assert "Reloaded a RelationModel" in done.stdout
    assert done.stdout.count("]->") >= 5
