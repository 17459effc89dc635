"""Settings of disentangled word embeddings (DWE)."""

from collections.abc import Sequence
from typing import Any

from .portable import PortableConfig

UNSEEN = "unseen"
MIN_AREA_SIZE = 2
PAPER_UNSEEN_SHARE = 175 / 300


class DWEConfig(PortableConfig):
    """The attributes, sizes and loss weights of a `DWEModel`. docs/dwe.md explains the objective.

    Args:
        attributes: The names of the areas.
        hidden_size: The size of the vectors.
        unseen_size: The dimensions reserved for Unseen: by default 175 of every 300.
        reconstruction_weight: The weight of the reconstruction in eq. 1. It multiplies the paper's lambda = 1 / d.
        sparsity_weight: The weight of the KL term of variational dropout, which the paper does not state.
        assignment_weight, beta: The weight of eq. 2, which is summed over the dimensions, and the beta within it.
        scale_noise: Multiply the paper's noise by the keep rate.
        erase_leakage, leakage_weight: Keep each attribute out of Unseen, and penalise it in the other areas.
        from_model, from_layer: Whose hidden states the vectors are, if they are not word vectors.

    Example:
        >>> DWEConfig(attributes=["food", "plant"], hidden_size=60).unseen_size
        35
    """

    model_type = "dwe"
    auto_models = {"AutoModel": "modeling_dwe.DWEModel"}

    attributes: Sequence[str] = ("artifact", "location", "animal", "adjective", "adverb")
    hidden_size: int = 300
    unseen_size: int | None = None

    reconstruction_weight: float = 1.0
    sparsity_weight: float = 0.03
    assignment_weight: float = 0.2
    beta: float = 1.0

    scale_noise: bool = True
    erase_leakage: bool = True
    leakage_weight: float = 0.3

    from_model: str | None = None
    from_layer: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        self.attributes = list(self.attributes)
        if not self.attributes or len({*self.attributes, UNSEEN}) <= len(self.attributes):
            raise ValueError(f"The attributes are {self.attributes}. Give distinct names other than {UNSEEN!r}.")
        if self.unseen_size is None:
            self.unseen_size = round(self.hidden_size * PAPER_UNSEEN_SHARE)
        needed = MIN_AREA_SIZE * len(self.attributes)
        if self.unseen_size < 1 or self.free_size < needed:
            raise ValueError(
                f"{len(self.attributes)} areas need {needed} dimensions and Unseen at least one, but the vectors "
                f"have {self.hidden_size} and Unseen takes {self.unseen_size}. Choose fewer attributes or "
                "another size for Unseen."
            )
        super().__post_init__(**kwargs)

    @property
    def free_size(self) -> int:
        """Return the number of leading dimensions, for which the attributes compete. The rest are for Unseen."""
        return self.hidden_size - (self.unseen_size or 0)
