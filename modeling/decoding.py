"""Beam search and guesses, for a stream of batches. It writes what `generate()` would, in less time.

A guess, in guesses.py, is a further text for consensus to rank. The rules, in rules.py, ban and require tokens.

Stock generation carries every row to the end of its batch, and each of its rules copies the logits. Allocating those
copies can take as long as the model's step. Here a finished text leaves at once and new rows take its place, texts that
begin alike are read once, and the rules change a few logits in place.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .generator_cache import GeneratorCache
from .guesses import GUESS_CHOICES, GUESS_LENGTHS, Guessing
from .portable import Settings
from .rules import Rules, Tokens, apply_rules

LOGIT_ROWS_AT_ONCE = 16  # This many rows of logits, and a copy of them, fit in a CPU's cache.

# `decode` follows the first group of settings, has no use for the second, and needs the third at these values.
_FOLLOWED = {"max_new_tokens", "min_new_tokens", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size", "constrain"}
_FOLLOWED |= {"num_beams", "length_penalty"}
_UNUSED = {"_from_model_config", "transformers_version", "use_cache", "bos_token_id", "pad_token_id"}
_NEUTRAL = {"repetition_penalty": 1.0, "do_sample": False, "output_attentions": False, "output_hidden_states": False}


def is_plain(model: PreTrainedModel, settings: Settings) -> bool:
    """Return whether `decode` can follow all the settings in effect."""
    neutral = _NEUTRAL | {name: getattr(model.config, name) for name in ("eos_token_id", "decoder_start_token_id")}
    neutral |= {"num_return_sequences": settings.get("num_beams", 1)}
    neutral |= {"early_stopping": bool(settings.get("early_stopping"))}
    others = settings.keys() - _FOLLOWED - _UNUSED
    return bool(settings.get("max_new_tokens")) and all((name, settings[name]) in neutral.items() for name in others)


class Plan:
    """The search settings for the rows of one batch, and the rules that they follow."""

    def __init__(
        self, model: PreTrainedModel, task: str, inputs: Mapping[str, Tensor], guessing: Guessing, settings: Settings
    ) -> None:
        self.rules, self.start_id = Rules(model.config, task, inputs, settings), model.config.decoder_start_token_id
        self.guessing, self.limit = guessing, self.rules.max_new_tokens
        self.guess_limit = min(self.limit, GUESS_LENGTHS[task])
        self.width = settings.get("num_beams", 1)
        self.length_penalty = settings.get("length_penalty", 1.0) if self.width > 1 else 1.0
        self.stops_early = self.width == 1 or settings.get("early_stopping")

    def has_ended(self, ids: Tokens, limit: float) -> bool:
        """Return whether a text has written the end token, or `limit` tokens after its start token."""
        return len(ids) > 1 and (ids[-1] == self.rules.eos_id or len(ids) > limit)


Option = tuple[int, float, float]  # A next token, and its log-probability after the rules and before them


class Hypothesis(NamedTuple):
    """A beam or a guess: its tokens from the start token on, and their log-probability."""

    ids: Tokens
    ruled_log_probability: float = 0.0  # After the rules. Beams compete by this.
    log_probability: float = 0.0  # Before the rules, as the model gave it

    def extended(self, token: int, ruled: float, raw: float) -> "Hypothesis":
        """Return the text with one more token, whose log-probability is `ruled` after the rules and `raw` before."""
        return Hypothesis((*self.ids, token), self.ruled_log_probability + ruled, self.log_probability + raw)

    def likelihood(self, length_penalty: float = 1.0) -> float:
        """Return the geometric mean of the tokens' probabilities, if `length_penalty` is 1."""
        return math.exp(self.log_probability / (len(self.ids) - 1) ** length_penalty)


class Writing:
    """The beams and guesses that are being written for one row. Greedy search has one beam."""

    def __init__(self, plan: Plan, row: int) -> None:
        self.plan, self.row, self.beams = plan, row, [Hypothesis((plan.start_id,))]
        self.guesses = self.beams * plan.guessing.count
        self.finished: list[Hypothesis] = []  # The beams that have ended, best first

    def unfinished(self) -> list[Tokens]:
        """Return the tokens of the beams and guesses that have not ended."""
        guesses = (text.ids for text in self.guesses if not self.plan.has_ended(text.ids, self.plan.guess_limit))
        return [*(text.ids for text in self.beams), *guesses]

    def advance(self, options: Mapping[Tokens, Sequence[Option]]) -> None:
        """Extend each unfinished text by one token. `options` holds the best next tokens of each."""
        plan = self.plan
        for guess, text in enumerate(self.guesses):
            if not plan.has_ended(text.ids, plan.guess_limit):
                tokens, scores, _ = zip(*options[text.ids][:GUESS_CHOICES], strict=True)
                chosen = plan.guessing.choose(self.row, guess, text.ids, tokens, scores)
                self.guesses[guess] = text.extended(*options[text.ids][chosen])
        longer = [text.extended(*option) for text in self.beams for option in options[text.ids][: plan.width + 1]]
        longer.sort(key=lambda text: -text.ruled_log_probability)
        ended = [text for text in longer[: plan.width] if plan.has_ended(text.ids, plan.limit)]
        self.finished = sorted(self.finished + ended, key=lambda text: -self._merit(text))[: plan.width]
        self.beams = [text for text in longer if not plan.has_ended(text.ids, plan.limit)][: plan.width]
        is_full = self.beams and len(self.finished) == plan.width
        if is_full and (plan.stops_early or self._merit(self.beams[0]) <= self._merit(self.finished[-1])):
            self.beams = []

    def results(self) -> list[tuple[Tokens, float]]:
        """Return the tokens and the likelihood of each text: the finished beams, best first, and then the guesses."""
        beams = [(text.ids, text.likelihood(self.plan.length_penalty)) for text in self.finished]
        return beams + [(text.ids, text.likelihood()) for text in self.guesses]

    def _merit(self, text: Hypothesis) -> float:
        """Return the score by which finished beams are ranked: their ruled log-probability, for their length."""
        return text.ruled_log_probability / (len(text.ids) - 1) ** self.plan.length_penalty


