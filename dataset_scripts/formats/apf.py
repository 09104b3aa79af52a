"""One ACE 2005 document: the annotations of its `.apf.xml`, laid on the sentences of its `.sgm`."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from xml.etree.ElementTree import Element

from ..base import BadRow, DataError, Record, show
from ..opening import parse_xml
from ..validation import integer
from .sgm import Document

NEGATIVE = "no_relation"
MAX_MENTIONS = 500  # in a sentence, whose pairs are all listed
RELATION_TYPES = {
    "ART": "User-Owner-Inventor-Manufacturer",
    "GEN-AFF": "Citizen-Resident-Religion-Ethnicity Org-Location",
    "ORG-AFF": "Employment Founder Investor-Shareholder Membership Ownership Sports-Affiliation Student-Alum",
    "PART-WHOLE": "Artifact Geographical Subsidiary",
    "PER-SOC": "Business Family Lasting-Personal",
    "PHYS": "Located Near",
}
EVENT_TYPES = {
    "Business": "Declare-Bankruptcy End-Org Merge-Org Start-Org",
    "Conflict": "Attack Demonstrate",
    "Contact": "Meet Phone-Write",
    "Justice": "Acquit Appeal Arrest-Jail Charge-Indict Convict Execute Extradite Fine Pardon Release-Parole "
    "Sentence Sue Trial-Hearing",
    "Life": "Be-Born Die Divorce Injure Marry",
    "Movement": "Transport",
    "Personnel": "Elect End-Position Nominate Start-Position",
    "Transaction": "Transfer-Money Transfer-Ownership",
}


@dataclass(frozen=True)
class View:
    """What to take from a document. `only` holds types, or subtypes written TYPE.Subtype."""

    events: bool
    subtypes: bool
    chinese: bool
    only: frozenset[str] | None

    def __post_init__(self) -> None:
        types = EVENT_TYPES if self.events else RELATION_TYPES
        known = {*types, *(f"{name}.{subtype}" for name, subtypes in types.items() for subtype in subtypes.split())}
        for label in (self.only or set()) - known:
            raise DataError(f"ace05 has no label {label!r}. Choose from {', '.join(sorted(known))}.")

    def label(self, element: Element) -> str | None:
        """None for a label outside the subset."""
        coarse = element.get("TYPE", "")
        fine = ".".join(filter(None, (coarse, element.get("SUBTYPE"))))
        if self.only is not None and self.only.isdisjoint((coarse, fine)):
            return None
        return fine if self.subtypes else coarse


def read_document(path: Path, view: View, labels: bool) -> list[Record]:
    document = Document(path)
    root = parse_xml(path.with_name(f"{path.stem}.apf.xml"))
    mentions = {
        mention.get("ID"): {**_extent(mention, "head", document), "label": entity.get("TYPE"), "id": entity.get("ID")}
        for entity in root.findall("document/entity")
        for mention in entity.findall("entity_mention")
    }
    # A target's annotations are looked at only to cut out a subset.
    facts = (_events if view.events else _relations)(root, mentions, document, view) if labels or view.only else []
    sentences = document.sentences([(item["start"], item["end"]) for item in (*mentions.values(), *facts)])
    starts = [start for start, _ in sentences]
    names_in, facts_in = defaultdict(list), defaultdict(list)
    for name in sorted(mentions, key=lambda name: (mentions[name]["start"], mentions[name]["end"])):
        names_in[bisect_right(starts, mentions[name]["start"]) - 1].append(name)
    for fact in facts:
        facts_in[bisect_right(starts, fact["start"]) - 1].append(fact)

    records = []
    for number, (start, end) in enumerate(sentences):
        text, move = document.tidy(start, end, view.chinese)
        positions = {name: at for at, name in enumerate(names_in[number])}
        entities = [move(mentions[name]) for name in positions]
        record: Record = {"id": f"{path.stem}-{number}", "document": path.stem, "text": text, "entities": entities}
        if not view.events:
            record["relations"] = _pairs(positions, facts_in[number])
        elif all(fact["label"] for fact in facts_in[number]):
            triggers = sorted(facts_in[number], key=lambda fact: fact["start"])
            record["spans"] = [{**move(fact), "arguments": _arguments(fact, positions)} for fact in triggers]
        if "spans" in record or record.get("relations"):
            records.append(record)
    return records


def _extent(mention: Element, part: str, document: Document) -> Record:
    characters = mention.find(f"{part}/charseq")
    if characters is None:
        raise BadRow(f"the mention {mention.get('ID')} has no {part}. Use the .apf.xml file as it was released.")
    start, end = integer(characters.get("START"), "START"), integer(characters.get("END"), "END") + 1
    if not document.holds(start, end, characters.text or ""):
        raise BadRow(
            f"the mention {mention.get('ID')} is {show(characters.text)}, but {start}-{end - 1} covers "
            f"{show(document.text[start:end])}. Use the .sgm file as it was released, with its line ends unchanged."
        )
    covered = document.text[start:end]
    return {"start": end - len(covered.lstrip()), "end": start + len(covered.rstrip())}


def _relations(root: Element, mentions: dict[str | None, Record], document: Document, view: View) -> list[Record]:
    facts = []
    for relation in root.findall("document/relation"):
        for mention in relation.findall("relation_mention"):
            roles = {item.get("ROLE"): item.get("REFID") for item in mention.findall("relation_mention_argument")}
            pair = roles.get("Arg-1", ""), roles.get("Arg-2", "")
            if not all(name in mentions for name in pair):
                raise BadRow(
                    f"Arg-1 and Arg-2 of {mention.get('ID')} are {pair}, which are not both entity mentions. "
                    "Use the .apf.xml file as it was released."
                )
            start, end = min(mentions[name]["start"] for name in pair), max(mentions[name]["end"] for name in pair)
            facts.append({"start": start, "end": end, "label": view.label(relation), "pair": pair})
    return facts


def _events(root: Element, mentions: dict[str | None, Record], document: Document, view: View) -> list[Record]:
    return [
        {
            **_extent(mention, "anchor", document),
            "label": view.label(event),
            "arguments": [(item.get("REFID"), item.get("ROLE")) for item in mention.findall("event_mention_argument")],
        }
        for event in root.findall("document/event")
        for mention in event.findall("event_mention")
    ]


def _arguments(trigger: Record, positions: dict[str | None, int]) -> list[Record]:
    """Those that are entities of the sentence; times and values are not entities."""
    return [{"entity": positions[name], "role": role} for name, role in trigger["arguments"] if name in positions]


def _pairs(positions: dict[str | None, int], facts: list[Record]) -> list[Record]:
    """Every ordered pair, with its labels or the negative one. A relation outside the subset is not listed."""
    if len(positions) > MAX_MENTIONS:
        raise BadRow(f"a sentence has {len(positions)} mentions, over the limit of {MAX_MENTIONS}. Break it up.")
    labels: dict[tuple[int, ...], list[str | None]] = {pair: [] for pair in permutations(positions.values(), 2)}
    for fact in facts:
        labels.setdefault(tuple(positions[name] for name in fact["pair"]), []).append(fact["label"])
    return [
        {"head": head, "tail": tail, "label": label}
        for (head, tail), found in labels.items()
        for label in dict.fromkeys(found or [NEGATIVE])
        if label
    ]
