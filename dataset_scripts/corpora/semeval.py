"""SemEval-2010 task 8 (Hendrickx et al.), and the opinion targets of 2014 task 4 and 2016 task 5 (Pontiki et al.)."""

from ..options import ReadOptions
from .locating import Splits, choose, corpus_folder, download, file_splits, find_file

HOME = "https://github.com/JoelNiklaus/SemEval2010Task8/raw/main"


def splits_2010(config: str, options: ReadOptions) -> Splits:
    choose("semeval2010", config, ("",))
    if options.data_dir is None:
        folder = download(f"{HOME}/SemEval2010_task8_all_data.zip")
    else:
        folder = corpus_folder("semeval2010", options)
    files = {"train": [find_file(folder, "train_file.txt")], "test": [find_file(folder, "test_file_full.txt")]}
    return file_splits(folder, files, "TRAIN_FILE.TXT and TEST_FILE_FULL.TXT", options)


def splits_2014(config: str, options: ReadOptions) -> Splits:
    domain = choose("semeval2014", config, ("laptops", "restaurants")).removesuffix("s")
    folder = corpus_folder("semeval2014", options, "https://alt.qcri.org/semeval2014/task4/")
    train = find_file(folder, f"{domain}*train_v2.xml") or find_file(folder, f"{domain}*train.xml")
    files = {"train": [train], "test": [find_file(folder, f"{domain}*test_gold.xml")]}
    return file_splits(folder, files, f"the train and gold test files for {config}", options)


def splits_2016(config: str, options: ReadOptions) -> Splits:
    """The config is the subfolder that holds one language and domain."""
    folder = corpus_folder("semeval2016", options, "https://alt.qcri.org/semeval2016/task5/") / config
    files = {
        split: [find_file(folder, f"*{split}*.xml.gold") or find_file(folder, f"*{split}*.xml")]
        for split in ("train", "dev", "test")
    }
    return file_splits(folder, files, "XML files with train, dev or test in their names", options)
