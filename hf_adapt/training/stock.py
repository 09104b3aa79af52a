"""A stock `AutoModelForSequenceClassification`, and the tokenised data of its script, as the trainer needs them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hf_adapt.data.examples import Examples, unlabelled
from hf_adapt.modeling.configuration import TextConfig
from hf_adapt.modeling.task_model import UnitOutput
from hf_adapt.modeling.text_encoding import TextEncoding, one_unit_rows


class StockClassifier(nn.Module):
    """Has a task model's interface. The features are what the stock model's last layer reads."""

    encoding_class = TextEncoding

    def __init__(self, stock: Any, tokenizer: Any) -> None:
        super().__init__()
        config = stock.config
        layers = [m for m in stock.modules() if isinstance(m, nn.Linear) and m.out_features == config.num_labels]
        single_label = config.num_labels > 1 and config.problem_type in (None, "single_label_classification")
        if not (type(stock).__name__.endswith("ForSequenceClassification") and layers and single_label):
            raise ValueError(
                f"AdaptationTrainer cannot train this {type(stock).__name__}. Give a model from "
                "AutoModelForSequenceClassification with one label for each text, or from hf_adapt.build_model."
            )
        # The whole model counts as the encoder, so it has one learning rate, as it would in Trainer.
        self.members: Any = nn.ModuleList([nn.ModuleDict({"encoder": stock})])
        self.last_layer = (layers[-1],)  # in a tuple, so that it is not registered twice
        self.feature_size = layers[-1].in_features
        self.config = TextConfig(
            encoder_type="hub",
            encoder_config=config.to_dict(),
            id2label=config.id2label,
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

    def forward(self, attention_mask: Tensor, rows: Tensor, **inputs: Tensor) -> UnitOutput:
        read: list[Tensor] = []
        with self.last_layer[0].register_forward_pre_hook(lambda _, values: read.append(values[0])):
            logits = self.stock(attention_mask=attention_mask, **inputs).logits
        features = read[-1]
        if features.ndim == 3:  # a decoder scores every token, and keeps the last
            features = features[torch.arange(len(features)), attention_mask.sum(1) - 1]
        return UnitOutput(logits=logits[rows].float(), features=features[rows].float())


def is_tokenised(data: Any) -> bool:
    return hasattr(data, "__len__") and not isinstance(data, str) and len(data) > 0 and "input_ids" in _first(data)


def _first(data: Any) -> Any:
    row = next(iter(data))
    return row if hasattr(row, "keys") else ()


def tokenised_examples(model: Any, tokenizer: Any, data: Sequence[Any], name: str, labelled: bool | None) -> Examples:
    """Rows with `input_ids`, and perhaps `attention_mask`, `token_type_ids` and a `label` or `labels` number."""
    rows = [data[index] for index in range(len(data))]

    def unpadded(key: str) -> list[list[int]]:
        masks = (np.asarray(row.get("attention_mask", np.ones(len(row[key])))) > 0 for row in rows)
        return [np.asarray(row[key])[mask].tolist() for row, mask in zip(rows, masks, strict=True)]

    ids = unpadded("input_ids")
    pad_id = getattr(tokenizer, "pad_token_id", None) or model.config.encoder_config.pad_token_id or 0
    encoded = one_unit_rows(ids, pad_id, max(model.config.max_length, *map(len, ids)))
    if "token_type_ids" in rows[0]:
        encoded = replace(encoded, token_inputs={"token_type_ids": np.concatenate(unpadded("token_type_ids"))})
    examples = unlabelled(encoded, rows)
    given = [row.get("labels", row.get("label")) for row in rows]
    if labelled is False or (labelled is None and given[0] in (None, -1)):
        return examples
    labels = np.array(given)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or not np.isin(labels, range(model.config.num_labels)).all():
        raise ValueError(f'Each row of the {name} needs a "label" from 0 to {model.config.num_labels - 1}.')
    return replace(examples, labels=labels[:, None])
