"""Loading other people's models by name, with messages that say what went wrong or what is being fetched."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file, logging

from .portable import Settings

LARGE_DOWNLOAD = 5e8  # Bytes

Pretrained = tuple[PreTrainedModel, PreTrainedTokenizerBase]


@contextmanager
def explain_load_failure(name: str) -> Iterator[None]:
    """Turn a failure to load the model `name` within the `with` block into an OSError that says what to do."""
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load {name!r}. Check the name, and connect to the Hugging Face Hub once so that it is "
            f"cached. ({cause})"
        ) from error


@contextmanager
def without_load_report() -> Iterator[None]:
    """Hide Transformers' list of the weights that are not loaded, where a model's head is left out on purpose."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def announce_download(name: str, revision: str | None, hub: Settings) -> None:
    """Say how large a model is before its weights are fetched, if that will take a while."""
    if Path(name).is_dir():
        return
    with suppress(OSError, ValueError):  # If something is really wrong, loading will report it.
        in_cache = partial(try_to_load_from_cache, name, cache_dir=hub.get("cache_dir"), revision=revision)
        if isinstance(in_cache(SAFE_WEIGHTS_NAME), str):
            return
        files = {SAFE_WEIGHTS_NAME}
        with suppress(OSError):  # Only a model in several files has an index.
            index = Path(cached_file(name, SAFE_WEIGHTS_INDEX_NAME, revision=revision, **hub))
            files = set(json.loads(index.read_bytes())["weight_map"].values())
        missing = [file for file in files if not isinstance(in_cache(file), str)]
        size = sum(
            hf_hub_download(name, file, revision=revision, dry_run=True, **hub).file_size or 0 for file in missing
        )
        if size > LARGE_DOWNLOAD:
            print(f"Downloading {name}, once: {size / 1e9:.1f} GB.", file=sys.stderr)


def load_pretrained(name: str, model_class: type[AutoModel] = AutoModel, **kwargs: Any) -> Pretrained:
    """Return a model and its tokenizer, or raise an OSError with a one-line message."""
    with explain_load_failure(name):
        return model_class.from_pretrained(name, **kwargs), AutoTokenizer.from_pretrained(name, **kwargs)


def hub_commit(name: str, revision: str | None = None) -> str | None:
    """Return the Hub commit that a revision stands for, or None for a local folder."""
    if Path(name).is_dir():
        return None
    with explain_load_failure(name):
        return Path(cached_file(name, "config.json", revision=revision)).parent.name


def source_identity(name: str, revision: str | None) -> str:
    """Return a string that identifies a model's files, for the key of a cache.

    A folder has no revision and may be overwritten, so its files' modification times stand in for one.
    """
    if (folder := Path(name)).is_dir():
        return repr((name, sorted((file.name, file.stat().st_mtime_ns) for file in folder.iterdir())))
    return repr((name, revision or hub_commit(name)))
