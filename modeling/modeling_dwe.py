"""Disentangled word embeddings: a rotation after which named areas carry named attributes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_dwe import UNSEEN, DWEConfig
from .portable import PortableModel, Settings

Names = str | Sequence[str]


class DWELayer(nn.Module):
    """A fitted rotation as a part of any model. `DWEModel.layer()` makes one.

    Args:
        areas: Each area's dimensions.
        rotation: The paper's W. By default it is the identity.
        keep, drop: The areas that are not in `keep`, or that are in `drop`, become zero.
        tune: These areas get a trainable linear correction, which starts at zero. Nothing else changes in training.
        compact: Leave the zeroed dimensions out.

    Example:
        >>> layer = DWELayer({"animal": [0], "unseen": [1, 2]}, drop="animal")
        >>> layer(torch.tensor([1.0, 2.0, 3.0]))
        tensor([0., 2., 3.])
    """

    rotation: Tensor

    def __init__(
        self,
        areas: Mapping[str, Sequence[int]],
        rotation: Tensor | None = None,
        keep: Names | None = None,
        drop: Names = (),
        tune: Names = (),
        compact: bool = False,
    ) -> None:
        super().__init__()
        self.areas = {name: list(dimensions) for name, dimensions in areas.items()}
        # A host model's config records these, to build the layer again.
        self.settings: Settings = {"areas": self.areas, "keep": keep, "drop": drop, "tune": tune}
        self.size, self.compact = len(self.dimensions(list(areas))), compact
        dropped = set(self.dimensions(drop))
        self.kept = [i for i in self.dimensions(list(areas) if keep is None else keep) if i not in dropped]
        self.tuned = self.dimensions(tune)
        self.register_buffer("rotation", torch.eye(self.size) if rotation is None else rotation.contiguous().clone())
        self.correction = nn.Parameter(self.rotation.new_zeros(self.size, len(self.tuned))) if self.tuned else None

    def dimensions(self, names: Names) -> list[int]:
        """Return the dimensions of the areas in `names`, in order."""
        names = [names] if isinstance(names, str) else names
        if unknown := [name for name in names if name not in self.areas]:
            raise ValueError(f"There is no area {unknown[0]!r}. Choose from {', '.join(self.areas)}.")
        return sorted({dimension for name in names for dimension in self.areas[name]})

    def forward(self, x: Tensor) -> Tensor:
        """Return the rotated `x`, which may have any shape that ends in the vectors' size."""
        z = x @ self.rotation
        if self.correction is not None:
            z = z + _spread(x @ self.correction, self.tuned, self.size)
        return z[..., self.kept] if self.compact else _spread(z[..., self.kept], self.kept, self.size)

    def inverse(self, z: Tensor) -> Tensor:
        """Return the layer's output `z` rotated back into the original space, without what the layer dropped."""
        return z @ (self.rotation[:, self.kept] if self.compact else self.rotation).T

    def view(self, x: Tensor, names: Names) -> Tensor:
        """Return the part of `x` that lies in the areas `names`, in the original space and as long as `x` itself."""
        basis = self.rotation[:, self.dimensions(names)]
        return F.normalize(x @ basis @ basis.T, dim=-1) * x.norm(dim=-1, keepdim=True)

    def embedding(self, vectors: Tensor | nn.Embedding, tune: Names = ()) -> nn.Module:
        """Return an embedding table in which each word's values in the `tune` areas are trainable.

        If `vectors` is a plain tensor, the table gives the layer's outputs. If it is a model's embedding, or that
        embedding's weight, the table stays in the space that the model was trained on, and is saved as an ordinary
        embedding.
        """
        if isinstance(vectors, nn.Embedding | nn.Parameter):
            return DWEHostEmbedding(vectors, self, sorted(set(self.dimensions(tune)) & set(self.kept)))
        columns = self.kept if self.compact else range(self.size)
        tuned = set(self.dimensions(tune)) & set(self.kept)
        return DWEEmbedding(self(vectors).detach(), [i for i, dimension in enumerate(columns) if dimension in tuned])


class DWEEmbedding(nn.Module):
    """A stand-in for `nn.Embedding` in which only the `tuned` columns are trainable."""

    frozen: Tensor

    def __init__(self, vectors: Tensor, tuned: Sequence[int]) -> None:
        super().__init__()
        self.tuned = list(tuned)
        self.register_buffer("frozen", vectors)
        self.offsets = nn.Parameter(vectors.new_zeros(len(vectors), len(self.tuned)))

    @property
    def weight(self) -> Tensor:
        return self.frozen + _spread(self.offsets, self.tuned, self.frozen.shape[1])

    def forward(self, ids: Tensor) -> Tensor:
        return self.frozen[ids] + _spread(F.embedding(ids, self.offsets), self.tuned, self.frozen.shape[1])


