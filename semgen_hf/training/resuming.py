"""Finding the checkpoint that a run goes on from, and checking that it may."""

import hashlib
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import EarlyStoppingCallback, TrainerState, TrainingArguments

from semgen_hf.data.entry import Entry
from semgen_hf.modeling.portable import MODEL_FILES, check_files

from .arguments import CONFIG_DEFAULTS, Recipe


def last_checkpoint(output_dir: str) -> str | None:
    """Return the newest checkpoint that was saved completely, or None.

    Trainer writes its state last, so a checkpoint is complete if that file can be read.
    """
    folders = [folder for folder in Path(output_dir).glob("checkpoint-*") if folder.name[11:].isdigit()]
    for folder in sorted(folders, key=lambda folder: int(folder.name[11:]), reverse=True):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(folder)
    return None


def digest_of(entries: Sequence[Entry]) -> str:
    """Return a short hash of the entries, which a run's config keeps as `training_rows`."""
    digest = hashlib.sha256()
    for entry in entries:
        digest.update(
            ascii((entry.word, entry.context, entry.definition, entry.usage, entry.span, entry.area)).encode()
        )
    return digest.hexdigest()[:16]


def check_resumable(checkpoint: str | os.PathLike, recipe: Recipe, digest: str) -> None:
    """Raise if the checkpoint lacks files, or if its config or training rows differ from the recipe's."""
    check_files(checkpoint, MODEL_FILES)
    saved = json.loads((Path(checkpoint) / "config.json").read_bytes())
    saved = {key: CONFIG_DEFAULTS[key] for key in recipe.config} | saved  # An older release knew fewer values.
    for key, value in recipe.config.items():
        if key != "vocab_size" and saved[key] != value:  # A small corpus does not fill the vocabulary.
            raise ValueError(
                f"{checkpoint} has {key}={saved[key]!r} and the recipe {value!r}, so the run cannot resume. "
                "Choose another --output_dir."
            )
    if saved.get("training_rows", digest) != digest:
        raise ValueError(
            f"{checkpoint} was trained on other rows than {recipe.args.train_file or 'the open data'} now gives, so "
            "the run cannot resume. Choose another --output_dir, and start from the model with --model_name_or_path."
        )


class ResumableEarlyStopping(EarlyStoppingCallback):
    """Early stopping that goes on counting after a resume.

    It uses the recipe's present patience, and also works if the run had no early stopping before.
    """

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, *more: Any, **kwargs: Any) -> None:
        super().on_train_begin(args, state, *more, **kwargs)
        self.early_stopping_patience_counter = _stalls(state)
        state.stateful_callbacks[type(self).__name__] = self.state()


def _stalls(state: TrainerState) -> int:
    """Return the saved count of evaluations in a row that brought no improvement."""
    saved = state.stateful_callbacks.get(ResumableEarlyStopping.__name__)
    return saved["attributes"]["early_stopping_patience_counter"] if saved else 0


def finished_state(checkpoint: str, recipe: Recipe) -> TrainerState | None:
    """Return the checkpoint's state if the recipe asks for no more training, and None otherwise.

    Trainer itself would take another step when it resumes a finished run.
    """
    state, training = TrainerState.load_from_json(Path(checkpoint) / "trainer_state.json"), recipe.training
    has_stalled = _stalls(state) >= (recipe.args.early_stopping_patience or math.inf)
    done, wanted = (
        (state.global_step, training.max_steps) if training.max_steps > 0 else (state.epoch, training.num_train_epochs)
    )
    return state if has_stalled or done >= wanted else None


@contextmanager
def kept_from_the_hub(folder: Path, training: TrainingArguments) -> Iterator[Path]:
    """Give `folder` a name that starts with "_" for the length of the block, and yield that path.

    Trainer pushes everything in the output folder to the Hub, except names that start with "_".
    """
    hidden = folder.with_name(f"_{folder.name}")
    with training.main_process_first(local=training.save_on_each_node):
        if training.should_save and folder.exists():
            folder.rename(hidden)
    yield hidden
    if training.should_save and hidden.exists():
        hidden.rename(folder)
