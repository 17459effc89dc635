"""The contextual encoder that a name stands for."""

import json
from pathlib import Path

from .carried_encoder import CarriedEncoder
from .configuration_senses import SenseEncoderConfig
from .contextual_encoder import ContextualEncoder
from .elmo import ElmoEncoder, elmo_files


def load_encoder(name: str, revision: str | None = None) -> ContextualEncoder:
    """Return the encoder of a Hub id, or of a folder with a Transformers model, a sense encoder or ELMo's two files."""
    if is_sense_encoder(name):
        return CarriedEncoder(name)
    files = elmo_files(name)
    return ElmoEncoder(name, *files) if files else ContextualEncoder(name, revision)


def is_sense_encoder(name: str) -> bool:
    config = Path(name, "config.json")
    return config.is_file() and json.loads(config.read_bytes()).get("model_type") == SenseEncoderConfig.model_type
