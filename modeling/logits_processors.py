"""Rules of decoding: no stutter, and a row's own headword banned in a definition or required in a usage."""

import torch
from torch import Tensor
from transformers import LogitsProcessor

Form = tuple[int, ...]


class NoStutterLogitsProcessor(LogitsProcessor):
    """Bans the last two tokens: "very very" and "firm or firm" repeat no n-gram, and are loops all the same."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        return scores.scatter(1, input_ids[:, -2:], -torch.inf)


class HeadwordLogitsProcessor(LogitsProcessor):
    """`headword_ids` is (batch, forms, length), padded with negative numbers. A row may have no form."""

    def __init__(self, headword_ids: Tensor) -> None:
        self.forms: list[set[Form]] = [
            {tuple(token for token in form if token >= 0) for form in row} - {()} for row in headword_ids.tolist()
        ]

    def rows(self, input_ids: Tensor) -> list[tuple[int, Form, set[Form]]]:
        """The index, tokens and forms of each sequence. Beams and samples repeat their row in place."""
        repeats = len(input_ids) // len(self.forms)
        return [(i, tuple(ids), self.forms[i // repeats]) for i, ids in enumerate(input_ids.tolist())]


class BanHeadwordLogitsProcessor(HeadwordLogitsProcessor):
    """Keeps a definition from being circular, by refusing the last token of each form."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        banned = [
            (row, form[-1])
            for row, ids, forms in self.rows(input_ids)
            for form in forms
            if ids[len(ids) - len(form) + 1 :] == form[:-1]
        ]
        scores = scores.clone()
        scores[[row for row, _ in banned], [token for _, token in banned]] = -torch.inf
        return scores


class RequireHeadwordLogitsProcessor(HeadwordLogitsProcessor):
    """Makes a usage contain one of the forms, as a whole word.

    Training usages have a marker token before the headword, so the model itself says where the word
    goes, even a word that it cannot spell. After the marker it chooses among the forms. A text may not
    end without the marker, which is forced when only just enough room is left. For a model that was
    trained without a marker, the first token of a form stands in for it.
    """

    def __init__(
        self, headword_ids: Tensor, boundary_mask: Tensor, marker_id: int | None, eos_id: int, max_new_tokens: int
    ) -> None:
        super().__init__(headword_ids)
        self.marker = () if marker_id is None else (marker_id,)
        self.forms = [{self.marker + form for form in forms} for forms in self.forms]
        self.boundary_mask, self.eos_id, self.max_new_tokens = boundary_mask, eos_id, max_new_tokens
        self.prompt_length: int | None = None
        needed = max(min(map(len, forms), default=0) for forms in self.forms)
        if needed > max_new_tokens:
            raise ValueError(f"The headword needs {needed} tokens and max_new_tokens is {max_new_tokens}. Raise it.")

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self.prompt_length = self.prompt_length or input_ids.shape[1]
        room = self.prompt_length + self.max_new_tokens - input_ids.shape[1]
        scores = scores.clone()
        for row, ids, forms in self.rows(input_ids):
            openers = {form[0] for form in forms}
            start = next((place for place, token in enumerate(ids) if token in openers), None)
            if start is not None:
                self._spell(scores[row], ids[start:], forms, room)
            elif forms:
                self._open(scores[row], forms, room)
        return scores

    def _open(self, scores: Tensor, forms: set[Form], room: int) -> None:
        openers = sorted({form[0] for form in forms if len(form) <= room})
        too_long = [form[0] for form in forms if form[0] not in openers]
        if room <= min(map(len, forms)):
            _restrict(scores, openers)
            return
        # A wish to stop, or to write the word unmarked, becomes a wish to open it.
        instead = [self.eos_id, *too_long, *(form[1] for form in forms if self.marker and len(form) == 2)]
        scores[openers] = scores[openers + instead].logsumexp(0) + scores[openers].clamp(min=-1e4).log_softmax(0)
        scores[instead] = -torch.inf

    def _spell(self, scores: Tensor, written: Form, forms: set[Form], room: int) -> None:
        done = len(written)
        following = [form[done] for form in forms if form[:done] == written and done < len(form) <= done + room]
        scores[list(self.marker)] = -torch.inf
        if written in forms:
            _restrict(scores, following, also=self.boundary_mask)
        elif following:
            _restrict(scores, following)


def _restrict(scores: Tensor, tokens: list[int], also: Tensor | None = None) -> None:
    """Share all probability among some tokens, so that beam search does not put off a rare word."""
    allowed = torch.zeros_like(scores, dtype=torch.bool) if also is None else also.clone()
    allowed[tokens] = True
    # The floor lets the word through where another rule, such as no_repeat_ngram_size, has banned it.
    scores.copy_(scores.clamp(min=-1e4).masked_fill(~allowed, -torch.inf).log_softmax(0))
