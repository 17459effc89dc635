"""How a guess chooses its next token: with fixed noise, or steered towards the target's meaning.

Consensus prefers a definition that lies near the target in its context. A guess that is drawn at random is seldom
nearer than the greedy text, so many are needed. One that favours the tokens which lie near the target often is.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import torch
from torch import Tensor
from transformers import LogitsProcessor, PreTrainedModel, ProcessorMixin

from .rules import Tokens

GUESS_LENGTHS = {"definition": 20, "usage": math.inf}  # A usage may need all its room for the headword.
GUESS_TEMPERATURE = 0.7
GUESS_CHOICES = 10
# These two were chosen on Oxford's training rows, and on WordNet's validation rows that the docs do not report.
PULL = 6.0  # What a cosine of 1 with the target adds to a token's log-probability
END_COST = 0.7  # The telling words come early, so a steered text would end too soon.


class Steering:
    """The pull of a target on a generator's tokens. Each token is embedded when it is first a choice."""

    def __init__(self, model: PreTrainedModel, processor: ProcessorMixin) -> None:
        if processor.contextual_encoder is None:
            raise ValueError("steer needs a model with a contextual encoder, and this one has none. Leave it out.")
        self.model, self.encoder, self.tokenizer = model, processor.contextual_encoder, processor.tokenizer
        self._embeds: dict[int, Tensor] = {}

    def embed(self, tokens: Iterable[int]) -> None:
        """Embed those of the tokens that are new, in one batch. One that is not made of letters gets zeros."""
        if new := sorted({token for token in tokens if token not in self._embeds}):
            pieces = [piece.strip() for piece in self.tokenizer.batch_decode([[token] for token in new])]
            is_word = torch.tensor([piece.isalpha() for piece in pieces])
            embeds = self.encoder.sentences(pieces, self.model.device) * is_word[:, None]
            self._embeds.update(zip(new, embeds, strict=True))

    def pulls(self, target: Tensor, text: Tokens, tokens: Sequence[int]) -> list[float]:
        """Return what is added to the log-probability of each token that may follow `text`."""
        self.embed(tokens)
        cosines = (torch.stack([self._embeds[token] for token in tokens]) @ target).tolist()
        eos = self.model.config.eos_token_id
        return [
            -END_COST if token == eos else PULL * max(0.0, cosine) * (token not in text)
            for token, cosine in zip(tokens, cosines, strict=True)
        ]


class Guessing:
    """The `count` guesses for each row of a batch. With `steering`, they are drawn towards the rows' `targets`."""

    def __init__(self, count: int = 0, steering: Steering | None = None, targets: Sequence[Tensor] = ()) -> None:
        self.count, self.steering, self.targets = count, steering, targets

    def choose(self, row: int, guess: int, text: Tokens, tokens: Sequence[int], scores: Sequence[float]) -> int:
        """Return the place of the token that a guess takes after `text`. `tokens` are the likeliest, best first."""
        noise = guess_noise(len(text), guess)
        if self.steering:
            scores = list(map(float.__add__, scores, self.steering.pulls(self.targets[row], text, tokens)))
            noise = noise if guess else [0.0] * len(noise)
        return max(range(len(tokens)), key=lambda place: scores[place] / GUESS_TEMPERATURE + noise[place])


@lru_cache(maxsize=4096)
def guess_noise(length: int, guess: int) -> list[float]:
    """Return the Gumbel noise with which guess number `guess` picks its next token after `length` tokens.

    The noise is fixed and the same for every row, so a result depends on neither a seed nor the batch.
    """
    uniform = torch.rand(guess + 1, GUESS_CHOICES, generator=torch.Generator().manual_seed(length))[-1]
    return (-(-uniform.log()).log()).tolist()


class GuessLogitsProcessor(LogitsProcessor):
    """A logits processor that makes greedy search write the guesses, given a copy of each row for each."""

    def __init__(self, guessing: Guessing) -> None:
        self.guessing = guessing

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        best, tokens = (columns.tolist() for columns in scores.topk(GUESS_CHOICES))
        chosen = [
            [tokens[at][self.guessing.choose(*divmod(at, self.guessing.count), tuple(text), tokens[at], best[at])]]
            for at, text in enumerate(input_ids.tolist())
        ]
        return scores.scatter(1, torch.tensor(chosen, device=scores.device), 1e4)  # It now outweighs all others.
