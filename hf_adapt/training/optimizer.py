"""One optimizer for Trainer: its usual one for the dense weights, and sparse Adam for the word vectors."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

HEAD_RATE_FACTOR = 10  # new layers on a pretrained encoder learn faster than it should change


class Optimizers(torch.optim.Optimizer):
    """Several optimizers behind one, which Trainer schedules and saves."""

    step_was_skipped = _is_accelerate_prepared = False  # accelerate asks

    def __init__(self, optimizers: list[torch.optim.Optimizer]) -> None:
        self.optimizers = optimizers
        super().__init__([group for optimizer in optimizers for group in optimizer.param_groups], {})

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for optimizer in self.optimizers:
            optimizer.step()

    def state_dict(self) -> dict[str, Any]:
        return {str(index): optimizer.state_dict() for index, optimizer in enumerate(self.optimizers)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, optimizer in enumerate(self.optimizers):
            optimizer.load_state_dict(state[str(index)])
        self.param_groups = [group for optimizer in self.optimizers for group in optimizer.param_groups]


class RowAdam(torch.optim.SparseAdam):
    """SparseAdam through the fused kernel. It also takes a dense gradient, which processes exchange as NCCL must."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None:
                    self._update(table, group)

    def _update(self, table: Any, group: dict[str, Any]) -> None:
        state = self.state[table]
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(table), exp_avg_sq=torch.zeros_like(table))
        gradient = table.grad.coalesce() if table.grad.is_sparse else table.grad.to_sparse(1)
        touched = gradient.values().any(1).nonzero()[:, 0]
        rows, values = gradient.indices()[0].index_select(0, touched), gradient.values().index_select(0, touched)
        wholes = table, state["exp_avg"], state["exp_avg_sq"]
        parts = weights, means, squares = [whole.index_select(0, rows) for whole in wholes]
        steps = [torch.tensor(float(state["step"]), device=table.device)]
        state["step"] += 1
        beta1, beta2 = group["betas"]
        # SparseAdam adds eps before it corrects the bias, and Adam after.
        settings = {"lr": group["lr"], "eps": group["eps"] / (1 - beta2 ** state["step"]) ** 0.5, "weight_decay": 0.0}
        settings |= {"beta1": beta1, "beta2": beta2, "amsgrad": False, "maximize": False, "fused": True}
        adam([weights], [values], [means], [squares], [], steps, **settings)
        for whole, part in zip(wholes, parts, strict=True):
            whole.index_copy_(0, rows, part)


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
        optimizers.append(RowAdam(sparse, lr=rate))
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
    if max_norm > 0 and not norm.is_cpu:  # looking at the norm would wait for the GPU
        torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp(max=1))
    elif 0 < max_norm < float(norm):
        torch._foreach_mul_(gradients, max_norm / (float(norm) + 1e-6))
    return norm
