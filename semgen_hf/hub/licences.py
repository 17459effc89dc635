"""The package's LICENSE and NOTICE, which must go wherever its code or its weights go."""

from collections.abc import Container
from importlib.metadata import files
from pathlib import Path

LICENCE_FILES = ("LICENSE", "NOTICE")


def add_licences(folder: Path, taken: Container[str] = ()) -> None:
    """Copy both into `folder`. Where a name is `taken` by an owner's file, ours is written beside it."""
    installed = {file.name: file for file in files("semgen-hf") or ()}
    for name in LICENCE_FILES:
        (folder / (f"{name}.semgen-hf" if name in taken else name)).write_bytes(installed[name].read_binary())


def is_ours(name: str, text: str) -> bool:
    """Whether a repository's LICENSE or NOTICE is the one that `add_licences` writes."""
    return any(file.name == name and file.read_text(encoding="utf-8") == text for file in files("semgen-hf") or ())
