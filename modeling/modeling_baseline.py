"""The definition models of Noraset et al. 2017 and Gadetsky et al. 2018: a GRU whose first token is the word."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_baseline import BaselineConfig
from .configuration_generator import misfit
from .generator_cache import GeneratorCache
from .modeling_dwe import DWELayer
from .modeling_generator import GeneratorModel, SemGenOutput, States, Trace, check_inputs, kept_rows
from .modeling_semgen import SemGenCharCNN, on_grid, pack_positions, run_gru


class BaselineContextMask(nn.Module):
    """Gadetsky et al.'s soft mask: a sigmoid of the mean over the context of a small network's outputs."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.hidden = nn.Linear(config.embedding_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.embedding_size)

    def forward(self, input_ids: Tensor, is_real: Tensor) -> Tensor:
        states = self.hidden(self.embed_tokens(input_ids)).tanh() * is_real[..., None]
        return self.output(states.sum(1) / is_real.sum(1, keepdim=True).clamp(min=1)).sigmoid()


@dataclass
class BaselineEncoderOutput(ModelOutput):
    """What a baseline knows of a word. `word_embeds` is the seed, and the decoder gets `features` at every step."""

    word_embeds: Tensor
    features: Tensor = None  # type: ignore[assignment]
    hidden_states: States | None = None
    attentions: States | None = None


class BaselineEncoder(nn.Module):
    """The part of a baseline that runs once for each word, and gives its seed and its features."""

    main_input_name = "input_ids"

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.config = config
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.characters = SemGenCharCNN(config) if config.baseline == "s_g_ch" else None
        self.mask = BaselineContextMask(config) if config.baseline == "s_i_attention" else None

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor,
        char_ids: Tensor,
        sense_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaselineEncoderOutput:
        config = self.config
        check_inputs(input_ids, word_embeds, config)
        has_vector = kept_rows(input_ids, config.vector_dropout, self.training)
        word_embeds = word_embeds * config.vector_scale * has_vector
        if self.dwe is not None:
            word_embeds = self.dwe.inverse(self.dwe(word_embeds.to(self.dwe.rotation)))

        features = word_embeds
        if self.characters is not None:
            spelling = self.characters(char_ids * kept_rows(input_ids, config.spelling_dropout, self.training))
            features = torch.cat([word_embeds, spelling], 1)
        elif self.mask is not None:
            has_context = kept_rows(input_ids, config.context_dropout, self.training)
            features = word_embeds * self.mask(input_ids, attention_mask.bool() & has_context)
        elif config.baseline == "s_i_adaptive":
            if sense_embeds is None:
                raise ValueError("s_i_adaptive needs sense_embeds. Use the processor that was saved with the model.")
            if sense_embeds.shape[1] != config.sense_size:
                raise misfit("sense_size", config.sense_size, sense_embeds.shape[1])
            features = sense_embeds * has_vector
        return BaselineEncoderOutput(word_embeds, features, hidden_states=(features[:, None],), attentions=())


@dataclass
class BaselineCache(GeneratorCache):
    """The GRU's state and the word's features, for each text."""

    state: Tensor  # (layers, batch, hidden)
    features: Tensor

    def select(self, rows: Tensor) -> None:
        self.state, self.features = self.state[:, rows], self.features[rows]


class BaselineHiddenMix(nn.Module):
    """The mix of S+H: one tanh layer over the word and the output state."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.mix = nn.Linear(config.feature_size + config.hidden_size, config.hidden_size)

    def forward(self, features: Tensor, states: Tensor) -> Tensor:
        return self.mix(torch.cat([features, states], 1)).tanh()


class BaselineGatedMix(BaselineHiddenMix):
    """The mix of S+G. As in a GRU, one gate filters the word, and another sets how much of the state is replaced."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__(config)
        self.reset = nn.Linear(self.mix.in_features, config.feature_size)
        self.update = nn.Linear(self.mix.in_features, config.hidden_size)

    def forward(self, features: Tensor, states: Tensor) -> Tensor:
        both = torch.cat([features, states], 1)
        update = self.update(both).sigmoid()
        return (1 - update) * states + update * super().forward(self.reset(both).sigmoid() * features, states)


