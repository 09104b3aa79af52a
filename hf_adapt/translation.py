"""Translate records with a Hub model, carrying entities and spans through as markers: `[1: Ada] joined [2: Acme].`"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from dataset_scripts import DataError, Record

Range = tuple[int, int]

# A Chinese or Japanese translation may widen the markers' punctuation.
_MARKER = re.compile(r"(?P<opener>[\[［【]\s*(?:(?P<number>\d{1,6})\s*[:：]\s*)?)|[\]］】]")
_BRACKETS_TO_PARENTHESES = str.maketrans("[［【]］】", "(（（)））")
# Four small letters before the full stop rule out initials and most abbreviations.
_SENTENCE_END = re.compile(r"(?:[^\W\dA-Z]{4}|[\]) ])[.!?]\s+(?=[^\sa-z])|[。！？](?=[\w\[])")
_RECORDS_AT_ONCE = 1024
# Tokens. Well inside a model's limit it may still stop mid-sentence, at the length of its training sentences.
_LONGEST_PIECE = 80


@dataclass(frozen=True)
class Translation:
    """What became of one record."""

    original: Record
    record: Record | None  # None if the model gave no finished translation
    entity_origins: list[int]  # for each entity of `record`, its index among the entities of `original`

    def lost(self, field: str) -> int:
        """How many "entities", "spans" or "relations" did not come through."""
        return len(self.original.get(field) or ()) - len((self.record or {}).get(field) or ())

    @property
    def complete(self) -> bool:
        return self.record is not None and not self.lost("entities") and not self.lost("spans")


class TranslationReport:
    """Running counts of what translation lost."""

    def __init__(self) -> None:
        self.records = self.failed = self.incomplete = 0
        self.given: Counter[str] = Counter()
        self.lost: Counter[str] = Counter()

    def add(self, translation: Translation) -> None:
        self.records += 1
        self.failed += translation.record is None
        self.incomplete += translation.record is not None and not translation.complete
        for field in ("entities", "spans", "relations"):
            self.given[field] += len(translation.original.get(field) or ())
            self.lost[field] += translation.lost(field)

    def __str__(self) -> str:
        lines = [f"Translated {self.records - self.failed:,} of {self.records:,} records."]
        if self.failed:
            lines.append(f"Records whose translation was empty or never ended: {self.failed:,}.")
        if self.given.total():
            losses = ", ".join(f"{self.lost[field]:,} of {n:,} {field}" for field, n in self.given.items() if n)
            lines.append(f"Translated records that lost an entity or span: {self.incomplete:,}. Lost in all: {losses}.")
        return "\n".join(lines)


class _MarkedText:
    """A record's text with a numbered marker around each mention, and the way back from its translation."""

    def __init__(self, record: Record) -> None:
        text = record["text"]
        mentions = {(m["start"], m["end"]) for field in ("entities", "spans") for m in record.get(field) or ()}
        # Brackets can nest but not cross, so a mention that crosses the end of another is marked in parts.
        self.parts: dict[Range, list[Range]] = {}
        for start, end in mentions:
            cuts = sorted({start, end} | {e for s, e in mentions if s < start < e < end})
            self.parts[start, end] = [part for cut in pairwise(cuts) if (part := _trim(text, *cut))]
        # Outer before inner; marker n is around ranges[n - 1].
        self.ranges = sorted({part for parts in self.parts.values() for part in parts}, key=lambda r: (r[0], -r[1]))
        self.enclosing: dict[Range, list[Range]] = {}  # outermost first, ending with the range itself
        self.text = text
        if self.ranges:
            characters, stack = list(text.translate(_BRACKETS_TO_PARENTHESES)), list[Range]()
            for part in self.ranges:
                stack = self.enclosing[part] = [*(outer for outer in stack if outer[1] >= part[1]), part]
            for number, (start, end) in reversed(list(enumerate(self.ranges, 1))):
                characters[start] = f"[{number}: {characters[start]}"
                characters[end - 1] += "]"
            self.text = "".join(characters)

    def unmark(self, translated: str) -> tuple[str, dict[Range, Range]]:
        """The translation without markers, and the place in it of each mention that came through."""
        if not self.ranges:
            return translated, {}
        text, found = self._read_markers(translated)
        # Where one bracket of a nest is missing, the others may have paired up wrongly.
        broken = {self.enclosing[part][0] for part in self.ranges if part not in found}
        places = {}
        for mention, parts in self.parts.items():
            if parts and not any(self.enclosing[part][0] in broken for part in parts):
                moved = sorted(found[part] for part in parts)
                if not any(text[left[1] : right[0]].strip() for left, right in pairwise(moved)):
                    places[mention] = moved[0][0], moved[-1][1]
        return text, places

    def _read_markers(self, translated: str) -> tuple[str, dict[Range, Range]]:
        """Find the markers that stand once, closed, not empty, and nested as they were."""
        text, position = "", 0
        stack: list[Range] = []
        starts: dict[Range, list[int]] = {part: [] for part in self.ranges}
        ends: dict[Range, int] = {}
        for match in _MARKER.finditer(translated):
            text += translated[position : match.start()]
            position, number = match.end(), int(match["number"] or 0)
            if not match["opener"]:
                if stack:
                    ends[stack.pop()] = len(text)
            elif 1 <= number <= len(self.ranges):
                *outer, part = self.enclosing[self.ranges[number - 1]]
                starts[part].append(len(text))
                stack = [*outer, part] if stack[: len(outer)] == outer else []
            else:
                stack = []  # the next closing bracket may be this stray one's
        text += translated[position:]
        found = {part: _trim(text, starts[part][0], end) for part, end in ends.items() if len(starts[part]) == 1}
        return text, {part: place for part, place in found.items() if place}