class DWEHostEmbedding(nn.Embedding):
    """Another model's embedding without the dropped areas. Training moves its words along the `tuned` dimensions."""

    directions: Tensor

    def __init__(self, host: nn.Embedding | nn.Parameter, layer: DWELayer, tuned: list[int]) -> None:
        weight = (host.weight if isinstance(host, nn.Embedding) else host).detach()
        if weight.shape[1] != layer.size:
            raise ValueError(
                f"The DWE layer takes {layer.size} dimensions and the embedding has {weight.shape[1]}. Fit DWE to it, "
                "with: semgen disentangle MODEL"
            )
        if isinstance(host, nn.Embedding) and type(host).forward is not nn.Embedding.forward:
            raise ValueError(
                f"{type(host).__name__} does more than look up, which would be lost. Give a plain embedding."
            )
        kept = layer.inverse(layer(weight.to(layer.rotation))).detach().to(weight)
        super().__init__(len(weight), layer.size, getattr(host, "padding_idx", None), _weight=kept, _freeze=True)
        self.offsets = nn.Parameter(weight.new_zeros(len(weight), len(tuned)))
        self.register_buffer("directions", layer.rotation[:, tuned].T.to(weight), persistent=False)
        self.register_state_dict_post_hook(_fold_offsets)
        self.register_load_state_dict_pre_hook(_clear_offsets)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + F.embedding(input, self.offsets, self.padding_idx) @ self.directions


def _fold_offsets(embedding: DWEHostEmbedding, weights: dict[str, Tensor], prefix: str, metadata: object) -> None:
    """Add the trained offsets to the weight in a state dict, so that it is saved as an ordinary embedding."""
    weights[f"{prefix}weight"] = weights[f"{prefix}weight"] + weights.pop(f"{prefix}offsets") @ embedding.directions


def _clear_offsets(embedding: DWEHostEmbedding, weights: dict[str, Tensor], prefix: str, *details: object) -> None:
    """Load zero offsets with a saved weight, which already includes them."""
    if f"{prefix}weight" in weights:
        weights[f"{prefix}offsets"] = torch.zeros_like(embedding.offsets)


def _qr(matrix: Tensor) -> tuple[Tensor, Tensor]:
    q, r = torch.linalg.qr(matrix.cpu() if matrix.is_mps else matrix)  # Apple's GPUs have no QR decomposition.
    return q.to(matrix.device), r.to(matrix.device)


def _spread(values: Tensor, columns: list[int], size: int) -> Tensor:
    """Return a tensor of `size` columns with `values` in the given ones and zeros in the others."""
    spread = values.new_zeros(*values.shape[:-1], size)
    spread[..., columns] = values
    return spread


LOG_ALPHA_LIMIT = 8.0
MIN_SHARE = 0.001


@dataclass
class DWEOutput(ModelOutput):
    """The output of a `DWEModel`.

    `last_hidden_state` is Z = XW. `logits` has a value for each attribute, read from its area.
    """

    loss: Tensor | None = None
    last_hidden_state: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class DWEStatistics(nn.Module):
    """Moments of the training words, which balance the classes and measure leakage."""

    prior: Tensor
    mean_difference: Tensor
    covariance: Tensor
    scale: Tensor

    def __init__(self, config: DWEConfig) -> None:
        super().__init__()
        self.register_buffer("prior", torch.zeros(len(config.attributes)))
        self.register_buffer("mean_difference", torch.zeros(len(config.attributes), config.hidden_size))
        self.register_buffer("covariance", torch.zeros(config.hidden_size, config.hidden_size))
        self.register_buffer("scale", torch.ones(()))

    @torch.no_grad()
    def measure(self, vectors: Tensor, labels: Tensor) -> None:
        """Record the vectors' scale and covariance, and each attribute's share and difference of class means."""
        self.scale.copy_(vectors.square().mean().sqrt())  # The loss weights then suit vectors of any length.
        x, has = vectors / self.scale, labels.to(vectors.dtype)
        self.prior.copy_(has.mean(0))
        self.mean_difference.copy_((has / has.sum(0) - (1 - has) / (1 - has).sum(0)).T @ x)
        self.covariance.copy_(x.T.cov())


