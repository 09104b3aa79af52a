"""A method is a sequence of fits, made by parts that each change the fit they are given or add others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hf_adapt.data.examples import Examples
from hf_adapt.data.splits import Data
from hf_adapt.methods.objective import Objective
from hf_adapt.options import MethodOptions


@dataclass(frozen=True)
class Fit:
    name: str
    model: Any  # trained in place
    source: Examples
    validation: Examples | None  # chooses the epoch
    validation_name: str = "held-out source"
    target: Examples | None = None
    objective: type[Objective] = Objective
    source_model: Any = None  # a frozen model that reads the source instead; the target then sets the epoch
    freeze_head: bool = False
    recolour: Callable[[Any], Any] | None = None  # changes a linear fit's training matrix


Train = Callable[[Fit], Any]  # runs a fit and returns the trained model


@dataclass(frozen=True)
class Context:
    data: Data
    options: MethodOptions
    train: Train  # runs exactly the fit it is given, where `proceed` lets the later parts act on it first


@dataclass(frozen=True)
class Part:
    name: str
    kind: str  # "stage" or "objective"; a method has at most one objective
    apply: Callable[[Context, Fit, Train], Any]  # (context, fit, proceed) -> the trained model
    needs: tuple[str, ...] = ()  # roles of data, any one of which will do
    citation: str | None = None
    objective: type[Objective] | None = None  # set if the part is one fit, which `AdaptationTrainer` can run alone


def objective_part(name: str, objective: type[Objective], citation: str) -> Part:
    def apply(context: Context, fit: Fit, proceed: Train) -> Any:
        return proceed(replace(fit, name=name, objective=objective, target=context.data.target))

    return Part(name, "objective", apply, ("target",), citation, objective)
