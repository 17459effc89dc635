"""The demo as a folder that a Hugging Face Space runs."""

import shutil
from collections.abc import Sequence
from importlib.metadata import requires
from pathlib import Path

from semgen_hf.chat.reader import chat_judge_file
from semgen_hf.dictionaries.installed import WORDNET, open_stores
from semgen_hf.hub.bundled import bundled_names, config_of, folder_of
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
from functools import partial

from semgen_hf.demo.app import build_demo, launch
from semgen_hf.lookup.sense_finder import SenseFinder

load_finder = partial(SenseFinder.load, {dictionaries!r}, encoder={encoder!r}, judge={judge!r}, safe={safe!r})
demo = build_demo({model!r}, {dwe!r}, None, load_finder, {plain!r}, {translate_to!r}, from_model={from_model!r})
launch(demo)
"""


def write_space(
    folder: Path,
    model: str,
    dwe: str,
    dictionaries: Sequence[str] = (WORDNET,),
    judge: str | None = None,
    safe: bool = False,
    encoder: str | None = None,
    plain: bool = False,
    translate_to: str | None = None,
    from_model: str | None = None,
) -> None:
    """Write a Space into a new or empty folder.

    It gets a copy of the package, of any model that is a local folder, and of the dictionaries that are named.
    """
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} is not an empty folder. Give a new one.")
    models = {"model": model, "dwe": dwe, "encoder": encoder or "senses", "judge": judge, "from_model": from_model}
    named = {kind: name for kind, name in models.items() if name and name not in ("none", *bundled_names())}
    for name in named.values():
        if not chat_judge_file(name):
            config_of(name)  # A wrong name is refused here, and not only when the Space starts.
    local = {kind: Path(name) for kind, name in named.items() if Path(name).is_dir()}
    stores = {f"dictionary-{place}.sqlite": name for place, name in enumerate(dictionaries, 1) if name != WORDNET}
    opened = {file: open_stores(name)[0] for file, name in stores.items()}
    outer = {f"semgen_hf/{name}": folder_of(name) for name in OUTER_PACKAGES}
    for name, source in ({"semgen_hf": PACKAGE} | outer | local).items():
        if source.resolve() in folder.resolve().parents:
            raise ValueError(f"{folder} lies inside {source}, which is copied into it. Give another folder.")
        shutil.copytree(
            source, folder / name, ignore=shutil.ignore_patterns("__pycache__", "checkpoint-*", *OUTER_PACKAGES)
        )
    for file, store in opened.items():
        store.save(folder / file)
    copied = [*stores, *[WORDNET] * (WORDNET in dictionaries)]
    packages = [line for line in requires("semgen-hf") or () if "extra ==" not in line]
    packages += [line.split(";")[0] for line in requires("semgen-hf") or () if line.endswith('extra == "demo"')]
    files = {
        "README.md": CARD,
        "app.py": APP.format(
            **models | {kind: kind for kind in local},
            dictionaries=copied,
            safe=safe,
            plain=plain,
            translate_to=translate_to,
        ),
        "requirements.txt": "\n".join([*packages, ""]),
    }
    add_licences(folder)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
