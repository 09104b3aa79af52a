"""The suite of shifts on which `auto` is measured. A third are the final check, which no design choice may look at."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from typing import Any

from common import DOMAINS, ENGLISH, MULTILINGUAL, commonest_labels, cut

from dataset_scripts import ReadOptions, Record, iter_records

Records = list[Record]
Sides = tuple[Records, Records, Records]  # the source, the target with its hidden labels, and the target's test set

BOW = {"encoder": "bow"}
CNN = {"encoder": "cnn", "embeddings": ENGLISH}
ANY_LANGUAGE = {"encoder": "cnn", "embeddings": MULTILINGUAL, "overlapping_spans": "longest"}
HUB = {"encoder": ENGLISH}
SENTENCES = {"phones": "amazon_cells", "films": "imdb", "food": "yelp"}


@dataclass(frozen=True)
class Shift:
    name: str
    task: str
    load: Callable[[Path], Sides]
    options: dict[str, Any] = field(default_factory=dict)
    final: bool = False
    control: bool = False  # source and target are alike

    @property
    def hub(self) -> bool:
        return self.options["encoder"] == ENGLISH


@cache
def _read(name: str, data_dir: Path, **options: Any) -> Records:
    return list(iter_records(name, ReadOptions(data_dir=data_dir, **options)))


def _halves(records: Records) -> tuple[Records, Records]:
    shuffled = random.Random(0).sample(records, len(records))
    return shuffled[: len(records) // 2], shuffled[len(records) // 2 :]


def _splits(pattern: str, source: str, target: str, folder: Path, train: str = "train", inside: str = "") -> Sides:
    sides = (source, train), (target, train), (target, "test")
    first, second, third = (_read(f"{pattern.format(name)}:{split}", folder / inside) for name, split in sides)
    return first, second, third


amazon = partial(_splits, "amazon:{}", inside="amazon/processed_5000")
crossre = partial(_splits, "crossre:english/{}", train="train+dev")
products = partial(_splits, "semeval2014:{}")
languages = partial(_splits, "semeval2016:{}")


def sentences(source: str, target: str, folder: Path) -> Sides:
    paths = (str(folder / "sentences" / f"{SENTENCES[name]}_labelled.txt") for name in (source, target))
    first, second = (_read(path, folder, header="text,label", literal_quotes=True) for path in paths)
    return first, *_halves(second)


def _with_share(records: Records, is_common: Callable[[Record], bool], share: float) -> Records:
    """Thins out the other records until the common kind has this share."""
    common = [record for record in records if is_common(record)]
    others = [record for record in records if not is_common(record)]
    draw = random.Random(0)
    kept = common + draw.sample(others, round(len(common) * (1 - share) / share))
    return draw.sample(kept, len(kept))


def skewed(label: str, share: float, sides: Sides) -> Sides:
    target, test = (_with_share(each, lambda record: record["label"] == label, share) for each in sides[1:])
    return sides[0], target, test


def few_spans(sides: Sides) -> Sides:
    """Nine sentences in ten have none. The target's splits are pooled and halved, or the test would hold too few."""
    return sides[0], *_halves(_with_share(sides[1] + sides[2], lambda record: not record["spans"], 0.9))


def four_labels(sides: Sides) -> Sides:
    labels = commonest_labels(sides[1], 4)
    return sides[0], cut(sides[1], labels), cut(sides[2], labels)


def hundred_rows(sides: Sides) -> Sides:
    return sides[0], random.Random(0).sample(sides[1], 100), sides[2]


def alike(sides: Sides) -> Sides:
    return *_halves(sides[0]), sides[2]


def _suite() -> list[Shift]:
    shifts = []

    def add(
        corpus: Any, source: str, target: str, options: Any, note: str = "", change: Any = tuple, **kind: bool
    ) -> None:
        task = "relations" if corpus is crossre else "spans" if corpus in (products, languages) else "text"
        encoder = "MiniLM" if options is HUB else options["encoder"]
        name = ", ".join(filter(None, [f"{source} to {target}".replace(DOMAINS, "all"), note, encoder]))
        load = lambda folder: change(corpus(source, target, folder))  # noqa: E731
        shifts.append(Shift(name, task, load, options, control=change is alike, **kind))

    for number, pair in enumerate(permutations(["books", "dvd", "electronics", "kitchen"], 2)):
        add(amazon, *pair, BOW, final=number in (1, 5, 6, 10))
    add(amazon, "books", "electronics", BOW, "80% positive", partial(skewed, "positive", 0.8))
    add(amazon, "kitchen", "dvd", BOW, "80% negative", partial(skewed, "negative", 0.8), final=True)
    add(amazon, "dvd", "kitchen", BOW, "95% positive", partial(skewed, "positive", 0.95))
    add(amazon, "electronics", "books", BOW, "95% negative", partial(skewed, "negative", 0.95), final=True)
    add(amazon, "books", "kitchen", BOW, "100 rows", hundred_rows)
    add(amazon, "kitchen", "kitchen", BOW, "control", alike)
    add(sentences, "films", "phones", BOW)
    add(sentences, "food", "films", BOW)
    add(sentences, "phones", "food", BOW, final=True)
    add(sentences, "films", "food", CNN)
    add(sentences, "food", "phones", CNN)
    add(sentences, "phones", "films", CNN, final=True)
    add(sentences, "phones", "food", CNN, "95% positive", partial(skewed, "1", 0.95))
    add(sentences, "films", "phones", HUB)

    for source, target in ("science", "politics"), ("politics", "ai"), ("ai", "science"), ("politics", "science"):
        add(crossre, source, target, CNN, final=source == "politics" and target == "science")
    for source, target in ("science", "politics"), ("politics", "ai"), ("ai", "science"), ("ai", "politics"):
        add(crossre, source, target, CNN, "4 labels", four_labels, final=source == "ai" and target == "politics")
    add(crossre, "science", "ai", CNN, "100 rows", hundred_rows, final=True)
    add(crossre, "science", "news", CNN, "100 rows", hundred_rows, final=True)
    add(crossre, DOMAINS, DOMAINS, CNN, "control", alike)
    add(crossre, "science", "politics", HUB)
    add(crossre, "science", "ai", HUB, "4 labels", four_labels, final=True)

    add(products, "laptops", "restaurants", CNN)
    add(products, "restaurants", "laptops", CNN)
    add(languages, "en", "es", ANY_LANGUAGE)
    add(languages, "en", "nl", ANY_LANGUAGE, final=True)
    add(products, "restaurants", "laptops", CNN, "few spans", few_spans)
    add(products, "laptops", "restaurants", CNN, "few spans", few_spans, final=True)
    add(products, "laptops", "restaurants", CNN, "100 rows", hundred_rows)
    add(products, "restaurants", "restaurants", CNN, "control", alike, final=True)
    add(products, "laptops", "restaurants", HUB)
    add(products, "restaurants", "laptops", HUB, final=True)
    return shifts


SHIFTS = _suite()
