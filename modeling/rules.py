"""The rules that a generated text must follow. Both `generate()` and the batched decoder apply these."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from .configuration_generator import IGNORED, GeneratorConfig, misfit
from .portable import Settings

DEFAULT_MAX_LENGTH = 20  # The default of Transformers

Tokens = tuple[int, ...]


class Rules:
    """The rules for the rows of one batch, given the processor's `inputs` and the `settings` of `generate()`.

    A definition avoids its headword's forms, and a usage contains one. With `no_repeat_ngram_size`, no text repeats
    itself, and with `encoder_no_repeat_ngram_size` none copies its context.
    """

    def __init__(
        self,
        config: GeneratorConfig,
        task: str,
        inputs: Mapping[str, Tensor],
        settings: Settings,
        prompt_length: int = 1,
    ) -> None:
        self.eos_id, self.prompt_length = config.eos_token_id, prompt_length
        self.max_new_tokens = max_new_tokens(settings, prompt_length)
        self.min_new_tokens = settings.get("min_new_tokens") or 0
        self.ngram_size = settings.get("no_repeat_ngram_size")
        self.bans: list[list[set[Tokens]]] = []  # Each ban lists, for every row, the forbidden runs of tokens.
        self.requirement: HeadwordRequirement | None = None

        if (size := settings.get("encoder_no_repeat_ngram_size")) and "input_ids" in inputs:
            self.bans.append(_context_ngrams(inputs["input_ids"], inputs["attention_mask"].bool(), size))
        boundary_mask = inputs.get("boundary_mask")
        if boundary_mask is not None and boundary_mask.shape[1] > config.vocab_size:
            raise misfit("vocab_size", config.vocab_size, boundary_mask.shape[1])
        if not settings.get("constrain", True) or "headword_ids" not in inputs:
            return
        if task == "definition":
            self.bans.append(_as_sets(inputs["headword_ids"]))
        elif boundary_mask is None:
            raise ValueError("headword_ids came without boundary_mask. Pass all of the processor's output.")
        else:
            forms = _as_sets(inputs["headword_ids"])
            self.requirement = HeadwordRequirement(config, forms, boundary_mask[0], self.max_new_tokens)

    @property
    def rows(self) -> int:
        """Return the number of rows in the batch, or 1 if the rules are the same for all."""
        return len(self.requirement.forms) if self.requirement else len(self.bans[0]) if self.bans else 1

    def banned(self, row: int, text: Tokens) -> list[int]:
        """Return the tokens that may not follow `text`."""
        tokens = [token for ban in self.bans for token in _completions(text, ban[row])]
        if size := self.ngram_size:
            tokens += _completions(text, (text[start : start + size] for start in range(len(text) - size + 1)))
            tokens += text[-2:]  # "Very very" and "firm or firm" repeat no n-gram, and are loops all the same.
        is_too_short = len(text) - self.prompt_length < self.min_new_tokens
        return tokens + [self.eos_id] * is_too_short


def apply_rules(scores: Tensor, texts: Sequence[tuple[Rules, int, Tokens]]) -> None:
    """Change the next tokens' scores in place. Each text so far comes with its batch's rules and its row there."""
    banned = [(place, token) for place, (rules, row, text) in enumerate(texts) for token in rules.banned(row, text)]
    scores[[place for place, _ in banned], [token for _, token in banned]] = -torch.inf
    for place, (rules, row, text) in enumerate(texts):
        if rules.requirement:
            room = rules.prompt_length + rules.max_new_tokens - len(text)
            rules.requirement.apply(scores[place], row, text, room)


def max_new_tokens(settings: Settings, prompt_length: int = 1) -> int:
    """Return how many tokens stock generation is sure to allow."""
    return settings.get("max_new_tokens") or (settings.get("max_length") or DEFAULT_MAX_LENGTH) - prompt_length


class HeadwordRequirement:
    """The rule that makes a usage contain one of its row's forms, as a whole word.

    Training usages have a marker token before the headword, so the model itself says where the word goes, even a word
    that it cannot spell. After the marker it chooses among the forms. A text may not end without the marker, which is
    forced when only just enough room is left. For a model that was trained without a marker, the first token of a form
    stands in for it.
    """

    def __init__(self, config: GeneratorConfig, forms: list[set[Tokens]], boundaries: Tensor, room: int) -> None:
        self.marker = () if config.headword_marker == "none" else (config.headword_token_id,)
        self.forms = [{self.marker + form for form in row_forms} for row_forms in forms]
        self.boundaries = F.pad(boundaries, (0, config.vocab_size - len(boundaries)))
        self.eos_id = config.eos_token_id
        needed = max(min(map(len, row_forms), default=0) for row_forms in self.forms)
        if needed > room:
            raise ValueError(
                f"The headword needs {needed} tokens, and a text may have {room}. Give a shorter word. "
                "In Python, you can raise max_new_tokens."
            )

    def apply(self, scores: Tensor, row: int, text: Tokens, room: int) -> None:
        """Change the scores of one text's next token in place. `room` is how many more tokens the text may have."""
        forms = self.forms[row]
        openers = {form[0] for form in forms}
        start = next((place for place, token in enumerate(text) if token in openers), None)
        if start is not None:
            self._spell(scores, text[start:], forms, room)
        elif forms:
            self._open(scores, forms, room)

    def _open(self, scores: Tensor, forms: set[Tokens], room: int) -> None:
        """Keep a text that has not begun its headword from ending, and force the word when the room runs out."""
        openers = sorted({form[0] for form in forms if len(form) <= room})
        too_long = [form[0] for form in forms if form[0] not in openers]
        if room <= min(map(len, forms)):
            _restrict(scores, openers)
            return
        # The probability of stopping, or of writing the word unmarked, goes to the tokens that open the word.
        instead = [self.eos_id, *too_long, *(form[1] for form in forms if self.marker and len(form) == 2)]
        scores[openers] = scores[openers + instead].logsumexp(0) + scores[openers].clamp(min=-1e4).log_softmax(0)
        scores[instead] = -torch.inf

    def _spell(self, scores: Tensor, written: Tokens, forms: set[Tokens], room: int) -> None:
        """Allow only the tokens that continue a form, or that end the word once a form is whole.

        `written` is the text from the headword's first token on. After the word, only a second marker is banned.
        """
        done = len(written)
        following = [form[done] for form in forms if form[:done] == written and done < len(form) <= done + room]
        scores[list(self.marker)] = -torch.inf
        if written in forms:
            _restrict(scores, following, also=self.boundaries)
        elif following:
            _restrict(scores, following)


