"""Choosing what to label next."""

from hf_adapt.active.patterns import PatternOptions
from hf_adapt.active.simulation import Simulation, simulate
from hf_adapt.active.suggesting import STRATEGIES, suggest
from hf_adapt.active.suggestions import write_suggestions

__all__ = ["STRATEGIES", "PatternOptions", "Simulation", "simulate", "suggest", "write_suggestions"]
