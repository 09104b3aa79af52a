"""Finds a corpus's files, on disk or at its public home."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ..base import DataError, Source
from ..files import read_file
from ..options import ReadOptions

# Each split's sources are made on demand, so that asking for one split neither reads nor downloads another.
Splits = Mapping[str, Callable[[], Iterable[Source]]]


def corpus_folder(name: str, options: ReadOptions, licensed_at: str = "") -> Path:
    """`data_dir`, or its subfolder of the corpus's name, so that one `data_dir` can serve several corpora."""
    if options.data_dir is None:
        raise DataError(f"{name} is licensed and is not downloaded. Get it from {licensed_at}, then give --data-dir.")
    folder = Path(options.data_dir).expanduser()
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Give the folder that holds {name} as --data-dir.")
    return folder / name if (folder / name).is_dir() else folder


def download(url: str) -> Path:
    """The file, or the folder of an unpacked archive, in the cache of `datasets`."""
    from datasets import DownloadConfig, DownloadManager

    # Without the ETag check, a corpus that was fetched once loads with no connection.
    manager = DownloadManager(download_config=DownloadConfig(use_etag=False), record_checksums=False)
    try:
        return Path(manager.download_and_extract(url))
    except Exception as error:  # fsspec, its HTTP library and the unpackers share no base class
        raise DataError(f"Downloading {url} failed ({error}). Fetch it yourself and give --data-dir.") from error


def find_file(folder: Path, pattern: str) -> Path | None:
    """The one file below `folder` whose name matches, gzipped or not, in any case."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if Path(path.name.lower().removesuffix(".gz")).match(pattern)
        and not path.name.startswith(".")
        and path.is_file()
    )
    if len(found) > 1:
        raise DataError(
            f"{folder} has several files like {pattern}: {', '.join(map(str, found[:4]))}. "
            "Give a narrower config or --data-dir, or name the file itself."
        )
    return found[0] if found else None


def file_splits(
    folder: Path, files: Mapping[str, Sequence[Path | None]], expected: str, options: ReadOptions
) -> Splits:
    """The splits whose files are all there."""
    present = {split: [path for path in paths if path] for split, paths in files.items() if paths and all(paths)}
    if not present:
        raise DataError(f"{folder} does not hold {expected}. Check --data-dir and the config.")
    return {split: partial(map, partial(read_file, options=options), paths) for split, paths in present.items()}


def choose(corpus: str, word: str, choices: Iterable[str]) -> str:
    if word not in choices:
        raise DataError(f"{corpus} has no config {word!r}. Choose from {', '.join(map(repr, choices))}.")
    return word


def digest(key: str) -> bytes:
    """Orders or divides keys the same way on every machine."""
    return hashlib.sha256(key.encode()).digest()
