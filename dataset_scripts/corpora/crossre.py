"""CrossRE (Bassignana and Plank 2022) and its translations (Bassignana et al. 2023). Config: `[language/]domains`."""

from collections.abc import Iterator
from functools import partial

from ..base import DataError, Source
from ..formats.json_rows import read_lines
from ..opening import first_lines
from ..options import ReadOptions
from .locating import Splits, choose, corpus_folder, download, file_splits, find_file

HOME = "https://raw.githubusercontent.com/mainlp/CrossRE/main"
DOMAINS = ("ai", "literature", "music", "news", "politics", "science")
SPLITS = ("train", "dev", "test")


def splits(config: str, options: ReadOptions) -> Splits:
    language, _, joined = config.rpartition("/")
    language = language or "english"
    domains = [choose("crossre", domain, DOMAINS) for domain in dict.fromkeys(joined.split("+"))]
    published = "crossre_data" if language == "english" else f"multi-crossre_data/translation/{language}"
    if options.data_dir is None:

        def fetch(split: str) -> Iterator[Source]:
            for domain in domains:
                yield read_lines(download(f"{HOME}/{published}/{domain}-{split}.json"), options)

        return {split: partial(fetch, split) for split in SPLITS}
    root = corpus_folder("crossre", options)
    folder = next((root / name for name in (language, published) if (root / name).is_dir()), root)
    # Every language has the same file names, so files that lie loose must show that they are the wanted one.
    loose = folder == root and root.resolve().name != language
    absent = DataError(f"{root} has no folder {language!r}. Check the language and --data-dir.")
    if loose and language != "english":
        raise absent
    files = {split: [find_file(folder, f"{domain}-{split}.json") for domain in domains] for split in SPLITS}
    heads = (first_lines(path, options.encoding) for paths in files.values() for path in paths if path)
    if loose and any("sentence-detokenized" in line for head in heads for line in head):
        raise absent
    return file_splits(folder, files, " and ".join(f"{domain}-train.json" for domain in domains), options)