def _trim(text: str, start: int, end: int) -> Range | None:
    """The range without its outer whitespace, or None if nothing else is in it."""
    content = text[start:end]
    return (end - len(content.lstrip()), start + len(content.rstrip())) if content.strip() else None


def _project(original: Record, text: str, places: dict[Range, Range]) -> Translation:
    """Rebuild a record on its translated text, without whatever depended on a lost mention."""

    def survivors(field: str) -> dict[int, Record]:
        kept = {}
        for index, mention in enumerate(original.get(field) or ()):
            if place := places.get((mention["start"], mention["end"])):
                kept[index] = {**mention, "start": place[0], "end": place[1]}
                if mention.get("text") is not None:
                    kept[index]["text"] = text[slice(*place)]
        return kept

    def reindex(links: list[Record] | None, *ends: str) -> list[Record]:
        kept = (link for link in links or () if all(link[end] in new_index for end in ends))
        return [{**link, **{end: new_index[link[end]] for end in ends}} for link in kept]

    entities, spans = survivors("entities"), list(survivors("spans").values())
    new_index = {old: new for new, old in enumerate(entities)}
    for span in spans:
        if span.get("arguments"):
            span["arguments"] = reindex(span["arguments"], "entity")
    moved = {
        "text": text,
        "entities": list(entities.values()),
        "spans": spans,
        "relations": reindex(original.get("relations"), "head", "tail"),
    }
    # `tokens` would describe the old text.
    record = {key: moved.get(key, value) if value else value for key, value in original.items() if key != "tokens"}
    return Translation(original, record, list(entities))


def translate_records(
    records: Iterable[Record], translate_texts: Callable[[list[str]], list[str | None]]
) -> Iterator[Translation]:
    """One `Translation` for each record, in order, from any function that translates texts (None where it fails)."""
    numbered = enumerate(records, 1)
    while chunk := list(islice(numbered, _RECORDS_AT_ONCE)):
        for number, record in chunk:
            if record.get("text") is None:
                raise DataError(f'Record {number} has no "text". A bag of words cannot be translated: give raw text.')
        marked = [_MarkedText(record) for _, record in chunk]
        for (_, record), source, target in zip(chunk, marked, translate_texts([m.text for m in marked]), strict=True):
            text, places = source.unmark(target or "")
            yield _project(record, text, places) if text.strip() else Translation(record, None, [])


