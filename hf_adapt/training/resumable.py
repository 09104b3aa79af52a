"""The part of the trainer that saves and restores a fit's whole state."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainerState

from hf_adapt.training import resume
from hf_adapt.training.selection import Selection
from hf_adapt.training.wrapper import AdaptationModel

TRAINER_STATE = "trainer_state.json"


class ResumableTrainer(Trainer):
    wrapper: AdaptationModel
    selection: Selection
    fingerprint: str
    state: TrainerState
    control: Any

    def restore(self, choice: Any) -> str | None:
        """Load the state in the folder `choice`, or for True the latest if there is any. Returns its folder."""
        folder = next(reversed(resume.saved_states(Path(self.args.output_dir))), None) if choice is True else choice
        if not folder:
            return None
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
        self.state = TrainerState.load_from_json(Path(folder) / TRAINER_STATE)
        return str(folder)

    def _load_from_checkpoint(self, folder: Any, model: Any = None) -> None:
        """`restore` has done it."""

    def _load_rng_state(self, checkpoint: Any) -> None:
        """There is none: every batch is seeded."""

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        self.control.should_log |= self.control.should_save  # so that no unlogged loss is lost on resuming
        super()._maybe_log_save_evaluate(*args, **kwargs)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if not self.args.should_save:
            return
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
            self.state.save_to_json(partial / TRAINER_STATE)
            resume.publish(folder, self.state.global_step, self.args.save_total_limit)
        except (OSError, RuntimeError) as error:  # torch reports a full disk as a RuntimeError
            shutil.rmtree(partial, ignore_errors=True)
            raise OSError(f"Cannot save to {folder}: {error}. Free some space and resume the run.") from error
