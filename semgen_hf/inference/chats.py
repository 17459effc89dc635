"""Telling a chat model's name from our own models', and loading it once for all its jobs."""

import os
from pathlib import Path
from weakref import WeakValueDictionary

import torch
from torch.types import Device
from transformers import CONFIG_MAPPING, AutoTokenizer

from semgen_hf.chat.causal_model import is_causal
from semgen_hf.chat.chat import Chat
from semgen_hf.chat.endpoint import Endpoint, EndpointChat
from semgen_hf.chat.local import LocalChat
from semgen_hf.chat.reader import ChatJudgeConfig
from semgen_hf.hub.bundled import bundled_names, config_of
from semgen_hf.modeling.portable import PortableConfig
from semgen_hf.modeling.pretrained import explain_load_failure

from .devices import choose_device

EndpointOrUrl = Endpoint | str | None

_in_use: WeakValueDictionary[tuple, Chat] = WeakValueDictionary()


def chat_named(
    name: str | os.PathLike, device: Device = None, endpoint: EndpointOrUrl = None, engine: str | None = None
) -> Chat | None:
    """Return the chat model of this name, or None if it names another kind of model.

    With an endpoint, every name but those of our own models is taken for one of the server's.
    """
    if is_our_model(name):
        return None
    if endpoint or _is_chat_model(str(name)):
        return load_chat(ChatJudgeConfig(str(name)), device, endpoint, engine)
    return None


def load_chat(config: ChatJudgeConfig, device: Device, endpoint: EndpointOrUrl, engine: str | None = None) -> Chat:
    """Return the chat model that the config names. A judge and a writer of one name share it."""
    chat: Chat
    if endpoint:
        chat = EndpointChat(config.model, Endpoint(endpoint) if isinstance(endpoint, str) else endpoint)
        return _in_use.setdefault((config.model, chat.endpoint), chat)
    place = choose_device(None) if device is None else torch.device("cpu" if device == -1 else device)
    chat = LocalChat(config.model, config.revision, place, engine)
    return _in_use.setdefault((chat.identity, place), chat)


def is_our_model(name: str | os.PathLike) -> bool:
    """Return whether this is a bundled name, or the folder of one of this package's models."""
    if name in bundled_names():
        return True
    model_type = Path(name, "config.json").is_file() and config_of(str(name)).get("model_type")
    return model_type in CONFIG_MAPPING and issubclass(CONFIG_MAPPING[model_type], PortableConfig)


def _is_chat_model(name: str) -> bool:
    """Return whether a folder or a Hub id has a chat model. A causal model without a chat template is refused."""
    if not is_causal(config_of(name)):
        return False
    with explain_load_failure(name):
        tokenizer = AutoTokenizer.from_pretrained(name)
    if not tokenizer.chat_template:
        raise ValueError(f"{name} has no chat template. Give an instruction-tuned model, or one of this package's.")
    return True
