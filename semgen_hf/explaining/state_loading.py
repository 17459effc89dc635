"""From a model's name to the way in which its states are read."""

import os
import warnings
from collections.abc import Callable

from torch.types import Device

from semgen_hf.chat.causal_model import is_causal
from semgen_hf.hub.bundled import config_of, load_dwe, resolve_model
from semgen_hf.inference.devices import choose_device
from semgen_hf.modeling.portable import Settings

from .language_model import LanguageModel
from .mapped_states import MappedStates
from .own_words import OwnWords
from .state_reader import StateReader
from .vector_explainer import VectorExplainer

OWN_WORDS, MAPS = "own-words", "maps"


def model_of_areas(dwe: str | os.PathLike) -> str | None:
    """Return the model to whose hidden states a DWE model was fitted, or None if it was fitted to word vectors."""
    return config_of(resolve_model(dwe)).get("from_model")


def load_language_model(name: str, device: Device = None) -> LanguageModel:
    if not is_causal(config_of(name)):
        raise ValueError(f"{name} is no causal language model, so it cannot put its own states into words. Give one.")
    return LanguageModel(name, choose_device(None if device is None else str(device)))


def load_state_reader(
    name: str,
    way: str | None,
    dwe: str | os.PathLike,
    load_vectors: Callable[[], VectorExplainer],
    device: Device = None,
    wordnet: str | os.PathLike | None = None,
) -> StateReader:
    """Return the reader of this `way`, or by default of the better one for the model."""
    if way not in (None, OWN_WORDS, MAPS):
        raise ValueError(f"There is no way {way!r}. Choose {OWN_WORDS} or {MAPS}.")
    fitted_to = model_of_areas(dwe)
    if way == MAPS and fitted_to:
        raise ValueError(
            f"The maps lead to word vectors, and {dwe} has areas for hidden states. Leave one of them out."
        )
    if not fitted_to:
        reads_itself = way == OWN_WORDS if way else _reads_itself_better(config_of(name))
        return (
            OwnWords(load_language_model(name, device)) if reads_itself else MappedStates(name, load_vectors(), wordnet)
        )
    model, areas = load_language_model(name, device), load_dwe(dwe).float()
    if areas.config.hidden_size != model.size or (areas.config.from_layer or 0) > model.depth:
        raise ValueError(f"The areas of {dwe} were fitted to {fitted_to}. Give that model, or fit areas to {name}.")
    if name != fitted_to:
        warnings.warn(f"The areas were fitted to {fitted_to}. They mean nothing if {name} is another.", stacklevel=2)
    return OwnWords(model, areas)


def _reads_itself_better(config: Settings) -> bool:
    # The smallest GPT-2 hardly writes a definition even for a word that is spelled out.
    is_small_gpt2 = config.get("model_type") == "gpt2" and config.get("n_embd", 768) <= 768
    return is_causal(config) and not is_small_gpt2
