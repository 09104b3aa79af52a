"""What an exported graph takes and gives: a model as a function of tensors alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from dataset_scripts import Record
from hf_adapt.modeling.text_model import TextModel

OUTPUTS = ("logits", "probabilities")
ROW_INPUTS = ("input_ids", "attention_mask")  # [batch, length]; any other input has an entry for each unit


class UnitGraph(nn.Module):
    """Takes the arguments of the model's `forward`."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model = model
        self.encoding = model.encoding_class(model, tokenizer)
        self.pad_id = self.encoding.tokenise.pad_id
        self.tokenizer = Tokenizer.from_str(self.encoding.tokenise.backend.to_str())
        self.tokenizer.enable_padding(pad_id=self.pad_id, pad_token=self.tokenizer.id_to_token(self.pad_id))

    def feed(self, records: Sequence[Record], units: np.ndarray) -> dict[str, Tensor]:
        """The inputs for some of the records' units, padded no further than a user would."""
        inputs = self.encoding.encode(records).batch(units)
        length = inputs["attention_mask"].sum(1).max()
        return inputs | {name: inputs[name][:, :length].contiguous() for name in ROW_INPUTS}

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits = self.model(**inputs).logits
        return logits, logits.softmax(-1)


class TextGraph(UnitGraph):
    """Takes just what the tokenizer gives, however long or empty the texts."""

    def feed(self, records: Sequence[Record], units: np.ndarray) -> dict[str, Tensor]:
        rows = self.tokenizer.encode_batch([records[unit]["text"] for unit in units])
        return {
            "input_ids": torch.tensor([row.ids for row in rows], dtype=torch.long),
            "attention_mask": torch.tensor([row.attention_mask for row in rows], dtype=torch.long),
        }

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        # The model's own cut branches on the length, and a trace would keep only one branch.
        ids = functional.pad(inputs["input_ids"], (0, 2), value=self.pad_id)
        lengths = inputs["attention_mask"].sum(1, keepdim=True).clamp(min=1)
        positions = torch.arange(ids.shape[1])
        if self.model.config.encoder_type != "bow":
            size = self.model.config.max_length
            positions = torch.arange(torch.sym_min(ids.shape[1], size))
            ids = ids.gather(1, positions + (positions >= size // 2) * (lengths - size).clamp(min=0))
        mask = (positions < lengths).long()
        return super().forward({"input_ids": ids, "attention_mask": mask, "rows": torch.arange(ids.shape[0])})


def make_graph(model: Any, tokenizer: Any) -> UnitGraph:
    return (TextGraph if isinstance(model, TextModel) else UnitGraph)(model, tokenizer).eval()
