"""NYT-10 (Riedel et al. 2010), in Lin's or OpenNRE's files. The config `halved` divides test by entity pair."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..base import BadRow, Source
from ..files import read_file
from ..options import ReadOptions
from .locating import Splits, choose, corpus_folder, digest, download, file_splits, find_file

HOME = "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark/nyt10"


def splits(config: str, options: ReadOptions) -> Splits:
    choose("nyt10", config, ("", "halved"))
    whole: Splits
    if options.data_dir is None:

        def fetch(split: str) -> Iterator[Source]:
            yield read_file(download(f"{HOME}/nyt10_{split}.txt"), options)

        whole = {split: partial(fetch, split) for split in ("train", "test")}
    else:
        folder = corpus_folder("nyt10", options)
        names = {"train": "*train.txt", "dev": "*val.txt", "test": "*test.txt"}
        files = {split: [find_file(folder, name)] for split, name in names.items()}
        whole = file_splits(folder, files, "train.txt and test.txt", options)
    if not config or "test" not in whole:
        return whole

    def half(side: int) -> Iterator[Source]:
        for source in whole["test"]():
            yield replace(source, rows=_half(source, side), parse=dict)

    return {**whole, "adapt": partial(half, 0), "test": partial(half, 1)}


def _half(source: Source, side: int) -> Iterator[tuple[int | str, Any]]:
    for place, row in source.rows:
        try:
            record = source.parse(row)
            ids = [entity.get("id") for entity in record.get("entities", ())]
            if len(ids) != 2 or None in ids:
                raise BadRow(f"the entity ids are {ids}. Give two, since the halves are made by entity pair.")
        except BadRow as error:
            yield place, error
        else:
            # Sorted, because one sentence often stands for both directions of a pair.
            if digest(" ".join(sorted(map(str, ids))))[0] % 2 == side:
                yield place, record
