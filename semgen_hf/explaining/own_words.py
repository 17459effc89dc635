"""A causal model reads its own state: the state takes a word's place in a dictionary, and the model writes on.

This is the idea of Patchscopes (Ghandeharioun et al. 2024) and SelfIE (Chen et al. 2024). Nothing is fitted to a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from semgen_hf.modeling.modeling_dwe import DWEModel
from semgen_hf.modeling.queries import Query

from .editing import AreaEditor
from .explanation import Area, Asked, Explanation
from .language_model import LanguageModel, Template
from .state_reader import LayerScale

DEFINING = Template(
    "Dictionary\n\n"
    "owl: a nocturnal bird of prey with large eyes and a hooked beak\n"
    "mend: repair something that is broken or damaged\n"
    "brave: ready to face and endure danger or pain; showing courage\n"
    "thrift: the quality of using money carefully and not wastefully\n",
    ending=":",
    max_tokens=18,
)
USING = Template(
    "Example sentences\n\nowl: An owl hooted in the barn all night.\nmend: She mended the torn sleeve.\n",
    ending=":",
    max_tokens=16,
)
WORD_DISTANCE = 1.3  # A word that is worth explaining lies this much further from the centre than most tokens do.


@dataclass(frozen=True)
class Rule:
    """How states are read. The depths are shares of a model's layers, and `recipes.state_rule` chooses them."""

    template: Template = DEFINING
    best_depth: float = 1 / 3  # States here read best.
    target_depth: float = 1 / 6  # A state is put in here, or at its own layer if that is lower.


RULE = Rule()


class OwnWords:
    """A reader of a causal model's states that asks the same model. With their `dwe`, it also reads their areas."""

    def __init__(self, model: LanguageModel, dwe: DWEModel | None = None) -> None:
        self.model, self.size, self.layers, self.rule = model, model.size, range(model.depth + 1), RULE
        self.scales = list(map(_scale_of, model.opening_states(DEFINING).unbind(1)))
        self.default_layer, self.editor = self.best_layer, None
        if dwe:
            self.default_layer = dwe.config.from_layer or 0
            self.editor = AreaEditor(dwe, self.scales[self.default_layer].centre)

    @property
    def best_layer(self) -> int:
        return round(self.rule.best_depth * self.model.depth)

    def states(self, queries: Sequence[Query], layers: Sequence[int]) -> Tensor:
        return self.model.word_states(queries, layers)

    def explain(self, vectors: Sequence[Tensor], layers: Sequence[int], asked: Asked) -> list[Explanation]:
        if self.editor is None:
            if asked.drop or asked.boost or asked.weights:
                raise ValueError(
                    "These states have no areas yet. Fit some with `semgen disentangle MODEL --layer N`, and give its "
                    "folder as the DWE model. Or read the states with the maps, which use the word vectors' areas."
                )
            return self._readings(vectors, layers, asked)
        if set(layers) != {self.default_layer}:
            raise ValueError(f"The areas were fitted to layer {self.default_layer}. Ask for that layer alone.")
        return self._with_areas(vectors, asked, self.editor)

    def write(self, template: Template, vectors: Sequence[Tensor], layers: Sequence[int]) -> list[str]:
        """Return the line that the model writes for each vector."""
        states = []
        for vector, layer in zip(vectors, layers, strict=True):
            # States grow with depth, and a far longer one would pass through the early blocks unread.
            shrinking = self.scales[min(layer, self.best_layer)].distance / self.scales[layer].distance
            states.append(self.scales[layer].state(vector) * shrinking)
        target = round(self.rule.target_depth * self.model.depth)
        return self.model.complete(template, torch.stack(states), [min(layer, target) for layer in layers])

    def area_view(self, vector: Tensor, areas: Sequence[str]) -> Tensor:
        """Return the part of a vector's direction that lies in these areas."""
        assert self.editor
        return self.editor.layer.view(self.scales[self.default_layer].direction(vector), areas)

    def _readings(self, vectors: Sequence[Tensor], layers: Sequence[int], asked: Asked) -> list[Explanation]:
        definitions = self.write(self.rule.template, vectors, layers)
        usages = self.write(USING, vectors, layers) if asked.with_usages else [""] * len(layers)
        text_states = self.model.mean_states(definitions, layers)
        return [
            Explanation(
                query=None,
                weights={},
                neighbors=[],
                definition=definition or None,
                usage=None if usage in USING.opening else usage,  # A state that says little gets an example copied.
                areas={},
                layer=layer,
                support=self.scales[layer].support(vector, text_state) if definition else 0.0,
            )
            for vector, layer, definition, usage, text_state in zip(
                vectors, layers, definitions, usages, text_states, strict=True
            )
        ]

    def _with_areas(self, vectors: Sequence[Tensor], asked: Asked, editor: AreaEditor) -> list[Explanation]:
        weights, scale = editor.weights(asked.drop, asked.boost, asked.weights), self.scales[self.default_layer]
        edits = [editor.edit(scale.state(vector), weights) for vector in vectors]
        views = []
        for state, strengths in edits:
            views += [state, *(self.area_view(state, [area]) for area in asked.areas_to_write(strengths))]
        readings, results = iter(self._readings(views, [self.default_layer] * len(views), asked)), []
        for _, strengths in edits:
            results.append(whole := next(readings))
            whole["weights"] = weights
            for name, strength in strengths.items():
                whole["areas"][name] = area = Area(strength=strength, neighbors=[], definition=None, usage=None)
                if name in asked.areas_to_write(strengths):
                    part = next(readings)
                    area |= {"definition": part["definition"], "usage": part["usage"], "support": part["support"]}
        return results


def _scale_of(states: Tensor) -> LayerScale:
    """Measure a layer by the states of some tokens. It takes medians, since a few tokens have huge states."""
    centre = states.median(0).values
    gaps = states - centre
    # So few tokens measure a dimension only roughly, so its spread is averaged with that of all the dimensions.
    spread = (gaps.abs().median(0).values + gaps.abs().median()) / 2
    return LayerScale(centre, spread.clamp(min=1e-9), WORD_DISTANCE * gaps.norm(dim=1).median())