def _restrict(scores: Tensor, tokens: list[int], also: Tensor | None = None) -> None:
    """Give all the probability to `tokens` and those in the mask `also`, in place.

    The scores are normalised again, so that beam search does not put off a rare word.
    """
    allowed = torch.zeros_like(scores, dtype=torch.bool) if also is None else also.clone()
    allowed[tokens] = True
    # The floor lets the word through where another rule, such as no_repeat_ngram_size, has banned it.
    scores.copy_(scores.clamp(min=-1e4).masked_fill(~allowed, -torch.inf).log_softmax(0))


def _completions(text: Tokens, runs: Iterable[Tokens]) -> list[int]:
    """Return the tokens with which `text` would end in one of the runs."""
    return [run[-1] for run in runs if text[len(text) - len(run) + 1 :] == run[:-1]]


def _as_sets(runs: Tensor) -> list[set[Tokens]]:
    """Return each row's runs of tokens, from a tensor of (rows, runs, length) that is padded with negative numbers."""
    return [{tuple(token for token in run if token >= 0) for run in row} - {()} for row in runs.tolist()]


def _context_ngrams(ids: Tensor, is_real: Tensor, size: int) -> list[set[Tokens]]:
    """Return each row's runs of `size` tokens, without those that reach into the padding."""
    ngrams = F.pad(ids.masked_fill(~is_real, IGNORED), (0, size), value=IGNORED).unfold(1, size, 1)
    return _as_sets(ngrams.masked_fill(ngrams.eq(IGNORED).any(2, keepdim=True), IGNORED))
