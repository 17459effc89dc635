"""From a word in its sentence and a few of its senses, to the judge's multiple-choice question."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Required, TypedDict

import torch
from transformers import BatchFeature, PreTrainedTokenizerFast, ProcessorMixin

from .inflections import Span
from .portable import Settings
from .queries import within_window

MAX_SENSES = len(ascii_uppercase) - 1  # "None of these" takes a letter too.
MAX_LABELS = MAX_SYNONYMS = 3
CONTEXT_WINDOW, DEFINITION_WORDS = 150, 20
# These labels are frequent, and hardly tell one sense from another.
_IDLE_LABELS = {"countable", "uncountable", "comparable", "not comparable", "not-comparable", "usually", "chiefly"}


class CandidateSense(TypedDict, total=False):
    """What the judge is shown of a sense. `synonyms` are other words than the one that is asked about."""

    definition: Required[str]
    pos: str | None
    labels: Sequence[str]
    synonyms: Sequence[str]


class JudgeProcessor(ProcessorMixin):
    """The processor that writes and tokenizes the judge's questions.

    Args:
        tokenizer: The backbone's fast tokenizer.
        context_window: The characters of context that are kept on either side of the word.
        definition_words: The words of each definition that are kept.

    Example:
        >>> processor = AutoProcessor.from_pretrained(checkpoint("judge"))
        >>> print(processor.question("Two mice ran.", (4, 8), [{"definition": "a small rodent", "pos": "noun"}])[0])
        Two *mice* ran.
        What does "mice" mean here?
        A: (noun) a small rodent
        B: none of these
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        context_window: int = CONTEXT_WINDOW,
        definition_words: int = DEFINITION_WORDS,
    ) -> None:
        super().__init__(tokenizer)
        self.context_window, self.definition_words = context_window, definition_words

    def __call__(
        self, context: Sequence[str], span: Sequence[Sequence[int]], senses: Sequence[Sequence[CandidateSense]]
    ) -> BatchFeature:
        """Write and tokenize a batch of questions. Each argument has one item for each question.

        Args:
            context, span: A sentence, and where the word stands in it.
            senses: The senses to choose from.

        Returns:
            The arguments of the model's `forward`.
        """
        questions = [self.question(*row) for row in zip(context, span, senses, strict=True)]
        options = {"padding": True, "padding_side": "right", "split_special_tokens": True, "return_tensors": "pt"}
        tokens = self.tokenizer([text for text, _ in questions], **options, return_offsets_mapping=True)
        answer_ids = torch.full_like(tokens["input_ids"], -1)
        for row, token_ends, (_, answers) in zip(answer_ids, tokens["offset_mapping"][..., 1], questions, strict=True):
            for number, (start, end) in enumerate(answers):
                row[(token_ends > start) & (token_ends <= end)] = number
        inputs = {name: tokens[name] for name in ("input_ids", "attention_mask")}
        return BatchFeature(inputs | {"answer_ids": answer_ids})

    def question(self, context: str, span: Sequence[int], senses: Sequence[CandidateSense]) -> tuple[str, list[Span]]:
        """Return the question on `senses` for the `span` of `context`, and each answer's span, with "none" first."""
        return write_question(context, span, senses, self.context_window, self.definition_words)

    def to_dict(self) -> Settings:
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": "processing_judge.JudgeProcessor"},
            "context_window": self.context_window,
            "definition_words": self.definition_words,
        }


def write_question(
    context: str,
    span: Sequence[int],
    senses: Sequence[CandidateSense],
    context_window: int = CONTEXT_WINDOW,
    definition_words: int = DEFINITION_WORDS,
) -> tuple[str, list[Span]]:
    """Return what `JudgeProcessor.question` does. A chat model is asked the same."""
    if not 1 <= len(senses) <= MAX_SENSES:
        raise ValueError(f"A question has {len(senses)} senses. Give from 1 to {MAX_SENSES}.")
    start, end = span
    word = context[start:end]
    sentence = within_window(word, context[:start], f"*{word}*", context[end:], context_window).context
    text, answer_spans = f'{sentence}\nWhat does "{word}" mean here?', []
    answers = [*(_answer(sense, definition_words) for sense in senses), "none of these"]
    for letter, answer in zip(ascii_uppercase, answers, strict=False):
        line = f"{letter}: {answer}"
        answer_spans.append((len(text) + 1, len(text) + 1 + len(line)))
        text += f"\n{line}"
    return text, [answer_spans[-1], *answer_spans[:-1]]


def _answer(sense: CandidateSense, definition_words: int) -> str:
    """Return a sense as the question shows it: "(part of speech, labels) definition; synonyms"."""
    labels = [label for label in sense.get("labels", ()) if label not in _IDLE_LABELS][:MAX_LABELS]
    notes = ", ".join(filter(None, [sense.get("pos"), *labels]))
    definition = " ".join(sense["definition"].split()[:definition_words])
    meaning = "; ".join(filter(None, [definition, ", ".join(sense.get("synonyms", ())[:MAX_SYNONYMS])]))
    return f"({notes}) {meaning}" if notes else meaning


JudgeProcessor.register_for_auto_class()
