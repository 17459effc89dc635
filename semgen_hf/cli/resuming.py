"""The journal by which a long command goes on after an interruption."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from semgen_hf.inference.journal import Journal

# A resumed run may change these options. The input is among them, since the journal checks each row by itself.
_FREE_ON_RESUME = {"run", "input", "file", "text", "output", "html", "hints", "every_use", "json", "resume"}
_FREE_ON_RESUME |= {"device", "requests_at_once", "timeout"}


def journal_for(args: argparse.Namespace, output: str, used_files: Sequence[str]) -> "Journal":
    """Return the journal of these options. A model or a dictionary that has changed counts as another option."""
    from semgen_hf.data.files import file_stamps
    from semgen_hf.hub.bundled import bundled_names, resolve_model
    from semgen_hf.inference.journal import Journal

    given = {name: value for name, value in vars(args).items() if value or type(value) is int}
    settings = {name: value for name, value in given.items() if name not in _FREE_ON_RESUME}
    # A bundled model's folder is named for its content.
    settings["files"] = [
        Path(resolve_model(name)).name if name in bundled_names() else file_stamps(name) for name in used_files
    ]
    journal = Journal(output, settings)
    if journal.path.exists():
        print("semgen: continuing an interrupted run.", file=sys.stderr)
    elif journal.files():
        other_run = f"The interrupted run to {output} had other options, or its model or dictionary has changed"
        if getattr(args, "resume", False):
            raise ValueError(f"{other_run}. Give the same ones, or leave out --resume.")
        warnings.warn(f"{other_run}, so this one starts anew.", stacklevel=1)
    return journal
