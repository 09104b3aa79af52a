"""The model card."""

from typing import Any

from hf_adapt.run import Run


def write_card(run: Run, config: Any) -> str:
    return f"# {run.method} relation classifier\n"
