"""The package's LICENSE and NOTICE, which must go wherever its code or its weights go."""

from collections.abc import Container
from importlib.metadata import files
from pathlib import Path

LICENCE_FILES = ("LICENSE", "NOTICE")


def add_licences(folder: Path, taken: Container[str] = ()) -> None:
    """Copy our LICENSE and NOTICE into `folder`.

    If the repository's owner has `taken` one of the names, our file gets the suffix ".semgen-hf".
    """
    installed = {file.name: file for file in files("semgen-hf") or ()}
    for name in LICENCE_FILES:
        (folder / (f"{name}.semgen-hf" if name in taken else name)).write_bytes(installed[name].read_binary())


def is_ours(name: str, text: str) -> bool:
    """Return whether a repository's LICENSE or NOTICE is the one that `add_licences` writes."""
    return any(file.name == name and file.read_text(encoding="utf-8") == text for file in files("semgen-hf") or ())
