"""The test and validation texts that training keeps clear of."""

from semgen_hf.data.entry import Entry, text_key
from semgen_hf.modeling.inflections import tokens_of


class HeldOut:
    """Many WordNet examples are excerpts of SemCor, so excerpts count too."""

    OPENING = 4  # A shorter example is a common phrase, and counts only as a whole sentence.

    def __init__(self) -> None:
        self._definitions: set[str] = set()
        self._by_opening: dict[tuple[str, ...], list[list[str]]] = {}

    def add_definition(self, definition: str) -> None:
        self._definitions.add(_gloss_key(definition))

    def has_definition(self, definition: str) -> bool:
        return _gloss_key(definition) in self._definitions

    def add_sentence(self, sentence: str) -> None:
        tokens = tokens_of(sentence)
        self._by_opening.setdefault(tuple(tokens[: self.OPENING]), []).append(tokens)

    def has(self, entry: Entry) -> bool:
        """Whether the entry has a held-out definition or sentence."""
        sentences = filter(None, (entry.context, entry.usage))
        return self.has_definition(entry.definition or "") or any(map(self.is_in, sentences))

    def is_in(self, sentence: str) -> bool:
        tokens = tokens_of(sentence)
        return any(
            tokens[start : start + len(held)] == held
            for start in range(max(1, len(tokens) - self.OPENING + 1))
            for held in self._by_opening.get(tuple(tokens[start : start + self.OPENING]), ())
        )


def _gloss_key(definition: str) -> str:
    """Dictionaries differ on whether a verb's definition opens with "to"."""
    return text_key(definition).removeprefix("to ")
