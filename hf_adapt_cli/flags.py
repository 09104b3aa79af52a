"""Flags made from dataclasses of options. Only those that the user gives are passed on."""

import argparse
from collections.abc import Iterable
from dataclasses import Field
from enum import Enum
from typing import Any, get_args


def add_option_flags(parser: argparse.ArgumentParser, title: str, options: Iterable[Field], shown: bool = True) -> None:
    group = parser.add_argument_group(title)
    for option in options:
        kinds = [kind for kind in get_args(option.type) or [option.type] if kind is not type(None)]
        text = option.metadata.get("help", "")
        default = option.default.value if isinstance(option.default, Enum) else option.default
        if default is not None and default is not False:
            text += f" Default: {default}."
        settings: dict[str, Any] = {
            "dest": f"option:{option.name}",
            "default": argparse.SUPPRESS,
            "help": text.replace("%", "%%") if shown else argparse.SUPPRESS,
        }
        names = list(dict.fromkeys([f"--{option.name.replace('_', '-')}", f"--{option.name}"]))
        if kinds == [bool]:
            settings |= {"type": _boolean, "nargs": "?", "const": True, "metavar": "BOOL"}
            negation: Any = {"action": "store_false", "default": argparse.SUPPRESS, "help": argparse.SUPPRESS}
            group.add_argument(f"--no-{names[0][2:]}", dest=settings["dest"], **negation)
        elif option.name == "resume_from_checkpoint":
            settings |= {"nargs": "?", "const": True, "metavar": "DIR"}
        elif list[str] in kinds:
            settings |= {"nargs": "+", "metavar": "TEXT"}
        else:
            kind = next((kind for kind in (float, int) if kind in kinds), str)
            allowed = option.metadata.get("allowed")
            settings |= {
                "type": kind,
                "choices": allowed,
                "metavar": None if allowed else "TEXT" if kind is str else "N",
            }
        group.add_argument(names[0], **settings)
        for alias in names[1:]:  # as transformers' own scripts spell it
            settings["help"] = argparse.SUPPRESS
            group.add_argument(alias, **settings)


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name.partition(":")[2]: value for name, value in vars(args).items() if name.startswith("option:")}


def _boolean(word: str) -> bool:
    if word.lower() not in ("true", "yes", "1", "false", "no", "0"):
        raise argparse.ArgumentTypeError(f"{word!r} is neither true nor false")
    return word.lower() in ("true", "yes", "1")
