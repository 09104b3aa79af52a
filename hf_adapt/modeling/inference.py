"""Running a model over encoded units, and turning its probabilities into labels."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from .encoded import Encoded
from .side_by_side import side_by_side, worth_sharing

CPU_TOKENS = {"hub": 2048, "bow": 65536}  # in a batch that fits the cache
GPU_TOKENS = 32768
UNITS_PER_ROW = 8  # a batch is also closed once it has this many units for each row that it may hold


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16 instructions. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def like_length_batches(encoded: Encoded, tokens: int, max_rows: int | None = None) -> Iterator[np.ndarray]:
    """Units whose rows have one padded length. So a row's padding, and its result, do not depend on other rows."""
    widths = encoded.widths(encoded.rows)
    order = np.lexsort((encoded.rows, widths))
    for group in np.split(order, np.flatnonzero(np.diff(widths[order])) + 1) if len(order) else ():
        limit = max_rows or max(1, tokens // int(widths[group[0]]))
        _, firsts, row_number = np.unique(encoded.rows[group], return_index=True, return_inverse=True)
        batch_number = row_number // limit + firsts[row_number] // (limit * UNITS_PER_ROW)
        yield from np.split(group, np.flatnonzero(np.diff(batch_number)) + 1)


def predict_units(
    model: Any, encoded: Encoded, bf16: bool | None = None, max_rows: int | None = None, features: bool = True
) -> tuple[torch.Tensor, torch.Tensor]:
    """Logits and features, on the CPU. By default bf16 runs where it is faster: on a Hub encoder, with the hardware."""
    device = model.device
    if bf16 is None:
        bf16 = model.config.encoder_type == "hub" and has_fast_bf16(device)
    tokens = CPU_TOKENS.get(model.config.encoder_type, 8192) if device.type == "cpu" else GPU_TOKENS
    was_training = model.training
    if was_training:
        model.eval()
    with torch.inference_mode(False):  # other threads write to them, and do not share the caller's mode
        logits = torch.empty(len(encoded), model.config.num_labels, device=device)
        states = torch.empty(len(encoded), model.feature_size if features else 0, device=device)

    @torch.no_grad()
    def run(batches: Iterable[np.ndarray]) -> None:
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            for units in batches:
                inputs = {name: values.to(device) for name, values in encoded.batch(units).items()}
                output, places = model(**inputs), torch.from_numpy(units)
                logits[places] = output.logits.float()
                if features:
                    states[places] = output.features.float()

    batches = like_length_batches(encoded, tokens, max_rows)
    if device.type == "cpu" and worth_sharing(encoded.tokens_read() / tokens):
        side_by_side(run, batches)
    else:
        run(batches)
    if was_training:
        model.train()
    return logits.cpu(), states.cpu()


def predict_logits(model: Any, encoded: Encoded, bf16: bool | None = None, max_rows: int | None = None) -> torch.Tensor:
    return predict_units(model, encoded, bf16, max_rows, features=False)[0]


def predict_probabilities(model: Any, encoded: Encoded, **options: Any) -> np.ndarray:
    return predict_logits(model, encoded, **options).softmax(-1).numpy()


def decide(probabilities: np.ndarray, negative_id: int | None, threshold: float | None) -> np.ndarray:
    """The likeliest label or, given a threshold, the likeliest positive label where it reaches that."""
    if threshold is None or negative_id is None:
        return probabilities.argmax(1)
    positive = probabilities.copy()
    positive[:, negative_id] = -1
    return np.where(positive.max(1) >= threshold, positive.argmax(1), negative_id)
