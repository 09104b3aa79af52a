"""The Multi-Domain Sentiment Dataset (Blitzer et al. 2007). Config: `domain` for bags of words, or `domain/raw`."""

from ..base import DataError
from ..opening import first_lines
from ..options import ReadOptions
from .locating import Splits, choose, corpus_folder, download, file_splits, find_file

HOME = "https://www.cs.jhu.edu/~mdredze/datasets/sentiment"
DOMAINS = ("books", "dvd", "electronics", "kitchen")
# The archive, and the folder that it unpacks to.
RELEASES = {"": ("processed_acl.tar.gz", "processed_acl"), "raw": ("domain_sentiment_data.tar.gz", "sorted_data_acl")}


def splits(config: str, options: ReadOptions) -> Splits:
    domain, _, form = config.partition("/")
    choose("amazon", domain, DOMAINS)
    archive, release = RELEASES[choose("amazon", form, RELEASES)]
    root = download(f"{HOME}/{archive}") if options.data_dir is None else corpus_folder("amazon", options)
    root = root / release if (root / release).is_dir() else root
    folder = min(root.glob(f"{domain}*/"), default=root / domain)  # the raw release has "kitchen_&_housewares"
    negative, positive, rest = (find_file(folder, f"{name}.review") for name in ("negative", "positive", "unlabeled"))
    if negative and (first_lines(negative, options.encoding)[:1] == ["<review>"]) != bool(form):
        raise DataError(f"{folder} is not from {release}. Use {domain}/raw for raw reviews, and {domain} for bags.")
    files = {"train": [negative, positive], "test": [rest]}
    return file_splits(folder, files, "positive.review and negative.review", options)
