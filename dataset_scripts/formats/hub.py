"""Datasets on the Hugging Face Hub: `owner/name[:config][:split]`."""

import os
import re
from collections.abc import Iterator

from ..base import DataError, Source
from ..options import ReadOptions
from .in_memory import read_dataset


def recognises(name: str) -> bool:
    """A mistyped path is not sent to the Hub: it has an extension, or its folder exists. `hf:` overrules both."""
    match = re.fullmatch(r"(\w[\w.-]*)/([\w.-]+)(:[^:]+){0,2}", name)
    is_id = match and not os.path.isdir(match[1]) and not re.search(r"\.[A-Za-z]\w*$", match[2])
    return bool(is_id) or name.startswith("hf:")


def read(name: str, options: ReadOptions) -> Iterator[Source]:
    import datasets

    repo, *rest = name.removeprefix("hf:").split(":", 2)
    try:
        splits = datasets.load_dataset(repo, rest[0] if len(rest) == 2 else None)
    except Exception as error:  # the Hub's client, its HTTP library and the builders share no base class
        raise DataError(
            f"{name} is not a file, and loading it from the Hub failed ({error}). "
            "Check the path, or the id (owner/name:config:split) and your connection and login."
        ) from error
    wanted = rest[-1].split("+") if rest else list(splits)
    if not set(wanted) <= set(splits) or (not rest and len(wanted) != 1):
        raise DataError(f"{name} has the splits {', '.join(splits)}. Choose one, as in {repo}:{next(iter(splits))}.")
    for split in wanted:
        yield read_dataset(splits[split], f"{repo}:{split}", options)