class Translator:
    """A sequence-to-sequence translation model from the Hub or a folder.

    Languages are the model's own codes: `de` for T5 and M2M100, `deu_Latn` for NLLB, `de_DE` for mBART. A Marian model
    of one pair needs none. `prefix` is put before every text. One beam is quicker, but drops more markers.
    """

    def __init__(
        self,
        model: str | Path,
        *,
        source_language: str | None = None,
        target_language: str | None = None,
        prefix: str | None = None,
        batch_size: int = 16,
        beams: int = 4,
    ) -> None:
        for name, value in {"batch size": batch_size, "number of beams": beams}.items():
            if value < 1:
                raise ValueError(f"The {name} is {value}. It must be at least 1.")
        self.name, self.batch_size, self.report = str(model), batch_size, TranslationReport()
        config = AutoConfig.from_pretrained(model, trust_remote_code=False)
        if not config.is_encoder_decoder:
            raise ValueError(
                f"{model} is a {config.model_type} model, which cannot translate.\n"
                "Give a sequence-to-sequence model, such as Helsinki-NLP/opus-mt-en-zh."
            )
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        except ImportError as error:  # Marian and M2M100 need sentencepiece
            raise ValueError(f"{model} needs a library that is not installed.\n{str(error).strip()}") from error
        self.prefix = prefix or ""
        self.generation: dict[str, Any] = {"do_sample": False, "num_beams": beams}
        if hasattr(self.tokenizer, "src_lang"):
            self._set_language_tokens(source_language, target_language)
        elif prefix is None:
            self.prefix = self._find_prefix(config, source_language, target_language)
        self.max_tokens = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 1024))
        self.model = AutoModelForSeq2SeqLM.from_pretrained(model, trust_remote_code=False, dtype=torch.float32)
        self.model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")

    def translate(self, records: Iterable[Record]) -> Iterator[Translation]:
        """Yield one `Translation` for each record, in order. `self.report` counts the losses of the latest call."""
        self.report = TranslationReport()
        for translation in translate_records(records, self.translate_texts):
            self.report.add(translation)
            yield translation

    def translate_texts(self, texts: list[str]) -> list[str | None]:
        """Translate sentence by sentence. A text with a sentence that came out empty or unfinished gives None."""
        pieces = [[piece for part in _cut(text, _SENTENCE_END) for piece in self._fit(part)] for text in texts]
        translated = self._generate(list(dict.fromkeys(piece for text in pieces for piece in text)))
        return [" ".join(parts) if all(parts := [translated[piece] for piece in text]) else None for text in pieces]

    def _fit(self, text: str) -> list[str]:
        """Halve a sentence, outside its markers, until the model has room for it and its translation."""
        length, limit = len(self._encode([text])[0]), min(_LONGEST_PIECE, self.max_tokens // 2)
        if length <= limit:
            return [text]
        for boundary in (r"[,;:.!?]\s+|[，；]", r"\s+", r"."):
            if cuts := _cut_points(text, re.compile(boundary)):
                cut = min(cuts, key=lambda cut: abs(2 * cut - len(text)))
                return [piece for half in (text[:cut], text[cut:]) for piece in self._fit(half.strip())]
        raise DataError(
            f"The entity or span {text[:60]!r}... has {length} tokens, and {self.name} is given at most {limit}.\n"
            "Shorten it or leave its record out."
        )

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer([self.prefix + text for text in texts], verbose=False)["input_ids"]

    def _generate(self, texts: list[str]) -> dict[str, str]:
        """Each text's translation, or "" where it did not end within its budget of tokens."""
        if not texts:
            return {}
        if not self.report.records:  # later on, a few foreign records should not end a long run
            self._require_readable(texts)
        encoded = sorted(zip(texts, self._encode(texts), strict=True), key=lambda item: -len(item[1]))
        translated = {}
        for start in tqdm(
            range(0, len(texts), self.batch_size), "Translating", unit="batch", leave=False, disable=None
        ):
            batch, ids = zip(*encoded[start : start + self.batch_size], strict=True)
            budgets = [min(3 * len(row) + 16, self.max_tokens) for row in ids]
            inputs = self.tokenizer.pad({"input_ids": list(ids)}, return_tensors="pt").to(self.model.device)
            outputs = self.model.generate(**inputs, **self.generation, max_length=max(budgets))
            for text, output, budget in zip(batch, outputs.tolist(), budgets, strict=True):
                # Some models start with the end token, and some are forced to write it in the last place.
                ended = self.tokenizer.eos_token_id in output[1 : budget - 1]
                translated[text] = self.tokenizer.decode(output, skip_special_tokens=True).strip() if ended else ""
        return translated

    def _require_readable(self, texts: list[str]) -> None:
        ids = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        seen = self.tokenizer.batch_decode(ids, skip_special_tokens=True)
        kept, given = (sum(map(str.isalpha, "".join(side))) for side in (seen, texts))
        if kept < given / 2:
            raise DataError(
                f"{self.name} cannot read {1 - kept / given:.0%} of the letters in texts like {texts[0][:40]!r}.\n"
                "Give a model that translates from their language."
            )

    def _set_language_tokens(self, source: str | None, target: str | None) -> None:
        """M2M100, NLLB and mBART name both languages by special tokens."""
        codes = getattr(self.tokenizer, "lang_code_to_id", None) or {
            token: index for token, index in self.tokenizer.get_added_vocab().items() if not token.startswith("<")
        }
        self.tokenizer.src_lang = self._choose("source language", source, codes)
        target = self._choose("target language", target, codes)
        starts_with_language = type(self.tokenizer).__name__ == "MBartTokenizer"  # but mBART-50 does not
        self.generation["decoder_start_token_id" if starts_with_language else "forced_bos_token_id"] = codes[target]

    def _find_prefix(self, config: Any, source: str | None, target: str | None) -> str:
        """T5 is told the pair, and a Marian model of several languages the target, at the start of the text."""
        prefixes = {
            (match[1], match[2]): task.get("prefix", "")
            for name, task in (getattr(config, "task_specific_params", None) or {}).items()
            if (match := re.fullmatch(r"translation_(.+)_to_(.+)", name))
        }
        if prefixes:
            source = self._choose("source language", source, {s for s, _ in prefixes})
            return prefixes[source, self._choose("target language", target, {t for s, t in prefixes if s == source})]
        if codes := getattr(self.tokenizer, "supported_language_codes", None):
            return f">>{self._choose('target language', target, [code[2:-2] for code in codes])}<< "
        if (source or target) and config.model_type != "marian":
            raise ValueError(
                f"{self.name} lists no languages, so it cannot be asked for {target or source!r}.\n"
                "Give the prefix that its model card shows, or no languages if it knows only one pair."
            )
        return ""

    def _choose(self, what: str, given: str | None, choices: Iterable[str]) -> str:
        choices = sorted(choices)
        if given is None and len(choices) == 1:
            return choices[0]
        if given is None or given not in choices:
            problem = f"needs a {what}" if given is None else f"has no {what} {given!r}"
            raise ValueError(f"{self.name} {problem}. Choose from: {', '.join(choices)}.")
        return given


def _cut_points(text: str, boundary: re.Pattern) -> list[int]:
    """The ends of the boundaries that lie inside the text and outside every marker."""
    marked = any(match["number"] for match in _MARKER.finditer(text))
    depth = list(accumulate(marked * ((character == "[") - (character == "]")) for character in text))
    return [match.end() for match in boundary.finditer(text) if match.end() < len(text) and depth[match.end() - 1] <= 0]


def _cut(text: str, boundary: re.Pattern) -> list[str]:
    pieces = (text[start:end].strip() for start, end in pairwise([0, *_cut_points(text, boundary), len(text)]))
    return list(filter(None, pieces))
