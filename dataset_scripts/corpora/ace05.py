"""ACE 2005 (Walker et al. 2006): which documents make up a config's splits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..base import BadRow, DataError, Source, logger, show
from ..formats import apf
from ..opening import filled_lines
from ..options import ReadOptions
from .locating import Splits, corpus_folder, digest

GENRES = {"english": ("bc", "bn", "cts", "nw", "un", "wl"), "chinese": ("bn", "nw", "wl")}
HALVED = ("bc", "cts", "wl")  # English only: the usual targets of adaptation from bn+nw
SPLITS = ("train", "dev", "test")
_WORDS = {
    "language": tuple(GENRES),
    "task": ("relations", "events"),
    "level": ("types", "subtypes"),
    "annotation": ("timex2norm", "adj", "fp1", "fp2"),
}


@dataclass(frozen=True)
class _Config:
    language: str
    genres: tuple[str, ...]
    annotation: str
    view: apf.View


def splits(config: str, options: ReadOptions) -> Splits:
    chosen = _parse(config)
    root = corpus_folder("ace05", options, "the Linguistic Data Consortium (https://catalog.ldc.upenn.edu/LDC2006T06)")
    listed = _read_lists(options)
    root = root.resolve()
    everything = list(root.rglob("[!.]*.sgm"))
    found = [path for path in everything if path.parent.parent.parent.name.lower() == chosen.language]
    documents: dict[str, list[Path]] = {split: [] for split in SPLITS}
    for genre in chosen.genres:
        in_genre = [path for path in found if path.parents[1].name == genre]
        paths = {path.stem: path for path in in_genre if path.parent.name == chosen.annotation}
        if not paths:
            raise DataError(
                f"{root} has no .sgm files in {chosen.language.title()}/{genre}/{chosen.annotation}. "
                "Check --data-dir, or name the genres and the annotation folder, as in bn+nw/adj."
            )
        if wanted := listed.keys() & {path.stem for path in in_genre}:
            _require(wanted, set(paths), f"{genre}/{chosen.annotation}")
            assigned = {name: listed[name] for name in wanted}
            if len(wanted) < len(paths):
                logger.warning(f"ace05: {len(paths) - len(wanted)} documents of {genre} are in no list, and left out.")
        else:
            assigned = _divide(list(paths), halve=chosen.language == "english" and genre in HALVED)
        for name, split in sorted(assigned.items()):
            documents[split].append(paths[name])
    _require(set(listed), {path.stem for path in everything}, str(root))
    return {split: partial(_sources, root, paths, chosen.view, options) for split, paths in documents.items() if paths}


def _sources(root: Path, paths: list[Path], view: apf.View, options: ReadOptions) -> list[Source]:
    def rows() -> Iterator[tuple[str, Any]]:
        for path in paths:
            place = str(path.relative_to(root))
            try:
                yield from ((place, record) for record in apf.read_document(path, view, options.labels))
            except DataError as error:
                yield place, BadRow(str(error))

    return [Source(str(root), rows(), unit="document")]


def _parse(config: str) -> _Config:
    """Words joined by slashes, in any order."""
    given: dict[str, str] = {}
    for word in filter(None, config.split("/")):
        kind = next((kind for kind, words in _WORDS.items() if word in words), "genres")
        kind = "only" if word.startswith("only=") else kind
        if kind in given or (kind == "genres" and not set(word.split("+")) <= set(GENRES["english"])):
            choices = "; ".join(" or ".join(words) for words in _WORDS.values())
            raise DataError(
                f"ace05: {word!r} does not fit in the config {config!r}. Join with / at most one of each: genres "
                f"({'+'.join(GENRES['english'])}); {choices}; only=LABEL,LABEL."
            )
        given[kind] = word
    language, events = given.get("language", "english"), given.get("task") == "events"
    subtypes = given.get("level", "subtypes" if events else "types") == "subtypes"
    only = frozenset(given["only"].removeprefix("only=").split(",")) if "only" in given else None
    return _Config(
        language,
        tuple(dict.fromkeys(given["genres"].split("+"))) if "genres" in given else GENRES[language],
        given.get("annotation", "timex2norm" if language == "english" else "adj"),
        apf.View(events, subtypes, language == "chinese", only),
    )


def _divide(names: list[str], halve: bool) -> dict[str, str]:
    """A document's split depends only on its genre's documents, so that no two configs disagree about it."""
    pattern = ("train", "test") if halve else ("train", "test", "dev", *["train"] * 7)
    return {name: pattern[rank % len(pattern)] for rank, name in enumerate(sorted(names, key=digest))}


def _read_lists(options: ReadOptions) -> dict[str, str]:
    """Each listed document's split, from `SPLIT=FILE` (a document a line) or `FILE` (lines of split,document)."""
    listed: dict[str, str] = {}
    for entry in map(str, options.split_lists):
        fixed, _, name = entry.partition("=") if entry.partition("=")[0] in SPLITS else ("", "", entry)
        for at, (number, line) in enumerate(filled_lines(Path(name).expanduser(), options.encoding)):
            split, _, path = (fixed, "", line) if fixed else line.partition(",")
            if split not in SPLITS:
                if at == 0 and path:  # the header
                    continue
                raise DataError(
                    f"{name}, line {number}: {show(line)} names no split. Begin each line with train, dev or test "
                    f"and a comma, or give the list as test={name}."
                )
            document = re.sub(r"\.(sgm|apf\.xml).*", "", path.strip().rpartition("/")[2])
            if listed.setdefault(document, split) != split:
                raise DataError(f"{name}, line {number}: {document} is in {listed[document]} too. List it once.")
    return listed


def _require(wanted: set[str], present: set[str], place: str) -> None:
    if missing := sorted(wanted - present):
        raise DataError(
            f"{len(missing)} listed documents are not in {place}: {show(missing)}. "
            "Check the lists, --data-dir, and the config's annotation folder (such as adj)."
        )
