"""`AdaptationTrainer` runs one fit."""

import math
import shutil
from collections import Counter
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor
from torch.utils.data import DataLoader
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerState, set_seed
from transformers.trainer_utils import IntervalStrategy, SaveStrategy, TrainOutput

from hf_adapt.checkpoint import save_checkpoint
from hf_adapt.data.examples import encode_labelled, encode_unlabelled
from hf_adapt.data.splits import read_role
from hf_adapt.messages import logger
from hf_adapt.methods import METHODS, find_parts
from hf_adapt.methods.fit import Fit
from hf_adapt.training import resume
from hf_adapt.training.arguments import AdaptationArguments
from hf_adapt.training.collapse import MIN_STEPS, CollapseError, check_finite, find_collapse
from hf_adapt.training.optimizer import clip_gradients, make_optimizer
from hf_adapt.training.progress import Progress
from hf_adapt.training.sampling import Batches, Sharding
from hf_adapt.training.selection import Selection
from hf_adapt.training.validation import validate
from hf_adapt.training.wrapper import AdaptationModel

MIN_UPDATES = 200  # on little data, the default number of epochs grows to reach this
MAX_EPOCH_FACTOR = 3


class AdaptationTrainer(Trainer):
    """A `Trainer` that pairs source batches with target batches and minimises a method's named losses.

    The datasets are records, in any form that `hf_adapt.read` takes. `eval_dataset` chooses the epoch. `model` is
    trained in place and ends with the best weights; `self.model` wraps it with the method's discriminators.
    For methods of several fits, use `hf_adapt.adapt`, which passes each as `fit`.
    """

    def __init__(
        self,
        model: Any = None,
        args: AdaptationArguments | None = None,
        method: str = "source-only",
        train_dataset: Any = None,
        target_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        callbacks: list[Any] | None = None,
        fit: Fit | None = None,
    ) -> None:
        args = copy(args or AdaptationArguments())
        if not isinstance(args, AdaptationArguments):
            raise TypeError("args must be AdaptationArguments, which takes all that TrainingArguments does.")
        self.task_tokenizer = processing_class
        self.fit = fit = fit or _single_fit(
            model, self.task_tokenizer, method, train_dataset, target_dataset, eval_dataset
        )
        self.task_model = model = fit.model
        set_seed(args.seed)
        objective = fit.objective(model.feature_size, model.config.num_labels, args)
        _choose_trainable(fit)
        _fill_model_defaults(args, model.config)
        streams = {"source": fit.source} | ({} if fit.target is None else {"target": fit.target})
        sharding = Sharding(args.gradient_accumulation_steps, args.world_size, args.process_index)
        leader = "source" if fit.source_model is None else "target"
        self.batches = Batches(streams, leader, objective.phases, model.config, args, sharding)
        _fill_schedule(args, fit, self.batches)
        self.fingerprint = resume.fingerprint(
            fit.name, model.config, args, self.batches.steps_per_epoch, (fit.source, fit.target, fit.validation)
        )
        # Held-out source data favours the early epochs, in which the adversary has not yet acted.
        self.selection = Selection(args.patience, 0.5 if objective.adversarial else 0.0, len(fit.validation or ()))
        self.warnings: list[str] = []
        self.loss_sums: dict[str, Tensor] = {}
        self.loss_steps: Counter[str] = Counter()
        self.wrapper = AdaptationModel(model, objective, fit.source_model)
        super().__init__(
            self.wrapper, args, train_dataset=self.batches, eval_dataset=fit.validation, callbacks=callbacks
        )
        self.remove_callback(ProgressCallback)
        self.remove_callback(PrinterCallback)
        self.add_callback(Progress(fit.name))

    def train(self, resume_from_checkpoint: Any = None, **kwargs: Any) -> TrainOutput:
        """`resume_from_checkpoint` is a folder of resume state, or True for the latest one if there is any."""
        folder = resume_from_checkpoint or self.args.resume_from_checkpoint
        if folder is True:
            folder = (resume.saved_states(Path(self.args.output_dir)) or [None])[-1]
        finished = False
        if folder:
            self._load_from_checkpoint(folder)
            self.state = TrainerState.load_from_json(Path(folder) / "trainer_state.json")
            finished = self.selection.exhausted or self.state.global_step >= self.state.max_steps
        tables = [member.encoder.get_input_embeddings() for member in self.task_model.members]
        try:
            for table in tables:
                table.sparse = self.args.world_size == 1
            self.wrapper.train()
            if finished:
                output = TrainOutput(self.state.global_step, math.nan, {})
            else:
                output = super().train(str(folder) if folder else None, **kwargs)
        finally:
            self.wrapper.eval()
            for table in tables:
                table.sparse = False
        if self.selection.weights:
            self.wrapper.load_learned_state(self.selection.weights)
        self._judge()
        if self.fit.validation is not None and self.task_model.config.searches:
            self.task_model.config.threshold = validate(self.task_model, self.fit.validation, choose_threshold=True)[1]
        return output

    def _judge(self) -> None:
        total = sum(values.float().sum() for values in self.wrapper.learned_state().values())
        check_finite(self.fit.name, {"weights": float(total)})
        adversarial = self.wrapper.objective.adversarial
        if self.state.global_step < MIN_STEPS:
            return
        # Without an adversary, a fair score on held-out data is proof enough.
        if adversarial or (self.selection.kept or 0) < 0.4:
            finding = self._agreed(find_collapse(self.fit, self.selection.scores, self.selection.kept))
            if finding and adversarial:
                raise CollapseError(self.fit.name, finding)
            if finding:
                self.warnings.append(f"The {self.fit.name} fit learned little: {finding}.")
                logger.warning(self.warnings[-1])

    def _agreed(self, value: Any) -> Any:
        """The main process's value, so that rounding cannot make the processes decide differently."""
        return broadcast_object_list([value])[0]

    # One update

    def get_train_dataloader(self) -> DataLoader:
        return DataLoader(self.batches)  # Trainer takes the epoch's length from it; `get_batch_samples` has the data

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> tuple[list, None]:
        first = self.state.global_step * self.args.gradient_accumulation_steps
        return [self.batches[first + index] | {"index": first + index} for index in range(num_batches)], None

    def training_step(self, model: Any, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        # Seeding each batch makes dropout exact after a resume, and different in each process.
        sequence = np.random.SeedSequence([self.args.seed, inputs["index"], self.args.process_index])
        seed = int(sequence.generate_state(1)[0])
        if self.args.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
            inputs = self._prepare_inputs(inputs)
        loss = self.compute_loss(model, inputs)
        self.accelerator.backward(loss)
        if self.accelerator.sync_gradients:
            self.wrapper.objective.after_update(lambda values: self.accelerator.reduce(values, "sum"))
        return loss.detach()

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        progress = self.state.global_step / max(1, self.state.max_steps)
        losses = model(inputs["phase"], progress, inputs.get("source"), inputs.get("target"))
        for name, loss in losses.items():
            self.loss_sums[name] = self.loss_sums.get(name, 0) + loss.detach()
            self.loss_steps[name] += 1
        # The losses are shares of the global mean, to be added up; DDP will divide by the number of processes.
        return sum(losses.values()) * self.args.world_size

    def create_optimizer(self, model: Any = None) -> Any:
        if self.optimizer is None:
            dense_class, settings = self.get_optimizer_cls_and_kwargs(self.args, self.wrapper)
            self.optimizer: Any = make_optimizer(
                self.task_model, self.wrapper.objective, self.args, dense_class, settings
            )
        return self.optimizer

    def _clip_grad_norm(self, model: Any) -> Tensor:
        self.accelerator.unscale_gradients()
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        return clip_gradients(parameters, self.args.max_grad_norm)

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Tensor:
        return self._clip_grad_norm(model) if grad_norm is None else grad_norm

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    # Logging and choosing

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs or "train_loss" in logs:
            for name, total in self.loss_sums.items():
                steps = self.loss_steps[name] / self.args.gradient_accumulation_steps
                logs[f"loss_{name}"] = self.accelerator.reduce(total, "sum").item() / steps
                check_finite(self.fit.name, {f"{name} loss": logs[f"loss_{name}"]})
            self.loss_sums, self.loss_steps = {}, Counter()
        super().log(logs, start_time)

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> dict:
        examples = self.fit.validation
        if eval_dataset is not None:
            examples = _labelled(self.task_model, self.task_tokenizer, eval_dataset, "eval dataset")
        if examples is None:
            raise ValueError("There is nothing to evaluate on; give an eval_dataset.")
        bf16 = None if self.args.bf16 else False
        scores = self._agreed(validate(self.task_model, examples, bf16, choose_threshold=eval_dataset is None)[0])
        metrics = {f"{metric_key_prefix}_{name}": score for name, score in scores.items()}
        self.log(dict(metrics))
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        step = self.state.global_step
        score = metrics[f"eval_{self.args.metric_for_best_model}"]
        self.selection.consider(score, step, step / self.state.max_steps, self.wrapper.learned_state())
        self.state.best_metric = self.selection.kept
        if self.selection.exhausted:
            self.control.should_training_stop = True
            self.control.should_save = self.args.save_strategy != SaveStrategy.NO
        return self.selection.kept_step == step

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("Predictions are records: save the model and use hf_adapt.pipeline(folder).")

    # Saving and resuming

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save the task model as a checkpoint that `AutoModel` loads."""
        if self.args.should_save:
            save_checkpoint(self.task_model, self.task_tokenizer, Path(output_dir or self.args.output_dir))

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if self.args.should_save:
            folder = Path(self.args.output_dir)
            partial = folder / resume.PARTIAL
            shutil.rmtree(partial, ignore_errors=True)
            try:
                partial.mkdir(parents=True)
                weights, selection = self.wrapper.learned_state(), vars(self.selection)
                state = {"fingerprint": self.fingerprint, "weights": weights, "selection": selection}
                torch.save(state, partial / resume.STATE_FILE)
                self._save_optimizer_and_scheduler(str(partial))
                self._save_scaler(str(partial))
                self.state.save_to_json(partial / "trainer_state.json")
                resume.publish(folder, self.state.global_step, self.args.save_total_limit)
            except (OSError, RuntimeError) as error:  # torch reports a full disk as a RuntimeError
                shutil.rmtree(partial, ignore_errors=True)
                raise OSError(f"Cannot save to {folder}: {error}. Free some space and resume the run.") from error

    def _load_from_checkpoint(self, folder: Any, model: Any = None) -> None:
        path = Path(folder) / resume.STATE_FILE
        if not path.is_file():
            raise FileNotFoundError(f"{folder} holds no resume state. Give a folder like checkpoint-100.")
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["fingerprint"] != self.fingerprint:
            raise ValueError(
                f"{folder} was saved with other data or settings. Resume with the same ones, or start again "
                "with overwrite_output_dir."
            )
        self.wrapper.load_learned_state(state["weights"])
        self.selection = replace(self.selection, **state["selection"])

    def _load_rng_state(self, checkpoint: Any) -> None:
        """There is none: every batch is seeded."""


def _labelled(model: Any, tokenizer: Any, data: Any, name: str) -> Any:
    return encode_labelled(model, tokenizer, read_role(data, name), name)


def _single_fit(model: Any, tokenizer: Any, method: str, source: Any, target: Any, validation: Any) -> Fit:
    part, *others = find_parts(method)
    if others or part.objective is None:
        single = ", ".join(name for name, part in METHODS.items() if part.objective)
        raise ValueError(f"AdaptationTrainer runs {single}. For {method}, use hf_adapt.adapt.")
    if model is None or tokenizer is None or source is None:
        raise ValueError("Give a model, its tokenizer as processing_class, and a train_dataset.")
    if part.needs and target is None:
        raise ValueError(f"{part.name} needs a target_dataset.")
    examples = _labelled(model, tokenizer, source, "source")
    if (examples.labels == model.config.num_labels).any():
        raise ValueError(f"The source has labels that the model lacks. It has {', '.join(model.config.labels)}.")
    return Fit(
        part.name,
        model,
        examples,
        None if validation is None else _labelled(model, tokenizer, validation, "eval dataset"),
        "eval dataset",
        encode_unlabelled(model, tokenizer, read_role(target, "target"), "target") if part.needs else None,
        part.objective,
    )


def _choose_trainable(fit: Fit) -> None:
    for member in fit.model.members:
        member.head.requires_grad_(not fit.freeze_head)
        member.encoder.get_input_embeddings().requires_grad_(not fit.model.config.freeze_embeddings)


def _fill_model_defaults(args: AdaptationArguments, config: Any) -> None:
    hub = config.encoder_type == "hub"
    if args.learning_rate is None:
        args.learning_rate = 1e-4 * min(1, 384 / config.encoder_config.hidden_size) if hub else 3e-3
    args.per_device_train_batch_size = args.per_device_train_batch_size or (16 if hub else 32)


def _fill_schedule(args: Any, fit: Fit, batches: Batches) -> None:
    if args.num_train_epochs is None:
        usual = 6 if fit.model.config.encoder_type == "hub" else 20
        updates = batches.steps_per_epoch // len(batches.phases)
        args.num_train_epochs = min(max(usual, math.ceil(MIN_UPDATES / updates)), MAX_EPOCH_FACTOR * usual)
    if fit.validation is None:
        args.eval_strategy = IntervalStrategy.NO
    # Trainer ends an epoch after saving its last step, so resuming from that step would skip the evaluation.
    for name, kind in (("logging", IntervalStrategy), ("eval", IntervalStrategy), ("save", SaveStrategy)):
        if getattr(args, f"{name}_strategy") == "epoch":
            setattr(args, f"{name}_strategy", kind.STEPS)
            setattr(args, f"{name}_steps", batches.steps_per_epoch)
