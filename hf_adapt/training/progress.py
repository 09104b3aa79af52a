"""A progress bar with the named losses and the held-out score, on standard error."""

import logging
import sys
from typing import Any

from tqdm.auto import tqdm
from transformers import TrainerCallback

from hf_adapt.messages import logger


class Progress(TrainerCallback):
    def __init__(self, name: str) -> None:
        self.name = name
        self.shown: dict[str, str] = {}
        self.bar: Any = tqdm(disable=True)

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        hidden = args.disable_tqdm or not state.is_world_process_zero or not logger.isEnabledFor(logging.INFO)
        self.bar = tqdm(
            desc=self.name,
            total=state.max_steps,
            initial=state.global_step,
            disable=hidden,
            mininterval=0.5 if sys.stderr.isatty() else 10,
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update()

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        self.shown |= {name[5:]: f"{value:.3f}" for name, value in logs.items() if name.startswith("loss_")}
        if "eval_micro_f1" in logs:
            self.shown["held-out F1"] = f"{100 * logs['eval_micro_f1']:.1f}"
        self.bar.set_postfix(self.shown, refresh=False)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.close()
