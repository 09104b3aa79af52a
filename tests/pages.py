"""Runs the examples of a page of the manual."""

import re
import shlex
from pathlib import Path

from hf_adapt_cli.main import main
from tests.support import ROOT


def run_page(page: str, names: dict | None = None, until: str | None = None) -> dict:
    """Run the Python blocks and `hf-adapt` commands of `page`, such as "docs/auto.md", in the current folder.

    `names` are the variables that the blocks take for granted, and `until` is a heading at which to stop.
    Returns the variables after the last block.
    """
    names, ran = dict(names or {}), 0
    text = (ROOT / page).read_text(encoding="utf-8")
    text = text[: text.index(f"# {until}\n")] if until else text
    for language, code in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            if 'output_dir="out"' in code and Path("out").exists():  # it is the Python form of the command before it
                Path("out").rename("earlier")
            Path("next.jsonl").unlink(missing_ok=True)  # as is the one that writes this
            exec(code, names)
            ran += 1
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("hf-adapt"):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line
                ran += 1
    assert ran, f"{page} has nothing to run"
    return names
