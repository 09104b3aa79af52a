"""The table of methods. A method is one part, or several joined with `+`."""

from hf_adapt.methods.dann import DANN
from hf_adapt.methods.fit import Part
from hf_adapt.methods.gan import GAN
from hf_adapt.methods.mada import MADA
from hf_adapt.methods.mapda import MADA_WEIGHT, MAPDA
from hf_adapt.methods.source_only import SOURCE_ONLY
from hf_adapt.methods.translate_train import TRANSLATE_TRAIN

METHODS = {part.name: part for part in (SOURCE_ONLY, TRANSLATE_TRAIN, DANN, GAN, MADA, MADA_WEIGHT, MAPDA)}


def find_parts(method: str) -> list[Part]:
    """The parts of a method, stages first."""
    names = dict.fromkeys(name.strip().lower().replace("_", "-") for name in method.split("+"))
    for name in names:
        if name not in METHODS:
            raise ValueError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    parts = sorted((METHODS[name] for name in names), key=lambda part: part.kind == "objective")
    if len(objectives := [part.name for part in parts if part.kind == "objective"]) > 1:
        stages = ", ".join(name for name, part in METHODS.items() if part.kind == "stage")
        raise ValueError(f"{' and '.join(objectives)} do not combine. Choose one; it can be joined with {stages}.")
    return parts