class DWEModel(PortableModel):
    """A learned rotation of word vectors, after which named areas carry named attributes.

    Args:
        config: Its attributes, sizes and loss weights.

    Example:
        >>> dwe = AutoModel.from_pretrained(semgen_hf.checkpoint("dwe"))
        >>> z = dwe(inputs_embeds=torch.ones(4, 300)).last_hidden_state
        >>> z[:, dwe.areas()["animal"]].shape
        torch.Size([4, 25])
    """

    config_class = DWEConfig
    base_model_prefix = "dwe"
    main_input_name = "inputs_embeds"

    def __init__(self, config: DWEConfig) -> None:
        super().__init__(config)
        count, size, free = len(config.attributes), config.hidden_size, config.free_size
        self.basis = nn.Parameter(torch.empty(size, size))
        self.log_alpha = nn.Parameter(torch.empty(count, free))
        self.classifier_weight = nn.Parameter(torch.empty(count, free))  # The paper's theta
        self.classifier_bias = nn.Parameter(torch.empty(count))
        self.decoders = nn.ModuleList(nn.Linear(free, size) for _ in config.attributes)  # The paper's phi
        self.statistics = DWEStatistics(config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if module is self:
            nn.init.orthogonal_(self.basis, gain=4)  # Longer columns turn more slowly than the rates move.
            count, free = self.log_alpha.shape
            # Each attribute gets a slight lead in a block of its own, so that none starts with nothing.
            leads = F.one_hot(torch.arange(free) * count // free, count).T
            initialization.copy_(self.log_alpha, 1.0 - 2.0 * leads)
            nn.init.zeros_(self.classifier_weight)
            nn.init.zeros_(self.classifier_bias)
        elif isinstance(module, nn.Linear):
            nn.init.zeros_(module.weight)
            nn.init.zeros_(module.bias)

    def prepare(self, vectors: Tensor, labels: Tensor) -> "DWEModel":
        """Measure the training `vectors` and their `labels`, and return the model. Call it once, before training."""
        for attribute, column in zip(self.config.attributes, labels.T, strict=True):
            if column.all() or not column.any():
                raise ValueError(f"All or none of the words have {attribute!r}. Give words with it and without.")
        self.statistics.measure(vectors.to(self.basis), labels.to(self.device))
        return self

    @property
    def rotation(self) -> Tensor:
        """Return the paper's W, which is `basis` made orthonormal.

        It is computed at each use, so that it stays orthogonal through any training step or reload.
        """
        free, unseen = self.basis.float().split([self.config.free_size, self.config.unseen_size], 1)
        with torch.autocast(self.basis.device.type, enabled=False):
            if self.config.erase_leakage and self.statistics.prior.any():
                # Where the class means coincide, no linear probe beats a constant (Belrose et al. 2023).
                leaky = _qr(self.statistics.mean_difference.float().T)[0]
                unseen = unseen - leaky @ (leaky.T @ unseen)
            # Unseen goes first, since each column is made orthogonal to those before it.
            q, r = _qr(torch.cat([unseen, free], 1))
        return (q * torch.ones_like(r[0]).copysign(r.diagonal().detach())).roll(self.config.free_size, 1)

    @property
    def dropout_rates(self) -> Tensor:
        """Return a dropout rate for each attribute and dimension. Those reserved for Unseen are always dropped."""
        return F.pad(self.log_alpha.detach().float().sigmoid(), (0, self.config.unseen_size), value=1.0)

    def areas(self, threshold: float = 0.5) -> dict[str, list[int]]:
        """Return each attribute's dimensions: those with a dropout rate below `threshold`. The others are "unseen"."""
        if not 0 < threshold <= 1:
            raise ValueError(f"The threshold is {threshold}. Give a dropout rate above 0 and at most 1.")
        kept = self.dropout_rates < threshold
        masks = zip([*self.config.attributes, UNSEEN], [*kept, ~kept.any(0)], strict=True)
        return {name: mask.nonzero()[:, 0].tolist() for name, mask in masks}

    def layer(self, threshold: float = 0.5, **options: Any) -> DWELayer:
        """Return the rotation as a layer for any model, with the areas at `threshold`. `options` go to `DWELayer`."""
        return DWELayer(self.areas(threshold), self.rotation.detach(), **options)

    @can_return_tuple
    def forward(
        self,
        inputs_embeds: Tensor,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> DWEOutput:
        """Rotate vectors.

        Args:
            inputs_embeds: The vectors.
            labels: For the loss, a 0 or 1 for each vector and attribute.
            output_hidden_states: Also give the vectors before and after, as `hidden_states`.

        Returns:
            The rotated vectors as `last_hidden_state`, a logit for each attribute and, with labels, the loss.
        """
        x = torch.as_tensor(inputs_embeds, device=self.basis.device).to(self.basis.dtype)
        if x.shape[-1:] != (self.config.hidden_size,):
            raise ValueError(f"The vectors have shape {tuple(x.shape)}. Give {self.config.hidden_size} numbers each.")
        rotation = self.rotation
        z = x @ rotation.to(x.dtype)
        views = z[..., None, : self.config.free_size] / self.statistics.scale  # One for each attribute
        keep = (-self.log_alpha).sigmoid()
        if self.config.scale_noise:
            # The heads absorb this scale. Without it, the huge noise of the dropped dimensions drowns the gradient
            # of the kept ones.
            views = views * keep
        if self.training:  # The paper's noise N(1, alpha)
            deviation = (self.log_alpha.clamp(-LOG_ALPHA_LIMIT, LOG_ALPHA_LIMIT) / 2).exp()
            views = views * (1 + deviation * torch.randn(*z.shape[:-1], *keep.shape, device=z.device))
        else:
            views = views * (keep > 0.5)
        logits = (views * self.classifier_weight).sum(-1) + self.classifier_bias
        wants_states = self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        states = (x, z) if wants_states else None
        if labels is None:
            return DWEOutput(None, z, logits, states)

        config = self.config
        loss = self._information_loss(x, views, logits, labels.to(logits.dtype))
        loss = loss + config.sparsity_weight * self._sparsity_loss()
        loss = loss + config.assignment_weight * self._assignment_loss()
        if config.erase_leakage:
            loss = loss + config.leakage_weight * self._leakage_loss(rotation)
        return DWEOutput(loss, z, logits, states)

    def _information_loss(self, x: Tensor, views: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        """Return eq. 1 as cross-entropy, with the words that have an attribute weighing as much as those without."""
        prior = self.statistics.prior
        if not prior.any():
            raise ValueError("The model has not seen its training words. Call model.prepare(vectors, labels).")
        weights = torch.where(labels > 0, 0.5 / prior, 0.5 / (1 - prior))
        loss = F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        for a, decoder in enumerate(self.decoders):
            has = labels[:, a] > 0
            # The mean over dimensions is the paper's lambda = 1 / d.
            errors = (decoder(views[has, a]) - x[has] / self.statistics.scale).square().mean(1)
            loss = loss + self.config.reconstruction_weight * (weights[has, a] * errors).sum()
        return loss / len(x)

    def _sparsity_loss(self) -> Tensor:
        """Return the KL term of variational dropout, as approximated by Molchanov et al. 2017 (eq. 14)."""
        log_alpha = self.log_alpha.clamp(-LOG_ALPHA_LIMIT, LOG_ALPHA_LIMIT)
        kl = 0.63576 * (1 - (1.87320 + 1.48695 * log_alpha).sigmoid()) + 0.5 * F.softplus(-log_alpha)
        return kl.sum(0).mean()

    def _assignment_loss(self) -> Tensor:
        """Return the loss of eq. 2, which gives each dimension to one attribute.

        As printed it falls without limit as all attributes drop a dimension. So the logs are clamped, and are taken of
        each attribute's share of the sum. Where the sum is 1, as the paper intends, that is the same.
        """
        keep = (-self.log_alpha).sigmoid()
        logs = (keep / keep.sum(0)).clamp(min=MIN_SHARE).log().sum(0)
        least = (len(keep) - 1) * math.log(MIN_SHARE)  # It is taken off only so that the logged loss ends near zero.
        return (logs - least + self.config.beta * (keep.sum(0) - 1).square()).sum()

    def _leakage_loss(self, rotation: Tensor) -> Tensor:
        """Return the squared Mahalanobis distance between each attribute's class means, in the others' areas."""
        statistics, loss = self.statistics, rotation.new_zeros(())
        with torch.autocast(self.basis.device.type, enabled=False):
            for a, kept in enumerate(self.log_alpha < 0):
                area = rotation[:, : self.config.free_size][:, kept]
                gaps = statistics.mean_difference.float() @ area
                ridge = 1e-4 * torch.eye(area.shape[1], device=area.device)
                covariance = area.T @ statistics.covariance.float() @ area + ridge
                distances = (gaps * torch.linalg.solve(covariance, gaps.T).T).sum(1)
                loss = loss + distances.sum() - distances[a]
        return loss / max(1, len(self.log_alpha) - 1)
