"""Semantics-Generator and its multi-task variants (sections 5.1 and 5.2). Equations are numbered as in the paper."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_generator import GRUConfig, misfit
from .configuration_semgen import SemGenConfig
from .generator_cache import GeneratorCache
from .modeling_dwe import DWELayer
from .modeling_generator import GeneratorModel, SemGenOutput, States, Trace, check_inputs, kept_rows, unpack
from .queries import NUM_CHAR_IDS


class SemGenContextEncoder(nn.Module):
    """The context encoder of eq. 2: a bidirectional GRU and its max pooling. An empty context gives zeros."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.gru = nn.GRU(config.embedding_size, config.context_hidden_size, bidirectional=True)

    def forward(self, embeds: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        lengths = mask.sum(1).clamp(min=1)
        if embeds.is_cpu and self.training:
            states = self._step_by_step(embeds, lengths)
        else:
            packed = pack_padded_sequence(embeds, lengths.cpu(), batch_first=True, enforce_sorted=False)
            states, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=mask.shape[1])
        pooled = states.masked_fill(~mask[..., None], -torch.inf).amax(1)
        return states, pooled.masked_fill(~mask.any(1, keepdim=True), 0)

    def _step_by_step(self, embeds: Tensor, lengths: Tensor) -> Tensor:
        """Return the GRU's states in both directions by way of `gru_steps`, which trains faster on a CPU."""
        grid = embeds[..., 0]
        packing, width = pack_positions(grid, lengths), grid.shape[1]
        mirrored = packing.data + lengths[packing.data // width] - 1 - 2 * (packing.data % width)
        start = embeds.new_zeros(len(embeds), self.gru.hidden_size)
        halves = []
        for weights, places in zip(self.gru.all_weights, (packing.data, mirrored), strict=True):
            steps = gru_steps(
                weights, embeds.flatten(0, 1).index_select(0, places), packing.batch_sizes.tolist(), start
            )
            halves.append(unpack(torch.cat(steps), places, grid.shape))
        return torch.cat(halves, 2)


class SemGenSenseAttention(nn.Module):
    """The attention of eqs. 3 to 5, by which the word vector queries its context for a*. No context gives zeros."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.embedding_size, config.attention_size, bias=False)
        self.key = nn.Linear(2 * config.context_hidden_size, config.attention_size, bias=False)
        self.value = nn.Linear(2 * config.context_hidden_size, config.attention_size, bias=False)
        self.output = nn.Linear(config.attention_size, config.embedding_size, bias=False)

    def forward(self, word_embeds: Tensor, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        # With a single query, the key and value maps can be applied once a row instead of once a token.
        query = self.query(word_embeds) @ self.key.weight / self.key.out_features**0.5
        scores = torch.einsum("bd,btd->bt", query, states)
        weights = scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(1) * mask
        return self.output(self.value(torch.einsum("bt,btd->bd", weights, states))), weights


class SemGenHighway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform = nn.Linear(size, size)
        self.gate = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * x


class SemGenCharCNN(nn.Module):
    """The character CNN of eq. 11: convolutions, max pooling and highway layers. No spelling gives zeros."""

    def __init__(self, config: GRUConfig) -> None:
        super().__init__()
        self.widths = config.char_kernel_sizes
        self.embed_chars = nn.Embedding(NUM_CHAR_IDS, config.char_embedding_size, padding_idx=0)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.char_embedding_size, channels, width)
            for channels, width in zip(config.char_channels, self.widths, strict=True)
        )
        size = sum(config.char_channels)
        self.highway = nn.Sequential(*(SemGenHighway(size) for _ in range(config.num_highway_layers)))

    def forward(self, char_ids: Tensor) -> Tensor:
        lengths = char_ids.ne(0).sum(1)[:, None, None]
        embeds = self.embed_chars(F.pad(char_ids, (0, max(0, max(self.widths) - char_ids.shape[1]))))
        pooled = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            windows = convolution(embeds.transpose(1, 2))
            # A word shorter than the filter keeps its first window.
            padding = torch.arange(windows.shape[2], device=windows.device) > (lengths - width).clamp(min=0)
            pooled.append(windows.masked_fill(padding, -torch.inf).amax(2).tanh())
        return self.highway(torch.cat(pooled, 1)) * (lengths[:, 0] > 0)


class SemGenLayerMix(nn.Module):
    """The mix of eq. 12: ELMo's learned, scaled average over the normalised layers of a contextual encoder."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.layer_logits = nn.Parameter(torch.zeros(config.num_contextual_layers))
        self.scale = nn.Parameter(torch.ones(1))
        self.shape = config.num_contextual_layers, config.contextual_size

    def forward(self, layers: Tensor) -> Tensor:
        if layers.shape[1:] != self.shape:
            raise misfit("(num_contextual_layers, contextual_size)", self.shape, tuple(layers.shape[1:]))
        normalised = F.layer_norm(layers, layers.shape[-1:])
        return self.scale * torch.einsum("l,bld->bd", self.layer_logits.softmax(0), normalised)


@dataclass
class SemGenEncoderOutput(ModelOutput):
    """What the decoders are told about a word in its context.

    `features` is [a*; c*; e*] of eq. 9. `word_embeds` and `context_embeds` are v* and v_c of eq. 8.
    """

    features: Tensor
    word_embeds: Tensor = None  # type: ignore[assignment]
    context_embeds: Tensor = None  # type: ignore[assignment]
    hidden_states: States | None = None
    attentions: States | None = None


class SemGenEncoder(nn.Module):
    """The part of the model that runs once for each word, and reads its vector, context and spelling."""

    main_input_name = "input_ids"

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.context = SemGenContextEncoder(config)
        self.attention = SemGenSenseAttention(config)
        self.characters = SemGenCharCNN(config) if config.use_characters else None
        self.layer_mix = SemGenLayerMix(config) if config.use_contextual else None

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        contextual_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> SemGenEncoderOutput:
        config, dtype = self.config, self.embed_tokens.weight.dtype
        check_inputs(input_ids, word_embeds, config)
        has_context = kept_rows(input_ids, config.context_dropout, self.training)
        mask = input_ids.ne(config.pad_token_id) if attention_mask is None else attention_mask.bool()
        mask = mask & has_context
        word_embeds = word_embeds.to(dtype) * config.vector_scale
        word_embeds = word_embeds * kept_rows(input_ids, config.vector_dropout, self.training)
        if self.dwe is not None:  # Rotating back keeps the vector in the space of the token embeddings.
            word_embeds = self.dwe.inverse(self.dwe(word_embeds))

        token_embeds = self.embed_tokens(input_ids)
        states, context_embeds = self.context(token_embeds, mask)
        sense, weights = self.attention(word_embeds, states, mask)
        features = [sense + word_embeds if config.sense_residual else sense]
        if self.characters is not None:
            char_ids = torch.zeros_like(input_ids) if char_ids is None else char_ids
            features.append(self.characters(char_ids * kept_rows(input_ids, config.spelling_dropout, self.training)))
        if self.layer_mix is not None:
            if contextual_embeds is None or not contextual_embeds.numel():
                features.append(sense.new_zeros(len(sense), config.contextual_size))
            else:
                features.append(self.layer_mix(contextual_embeds.to(dtype)) * has_context)
        return SemGenEncoderOutput(
            torch.cat(features, 1), word_embeds, context_embeds, (token_embeds, states), (weights[:, None, None],)
        )


def pack_positions(tokens: Tensor, lengths: Tensor | None) -> PackedSequence:
    """Return the real tokens' positions in `tokens.flatten()`, as a packed sequence.

    Without `lengths`, every token is real, and the rows keep their order.
    """
    grid = torch.arange(tokens.numel(), device=tokens.device).view(tokens.shape)
    if lengths is None:
        return PackedSequence(grid.T.flatten(), torch.full(grid.shape[1:], len(grid)))
    # A row without tokens still takes one step, so every weight is in the graph, as DDP expects.
    return pack_padded_sequence(grid, lengths.clamp(min=1).cpu(), batch_first=True, enforce_sorted=False)


def gru_steps(weights: list[nn.Parameter], inputs: Tensor, sizes: list[int], h: Tensor) -> list[Tensor]:
    """Run one GRU layer over packed inputs from the state `h`, and return its states at each step.

    This is for training on a CPU. Torch's kernel there slices its input step by step, and each slice's gradient is as
    large as the whole input.
    """
    w_input, w_state, b_input, b_state = weights
    steps = []
    for step in F.linear(inputs, w_input, b_input).split(sizes):
        h = h[: len(step)]
        input_gates, input_candidate = step.split(2 * h.shape[1], 1)
        state_gates, state_candidate = F.linear(h, w_state, b_state).split(2 * h.shape[1], 1)
        reset, update = (input_gates + state_gates).sigmoid().chunk(2, 1)
        h = torch.addcmul(input_candidate, reset, state_candidate).tanh().lerp(h.to(update.dtype), update)
        steps.append(h)
    return steps


def run_gru(
    gru: nn.GRU, inputs: PackedSequence, state: Tensor, all_layers: bool = False
) -> tuple[list[Tensor], Tensor]:
    """Run a one-way GRU, and return its layers' outputs in packed order and its last state.

    The list of outputs ends with the top layer's. Only `all_layers` makes sure that it has the others too.
    """
    state = state.to(inputs.data.dtype)  # Under autocast they can differ.
    is_slow = inputs.data.is_cpu and gru.training and inputs.sorted_indices is not None
    if not (is_slow or all_layers):
        outputs, state = gru(inputs, state)
        return [outputs.data], state

    x, sizes = inputs.data, inputs.batch_sizes.tolist()
    layers, last_states = [], []
    order, back = (slice(None) if rows is None else rows for rows in (inputs.sorted_indices, inputs.unsorted_indices))
    for weights, start in zip(gru.all_weights, state[:, order], strict=True):
        steps = gru_steps(weights, x, sizes, start)
        layers.append(x := torch.cat(steps))
        # A row's last state is that of the step after which it leaves the batch.
        last_states.append(torch.cat([h[going:] for h, going in zip(steps[::-1], [0, *sizes[:0:-1]], strict=True)]))
    return layers, torch.stack(last_states)[:, back]


def on_grid(values: Tensor, tokens: Tensor) -> Tensor:
    """Return packed `values` as (batch, length, size). The rows must all be of one length."""
    return values.unflatten(0, tokens.T.shape).transpose(0, 1)


@dataclass
class SemGenCache(GeneratorCache):
    """The decoder's state for each text. Its size does not grow with the text."""

    state: Tensor  # (layers, batch, hidden)
    lower_state: Tensor | None  # s' of eq. 16, for the upper task of a hierarchical model
    features: Tensor
    feature_gate: Tensor | None  # The part of eq. 10 that is the same at every step

    can_grow = True

    def select(self, rows: Tensor) -> None:
        self.state, self.features = self.state[:, rows], self.features[rows]
        if self.lower_state is not None:
            self.lower_state = self.lower_state[:, rows]
        if self.feature_gate is not None:
            self.feature_gate = self.feature_gate[rows]

    def extend(self, other: "SemGenCache") -> None:
        for name, dim in (("state", 1), ("lower_state", 1), ("features", 0), ("feature_gate", 0)):
            if getattr(self, name) is not None:
                setattr(self, name, torch.cat([getattr(self, name), getattr(other, name)], dim))


class SemGenGate(nn.Module):
    """The gate W_g of eq. 10, split by columns so that the word's part is computed once for each row."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        size = config.embedding_size + config.feature_size
        self.from_token = nn.Linear(config.embedding_size, size, bias=False)
        self.from_features = nn.Linear(config.feature_size, size, bias=False)

    def forward(self, token_embeds: Tensor, feature_gate: Tensor) -> Tensor:
        return (self.from_token(token_embeds) + feature_gate).sigmoid()


class SemGenFusion(nn.Linear):
    """The matrix W_p of eq. 17. It starts by passing its first input through, so a trained decoder can move on top."""


class SemGenTiedHead(nn.Module):
    """The output layer of eq. 7, with W_d built from the token embeddings so that rare tokens profit from them."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(config.hidden_size, config.embedding_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        return F.linear(self.projection(states), embeddings, self.bias)


class SemGenDecoder(nn.Module):
    """The layers that write one task's text: an input gate, a GRU and an output layer."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.config = config
        sizes = {"word": config.embedding_size, "context": 2 * config.context_hidden_size}
        self.state_sources = [name for name in config.initial_state.split("+") if name in sizes]
        state_size = sum(sizes[name] for name in self.state_sources)
        self.to_state = nn.Linear(state_size, config.hidden_size) if state_size else None
        self.gate = SemGenGate(config) if config.use_gate else None
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(config.embedding_size + config.feature_size, config.hidden_size, config.num_hidden_layers)
        tied = config.tie_word_embeddings
        self.head = SemGenTiedHead(config) if tied else nn.Linear(config.hidden_size, config.vocab_size)

    def initial_state(self, encoded: SemGenEncoderOutput) -> Tensor:
        """Return the initial state of eq. 8, repeated for every layer."""
        if self.to_state is None:
            state = encoded.features.new_zeros(len(encoded.features), self.config.hidden_size)
        else:
            state = self.to_state(torch.cat([encoded[f"{name}_embeds"] for name in self.state_sources], 1))
        return state.repeat(self.config.num_hidden_layers, 1, 1)

    def inputs(self, token_embeds: Tensor, rows: Tensor, cache: SemGenCache) -> Tensor:
        """Return the GRU's inputs of eq. 9 for a flat list of tokens. `rows` gives each token's row of the batch."""
        x = torch.cat([token_embeds, cache.features.index_select(0, rows)], 1)
        if self.gate is not None and cache.feature_gate is not None:
            x = x * self.gate(token_embeds, cache.feature_gate.index_select(0, rows))
        return self.dropout(x)

    def logits(self, states: Tensor, embeddings: Tensor) -> Tensor:
        states = self.dropout(states)
        return self.head(states, embeddings) if self.config.tie_word_embeddings else self.head(states)


class SemGenModel(GeneratorModel[SemGenEncoderOutput, SemGenCache]):
    """A model that writes a word's definition, an example of its use, or both, from its vector and a context.

    Args:
        config: Its sizes and variant.

    Example:
        >>> path = semgen_hf.checkpoint("small")
        >>> model, processor = AutoModel.from_pretrained(path), AutoProcessor.from_pretrained(path)
        >>> tokens = model.generate(**processor(word="violin"), task="usage")
        >>> "violin" in processor.decode(tokens[0], skip_special_tokens=True)
        True
    """

    config_class = SemGenConfig
    gradient_checkpointing = False

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__(config)
        self.encoder = SemGenEncoder(config)
        shared = config.share_context_embeddings
        self.embed_tokens = None if shared else nn.Embedding(config.vocab_size, config.embedding_size)
        self.decoders = nn.ModuleDict({task: SemGenDecoder(config) for task in config.tasks})
        size = config.embedding_size + config.feature_size
        self.fusion = SemGenFusion(size + config.hidden_size, size, bias=False) if config.upper_task else None
        self.post_init()
        self._finish_loading()

    def _finish_loading(self) -> None:
        self.get_input_embeddings().requires_grad_(not self.config.freeze_embeddings)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, SemGenFusion):
            nn.init.eye_(module.weight)
        elif isinstance(module, SemGenLayerMix):
            nn.init.zeros_(module.layer_logits)
            nn.init.constant_(module.scale, 0.5)
        elif isinstance(module, SemGenTiedHead):
            nn.init.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        """Return the decoders' token embeddings."""
        return self.encoder.embed_tokens if self.embed_tokens is None else self.embed_tokens

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        (self.encoder if self.embed_tokens is None else self).embed_tokens = value

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        word_embeds: Tensor | None = None,
        char_ids: Tensor | None = None,
        contextual_embeds: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: SemGenEncoderOutput | None = None,
        cache: SemGenCache | None = None,
        labels: Tensor | None = None,
        usage_labels: Tensor | None = None,
        task: str | None = None,
        use_cache: bool = False,
        skip_finished: bool = False,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        headword_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score labels, or continue a text.

        Args:
            input_ids, attention_mask, word_embeds, char_ids, contextual_embeds: The processor's output.
            decoder_input_ids: A text to continue, from the start token.
            encoder_outputs, cache, use_cache, skip_finished: What `generate()` passes from step to step.
            labels, usage_labels: The definition's tokens and the usage's. A row of -100 is left out of that task.
            task: Which task `logits` are for.
            output_hidden_states, output_attentions: Also give `decoder_hidden_states` and so on.
            headword_ids: Not used here. It is named so that a Trainer keeps the column for `generate()`.

        Returns:
            The loss, the logits, and each row's negative log-likelihood for each task.
        """
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, char_ids, contextual_embeds)
        targets = {"definition": labels, "usage": usage_labels}
        trace = self._trace(output_hidden_states, output_attentions)
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished, trace)

    def _score(self, task: str, labels: Tensor, encoded: SemGenEncoderOutput) -> tuple[Tensor, Tensor]:
        return self._run(task, *self._shift(labels), encoded)[:2]

    def _continue(
        self, task: str, tokens: Tensor, encoded: SemGenEncoderOutput, cache: SemGenCache | None, trace: Trace | None
    ) -> tuple[Tensor, SemGenCache]:
        logits, _, cache = self._run(task, tokens, None, encoded, cache, trace)
        return on_grid(logits, tokens), cache

    def _decoder(self, task: str) -> SemGenDecoder:
        return self.get_submodule(f"decoders.{task}")

    def _run(
        self,
        task: str,
        tokens: Tensor,
        lengths: Tensor | None,
        encoded: SemGenEncoderOutput,
        cache: SemGenCache | None = None,
        trace: Trace | None = None,
    ) -> tuple[Tensor, Tensor, SemGenCache]:
        """Return the logits of the real tokens alone, their positions in `tokens.flatten()`, and the next cache."""
        decoder = self._decoder(task)
        lower = self._decoder(self.config.tasks[0]) if task == self.config.upper_task else None
        if cache is None:
            cache = SemGenCache(
                state=decoder.initial_state(encoded),
                lower_state=lower.initial_state(encoded) if lower else None,
                features=encoded.features,
                feature_gate=decoder.gate.from_features(encoded.features) if decoder.gate else None,
            )
        packing = pack_positions(tokens, lengths)
        positions, embeddings = packing.data, self.get_input_embeddings()

        token_embeds = embeddings(tokens.flatten()[positions])
        x = decoder.inputs(token_embeds, positions // tokens.shape[1], cache)
        lower_state = None
        if lower and self.fusion and cache.lower_state is not None:  # Eqs. 16 and 17
            below, lower_state = run_gru(lower.gru, packing._replace(data=x), cache.lower_state)
            x = self.fusion(torch.cat([x, below[-1]], 1))
        states, state = run_gru(decoder.gru, packing._replace(data=x), cache.state, all_layers=bool(trace))
        if trace:
            trace.states = tuple(on_grid(layer, tokens) for layer in (token_embeds, *states))
        logits = decoder.logits(states[-1], embeddings.weight)
        return logits, positions, SemGenCache(state, lower_state, cache.features, cache.feature_gate)
