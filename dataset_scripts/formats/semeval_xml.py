"""The XML of SemEval-2014 task 4 and SemEval-2016 task 5: each distinct opinion target becomes a span."""

from pathlib import Path
from xml.etree.ElementTree import Element

from ..base import BadRow, DataError, Record, Source, show
from ..opening import parse_xml
from ..options import ReadOptions
from ..validation import integer


def read(path: Path, options: ReadOptions) -> Source:
    root = parse_xml(path)
    sentences = list(root.iter("sentence"))
    if not sentences:
        raise DataError(
            f"{path}: <{root.tag}> holds no <sentence>. The XML that is read is SemEval's; for ACE 2005, give a split "
            "such as ace05:bn+nw:train with --data-dir."
        )
    reviews = {item: review.get("rid") for review in root.iter("Review") for item in review.findall("*/sentence")}

    def parse(sentence: Element) -> Record:
        text = sentence.findtext("text")
        record: Record = {"id": sentence.get("id"), "document": reviews.get(sentence), "text": text}
        if options.labels:
            record["spans"] = _targets(sentence, text or "")
        return record

    rows = ((sentence.get("id", number), sentence) for number, sentence in enumerate(sentences, 1))
    return Source(str(path), rows, parse, "sentence")


def _targets(sentence: Element, text: str) -> list[Record]:
    extents = set()
    for opinion in sentence.findall("*/aspectTerm") + sentence.findall("*/Opinion"):
        target = opinion.get("term", opinion.get("target", "NULL"))
        if target == "NULL":  # an implicit target, whatever its offsets say
            continue
        start, end = integer(opinion.get("from"), '"from"'), integer(opinion.get("to"), '"to"')
        if text[start:end].casefold().split() != target.casefold().split():
            raise BadRow(f"{start}-{end} covers {show(text[start:end])}, not {show(target)}. Correct the offsets.")
        extents.add((start, end))
    return [{"start": start, "end": end, "label": "target"} for start, end in sorted(extents)]
