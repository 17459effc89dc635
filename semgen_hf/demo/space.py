"""The demo as a folder that a Hugging Face Space runs."""

import shutil
from importlib.metadata import requires
from pathlib import Path

from semgen_hf.hub.bundled import folder_of, resolve_model
from semgen_hf.hub.licences import add_licences

PACKAGE = Path(__file__).parent.parent
OUTER_PACKAGES = ("modeling", "recipes", "model_cards")
CARD = """\
---
title: Readable word embeddings
sdk: gradio
python_version: "3.11"
app_file: app.py
---

The demo of semgen-hf. Its code is under the Apache License 2.0, and its bundled generators under CC BY-SA 4.0.
NOTICE credits the data behind them.
"""
APP = """\
from semgen_hf.demo.app import build_demo, launch

launch(build_demo(model={model!r}, dwe={dwe!r}, dictionary={dictionary!r}))
"""


def write_space(folder: Path, model: str, dwe: str, dictionary: str = "wordnet") -> None:
    """Write a Space into a new or empty folder.

    It gets a copy of the package, of any model that is a local folder, and of the user's dictionary.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} is not an empty folder. Give a new one.")
    models = {"model": model, "dwe": dwe}
    local = {kind: Path(name) for kind, name in models.items() if resolve_model(name) == name and Path(name).is_dir()}
    outer = {f"semgen_hf/{name}": folder_of(name) for name in OUTER_PACKAGES}
    for name, source in ({"semgen_hf": PACKAGE} | outer | local).items():
        if source.resolve() in folder.resolve().parents:
            raise ValueError(f"{folder} lies inside {source}, which is copied into it. Give another folder.")
        shutil.copytree(
            source, folder / name, ignore=shutil.ignore_patterns("__pycache__", "checkpoint-*", *OUTER_PACKAGES)
        )
    if dictionary != "wordnet":
        dictionary = Path(shutil.copy(dictionary, folder)).name
    packages = [line for line in requires("semgen-hf") or () if "extra ==" not in line]
    packages += [line.split(";")[0] for line in requires("semgen-hf") or () if line.endswith('extra == "demo"')]
    files = {
        "README.md": CARD,
        "app.py": APP.format(**models | {kind: kind for kind in local}, dictionary=dictionary),
        "requirements.txt": "\n".join([*packages, ""]),
    }
    add_licences(folder)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
