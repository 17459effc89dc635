"""Fitting a DWE rotation to the hidden states of one layer of a language model.

A state is too wide to rotate quickly, and few labelled uses could not settle so many directions. So the rotation is
fitted within the states' principal components, and the directions outside them are added to Unseen.
"""

import os
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import torch
from torch import Tensor

from semgen_hf.data.attributes import LabelledWords
from semgen_hf.data.sense_attributes import LabelledUses
from semgen_hf.explaining.states import StateExplainer
from semgen_hf.modeling.configuration_dwe import DWEConfig
from semgen_hf.modeling.modeling_dwe import DWEModel
from semgen_hf.modeling.portable import Settings

from .dwe import Fit, dwe_trainer, fit_and_probe

MAX_FREE_SIZE = 640  # The most dimensions that the areas share among them by default
UNSEEN_COMPONENTS = 64  # This many principal components are fitted beside the areas', for Unseen.
TRAINING_DEFAULTS = {"max_steps": 500, "learning_rate": 0.025}


def fit_to_states(
    explainer: StateExplainer,
    labelled: LabelledUses,
    output: str | os.PathLike,
    threshold: float,
    config: Settings,
    **training: Any,
) -> tuple[DWEModel, Fit]:
    """Fit on the uses of four fifths of the words, save the model, and probe it on the rest.

    `config` has the settings of the `DWEConfig`, `from_model` and `from_layer` among them.
    """
    whole = DWEConfig(attributes=labelled.attributes, hidden_size=explainer.reader.size, **config)
    if config.get("unseen_size") is None:
        whole.unseen_size = whole.hidden_size - min(whole.free_size, MAX_FREE_SIZE)
    queries = [query for query, _ in labelled.uses]
    labels = torch.tensor([[name in attributes for name in labelled.attributes] for _, attributes in labelled.uses])
    states = explainer.states(queries, [whole.from_layer or 0])[:, 0]
    words = LabelledWords(labelled.attributes, [query.word.lower() for query in queries], states, labels.float())
    settings = TRAINING_DEFAULTS | training | {"output_dir": str(output)}
    sources = [f"Hidden states of {PurePath(str(whole.from_model)).name}", labelled.source]
    return fit_and_probe(lambda part: fit_in_components(part, whole, **settings), words, output, threshold, sources)


def fit_in_components(words: LabelledWords, config: DWEConfig, **training: Any) -> DWEModel:
    """Return a model of the states' full size, which was trained within their leading components."""
    model = DWEModel(config).prepare(words.vectors, words.labels)
    centre, size = words.vectors.mean(0), min(config.hidden_size, config.free_size + UNSEEN_COMPONENTS)
    components = torch.linalg.eigh(model.statistics.covariance).eigenvectors.flip(1)
    # The differences of the class means come first, so that no attribute is left in the directions outside.
    basis = torch.linalg.qr(torch.cat([model.statistics.mean_difference.T, components], 1)).Q
    narrow_config = DWEConfig(**config.to_dict() | {"hidden_size": size, "unseen_size": size - config.free_size})
    trainer = dwe_trainer(replace(words, vectors=(words.vectors - centre) @ basis[:, :size]), narrow_config, **training)
    trainer.train()
    _widen(trainer.model.cpu().eval(), model.eval(), basis, centre)
    return model


@torch.no_grad()
def _widen(narrow: DWEModel, wide: DWEModel, basis: Tensor, centre: Tensor) -> None:
    """Give `wide` the areas and classifiers of `narrow`, whose inputs are the leading coordinates in `basis`.

    The decoders serve only in training, and are not carried over.
    """
    size = narrow.config.hidden_size
    wide.basis.copy_(torch.cat([basis[:, :size] @ narrow.rotation, basis[:, size:]], 1))
    wide.log_alpha.copy_(narrow.log_alpha)
    wide.classifier_weight.copy_(narrow.classifier_weight * wide.statistics.scale / narrow.statistics.scale)
    wide.classifier_bias.copy_(narrow.classifier_bias - wide(centre).logits)
