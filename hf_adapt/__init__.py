"""Domain and language adaptation for Hugging Face models. Importing this registers the Auto classes and pipeline."""

from dataset_scripts import DataError, ReadOptions, load_corpus, read
from hf_adapt import tasks
from hf_adapt.active import PatternOptions, Simulation, simulate, suggest, write_suggestions
from hf_adapt.adaptation import adapt, build_model
from hf_adapt.comparison import Comparison, compare
from hf_adapt.features import sample_weights
from hf_adapt.hub.export import export
from hf_adapt.hub.push import push
from hf_adapt.methods import METHODS
from hf_adapt.modeling.configuration import RelationConfig, SpanConfig, TextConfig
from hf_adapt.modeling.relation_model import RelationModel
from hf_adapt.modeling.span_model import SpanModel
from hf_adapt.modeling.text_model import TextModel
from hf_adapt.options import ModelOptions, ShiftOptions
from hf_adapt.prediction import describe, evaluate, pipeline
from hf_adapt.report.page import write_report
from hf_adapt.run import Run
from hf_adapt.training.arguments import AdaptationArguments
from hf_adapt.training.collapse import CollapseError
from hf_adapt.training.trainer import AdaptationTrainer
from hf_adapt.translation import Translator

tasks.register()

__all__ = [
    "METHODS",
    "AdaptationArguments",
    "AdaptationTrainer",
    "CollapseError",
    "Comparison",
    "DataError",
    "ModelOptions",
    "PatternOptions",
    "ReadOptions",
    "RelationConfig",
    "RelationModel",
    "Run",
    "ShiftOptions",
    "Simulation",
    "SpanConfig",
    "SpanModel",
    "TextConfig",
    "TextModel",
    "Translator",
    "adapt",
    "build_model",
    "compare",
    "describe",
    "evaluate",
    "export",
    "load_corpus",
    "pipeline",
    "push",
    "read",
    "sample_weights",
    "simulate",
    "suggest",
    "write_report",
    "write_suggestions",
]
