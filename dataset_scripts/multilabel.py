"""Recognises the forms of multi-label text data, which must never be read as single labels."""

import re

from .base import DataError, Record, logger, show
from .options import FIELDS

_SAMPLE = 1_000  # rows in which to look for label columns
_REMEMBERED = 50_000  # ids, so that memory stays flat; after them only neighbouring rows are compared
_NOISE = 0.05  # the share of ids with two labels that still passes for mistakes
_LIST = re.compile(r"""\[\s*(['"].*['"]|[\d.]+([,\s]+[\d.]+)+)\s*\]|\{['"].*['"\]]\}|\(['"].*['"],?\)""")
_LIST_COLUMNS = ("labels", "categories", "classes", "cats")
_BITS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_OVERRULE = " If the data is not multi-label, pass --single-label."


def refusal(evidence: str, remedy: str = "") -> DataError:
    """Not a BadRow: skipping would leave the rows that happen to have one label."""
    return DataError(
        f"{evidence}. This is multi-label data, and a model gives each text one label. Keep one label for each text, "
        f"or train a yes/no model for each label.{remedy}"
    )


class Watch:
    """Sees each record of a source, and gives its verdict at the end."""

    def __init__(self, name: str, labels: dict[str, None]) -> None:
        self.name, self.labels = name, labels  # the labels are shared by the sources of a read
        self.unlabelled: list[Record] = []
        self.first_labels: dict[int, str | None] = {}
        self.last: tuple[int, str | None] = 0, None
        self.ids, self.repeats, self.example = 0, 0, ""
        self.sampling = True

    def see(self, record: Record) -> None:
        label = record.get("label")
        if label is None:
            if self.sampling and "relations" not in record and "spans" not in record:
                self.unlabelled.append({key: value for key, value in record.items() if key not in FIELDS})
                if len(self.unlabelled) == _SAMPLE:
                    self._check_columns()
            return
        self.sampling = False
        if label not in self.labels:
            if _LIST.fullmatch(label):
                raise refusal(f"the label {show(label)} is a list", _OVERRULE)
            self.labels[label] = None
        if "id" in record and "text" in record:
            self._see_id(record, label)

    def finish(self) -> None:
        try:
            if self.sampling:
                self._check_columns()
            self._check_joined()
            self._check_repeats()
        except DataError as error:
            raise DataError(f"{self.name}: {error}") from None

    def _see_id(self, record: Record, label: str) -> None:
        key = hash((str(record["id"]), record["text"]))
        first: str | None
        if key in self.first_labels or key == self.last[0]:
            first = self.first_labels.get(key, self.last[1])
            if first not in (None, label):
                self.repeats += 1
                self.example = self.example or f"the id {show(record['id'])} has {show(first)} and {show(label)}"
                first = None  # counted
        else:
            self.ids, first = self.ids + 1, label
        if key in self.first_labels or len(self.first_labels) < _REMEMBERED:
            self.first_labels[key] = first
        self.last = key, first

    def _check_repeats(self) -> None:
        evidence = f"{self.repeats:,} of {self.ids:,} texts are repeated with another label ({self.example})"
        if self.repeats > _NOISE * min(self.ids, max(_REMEMBERED, self.repeats * 10)):
            raise refusal(evidence, _OVERRULE)
        if self.repeats:
            logger.warning(f"{self.name}: {evidence}. So few are taken for mistakes, not for multi-label data.")

    def _check_joined(self) -> None:
        for label in self.labels:
            parts = {part.strip() for part in re.split("[,;|，；、]", label)}
            if len(alone := sorted(part for part in parts if part in self.labels)) > 1:
                raise refusal(f"the label {show(label)} joins the labels {show(alone)}", _OVERRULE)

    def _check_columns(self) -> None:
        """Rows without a label may hold several in other columns."""
        rows, self.unlabelled, self.sampling = self.unlabelled, [], False
        bits: dict[str, set[bool | None]] = {}
        for row in rows:
            for key, value in row.items():
                several = len(value) > 1 if isinstance(value, list) else _LIST.fullmatch(str(value)[:1000])
                if several and str(key).casefold() in _LIST_COLUMNS:
                    raise refusal(f"there is no label, but {key!r} holds {show(value)}", _OVERRULE)
                bits.setdefault(key, set()).add(_bit(value))
        flags = [key for key, seen in bits.items() if None not in seen]
        # Two flags among other columns are more likely to describe the text than to label it.
        enough = len(flags) > 2 or len(flags) == len(bits)
        if enough and any(sum(bool(_bit(row.get(key))) for key in flags) > 1 for row in rows):
            raise refusal(
                f"there is no label, but a 0/1 column for each of {show(flags)}",
                f" --columns label={flags[0]} reads one of them.{_OVERRULE}",
            )


def _bit(value: object) -> bool | None:
    return _BITS.get(str(value).lower()) if isinstance(value, str | int | float) else None
