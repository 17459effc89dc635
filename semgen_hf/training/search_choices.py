"""Training rows whose definitions are those that the starting model's own search chooses.

A model that learns them writes much the same with a far narrower search.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from semgen_hf.data.entry import Entry, queries_for
from semgen_hf.inference.loading import load_generator

from .arguments import Recipe
from .resuming import digest_of

FOLDER_NAME = "_search_choices"  # Trainer does not push a name that starts with "_".


def with_search_choices(entries: Sequence[Entry], recipe: Recipe) -> list[Entry]:
    """Return the entries, each with the definition that the search chooses. The processes share the searching."""
    with PartialState().split_between_processes(list(filter(_is_searched, entries))) as share:
        choices = iter(gather_object(_choices(share, recipe)))
    return [
        replace(entry, definition=next(choices) or entry.definition) if _is_searched(entry) else entry
        for entry in entries
    ]


def _is_searched(entry: Entry) -> bool:
    """Area views and hinted words are inputs that a query cannot give, so they keep their definitions."""
    return bool(entry.definition) and not (entry.area or entry.is_hinted)


def _choices(entries: Sequence[Entry], recipe: Recipe) -> list[str]:
    """Search each entry's definition, or read them all from the run's folder if it is being resumed."""
    file = Path(recipe.training.output_dir, FOLDER_NAME, f"{digest_of(entries)}.json")
    if file.exists():
        return json.loads(file.read_bytes())
    definer = load_generator(str(recipe.args.model_name_or_path), "definition", recipe.training.device)
    found = definer.write(queries_for(entries, definer.locate))
    progress = tqdm(found, "Searching", len(entries), disable=recipe.training.disable_tqdm)
    choices = [best["generated_text"] for best, *_ in progress]
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    unfinished.write_text(json.dumps(choices), encoding="utf-8")
    unfinished.replace(file)
    return choices
