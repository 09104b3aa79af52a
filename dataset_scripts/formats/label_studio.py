"""Label Studio's JSON export. Only annotations are labels: predictions and drafts never are.

A task from `write_label_studio` also carries its record, from which comes what Label Studio has no place for.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from .. import mentions, multilabel
from ..base import BadRow, DataError, Record, Source, report, show
from ..options import NESTED_FIELDS, ReadOptions
from ..validation import integer, without_labels
from . import json_rows

CARRIED = "hf_adapt"  # the key in a task's data
CONTROLS = {"entities": "entity", "spans": "span"}  # their names in the labelling config; initials begin region ids
_CHOICES = ("choices", "taxonomy")
_MALFORMED = (AttributeError, LookupError, TypeError, orjson.JSONDecodeError)
_Links = dict[tuple[str, str], list[str]]


def recognises(path: Path, options: ReadOptions) -> bool:
    with suppress(DataError), closing(json_rows.items(path, options.encoding)) as items:
        for _, task in items:
            if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
                break
            keys = {str(key).casefold() for key in task}
            return keys.isdisjoint(("text", "sentence", "tokens", "terms")) and (
                options.columns.get("text", "").casefold() not in keys
            )
    return False


def is_labelled(record: Record) -> bool:
    """Entities and candidate pairs are a task's input. An empty list of relations says that there are none."""
    pairs = record.get("relations")
    return "label" in record or "spans" in record or pairs == [] or any("label" in pair for pair in pairs or ())


def read(path: Path, options: ReadOptions) -> Source:
    project = _Project(options)
    for _, task in json_rows.items(path, options.encoding):
        with suppress(*_MALFORMED):  # reported when the task is read
            project.survey(task)
    if options.labels and len(names := list(project.choices)) > 1 and options.columns.get("label") not in names:
        raise multilabel.refusal(
            f"{path}: the choices {show(names)} are made", f" --columns label={names[0]} reads one."
        )

    def rows() -> Iterator[tuple[int | str, Any]]:
        for number, task in json_rows.items(path, options.encoding):
            yield f"{number} (id {show(task['id'])})" if isinstance(task, dict) and "id" in task else number, task
        report(str(path), project.notes)

    return Source(str(path), rows(), project.parse, "task")


def _annotations(task: Record) -> list[Record]:
    given = task.get("annotations") or task.get("completions") or ()
    kept = [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]
    return [each for each in kept if each.get("ground_truth")] or kept


@dataclass
class _Project:
    """What a task's meaning depends on in the other tasks."""

    options: ReadOptions
    keys: set[str] = field(default_factory=set)
    choices: dict[str, None] = field(default_factory=dict)
    objects: set[str] = field(default_factory=set)
    named_relations: bool = False
    notes: Counter[str] = field(default_factory=Counter)

    def survey(self, task: Record) -> None:
        for annotation in _annotations(task):
            results = annotation["result"]
            own = CARRIED in task["data"]
            triggers = {each.get("id") for each in results if own and each.get("from_name") == CONTROLS["spans"]}
            for result in results:
                if result["type"] == "relation":
                    self.named_relations |= bool(result.get("labels"))
                    if result["from_id"] not in triggers and result["to_id"] not in triggers:
                        self.keys.add("relations")
                    continue
                self.objects.add(result.get("to_name", "text"))
                if result["type"] == "labels" and not (own and result.get("from_name") == CONTROLS["entities"]):
                    self.keys.add("spans" if result.get("id") in triggers else "regions")
                elif result["type"] in _CHOICES and "start" not in result["value"]:
                    self.choices[result.get("from_name", "label")] = None

    @property
    def regions(self) -> str:
        return "entities" if "relations" in self.keys or self.options.spans_as_entities else "spans"

    def parse(self, task: Any) -> Record:
        try:
            return self._parse(task)
        except _MALFORMED as error:
            raise BadRow(
                f'not a Label Studio task ({error!r:.100}). Export the project as JSON, with "data" and "annotations".'
            ) from None

    def _parse(self, task: Record) -> Record:
        data = dict(task["data"])
        carried = orjson.loads(data.pop(CARRIED)) if CARRIED in data else None
        text = data.pop("text" if carried else self._text_key(data))
        if not isinstance(text, str):
            raise BadRow(f"the text is {show(text)}. Give a string, or name another key with --columns text=NAME.")
        original = carried["record"] if carried else {}
        # What was imported beside the text is not what the team decided.
        fields = {
            f"original_{key}" if key in ("text", "label", "gold", "score", *NESTED_FIELDS) else key: value
            for key, value in data.items()
        }
        if not carried:
            fields = {"id": task.get("id"), "meta": task.get("meta") or None} | fields
        fields |= {"text": text} | original
        annotations = _annotations(task)
        if task.get("drafts"):
            self.notes["tasks have drafts, which are not read"] += 1
        if not annotations:
            skipped = task.get("annotations") or task.get("completions")
            self.notes[f"{'skipped tasks' if skipped else 'tasks without an annotation'} are unlabelled"] += 1
            if task.get("predictions"):
                self.notes["predictions that nobody submitted are not labels"] += 1
            if not is_labelled(original):
                return fields
            return {key: value for key, value in without_labels(fields).items() if key != "relations" or value}
        if is_labelled(original):
            keys = set(original)
        else:
            keys = {*original, *(carried["asked"] if carried else ())}
            keys |= {self.regions if key == "regions" else key for key in self.keys}
            keys |= {"entities"} if "relations" in keys else set()
        readings = [_Annotation(self, text, carried, each["result"]).fields(keys) for each in annotations]
        for other, reading in zip(annotations[1:], readings[1:], strict=True):
            if self.options.labels and _essence(reading) != _essence(readings[0]):
                raise BadRow(
                    f"the annotators {_author(annotations[0])} and {_author(other)} disagree. Mark one annotation as "
                    "the ground truth, or delete the others."
                )
        return {key: value for key, value in fields.items() if key not in ("label", "relations", *CONTROLS)} | readings[
            0
        ]

    def _text_key(self, data: Record) -> str:
        strings = [key for key, value in data.items() if isinstance(value, str)]
        for keys in ([self.options.columns.get("text")], self.objects, ["text"], set(strings) - {"id", "document"}):
            if len(found := [key for key in data if key in keys]) == 1:
                return found[0]
        raise BadRow(f"the text is not known among the data {show(list(data))}. Name it with --columns text=NAME.")


