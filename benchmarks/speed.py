"""Training and prediction on CrossRE, end to end, beside the plain implementations of baselines.py.

Training runs from records in memory to a saved model, and prediction from the saved model to labels. Imports are left
out. Times are medians of interleaved runs; use an idle machine.
"""

import argparse
import logging
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

import baselines
import torch
import transformers
from common import DOMAINS, ENGLISH, records

import hf_adapt
from dataset_scripts import Record
from hf_adapt.evaluation.tables import format_table

MAX_TRANSFORMER_PAIRS = 2000
System = tuple[Callable[[list[Record], Path], Any], Callable[[list[Record], Path], list[str]]]


def ours(bf16: bool, **options: Any) -> System:
    def train(data: list[Record], folder: Path) -> None:
        hf_adapt.adapt(data, output_dir=folder, bf16=bf16, validation_share=0, disable_tqdm=True, **options)

    def predict(data: list[Record], folder: Path) -> list[str]:
        predictions = hf_adapt.pipeline(folder, bf16=None if bf16 else False)(data)
        return [relation["label"] for prediction in predictions for relation in prediction["relations"]]

    return train, predict


def first_pairs(data: list[Record], count: int) -> list[Record]:
    data = random.Random(0).sample(data, len(data))
    totals = accumulate(len(baselines.pairs_of([record])) for record in data)
    return [record for record, total in zip(data, totals, strict=True) if total <= count]


def micro_f1(data: list[Record], labels: list[str]) -> float:
    guesses, right, gold = iter(labels), 0, 0
    for record in data:
        answers = {(r["head"], r["tail"], r["label"]) for r in record["relations"]}
        pairs = dict.fromkeys((r["head"], r["tail"]) for r in record["relations"])
        right += sum((*pair, next(guesses)) in answers for pair in pairs)
        gold += len(answers)
    return 200 * right / (len(labels) + gold)


def race(
    title: str, systems: dict[str, System], train: list[Record], test: list[Record], epochs: int, repeats: int
) -> None:
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in systems}
    scores = {}
    for _ in range(repeats):
        for name, (fit, predict) in systems.items():
            with tempfile.TemporaryDirectory() as folder:
                torch.manual_seed(0)
                start = time.perf_counter()
                fit(train, Path(folder))
                trained = time.perf_counter()
                labels = predict(test, Path(folder))
                seconds[name].append((trained - start, time.perf_counter() - trained))
            scores[name] = micro_f1(test, labels)
    sizes = len(baselines.pairs_of(train)), len(baselines.pairs_of(test))
    medians = {name: [median(column) for column in zip(*runs, strict=True)] for name, runs in seconds.items()}
    slow_train, slow_predict = medians["baseline"]
    rows = [["", "train pairs/s", "ratio", "predict pairs/s", "ratio", "micro F1"]]
    for name, (fit_time, predict_time) in medians.items():
        training = f"{epochs * sizes[0] / fit_time:,.0f}", f"{slow_train / fit_time:.1f}"
        predicting = f"{sizes[1] / predict_time:,.0f}", f"{slow_predict / predict_time:.1f}"
        rows.append([name, *training, *predicting, f"{scores[name]:.1f}"])
    print(
        f"{title}: {epochs} epochs on {sizes[0]:,} pairs, predicting {sizes[1]:,}\n{format_table(rows)}\n", flush=True
    )


def step_costs(train: list[Record], target: list[Record], repeats: int, classes: int = 53) -> None:
    """The time of a mapda step over that of a dann step, with random labels of as many classes as NYT-10 has."""
    draw = random.Random(0)
    source = [r | {"relations": [p | {"label": str(draw.randrange(classes))} for p in r["relations"]]} for r in train]
    seconds: dict[str, list[float]] = {"dann": [], "mapda": []}

    class Stopwatch(transformers.TrainerCallback):
        def on_step_begin(self, *args: Any, **kwargs: Any) -> None:
            self.start = time.perf_counter()

        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            seconds[method].append(time.perf_counter() - self.start)

    for method in [*seconds] * repeats * 3:
        model, tokenizer = hf_adapt.build_model(source, target, encoder="cnn", embeddings=ENGLISH)
        with tempfile.TemporaryDirectory() as folder:
            args = hf_adapt.AdaptationArguments(output_dir=folder, max_steps=29, save_strategy="no", disable_tqdm=True)
            data = {"train_dataset": source, "target_dataset": target, "processing_class": tokenizer}
            hf_adapt.AdaptationTrainer(model, args, method=method, callbacks=[Stopwatch()], **data).train()
    dann, mapda = (1000 * median(runs) for runs in seconds.values())
    print(f"A CNN step with {classes} classes: dann {dann:.1f} ms, mapda {mapda:.1f} ms, ratio {mapda / dann:.2f}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", type=Path, help="the corpus's folder (default: download it)")
    parser.add_argument("--only", choices=["cnn", "steps", "minilm"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    logging.getLogger("hf_adapt").setLevel("ERROR")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    train, test = (records(f"crossre:{DOMAINS}:{split}", args.data_dir) for split in ("train+dev", "test"))
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else torch.cpu.get_capabilities()["cpu_name"]
    print(f"{device}, {torch.get_num_threads()} threads; the baselines run on the CPU\n")

    if args.only in (None, "cnn"):
        options = {"encoder": "cnn", "embedding_size": baselines.WORD_SIZE, "num_train_epochs": 10}
        systems: dict[str, System] = {"baseline": (partial(baselines.train_cnn, epochs=10), baselines.predict_cnn)}
        systems |= {"hf_adapt": ours(True, **options), "hf_adapt, fp32": ours(False, **options)}
        race("CNN", systems, train, test, 10, args.repeats)
    if args.only in (None, "steps"):
        step_costs(train, test, args.repeats)
    if args.only in (None, "minilm"):
        options = {"encoder": ENGLISH, "num_train_epochs": 1}
        fit = partial(baselines.train_transformer, epochs=1, encoder=ENGLISH)
        systems = {"baseline": (fit, baselines.predict_transformer)}
        systems |= {"hf_adapt": ours(True, **options), "hf_adapt, fp32": ours(False, **options)}
        train, test = (first_pairs(data, MAX_TRANSFORMER_PAIRS) for data in (train, test))
        race("MiniLM", systems, train, test, 1, args.repeats)


if __name__ == "__main__":
    main()
