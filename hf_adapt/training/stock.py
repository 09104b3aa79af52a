"""A stock sequence or token classifier, and the tokenised data of its script, as the trainer needs them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hf_adapt.data.examples import Examples, unlabelled
from hf_adapt.modeling.configuration import SpanConfig, TextConfig
from hf_adapt.modeling.encoded import counting
from hf_adapt.modeling.span_encoding import SpanEncoding
from hf_adapt.modeling.task_model import UnitOutput, last_layer
from hf_adapt.modeling.text_encoding import TextEncoding, one_unit_rows

IGNORED = -100


class StockClassifier(nn.Module):
    """Has a task model's interface. The features are what the stock model's last layer reads."""

    def __init__(self, stock: Any, tokenizer: Any) -> None:
        super().__init__()
        config, layer = stock.config, last_layer(stock, stock.config.num_labels)
        self.tags_tokens = type(stock).__name__.endswith("ForTokenClassification")
        single_label = config.num_labels > 1 and config.problem_type in (None, "single_label_classification")
        if not (
            (self.tags_tokens or type(stock).__name__.endswith("ForSequenceClassification")) and layer and single_label
        ):
            raise ValueError(
                f"AdaptationTrainer cannot train this {type(stock).__name__}. Give a model from hf_adapt.build_model, "
                "AutoModelForTokenClassification, or AutoModelForSequenceClassification with one label for each text."
            )
        # The whole model counts as the encoder, so it has one learning rate, as it would in Trainer.
        self.members: Any = nn.ModuleList([nn.ModuleDict({"encoder": stock})])
        self.last_layer = (layer,)  # in a tuple, so that it is not registered twice
        self.feature_size = layer.in_features
        self.encoding_class = SpanEncoding if self.tags_tokens else TextEncoding
        tags = set(config.id2label.values())
        negative = "O" if self.tags_tokens and "O" in tags else None
        # Tags of another scheme are scored token by token.
        finds_spans = negative and all(re.fullmatch("O|[BI]-.+", tag) for tag in tags)
        self.config = (SpanConfig if finds_spans else TextConfig)(
            encoder_type="hub",
            encoder_config=config.to_dict(),
            id2label=config.id2label,
            negative_label=negative,
            whole_words=True,
            max_length=min(
                getattr(tokenizer, "model_max_length", 512), getattr(config, "max_position_embeddings", 512)
            ),
        )

    @property
    def stock(self) -> Any:
        return self.members[0].encoder

    @property
    def device(self) -> torch.device:
        return self.stock.device

    def forward(
        self, attention_mask: Tensor, rows: Tensor, positions: Tensor | None = None, **inputs: Tensor
    ) -> UnitOutput:
        read: list[Tensor] = []
        with self.last_layer[0].register_forward_pre_hook(lambda _, values: read.append(values[0])):
            logits = self.stock(attention_mask=attention_mask, **inputs).logits
        features = read[-1]
        if positions is not None:
            return UnitOutput(logits=logits[rows, positions].float(), features=features[rows, positions].float())
        if features.ndim == 3:  # a decoder scores every token, and keeps the last
            features = features[torch.arange(len(features)), attention_mask.sum(1) - 1]
        return UnitOutput(logits=logits[rows].float(), features=features[rows].float())


def is_tokenised(data: Any) -> bool:
    return hasattr(data, "__len__") and not isinstance(data, str) and len(data) > 0 and "input_ids" in _first(data)


def _first(data: Any) -> Any:
    row = next(iter(data))
    return row if hasattr(row, "keys") else ()


def tokenised_examples(model: Any, tokenizer: Any, data: Sequence[Any], name: str, labelled: bool | None) -> Examples:
    """Rows with `input_ids`, and perhaps `attention_mask`, `token_type_ids` and numbers as `label` or `labels`."""
    rows = [data[index] for index in range(len(data))]

    def unpadded(key: str) -> list[list[int]]:
        masks = (np.asarray(row.get("attention_mask", np.ones(len(row["input_ids"])))) > 0 for row in rows)
        return [np.asarray(row[key])[mask].tolist() for row, mask in zip(rows, masks, strict=True)]

    ids = unpadded("input_ids")
    pad_id = getattr(tokenizer, "pad_token_id", None) or model.config.encoder_config.pad_token_id or 0
    ids = [row or [pad_id] for row in ids]
    lengths = np.array([len(row) for row in ids])
    encoded = one_unit_rows(np.concatenate(ids), lengths, pad_id, max(model.config.max_length, lengths.max()))
    if "token_type_ids" in rows[0]:
        encoded = replace(encoded, token_inputs={"token_type_ids": np.concatenate(unpadded("token_type_ids"))})
    key = "labels" if "labels" in rows[0] else "label"
    given = [row.get(key) for row in rows]
    if labelled is None:
        labelled = given[0] is not None and not np.array_equal(given[0], -1)
    if model.tags_tokens:
        owners, positions = encoded.rows.repeat(encoded.lengths), counting(encoded.lengths)
        keys = np.column_stack([owners, positions, positions + 1, 0 * positions])
        encoded = replace(encoded, rows=owners, keys=keys, inputs={"positions": positions})
        if not labelled:
            return unlabelled(encoded.select(~np.isin(encoded.tokens, getattr(tokenizer, "all_special_ids", ()))), rows)
        if any(np.shape(tags) != np.shape(row["input_ids"]) for tags, row in zip(given, rows, strict=True)):
            raise ValueError(f'Each row of the {name} needs "labels" with a number for each of its "input_ids".')
        tags = np.concatenate(unpadded(key))
        encoded, given = encoded.select(tags != IGNORED), tags[tags != IGNORED].tolist()
    examples = unlabelled(encoded, rows)
    if not labelled:
        return examples
    labels = np.array(given)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or not np.isin(labels, range(model.config.num_labels)).all():
        raise ValueError(f'Each row of the {name} needs a "{key}" from 0 to {model.config.num_labels - 1}.')
    return replace(examples, labels=labels[:, None])


def as_trainer_gives(model: Any, examples: Examples, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logits and labels of units. A stock tagger's script expects them as [rows, tokens], padded with -100."""
    encoded, labels = examples.encoded, examples.labels[:, 0]
    if not getattr(model, "tags_tokens", False):
        return logits, labels
    shape, places = (len(encoded.lengths), encoded.lengths.max()), (encoded.rows, encoded.inputs["positions"])
    padded_logits, padded_labels = np.full((*shape, logits.shape[1]), IGNORED, np.float32), np.full(shape, IGNORED)
    padded_logits[places], padded_labels[places] = logits, labels
    return padded_logits, padded_labels
