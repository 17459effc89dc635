"""Turning a vector's DWE areas up and down, and reading how strongly it then has each attribute."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.modeling.configuration_dwe import UNSEEN
from semgen_hf.modeling.modeling_dwe import DWEModel, Names

BOOST, MAX_WEIGHT = 2.0, 100.0
EMPTY = 1e-4  # The share of a vector's length below which an area holds only rounding errors


class AreaEditor:
    """An editor that scales a vector's DWE areas by weights, and measures the strengths of the result.

    The areas are scaled around the `centre`. Hidden states have one, since they all share a large part.
    """

    def __init__(self, dwe: DWEModel, centre: Tensor | float = 0.0) -> None:
        self.dwe, self.layer, self.centre = dwe, dwe.layer(), centre

    def weights(self, drop: Names, boost: Names, given: Mapping[str, float]) -> dict[str, float]:
        """Return a weight for every area, after checking the names and numbers. An area that is not named gets 1."""
        drop, boost = ([names] if isinstance(names, str) else names for names in (drop, boost))
        self.layer.dimensions([*drop, *boost, *given])  # This refuses an unknown name.
        if both := set(drop) & set(boost):
            raise ValueError(f"The area {min(both)!r} is both dropped and boosted. Choose one.")
        if not all(0 <= weight <= MAX_WEIGHT for weight in given.values()):
            raise ValueError(f"The weights are {dict(given)}. Give numbers from 0 to {MAX_WEIGHT:.0f}.")
        edits = {**given, **dict.fromkeys(drop, 0.0), **dict.fromkeys(boost, BOOST)}
        return {area: edits.get(area, 1.0) for area in self.layer.areas}

    @torch.no_grad()
    def edit(
        self, vector: Tensor, weights: Mapping[str, float], is_sum: bool = False
    ) -> tuple[Tensor, dict[str, float]]:
        """Return the edited vector, and each area's strength.

        A strength is DWE's probability of the area's attribute. For Unseen, it is the probability of having none.
        """
        z = self.layer(vector - self.centre)
        for area, weight in weights.items():
            if weight > 1:
                self._boost(z, area, weight)
        logits = self.dwe(self.layer.inverse(z) + self.centre).logits
        # DWE assumes even odds, which brings out a word's rare senses. In a sum it would also bring out faint traces
        # of the words, so a sum is judged with the attributes' priors.
        if is_sum:
            logits = logits + self.dwe.statistics.prior.logit(1e-6)
        chances = logits.sigmoid().tolist()

        # A fainter area says less, and not the opposite, so a weight below 1 scales the strength too.
        kept = {}
        for area, dimensions in self.layer.areas.items():
            kept[area] = min(1.0, weights[area]) if z[dimensions].norm() > EMPTY * vector.norm() else 0.0
            z[dimensions] *= kept[area]
        if not any(kept.values()):
            raise ValueError("Every area is dropped, so nothing is left to explain. Keep one.")
        strengths = {
            area: chance * kept[area] for area, chance in zip(self.dwe.config.attributes, chances, strict=True)
        }
        strengths[UNSEEN] = math.prod(1 - strength for strength in strengths.values()) * kept[UNSEEN]
        return self.layer.inverse(z) + self.centre, strengths

    def _boost(self, z: Tensor, area: str, weight: float) -> None:
        """Scale an area of the rotated vector `z` in place, and move it towards the words that have the attribute.

        Scaling alone would make a word that is not an animal even less of one.
        """
        dimensions, statistics = self.layer.areas[area], self.dwe.statistics
        step = torch.zeros(len(dimensions))
        if area != UNSEEN:
            attribute = list(self.dwe.config.attributes).index(area)
            towards = F.normalize(
                self.dwe.classifier_weight[attribute, dimensions] * (1 - self.dwe.dropout_rates[attribute, dimensions]),
                dim=0,
            )
            gap = self.layer(statistics.mean_difference[attribute] * statistics.scale)[dimensions] @ towards
            step = (gap.abs() + (-z[dimensions] @ towards).relu()) * towards
        z[dimensions] = weight * z[dimensions] + (weight - 1) * step
