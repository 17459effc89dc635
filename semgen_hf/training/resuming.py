"""Finding the checkpoint that a run goes on from, and checking that it may."""

import json
from pathlib import Path

from .arguments import Recipe


def last_checkpoint(output_dir: str) -> str | None:
    """The newest checkpoint that was saved whole. Trainer writes its state last."""
    folders = [folder for folder in Path(output_dir).glob("checkpoint-*") if folder.name[11:].isdigit()]
    for folder in sorted(folders, key=lambda folder: int(folder.name[11:]), reverse=True):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            continue
        return str(folder)
    return None


def check_resumable(checkpoint: str, recipe: Recipe) -> None:
    saved = json.loads((Path(checkpoint) / "config.json").read_bytes())
    for key, value in recipe.config.items():
        if key != "vocab_size" and saved.get(key) != value:  # A small corpus does not fill the vocabulary.
            raise ValueError(
                f"{checkpoint} has {key}={saved.get(key)!r} and the recipe {value!r}, so the run cannot resume. "
                "Choose another --output_dir."
            )
