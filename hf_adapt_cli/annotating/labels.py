"""From what was typed to a label. Only `+name` makes a new one."""

from collections.abc import Iterable
from difflib import get_close_matches

from dataset_scripts.validation import Labels


class LabelSet:
    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))

    @property
    def numbered(self) -> bool:
        """Numbers would be ambiguous beside labels such as 0 and 1."""
        return not any(name[0].isdecimal() for name in self.names)

    def menu(self) -> list[str]:
        return [f"{number}:{name}" if self.numbered else name for number, name in enumerate(self.names, 1)]

    def find(self, typed: str) -> str:
        """A label by its name, its number, or a beginning that no other has."""
        folded = {name.casefold(): name for name in self.names}
        if not typed and len(self.names) > 1:
            raise ValueError("Add the label. ? lists them.")
        if name := folded.get(typed.casefold()):
            return name
        if self.numbered and typed.isdecimal() and 1 <= int(typed) <= len(self.names):
            return self.names[int(typed) - 1]
        begun = [name for key, name in folded.items() if key.startswith(typed.casefold())]
        if len(begun) == 1:
            return begun[0]
        if begun:
            raise ValueError(f"{typed!r} begins several labels: {', '.join(begun)}. Type more of it.")
        if typed.startswith("+") and typed[1:].strip() and typed.isprintable():
            return self._add(typed[1:])
        hint = "".join(f" Did you mean {folded[key]}?" for key in get_close_matches(typed.casefold(), folded, 1))
        raise ValueError(f"There is no label {typed!r}.{hint} ? lists them, and +NAME makes a new one.")

    def _add(self, typed: str) -> str:
        spellings = Labels("label", lowercase=False)  # refuses what training would refuse
        for name in [*self.names, typed]:
            spellings.settle(item := {"label": name})
        self.names = list(dict.fromkeys([*self.names, item["label"]]))
        return item["label"]
