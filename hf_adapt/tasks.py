"""The table of tasks, and their registration with transformers."""

from dataclasses import dataclass
from typing import Any

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from hf_adapt.modeling.relation_model import RelationModel
from hf_adapt.modeling.relation_pipeline import RelationPipeline


@dataclass(frozen=True)
class Task:
    name: Any
    model_class: Any
    pipeline_name: str
    pipeline_class: Any


TASKS = {task.name: task for task in [Task("relations", RelationModel, "relation-classification", RelationPipeline)]}


def task_of(config: Any) -> Task:
    for task in TASKS.values():
        if config.model_type == task.model_class.config_class.model_type:
            return task
    raise ValueError(
        f"This is a {config.model_type!r} model, not one that hf_adapt trained. Give a run's output folder."
    )


def register() -> None:
    for task in TASKS.values():
        config_class = task.model_class.config_class
        AutoConfig.register(config_class.model_type, config_class, exist_ok=True)
        AutoModel.register(config_class, task.model_class, exist_ok=True)
        PIPELINE_REGISTRY.register_pipeline(task.pipeline_name, task.pipeline_class, AutoModel, type="text")