class _Annotation:
    def __init__(self, project: _Project, text: str, carried: Record | None, results: list[Record]) -> None:
        self.project, self.text, self.own = project, text, carried is not None
        self.original: Record = carried["record"] if carried else {}
        self.whole: Record = {}
        self.items: dict[str, list[Record]] = {"entities": [], "spans": []}
        self.positions: dict[str, int] = {}
        self.spans: dict[str, list[Record]] = {}
        self.links: _Links = {}
        self.regions: dict[str, Record] = {}
        for number, result in enumerate(results):
            if result["type"] == "relation":
                self._link(result)
            elif result["type"] == "labels":
                region = self.regions.setdefault(result.get("id", f"#{number}"), result | {"labels": []})
                region["labels"] += result["value"].get("labels") or ()
            elif result["type"].endswith("labels"):
                raise BadRow(f"{result['type']} do not point into a plain text. Annotate with <Text> and <Labels>.")
        if len(objects := {region.get("to_name") for region in self.regions.values()}) > 1:
            raise BadRow(f"regions lie in several texts, {show(objects)}. Annotate one text in each task.")
        self.details: dict[str, list[Record]] = {}
        for result in results:
            if result["type"] not in ("relation", "labels"):
                self._answer(result)

    def fields(self, keys: set[str]) -> Record:
        self._place_regions()
        relations = self._connect()
        found = self.items | {"relations": relations}
        return self.whole | {key: items for key, items in found.items() if items or key in keys}

    def _link(self, result: Record) -> None:
        pair = result["from_id"], result["to_id"]
        for ends in {"right": [pair], "left": [pair[::-1]], "bi": [pair, pair[::-1]]}[result.get("direction", "right")]:
            self.links.setdefault(ends, []).extend(result.get("labels") or ())

    def _answer(self, result: Record) -> None:
        """A choice, a rating or a comment, about the text or about a region."""
        kind, name, value = result["type"], result.get("from_name", "label"), result["value"]
        given = value.get("text" if kind == "textarea" else kind, [])
        answers = [
            " > ".join(each) if isinstance(each, list) else str(each)
            for each in (given if isinstance(given, list) else [given])
        ]
        options = self.project.options
        wanted = options.columns.get("label")
        if "start" in value and result.get("id") in self.regions:
            self.details.setdefault(result["id"], []).extend({"name": name, "value": each} for each in answers)
        elif "start" in value or kind not in (*_CHOICES, "rating", "number", "textarea", "datetime"):
            self.project.notes[f"results of the type {kind!r} are not read"] += 1
        elif name == wanted or (kind in _CHOICES and len(self.project.choices) == 1 and "label" not in self.whole):
            if options.labels and len(answers) > 1:
                raise multilabel.refusal(f"the choices are {show(answers)}")
            self.whole |= {"label": answers[0]} if answers else {}
        elif options.labels:
            self.whole.setdefault("answers", []).extend({"name": name, "value": each} for each in answers)

    def _place_regions(self) -> None:
        found = []
        for name, region in self.regions.items():
            value = region["value"]
            extent = integer(value.get("start"), "a region's start"), integer(value.get("end"), "a region's end")
            found.append(mentions.Mention(f"the region {show(name)}", [extent], value.get("text")))
        extents = dict(zip(self.regions, mentions.place(self.text, found), strict=True))
        known = {f"{key[0]}{at}": item for key in CONTROLS for at, item in enumerate(self.original.get(key, ()))}
        controls = {control: key for key, control in CONTROLS.items() if self.own}
        for name in [*(name for name in known if name in extents), *(name for name in extents if name not in known)]:
            region, [(start, end)], before = self.regions[name], extents[name], known.get(name, {})
            item = {key: value for key, value in before.items() if key != "label"} | {"start": start, "end": end}
            if (before.get("start"), before.get("end")) != (start, end):
                item = {key: value for key, value in item.items() if key not in ("text", "fragments")}
            if "arguments" in item:
                item["arguments"] = []
            if name in self.details:
                item["attributes"] = self.details[name]
            if notes := (region.get("meta") or {}).get("text"):
                item["notes"] = notes
            labels = list(dict.fromkeys(region["labels"]))
            if controls.get(region.get("from_name", ""), self.project.regions) == "spans":
                self.spans[name] = [item | {"label": label} for label in labels or [None]]
                self.items["spans"] += self.spans[name]
                continue
            if labels[1:]:
                item["other_labels"] = labels[1:]
                self.project.notes['entities have several types: the first is the label, the rest "other_labels"'] += 1
            self.positions[name] = len(self.positions)
            self.items["entities"].append(item | ({"label": labels[0]} if labels else {}))

    def _connect(self) -> list[Record]:
        """Arrows from a span to an entity are its arguments, and the others are relations."""
        before = [(f"e{pair['head']}", f"e{pair['tail']}", pair) for pair in self.original.get("relations", ())]
        for at, span in enumerate(self.original.get("spans", ())):
            before += [(f"s{at}", f"e{argument['entity']}", argument) for argument in span.get("arguments", ())]
        known: dict[tuple[str, str], list[tuple[int, Record]]] = {}
        for rank, (head, tail, item) in enumerate(before):
            known.setdefault((head, tail), []).append((rank, item))
        arrows = []
        for (head, tail), labels in self.links.items():
            if missing := {head, tail} - self.regions.keys():
                raise BadRow(f"a relation joins {show(missing.pop())}, which is not a region. Draw it again.")
            key = "role" if head in self.spans and tail not in self.spans else "label"
            earlier = known.get((head, tail), [])
            if not earlier or set(labels) != {str(item[key]) for _, item in earlier if key in item}:
                same = {item.get(key): (rank, item) for rank, item in earlier}
                earlier = [
                    (
                        rank,
                        {name: value for name, value in item.items() if name != key} | ({key: label} if label else {}),
                    )
                    for label in dict.fromkeys(labels or [self._no_label()])
                    for rank, item in [same.get(label) or next(iter(earlier), (len(before), {}))]
                ]
            arrows += [(rank, head, tail, key, item) for rank, item in earlier]
        relations: list[Record] = []
        arguments: dict[str, list[Record]] = {}
        for _, head, tail, key, item in sorted(arrows, key=lambda arrow: arrow[0]):
            if key == "role":
                arguments.setdefault(head, []).append(item | {"entity": self._entity(tail)})
            else:
                relations.append(
                    {"head": 0, "tail": 0} | item | {"head": self._entity(head), "tail": self._entity(tail)}
                )
        for name, listed in arguments.items():
            for span in self.spans[name]:
                span["arguments"] = listed
        return relations

    def _no_label(self) -> str:
        if self.own or self.project.named_relations:
            self.project.notes["relations without a label are kept as unlabelled pairs"] += 1
            return ""
        self.project.notes["no relation has a label, so all are labelled 'related'"] += 1
        return "related"

    def _entity(self, name: str) -> int:
        """A span at the end of a relation is an entity too."""
        if name not in self.positions:
            self.positions[name] = len(self.positions)
            self.items["entities"].append({key: self.spans[name][0][key] for key in ("start", "end", "label")})
        return self.positions[name]


def _essence(fields: Record) -> set[Any]:
    """What two annotators must agree on, in any order."""
    entities = [(item["start"], item["end"], item.get("label")) for item in fields.get("entities", ())]
    found = {fields.get("label"), *entities}
    for pair in fields.get("relations", ()):
        found.add((entities[pair["head"]], entities[pair["tail"]], pair.get("label")))
    for span in fields.get("spans", ()):
        roles = frozenset((entities[each["entity"]], str(each.get("role"))) for each in span.get("arguments", ()))
        found.add((span["start"], span["end"], span["label"], roles))
    return found


def _author(annotation: Record) -> str:
    author = annotation.get("completed_by")
    name = author.get("email", author.get("id")) if isinstance(author, dict) else author
    return "(unnamed)" if name is None else show(name)
