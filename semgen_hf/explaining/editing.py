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
    def __init__(self, dwe: DWEModel) -> None:
        self.dwe, self.layer = dwe, dwe.layer()

    def weights(self, drop: Names, boost: Names, given: Mapping[str, float]) -> dict[str, float]:
        """A weight for every area, checked."""
        drop, boost = ([names] if isinstance(names, str) else names for names in (drop, boost))
        self.layer.dimensions([*drop, *boost, *given])  # Refuses an unknown name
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
        """The edited vector, and each area's strength: DWE's probability of its attribute, or of none for Unseen."""
        z = self.layer(vector)
        for area, weight in weights.items():
            if weight > 1:
                self._boost(z, area, weight)
        logits = self.dwe(self.layer.inverse(z)).logits
        if is_sum:  # DWE's even odds bring out a word's rare senses, and in a sum the faint traces of its words.
            logits = logits + self.dwe.statistics.prior.logit(1e-6)
        chances = logits.sigmoid().tolist()

        # A fainter area says less, and not the opposite, so a weight below 1 scales the strength too.
        kept = {}
        for area, own in self.layer.areas.items():
            kept[area] = min(1.0, weights[area]) if z[own].norm() > EMPTY * vector.norm() else 0.0
            z[own] *= kept[area]
        if not any(kept.values()):
            raise ValueError("Every area is dropped, so nothing is left to explain. Keep one.")
        strengths = {area: p * kept[area] for area, p in zip(self.dwe.config.attributes, chances, strict=True)}
        strengths[UNSEEN] = math.prod(1 - strength for strength in strengths.values()) * kept[UNSEEN]
        return self.layer.inverse(z), strengths

    def _boost(self, z: Tensor, area: str, weight: float) -> None:
        """Scaling alone would make a word that is no animal even less of one, so it also moves towards them."""
        own, statistics = self.layer.areas[area], self.dwe.statistics
        step = torch.zeros(len(own))
        if area != UNSEEN:
            a = list(self.dwe.config.attributes).index(area)
            towards = F.normalize(self.dwe.classifier_weight[a, own] * (1 - self.dwe.dropout_rates[a, own]), dim=0)
            gap = self.layer(statistics.mean_difference[a] * statistics.scale)[own] @ towards
            step = (gap.abs() + (-z[own] @ towards).relu()) * towards
        z[own] = weight * z[own] + (weight - 1) * step
