"""What the models of all tasks share: units out, ensembles, and strict loading."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration import TaskConfig
from .encoded import Record


@dataclass
class UnitOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # [U, K]
    features: Tensor | None = None  # [U, d]


class OutputLayer(nn.Linear):
    """Runs in full precision: half-precision logits would tie many scores."""

    def forward(self, values: Tensor) -> Tensor:
        with torch.autocast(values.device.type, enabled=False):
            return super().forward(values.to(self.weight.dtype))


def last_layer(network: nn.Module, classes: int) -> Any:
    """The linear layer that gives a network's logits, or None."""
    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    return next((layer for layer in reversed(layers) if layer.out_features == classes), None)


class TaskModel(PreTrainedModel):
    """One network, or an ensemble of several. Each has an `encoder` and a `head`, and returns (features, logits)."""

    network_class: Any
    encoding_class: Any
    auto_classes: tuple[str, ...] = ("AutoModel",)
    accepts_loss_kwargs = False  # the loss is a mean, which Trainer must still divide when it accumulates

    def __init__(self, config: TaskConfig, pretrained: Any = None) -> None:
        """`pretrained` is a table of word vectors or a loaded Hub model; without it the weights are random."""
        super().__init__(config)
        self.members: Any = nn.ModuleList(self.network_class(config, pretrained) for _ in range(config.members))
        self.post_init()
        # `post_init` asks only the direct children, and so misses an encoder's tied weights, such as T5's.
        self.all_tied_weights_keys = self.get_expanded_tied_weights_keys(all_submodels=True)

    def _init_weights(self, module: nn.Module) -> None:
        """Keep each layer's own initialisation. Loading fills every weight or fails."""

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        model, info = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
        if absent := sorted([*info["missing_keys"], *(key[0] for key in info["mismatched_keys"])]):
            raise OSError(
                f"{name} lacks {len(absent)} of the model's weights, such as {absent[0]}. "
                "Its predictions would be random; restore the checkpoint or train it again."
            )
        return (model, info) if output_loading_info else model

    @property
    def feature_size(self) -> int:
        return sum(member.feature_size for member in self.members)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.members[0].encoder.get_input_embeddings()

    def make_inputs(self, tokenizer: Any, records: Sequence[Record]) -> dict[str, Tensor]:
        """The arguments of `forward` for the records' units, in their order, as one batch."""
        encoded = self.encoding_class(self, tokenizer).encode(records)
        return {name: values.to(self.device) for name, values in encoded.batch().items()}

    def add_member(self, other: "TaskModel") -> None:
        """Become an ensemble with another model of the same configuration."""
        self.members.extend(other.members)
        self.config.members = len(self.members)

    def run_members(
        self, inputs: tuple[Any, ...], labels: Tensor | None, weights: Tensor | None, units: Tensor | None = None
    ) -> UnitOutput:
        outputs = [member(*inputs) for member in self.members]
        features, logits = outputs[0]
        if len(outputs) > 1:
            features = torch.cat([output[0] for output in outputs], dim=-1)
            logits = torch.stack([output[1].log_softmax(-1) for output in outputs]).logsumexp(0)
            logits = logits - math.log(len(outputs))
        if units is not None:
            features, logits = features[units], logits[units]
        if self.config.temperature != 1:
            logits = logits / self.config.temperature
        if self.config.logit_shift is not None:
            logits = logits + logits.new_tensor(self.config.logit_shift)
        loss = None
        if labels is not None:
            losses = functional.cross_entropy(logits, labels, reduction="none")
            loss = (losses if weights is None else losses * weights).mean()
        return UnitOutput(loss=loss, logits=logits, features=features)
