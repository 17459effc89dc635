"""The bundled models. They share one word table, so a complete folder is assembled in the user's cache."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

BUNDLE = Path(__file__).parent
SHARED_FILES = ("word_table.safetensors",)


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in BUNDLE.glob("*/config.json"))


def checkpoint(name: str) -> str:
    """The folder of a bundled model, complete with its word table and its code."""
    if name not in bundled_names():
        raise ValueError(f"There is no bundled model {name!r}. Choose from {', '.join(bundled_names())}.")
    code = [file for file in (BUNDLE.parent / "modeling").glob("*.py") if file.name != "__init__.py"]
    files = sorted([*(BUNDLE / name).iterdir(), *(BUNDLE / shared for shared in SHARED_FILES), *code])
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    folder = _cache() / f"{name}-{digest.hexdigest()[:12]}"
    if not all((folder / file.name).is_file() for file in files):
        folder.mkdir(parents=True, exist_ok=True)
        # Each file appears whole, so that processes that start together do not trip over each other.
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            for file in files:
                Path(shutil.copyfile(file, Path(staging) / file.name)).replace(folder / file.name)
    return str(folder)


def resolve_model(model: str | os.PathLike) -> str:
    """What to give `from_pretrained` for a bundled name, a folder or a Hub id."""
    from transformers.utils import cached_file

    if model in bundled_names():
        return checkpoint(str(model))
    try:
        found = cached_file(model, "config.json")
    except (OSError, ValueError):
        found = None
    if not found:
        raise FileNotFoundError(
            f"Cannot find the model {str(model)!r}. Give a bundled name ({', '.join(bundled_names())}), a folder "
            "with a config.json, or a Hub id that you can reach."
        )
    return str(model)


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "semgen-hf"
