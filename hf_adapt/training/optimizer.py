"""One optimizer for Trainer: its usual one for the dense weights, and sparse Adam for the word vectors."""

from typing import Any

import torch
from torch import Tensor, nn

HEAD_RATE_FACTOR = 10  # new layers on a pretrained encoder learn faster than it should change


class Optimizers(torch.optim.Optimizer):
    """Several optimizers behind one, which Trainer schedules and saves."""

    step_was_skipped = _is_accelerate_prepared = False  # accelerate asks

    def __init__(self, optimizers: list[torch.optim.Optimizer]) -> None:
        self.optimizers = optimizers
        super().__init__([group for optimizer in optimizers for group in optimizer.param_groups], {})

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for optimizer in self.optimizers:
            if isinstance(optimizer, torch.optim.SparseAdam):
                for table in optimizer.param_groups[0]["params"]:
                    table.grad = None if table.grad is None else _touched_rows(table.grad)
            optimizer.step()

    def state_dict(self) -> dict[str, Any]:
        return {str(index): optimizer.state_dict() for index, optimizer in enumerate(self.optimizers)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, optimizer in enumerate(self.optimizers):
            optimizer.load_state_dict(state[str(index)])
        self.param_groups = [group for optimizer in self.optimizers for group in optimizer.param_groups]


def _touched_rows(gradient: Tensor) -> Tensor:
    """The rows with a gradient. Processes exchange a dense one, as NCCL must, and then update the same rows."""
    if not gradient.is_sparse:
        return gradient.to_sparse(1)
    gradient = gradient.coalesce()
    touched = gradient.values().any(1)
    rows, values = gradient.indices()[:, touched], gradient.values()[touched]
    return torch.sparse_coo_tensor(rows, values, gradient.shape, is_coalesced=True, check_invariants=False)


def make_optimizer(model: Any, objective: nn.Module, args: Any, dense_class: Any, settings: dict) -> Optimizers:
    rate = args.learning_rate
    head_rate = rate * (HEAD_RATE_FACTOR if model.config.encoder_type == "hub" else 1)
    tables = {member.encoder.get_input_embeddings().weight for member in model.members}
    encoder = {parameter for member in model.members for parameter in member.encoder.parameters()}
    rates = {parameter: rate if parameter in encoder else head_rate for parameter in model.parameters()}
    rates |= dict.fromkeys(objective.parameters(), args.discriminator_learning_rate)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    sparse = []
    for parameter, its_rate in rates.items():
        if parameter.requires_grad and parameter in tables:
            sparse.append(parameter)
        elif parameter.requires_grad:
            groups.setdefault((its_rate, args.weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
    dense = [{"params": group, "lr": lr, "weight_decay": decay} for (lr, decay), group in groups.items()]
    optimizers = [dense_class(dense, **settings)]
    if sparse and rate > 0:
        optimizers.append(torch.optim.SparseAdam(sparse, lr=rate))
    return Optimizers(optimizers)


def clip_gradients(parameters: list[Tensor], max_norm: float) -> Tensor:
    """`clip_grad_norm_`, which fails on sparse gradients. Returns their norm; a `max_norm` of 0 only measures it."""
    gradients = []
    for parameter in parameters:
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
            gradients.append(parameter.grad.values())
        elif parameter.grad is not None:
            gradients.append(parameter.grad)
    norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
    if max_norm > 0:
        torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp(max=1))
    return norm
