"""The model that is trained: the task model with its objective, so that DDP and resuming see every parameter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel

from hf_adapt.methods.objective import Objective, Step, Units
from hf_adapt.modeling.task_model import last_layer


class AdaptationModel(PreTrainedModel):
    accepts_loss_kwargs = False

    def __init__(self, model: Any, objective: Objective, source_model: Any = None) -> None:
        super().__init__(PreTrainedConfig())
        self.model, self.objective, self.source_model = model, objective, source_model
        self._all_parameters = tuple(self.parameters())
        if model.config.freeze_embeddings:  # loading a model thaws them
            for member in model.members:
                member.encoder.get_input_embeddings().requires_grad_(False)

    def forward(self, phase: int, progress: float, source: Any = None, target: Any = None) -> dict[str, Tensor]:
        step = Step(self.objective.phases[phase], progress)
        with torch.set_grad_enabled(step.phase.trains_model):
            source_units = _units(self.source_model or self.model, source)
            target_units = _units(self.model, target)
        return self.objective(source_units, target_units, step)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Without the walk through every module, at every step."""
        for parameter in self._all_parameters:
            parameter.grad = None

    @contextmanager
    def training_mode(self, frozen: tuple[str, ...], sparse: bool) -> Iterator[None]:
        """Freeze the named parts of each member for one fit. What the user froze stays frozen."""
        tables = [member.encoder.get_input_embeddings() for member in self.model.members]
        parts = [getattr(member, name) for member in self.model.members for name in frozen]
        paused = [parameter for part in parts for parameter in part.parameters() if parameter.requires_grad]
        for parameter in paused:
            parameter.requires_grad = False
        for table in tables:
            table.sparse = sparse
        self.train()
        try:
            yield
        finally:
            self.eval()
            for table in tables:
                table.sparse = False
            for parameter in paused:
                parameter.requires_grad = True

    @contextmanager
    def plain_attention(self) -> Iterator[None]:
        """On a CPU the fused attention kernel's backward pass is several times slower than plain matrix products."""
        nested = (module for module in self.modules() if isinstance(module, PreTrainedModel))
        fused = {id(m.config): m.config for m in nested if m.config._attn_implementation == "sdpa"}.values()
        for config in fused:
            config._attn_implementation = "eager"
        try:
            yield
        finally:
            for config in fused:
                config._attn_implementation = "sdpa"

    def shift_logits(self) -> None:
        """Fold the objective's correction into the bias of the model's last layer, where it has one."""
        shift = self.objective.logit_shift()
        if shift is not None:
            for member in self.model.members:
                last = last_layer(member, len(shift))
                if last.bias is not None:
                    last.bias.data += shift

    def learned_state(self) -> dict[str, Tensor]:
        """What training changes. The frozen rest is rebuilt when a run resumes."""
        state = {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}
        state |= dict(self.objective.named_buffers("objective"))
        return {name: values.detach() for name, values in state.items()}

    def load_learned_state(self, state: dict[str, Tensor]) -> None:
        for name, values in self.learned_state().items():
            values.copy_(state[name])


def _units(model: Any, batch: dict[str, Any] | None) -> Units | None:
    if batch is None:
        return None
    output = model(**batch["inputs"])
    return Units(output.features, output.logits, **{name: value for name, value in batch.items() if name != "inputs"})
