"""The README, LICENSE and NOTICE of a repository that is pushed to. What its owner wrote there is kept."""

import hashlib
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from huggingface_hub import HfApi, ModelCard
from huggingface_hub.errors import RemoteEntryNotFoundError
from huggingface_hub.utils import yaml_dump

from .licences import LICENCE_FILES, add_licences, is_ours

README = "README.md"
TEXT_FILES = (README, *LICENCE_FILES)
# A card ends with a hash of its text, which shows whether anyone has edited it.
_SEAL = re.compile(r"\n<!-- Written by semgen-hf, which updates it until it is edited\. (\w+) -->\n")


def texts_on_hub(api: HfApi, repo_id: str, revision: str | None = None) -> dict[str, str]:
    """Return those of `TEXT_FILES` that the repository has, by name."""
    texts = {}
    for name in TEXT_FILES:
        try:
            texts[name] = _read(Path(api.hf_hub_download(repo_id, name, revision=revision)))
        except RemoteEntryNotFoundError:
            continue
    return texts


def texts_in(folder: Path) -> dict[str, str]:
    """Return those of `TEXT_FILES` that the folder has, by name."""
    return {name: _read(folder / name) for name in TEXT_FILES if (folder / name).is_file()}


def is_edited(readme: str) -> bool:
    """Return whether a README is anything but a card exactly as we wrote it."""
    seal = _SEAL.search(readme)
    return not seal or seal[1] != _digest(_SEAL.sub("", readme))


def is_our_card(readme: str) -> bool:
    """Return whether a README began as our card, edited since or not."""
    return bool(_SEAL.search(readme))


def write_texts(folder: Path, card: ModelCard, existing: Mapping[str, str], chosen: Iterable[str] = ()) -> None:
    """Write the card and the licences into `folder`, without losing the owner's `existing` texts.

    An edited README keeps its text and its metadata, except for the keys that the user has `chosen` for this push.
    """
    add_licences(folder, [name for name in LICENCE_FILES if name in existing and not is_ours(name, existing[name])])
    readme = f"{card}\n<!-- Written by semgen-hf, which updates it until it is edited. {_digest(str(card))} -->\n"
    if README in existing and is_edited(existing[README]):
        readme = _merged(existing[README], card, chosen)
    (folder / README).write_text(readme, encoding="utf-8", newline="")


def _merged(edited: str, card: ModelCard, chosen: Iterable[str]) -> str:
    """Return the edited README with our metadata added. The owner's values win, except for the `chosen` keys."""
    theirs, ours = ModelCard(edited, ignore_metadata_errors=True), card.data.to_dict()
    metadata = ours | theirs.data.to_dict() | {key: ours[key] for key in chosen if key in ours}
    if theirs.text.strip():
        warnings.warn(
            "The README has been edited, so its text is kept. Check that its scores and data still hold, or delete "
            "it to get a new card.",
            stacklevel=2,
        )
    text = theirs.text if theirs.text.strip() else card.text  # A new repository's README has only its licence.
    return f"---\n{yaml_dump(metadata, sort_keys=False)}---\n{text}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:16]


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig")
