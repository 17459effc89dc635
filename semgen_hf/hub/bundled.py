"""The bundled models. They share one word table, so a complete folder is assembled in the user's cache."""

import hashlib
import json
import os
from importlib import resources
from pathlib import Path

from transformers import CONFIG_MAPPING
from transformers.utils import cached_file

from semgen_hf.data.files import checkpoint_file
from semgen_hf.modeling.configuration_dwe import DWEConfig
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.modeling_dwe import DWEModel
from semgen_hf.modeling.portable import PortableConfig, Settings, check_files
from semgen_hf.modeling.processor_files import INFLECTIONS_NAME
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

from .backbone import BACKBONE_NAME, add_backbone
from .cache import cached_folder, checksum_of
from .cores import keep_to_quota
from .int8 import INT8_NAME, WEIGHTS_NAME, from_int8

BUNDLE = Path(__file__).parent.parent / "checkpoints"
SENSE_ENCODER, MULTILINGUAL_ENCODER = "senses", "senses-multilingual"
SHARED_FILES = (WORD_TABLE_NAME, INFLECTIONS_NAME)
_SHARED_BY = {"sense_encoder": (INFLECTIONS_NAME,), "sense_judge": ()}  # Any other type of model has both.


def folder_of(package: str) -> Path:
    """Return the folder of `modeling`, `recipes` or `model_cards`.

    In an editable install, these folders lie outside the package.
    """
    return Path(str(resources.files(f"semgen_hf.{package}")))


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in BUNDLE.glob("*/config.json"))


def bundled_inflections() -> Inflections:
    return Inflections(json.loads((BUNDLE / INFLECTIONS_NAME).read_bytes()))


def checkpoint(name: str) -> str:
    """Assemble a bundled model, with its word table and its code, in the user's cache.

    Args:
        name: "small", "base", "large", "senses", "senses-multilingual", "judge" or "dwe".

    Returns:
        Its folder, for `from_pretrained` and `pipeline`.

    Example:
        >>> type(AutoModel.from_pretrained(checkpoint("dwe"))).__name__
        'DWEModel'
    """
    if name not in bundled_names():
        raise ValueError(f"There is no bundled model {name!r}. Choose from {', '.join(bundled_names())}.")
    sources = _sources(name)
    digest = hashlib.sha256(json.dumps({path: checksum_of(file) for path, file in sources.items()}).encode())

    def assemble(folder: Path) -> None:
        for path, file in sources.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(from_int8(file.read_bytes()) if file.name == INT8_NAME else file.read_bytes())
        if BACKBONE_NAME in sources:
            add_backbone(folder)

    return str(cached_folder(f"{name}-{digest.hexdigest()[:12]}", assemble))


def _sources(name: str) -> dict[str, Path]:
    """Return the path of each file within an assembled folder, mapped to the file that it is made from."""
    processor_config = BUNDLE / name / "processor_config.json"
    model_type = json.loads((BUNDLE / name / "config.json").read_bytes())["model_type"]
    code = [file for file in folder_of("modeling").glob("*.py") if file.name != "__init__.py"]
    shared = [BUNDLE / file for file in _SHARED_BY.get(model_type, SHARED_FILES)]
    files = sorted([*(BUNDLE / name).iterdir(), *shared, *code])
    sources = {WEIGHTS_NAME if file.name == INT8_NAME else file.name: file for file in files}
    encoder_folder = processor_config.exists() and json.loads(processor_config.read_bytes()).get("contextual_folder")
    if encoder_folder:
        sources |= {f"{encoder_folder}/{path}": file for path, file in _sources(SENSE_ENCODER).items()}
    return sources


def resolve_model(model: str | os.PathLike, kind: type[PortableConfig] | None = None) -> str:
    """Return what to give `from_pretrained` for a bundled name, a folder or a Hub id.

    If `kind` is given, a model whose config is of another class is refused.
    """
    keep_to_quota()  # Every job comes here before it runs a model.
    source = checkpoint(str(model)) if model in bundled_names() else str(model)
    model_type = config_of(source).get("model_type")
    if kind and not (model_type in CONFIG_MAPPING and issubclass(CONFIG_MAPPING[model_type], kind)):
        wanted = f"one of type {kind.model_type!r}" if kind.model_type else "one of this package's, such as 'small'"
        raise ValueError(f"{model} is a model of type {model_type!r}. Give {wanted}.")
    return source


def configs_in(model: str | os.PathLike) -> str:
    """Return where a model's config files can be read, without assembling a bundled one."""
    return str(BUNDLE / model if model in bundled_names() else model)


def config_of(source: str) -> Settings:
    """Return the settings in the config.json of a folder or a Hub id."""
    check_files(source, ["config.json"])
    try:
        return json.loads(Path(cached_file(source, "config.json") or "").read_bytes())
    except (OSError, ValueError):
        raise FileNotFoundError(
            f"Cannot find the model {source!r}. Give a bundled name ({', '.join(bundled_names())}), a folder "
            "with a config.json, or a Hub id that you can reach. A model on a server needs its endpoint."
        ) from None


def load_word_table(source: str | os.PathLike) -> WordTable:
    """Load the word table of a bundled name, a folder or a Hub id."""
    file = checkpoint_file(resolve_model(source), WORD_TABLE_NAME)
    if file is None:
        raise FileNotFoundError(f"{source} has no {WORD_TABLE_NAME}. Give a generator or a DWE model that has one.")
    return WordTable.load(file)


def load_dwe(model: str | os.PathLike) -> DWEModel:
    return DWEModel.from_pretrained(resolve_model(model, DWEConfig))