CacheRow = tuple[Writing, Tokens]  # What one row of the model's cache has read, and the token that it reads next


@torch.no_grad()
def decode(model: PreTrainedModel, task: str, batches: Iterable[tuple[ModelOutput, Plan]]) -> list[Writing]:
    """Write the beams and guesses of every row of the batches, and return a finished `Writing` for each row.

    The next batch joins once the unfinished texts are down to half as many as the last batch started with. If the
    model's cache cannot grow, it waits until all have ended.
    """
    rows: list[Writing] = []
    paths: list[CacheRow] = []
    cache: GeneratorCache | None = None

    def step(paths: list[CacheRow], cache: GeneratorCache | None) -> tuple[list[CacheRow], GeneratorCache]:
        """Extend every path by one token, and return the paths that go on and their cache.

        `encoded` and `plan` are those of the latest batch. With a cache, the model does not read `encoded`, so
        the paths may come from several batches.
        """
        tokens = torch.tensor([ids[-1:] for _, ids in paths], device=model.device)
        output = model(encoder_outputs=encoded, decoder_input_ids=tokens, cache=cache, task=task, use_cache=True)
        # A beam needs one choice more than there are beams, since one of its choices may end it.
        choices = max(GUESS_CHOICES * bool(plan.guessing.count), plan.width + (plan.width > 1))
        options: dict[Writing, dict[Tokens, list[Option]]] = {}
        for (writing, ids), path_options in zip(paths, _options(paths, output.logits[:, -1], choices), strict=True):
            options.setdefault(writing, {})[ids] = path_options
        if steering := plan.guessing.steering:
            steering.embed(
                token
                for writing, of_text in options.items()
                for guess in writing.guesses
                for token, *_ in of_text.get(guess.ids, ())
            )
        for writing, writing_options in options.items():
            writing.advance(writing_options)
        following = dict.fromkeys((writing, ids) for writing in options for ids in writing.unfinished())
        return _reorder_cache(list(following), paths, output.cache), output.cache

    def is_busy(texts: int) -> bool:
        return sum(len(writing.unfinished()) for writing in {writing for writing, _ in paths}) > texts / 2

    for encoded, plan in batches:
        new = [Writing(plan, row) for row in range(len(encoded[0]))]
        rows += new
        begun, new_cache = step([(writing, (plan.start_id,)) for writing in new], None)
        if paths and begun and cache:
            cache.extend(new_cache)
        elif begun:
            cache = new_cache
        paths += begun
        while paths and cache and (not cache.can_grow or is_busy(len(new) * (plan.width + plan.guessing.count))):
            paths, cache = step(paths, cache)
    while paths:
        paths, cache = step(paths, cache)
    return rows


def _options(paths: Sequence[CacheRow], logits: Tensor, count: int) -> Iterator[list[Option]]:
    """Yield the `count` likeliest next tokens that the rules allow each path.

    Where the rules allow none, one banned token stands in.
    """
    for first in range(0, len(paths), LOGIT_ROWS_AT_ONCE):
        chunk, raw = paths[first : first + LOGIT_ROWS_AT_ONCE], logits[first : first + LOGIT_ROWS_AT_ONCE].float()
        scores = raw.log_softmax(1)
        shift = scores[:, :1] - raw[:, :1]  # Adding this to a logit gives its log-probability before the rules.
        apply_rules(scores, [(writing.plan.rules, writing.row, ids) for writing, ids in chunk])
        best, tokens = scores.max(1, keepdim=True) if count == 1 else scores.topk(min(count, scores.shape[1]))
        for columns in zip(tokens.tolist(), best.tolist(), (raw.gather(1, tokens) + shift).tolist(), strict=True):
            options = list(zip(*columns, strict=True))
            yield [option for option in options if option[1] > -math.inf] or options[:1]


def _reorder_cache(paths: list[CacheRow], earlier: Sequence[CacheRow], cache: GeneratorCache) -> list[CacheRow]:
    """Give each path its parent's row of the cache, and return the paths in the cache's new order.

    One child of each parent stays in that parent's row where it can, so that few rows have to move.
    """
    places = {path: place for place, path in enumerate(earlier)}
    parents = {(writing, ids): places[writing, ids[:-1]] for writing, ids in paths}
    heirs = {parent: path for path, parent in parents.items() if parent < len(paths)}
    moving = [path for path, parent in parents.items() if heirs.get(parent) != path]
    order = [heirs.get(place) or moving.pop() for place in range(len(paths))]
    if order and (len(heirs) < len(order) or len(order) < len(earlier)):
        cache.select(torch.tensor([parents[path] for path in order]))
    return order
