"""A sense encoder that is bundled as its adapters and heads alone. Assembling it adds the rest from the Hub."""

import json
from pathlib import Path

from safetensors.torch import load, save_file

from semgen_hf.modeling.modeling_senses import ADAPTERS
from semgen_hf.modeling.pretrained import hub_commit, load_pretrained

from .int8 import WEIGHTS_NAME

BACKBONE_NAME = "backbone.json"


def remove_backbone(folder: Path) -> None:
    """Take the frozen weights and the tokenizer out of a sense encoder's folder, and record where they come from."""
    name = json.loads((folder / "config.json").read_bytes())["encoder_model"]
    weights = load((folder / WEIGHTS_NAME).read_bytes())
    parts = ("_head.", f".{ADAPTERS.down}.", f".{ADAPTERS.up}.")
    save_file(
        {key: value for key, value in weights.items() if any(part in key for part in parts)}, folder / WEIGHTS_NAME
    )
    for file in folder.glob("tokenizer*.json"):
        file.unlink()
    (folder / BACKBONE_NAME).write_text(json.dumps({"model": name, "revision": hub_commit(name)}, indent=2) + "\n")


def add_backbone(folder: Path) -> None:
    """Undo `remove_backbone`, so that the folder is a checkpoint like any other."""
    source = json.loads((folder / BACKBONE_NAME).read_bytes())
    model, tokenizer = load_pretrained(source["model"], revision=source["revision"])
    frozen = {f"encoder.{key}": value for key, value in model.state_dict().items() if not key.startswith("pooler.")}
    trained = {key: value.float() for key, value in load((folder / WEIGHTS_NAME).read_bytes()).items()}
    save_file(frozen | trained, folder / WEIGHTS_NAME, metadata={"format": "pt"})
    tokenizer.save_pretrained(folder)
    (folder / BACKBONE_NAME).unlink()
