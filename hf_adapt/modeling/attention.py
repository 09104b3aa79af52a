"""Attention for BERT-like encoders. On a CPU, torch's fused kernel is slow in bf16 and in its backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface

NAME = "hf_adapt_attention"
MODEL_TYPES = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")
CACHED_SCORES = 1_600_000
SHORT = 64  # tokens


def attend(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> tuple[Tensor, None]:
    plain = query.requires_grad or query.dtype == torch.bfloat16
    if not (plain and query.is_cpu) or torch.compiler.is_exporting():
        return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)
    batch, heads, length, size = query.shape
    scale, dropout = options.get("scaling") or size**-0.5, options.get("dropout", 0.0)
    # Padding is the same for every query. A mask that hides nothing is None.
    hidden = None if mask is None else ~mask[:, :, :1]
    if length <= SHORT and not query.requires_grad:
        with torch.autocast("cpu", enabled=False):
            inputs = query.float(), key.float(), value.float(), None if hidden is None else ~hidden
            return functional.scaled_dot_product_attention(*inputs, scale=scale).transpose(1, 2).contiguous(), None
    # A few rows at a time keep their scores in the cache. A backward pass would pay for the slicing.
    outputs, step = [], batch if query.requires_grad else CACHED_SCORES // (heads * length**2) or 1
    for rows in (slice(start, start + step) for start in range(0, batch, step)):
        scores = (query[rows] * scale) @ key[rows].mT
        if hidden is not None and hidden[rows].any():
            scores.add_(hidden[rows].to(scores.dtype) * torch.finfo(scores.dtype).min)
        outputs.append((functional.dropout(scores.softmax(-1), dropout) @ value[rows]).transpose(1, 2))
    return torch.cat(outputs), None


def use_own_attention(config: Any) -> None:
    if (
        config.model_type in MODEL_TYPES
        and config._attn_implementation == "sdpa"
        and not getattr(config, "is_decoder", False)
    ):
        config._attn_implementation = NAME


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
