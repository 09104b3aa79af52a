"""Pushing during and after training."""

from typing import Any

from transformers import TrainerCallback

from hf_adapt.run import Run


class HubSync(TrainerCallback):
    def __init__(self, args: Any, run: Run, tokenizer: Any) -> None:
        raise ValueError("Pushing is not available.")

    def push_final(self) -> None:
        raise NotImplementedError
