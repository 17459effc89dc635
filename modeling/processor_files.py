"""The files that processors save beside a model's weights."""

import json
from pathlib import Path

from transformers.utils import cached_file

from .inflections import Inflections
from .portable import Settings

INFLECTIONS_NAME = "inflections.json"
PROCESSOR_FILES = ("processor_config.json", "tokenizer*.json", INFLECTIONS_NAME, "*_table.safetensors")


def read_json(source: str, name: str, hub: Settings) -> Settings:
    """Return the content of the JSON file `name` in a checkpoint's folder or Hub repository."""
    return json.loads(Path(cached_file(source, name, **hub)).read_text(encoding="utf-8"))


def save_inflections(inflections: Inflections, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / INFLECTIONS_NAME).write_text(json.dumps(inflections.table, separators=(",", ":")), encoding="utf-8")
