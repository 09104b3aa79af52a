"""Named corpora: each module says which files make up the splits of a config."""

from collections.abc import Callable, Iterator

from ..base import DataError, Source
from ..options import ReadOptions
from . import ace05, amazon, crossre, nyt10, semeval
from .locating import Splits

SPLIT_NAMES = ("train", "dev", "test", "adapt")  # by these, a split is told from a config
CORPORA: dict[str, Callable[[str, ReadOptions], Splits]] = {
    "ace05": ace05.splits,
    "amazon": amazon.splits,
    "crossre": crossre.splits,
    "nyt10": nyt10.splits,
    "semeval2010": semeval.splits_2010,
    "semeval2014": semeval.splits_2014,
    "semeval2016": semeval.splits_2016,
}


def find_splits(name: str, config: str, options: ReadOptions) -> Splits:
    if name not in CORPORA:
        raise DataError(f"Unknown corpus {name!r}. Choose from {', '.join(CORPORA)}.")
    # Options that describe a user's own files must not change how a published corpus is read beside them.
    own = ReadOptions(data_dir=options.data_dir, split_lists=options.split_lists, labels=options.labels)
    return CORPORA[name](config, own)


def read_spec(spec: str, options: ReadOptions) -> Iterator[Source]:
    """The sources of `name[:config]:split[+split...]`."""
    name, _, rest = spec.partition(":")
    config, _, wanted = rest.rpartition(":")
    if not wanted or not set(wanted.split("+")) <= set(SPLIT_NAMES):
        example = f"{name}:{config}" if config else spec.rstrip(":")
        raise DataError(f"{spec} names no split. End it in one of {', '.join(SPLIT_NAMES)}, as in {example}:train.")
    splits = find_splits(name, config, options)
    for split in set(wanted.split("+")) - splits.keys():
        raise DataError(f"{spec}: there is no split {split!r}. Choose from {', '.join(splits)}, or join them with +.")
    for split in dict.fromkeys(wanted.split("+")):
        yield from splits[split]()