MIXES = {"s_h": BaselineHiddenMix, "s_g": BaselineGatedMix, "s_g_ch": BaselineGatedMix}


class BaselineModel(GeneratorModel[BaselineEncoderOutput, BaselineCache]):
    """One of the seven baselines of the paper's Table 3.

    Args:
        config: Which baseline it is, and its sizes.

    Example:
        >>> processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
        >>> model = BaselineModel(BaselineConfig(baseline="s_g_ch", vocab_size=len(processor.tokenizer)))
        >>> model(**processor(word="owl", definition="a bird of the night")).loss.requires_grad
        True
    """

    config_class = BaselineConfig
    gradient_checkpointing = False

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__(config)
        self.encoder = BaselineEncoder(config)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        size = config.embedding_size + (config.feature_size if config.joins_inputs else 0)
        self.gru = nn.GRU(size, config.hidden_size, config.num_hidden_layers)
        self.mix = MIXES[config.baseline](config) if config.baseline in MIXES else None
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()
        self._finish_loading()

    def _finish_loading(self) -> None:
        self.embed_tokens.requires_grad_(not self.config.freeze_embeddings)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embed_tokens

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        word_embeds: Tensor | None = None,
        char_ids: Tensor | None = None,
        sense_embeds: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: BaselineEncoderOutput | None = None,
        cache: BaselineCache | None = None,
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
            input_ids, attention_mask, word_embeds, char_ids, sense_embeds: The processor's output.
            decoder_input_ids: A text to continue, from the start token.
            encoder_outputs, cache, use_cache, skip_finished: What `generate()` passes from step to step.
            labels, usage_labels: The definition's tokens and the usage's. A row of -100 is left out of that task.
            task: Which task `logits` are for.
            output_hidden_states, output_attentions: Also give `decoder_hidden_states` and so on.
            headword_ids: Not used here. It is named so that a Trainer keeps the column for `generate()`.

        Returns:
            The loss, the logits, and each row's negative log-likelihood for each task.
        """
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, char_ids, sense_embeds)
        targets = {"definition": labels, "usage": usage_labels}
        trace = self._trace(output_hidden_states, output_attentions)
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished, trace)

    def _score(self, task: str, labels: Tensor, encoded: BaselineEncoderOutput) -> tuple[Tensor, Tensor]:
        return self._run(*self._shift(labels), self._seed(encoded))[:2]

    def _continue(
        self,
        task: str,
        tokens: Tensor,
        encoded: BaselineEncoderOutput,
        cache: BaselineCache | None,
        trace: Trace | None,
    ) -> tuple[Tensor, BaselineCache]:
        logits, _, cache = self._run(tokens, None, cache or self._seed(encoded), trace)
        return on_grid(logits, tokens), cache

    def _seed(self, encoded: BaselineEncoderOutput) -> BaselineCache:
        """Return the cache after the GRU has read the word's vector as if it were a token."""
        seed, features = (x.to(self.head.weight.dtype) for x in (encoded.word_embeds, encoded.features))
        return BaselineCache(self.gru(self._inputs(seed, features)[None])[1], features)

    def _inputs(self, token_embeds: Tensor, features: Tensor) -> Tensor:
        return self.dropout(torch.cat([token_embeds, features], 1) if self.config.joins_inputs else token_embeds)

    def _run(
        self, tokens: Tensor, lengths: Tensor | None, cache: BaselineCache, trace: Trace | None = None
    ) -> tuple[Tensor, Tensor, BaselineCache]:
        """Return the logits of the real tokens alone, their positions in `tokens.flatten()`, and the next cache."""
        packing = pack_positions(tokens, lengths)
        positions = packing.data
        features = cache.features.index_select(0, positions // tokens.shape[1])
        token_embeds = self.embed_tokens(tokens.flatten()[positions])
        inputs = packing._replace(data=self._inputs(token_embeds, features))
        layers, state = run_gru(self.gru, inputs, cache.state, all_layers=bool(trace))
        if trace:
            trace.states = tuple(on_grid(layer, tokens) for layer in (token_embeds, *layers))
        states = self.mix(features, layers[-1]) if self.mix else layers[-1]
        return self.head(self.dropout(states)), positions, BaselineCache(state, cache.features)
