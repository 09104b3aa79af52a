"""Progress notes, on standard error. `logging.getLogger("hf_adapt").setLevel("WARNING")` quiets them."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm
from transformers.utils import logging as transformers_logging


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if os.environ.get("RANK", "0") == "0":
            tqdm.write(self.format(record), file=sys.stderr)


logger = logging.getLogger("hf_adapt")
logger.addHandler(_AboveProgressBars())
logger.propagate = False
if not logger.level:
    logger.setLevel(logging.INFO)


@contextmanager
def no_weight_bars() -> Iterator[None]:
    """transformers draws a bar for each load and save of weights, however brief. Downloads keep theirs."""
    previous = transformers_logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        transformers_logging.set_tqdm_hook(previous)
