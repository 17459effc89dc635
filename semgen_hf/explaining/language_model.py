"""Taking a causal language model's hidden states out, and putting them back into another text."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from semgen_hf.chat.causal_model import Openings, end_tokens, generation_settings, load_causal_model, precision_for
from semgen_hf.chat.chat import Decoding
from semgen_hf.modeling.contextual_encoder import batches_by_length
from semgen_hf.modeling.queries import Query

TEXTS_AT_ONCE = 32
PLACEHOLDER = "X"


class Template(NamedTuple):
    """A text in which a state stands for a word: after the `opening`, and before the `ending`."""

    opening: str
    ending: str
    max_tokens: int


class TooLongError(ValueError):
    """A text has more tokens than the model can read."""


class _FarEnoughError(Exception):
    """This ends a pass through the model once the wanted layers have been recorded."""


class LanguageModel:
    """Any decoder-only model. Layer 0 is the input of its first block, and layer N is the output of its Nth."""

    def __init__(self, name: str, device: torch.device, engine: str | None = None) -> None:
        self.model, self.tokenizer = load_causal_model(name, None, device, precision_for(device, engine))
        self._config = self.model.config.get_text_config()
        self.size, self.depth = self._config.hidden_size, self._config.num_hidden_layers
        lists = (module for module in self.model.get_decoder().modules() if isinstance(module, nn.ModuleList))
        self._blocks = next((blocks for blocks in lists if len(blocks) == self.depth), nn.ModuleList())
        if not self._blocks:
            raise ValueError(f"{name} has no list of {self.depth} blocks to put a state into. Read it with the maps.")
        self._openings, self._ends = Openings(self.model), end_tokens((self.model, self.tokenizer))
        # A decoder's first state is huge whatever its token, so no word may stand there.
        self._first_token = self._ends[0] if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id

    def word_states(self, queries: Sequence[Query], layers: Sequence[int]) -> Tensor:
        """Return the state at the last token of each query's word, as (queries, layers, size)."""
        rows_of: dict[str, list[int]] = {}
        for row, query in enumerate(queries):
            rows_of.setdefault(query.context, []).append(row)
        groups = list(rows_of.values())
        # What follows a word cannot change its state. A word alone gets the space that it has within a sentence.
        lasts = [max((queries[row] for row in rows), key=lambda query: query.span[1]) for rows in groups]
        texts = [" " * (not query.has_context) + query.context[: query.span[1]] for query in lasts]
        states = torch.zeros(len(queries), len(layers), self.size)
        for place, token_states, starts in self._token_states(texts, layers):
            for row in groups[place]:
                end = queries[row].span[1] + (not queries[row].has_context)
                states[row] = token_states[max(token for token, start in enumerate(starts) if start < end)]
        return states

    def mean_states(self, texts: Sequence[str], layers: Sequence[int]) -> Tensor:
        """Return the mean state of each text's tokens, at the layer beside that text."""
        distinct, states = sorted(set(layers)), torch.zeros(len(texts), self.size)
        for place, token_states, _ in self._token_states([f" {text}" for text in texts], distinct):
            states[place] = token_states[:, distinct.index(layers[place])].mean(0)
        return states

    @torch.no_grad()
    def opening_states(self, template: Template) -> Tensor:
        """Return the states of the opening's tokens, as (tokens, layers, size). Call it before the first `complete`."""
        with self._recording(range(self.depth + 1), then_stop=False) as recorded:
            self._openings.inputs(*self._tokens_of(template, rows=1), self._ends[0])
        return torch.stack(recorded, 2)[0, 1:]

    @torch.no_grad()
    def complete(self, template: Template, states: Tensor, blocks: Sequence[int]) -> list[str]:
        """Return the line that the model writes after the template, for each state as the input of its block."""
        lines = []
        for start in tqdm(range(0, len(states), TEXTS_AT_ONCE), "Writing", disable=None, leave=False, delay=5):
            batch = slice(start, start + TEXTS_AT_ONCE)
            opening, endings = self._tokens_of(template, len(states[batch]))
            inputs = self._openings.inputs(opening, endings, self._ends[0])
            settings = generation_settings(Decoding(template.max_tokens), self._line_ends) | {"output_logits": False}
            with ExitStack() as hooks:
                for block in set(blocks[batch]):
                    rows = [row for row, its_block in enumerate(blocks[batch]) if its_block == block]
                    replace = partial(_replace_state, rows, states[batch][rows], len(opening), len(endings[0]))
                    hooks.enter_context(self._blocks[block].register_forward_pre_hook(replace, with_kwargs=True))
                tokens = self.model.generate(**inputs, **settings).sequences[:, inputs["input_ids"].shape[1] :]
            texts = self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
            lines += [text.partition("\n")[0].strip() for text in texts]
        return lines

    @cached_property
    def _line_ends(self) -> list[int]:
        """Return the tokens that end a text or a line. Most tokenizers have several with a line end."""
        last_tokens = {self._tokens(f"a{end}")[-1] for end in ("\n", "\n\n", ".\n", ".\n\n")}
        return [*self._ends, *(token for token in last_tokens if "\n" in self.tokenizer.decode([token]))]

    def _tokens_of(self, template: Template, rows: int) -> tuple[list[int], list[list[int]]]:
        """Return the opening's tokens, and for each row those of the ending after one token for the state."""
        opening = self._tokens(template.opening)
        placed = self._tokens(template.opening + PLACEHOLDER)
        ending = self._tokens(template.opening + PLACEHOLDER + template.ending)[len(placed) - 1 :]
        return [self._first_token, *opening], [ending] * rows

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    @torch.no_grad()
    def _token_states(self, texts: list[str], layers: Sequence[int]) -> Iterator[tuple[int, Tensor, list[int]]]:
        """Yield each text's index, its states as (tokens, layers, size), and where each token starts in it."""
        encoded = self.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        rows = [torch.tensor([self._first_token, *tokens]) for tokens in encoded["input_ids"]]
        if (length := max(map(len, rows))) > (limit := getattr(self._config, "max_position_embeddings", length)):
            raise TooLongError(f"The text has {length} tokens up to its word, and the model reads {limit}. Shorten it.")
        for batch in tqdm(batches_by_length(rows), "Reading", disable=None, leave=False, delay=5):
            # No token sees a later one, so the padding needs no mask.
            input_ids = pad_sequence([rows[place] for place in batch], batch_first=True).to(self.model.device)
            with self._recording(layers, then_stop=True) as recorded, suppress(_FarEnoughError):
                self.model(input_ids, attention_mask=torch.ones_like(input_ids), use_cache=False)
            for place, states in zip(batch, torch.stack(recorded, 2), strict=True):
                yield place, states[1 : len(rows[place])], [start for start, _ in encoded["offset_mapping"][place]]

    @contextmanager
    def _recording(self, layers: Sequence[int], then_stop: bool) -> Iterator[list[Tensor]]:
        """Give a list that holds the states at these layers once the model has been run within the block."""
        recorded = [torch.zeros(0)] * len(layers)

        def record(layer: int, states: Tensor) -> None:
            for place in (place for place, wanted in enumerate(layers) if wanted == layer):
                recorded[place] = states.to("cpu", torch.float32, copy=True)
            if then_stop and layer == max(layers):
                raise _FarEnoughError

        def before_first(_: nn.Module, args: tuple, kwargs: dict) -> None:
            record(0, _input_states(args, kwargs))

        def after(layer: int, _: nn.Module, args: tuple, output: Tensor | tuple) -> None:
            record(layer, output if isinstance(output, Tensor) else output[0])

        with ExitStack() as hooks:
            hooks.enter_context(self._blocks[0].register_forward_pre_hook(before_first, with_kwargs=True))
            for layer, block in enumerate(self._blocks, 1):
                hooks.enter_context(block.register_forward_hook(partial(after, layer)))
            yield recorded


def _replace_state(
    rows: list[int], states: Tensor, opening_length: int, ending_length: int, _: nn.Module, args: tuple, kwargs: dict
) -> None:
    """Put the states in the placeholder's place among a block's inputs, if this step of generating reads it."""
    inputs = _input_states(args, kwargs)
    if inputs.shape[1] > opening_length:  # The opening has no cache, and is read again.
        inputs[rows, opening_length] = states.to(inputs)
    elif inputs.shape[1] == ending_length:
        inputs[rows, 0] = states.to(inputs)


def _input_states(args: tuple, kwargs: dict) -> Tensor:
    return args[0] if args else kwargs["hidden_states"]
