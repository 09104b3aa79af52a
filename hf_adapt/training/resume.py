"""Folders of resume state. One has its final name only while it is whole."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from hf_adapt.data.examples import Examples
from hf_adapt.files import flush
from hf_adapt.options import MethodOptions

PARTIAL, DISCARDED = ".partial", ".discarded"
STATE_FILE = "adaptation_state.pt"

_SHAPING = ("seed", "data_seed", "learning_rate", "weight_decay", "warmup_steps", "max_steps", "num_train_epochs")


def saved_states(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.partition("-")[2]))


def discard(path: Path) -> None:
    """Rename first, so that being killed halfway leaves nothing that looks whole."""
    if path.exists():
        trash = path.with_name(DISCARDED)
        shutil.rmtree(trash, ignore_errors=True)
        shutil.rmtree(path.rename(trash))


def publish(folder: Path, step: int, limit: int | None) -> None:
    """Give the partial state its name, and only then drop the oldest."""
    final = folder / f"checkpoint-{step}"
    flush((folder / PARTIAL).iterdir())
    discard(final)
    (folder / PARTIAL).rename(final)
    states = saved_states(folder)
    for old in states[: states.index(final) + 1][: -limit if limit else 0]:
        discard(old)


def fingerprint(name: str, config: Any, args: Any, steps_per_epoch: int, data: Iterable[Examples | None]) -> str:
    """Identifies a fit, so that it is not resumed with other data or settings."""
    names = [*_SHAPING, *(declared.name for declared in fields(MethodOptions))]
    model = {
        key: getattr(config, key) for key in ("encoder_type", "labels", "hidden_size", "embedding_size", "dropout")
    }
    digest = hashlib.sha256(json.dumps([name, model, steps_per_epoch, [getattr(args, key) for key in names]]).encode())
    for examples in data:
        if examples is not None:
            for values in (examples.encoded.tokens, examples.labels, *examples.encoded.inputs.values()):
                digest.update(values.tobytes())
    return digest.hexdigest()
