"""From words, contexts and vectors to a generator's tensors. The processor owns all frozen knowledge."""

import os
import string
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.types import Device
from transformers import BatchFeature, PreTrainedTokenizerFast, ProcessorMixin
from transformers.utils import cached_file

from .carried_encoder import CarriedEncoder
from .columns import TextColumn, as_columns, check_other_columns, pad
from .configuration_generator import IGNORED, LABEL_NAMES
from .contextual_encoder import ContextualEncoder
from .encoder_loading import is_sense_encoder, load_encoder
from .inflections import ENGLISH, Inflections
from .portable import Settings, check_files, hub_arguments
from .processor_files import INFLECTIONS_NAME, PROCESSOR_FILES, read_json, save_inflections
from .queries import NotEnglishWarning, Query, Vector, checked_vector, find_target, locate
from .word_table import WORD_TABLE_NAME, WordTable

HEADWORD_TOKEN = "<headword>"
CARRIED_ENCODER_NAME = "sense_encoder"

Tokens = Sequence | np.ndarray | Tensor


class SemGenProcessor(ProcessorMixin):
    """The processor that turns words, contexts and vectors into a generator's inputs, and holds all that is frozen.

    Args:
        tokenizer: The tokenizer of contexts, definitions and usages.
        word_table: The word vectors.
        inflections: Each lemma's forms. By default only regular English ones are found. They also say the
            model's language.
        contextual_model, contextual_revision: The frozen encoder: a Hub id, a folder, or a folder with ELMo. A sense
            encoder is saved with the processor, and any other by its name.
        context_window: The characters of context that are kept on either side of the target.
        headword_marker: As in the model's config.

    Example:
        >>> processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
        >>> processor(word=["mouse", "owl"], context=["Two mice ate it.", None])["word_embeds"].shape
        torch.Size([2, 300])
    """

    model_input_names = ["input_ids", "attention_mask", "word_embeds", "char_ids", "contextual_embeds"]
    _settings: tuple[str, ...] = ("context_window", "headword_marker")

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        word_table: WordTable,
        inflections: Inflections | None = None,
        contextual_model: str | ContextualEncoder | None = None,
        contextual_revision: str | None = None,
        context_window: int = 150,
        headword_marker: str = "before_word",
    ) -> None:
        super().__init__(tokenizer)
        self.word_table = word_table
        self.inflections = inflections or Inflections()
        if isinstance(contextual_model, str):
            contextual_model = load_encoder(contextual_model, contextual_revision) if contextual_model else None
        self.contextual_encoder = contextual_model
        self.context_window, self.headword_marker = context_window, headword_marker

    @property
    def language(self) -> str:
        """Return the code of the language that the model reads."""
        return self.inflections.language

    def __call__(
        self,
        word: TextColumn = None,
        context: TextColumn = None,
        span: Sequence[int] | Sequence[Sequence[int] | None] | None = None,
        vector: Vector | Sequence[Vector | None] | None = None,
        definition: TextColumn = None,
        usage: TextColumn = None,
        return_tensors: str | None = "pt",
        **other_columns: Any,
    ) -> BatchFeature:
        """Process one row, or lists with one item for each row, in which None is a missing item.

        Args:
            word: The headword.
            context: A sentence that shows its sense.
            span: The target's (start, end) in the context. By default it is searched for.
            vector: A vector in place of the word's own.
            definition, usage: The texts to train on, which become `labels` and `usage_labels`.
            return_tensors: "pt".
            **other_columns: A dataset's other columns, which are ignored.

        Returns:
            The arguments of the model's `forward` and `generate()`.
        """
        if return_tensors not in ("pt", None):
            raise ValueError(f"return_tensors={return_tensors!r} is not supported. Use 'pt'.")
        given = {"word": word, "context": context, "span": span, "vector": vector}
        check_other_columns(other_columns, **given, definition=definition, usage=usage)
        columns = as_columns(**given, definition=definition, usage=usage)
        rows = zip(*(columns[name] for name in ("word", "context", "span", "vector")), strict=True)
        queries = [self.query(*row) for row in rows]
        inputs = self.encode(queries) | self.encode_headwords(queries)
        if self.contextual_encoder and "contextual_embeds" in self.model_input_names:
            # Bare vectors get an empty tensor, since all batches of a dataset's map must have the same columns.
            inputs.setdefault("contextual_embeds", torch.zeros(len(queries), 1, 0))
        for task, texts in (("definition", definition), ("usage", usage)):
            if texts is not None:
                inputs[LABEL_NAMES[task]] = self.encode_labels(task, columns[task], queries)
        return BatchFeature(inputs)

    def query(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        """Check one row's `word`, `context`, `span` and `vector`, and return its query with the target located."""
        values = None if vector is None else checked_vector(vector, self.word_table.size)
        if values is not None:
            self.word_table.check_length(values)
        if values is not None and word is None and span is None:
            if context:
                raise ValueError("The context has no target. Give the word or its span with the vector.")
            return Query(vector=values)
        query = locate(word, context, span, self.inflections, self.context_window)
        if self.language == ENGLISH and self.word_table.is_foreign(query.context):
            message = (
                f"This model reads English, and {query.context[:40]!r} seems not to be. Its answers may mean nothing."
            )
            warnings.warn(message, NotEnglishWarning, stacklevel=2)
        return replace(query, vector=values)

    def encode(
        self, queries: Sequence[Query], contextual_embeds: Tensor | None = None, device: Device = "cpu"
    ) -> dict[str, Tensor]:
        """Return the encoder's inputs for `queries`. `contextual_embeds` are computed on `device` unless given."""
        input_ids = pad(self.tokenize([query.context for query in queries]), IGNORED)
        inputs = {
            "input_ids": input_ids.masked_fill(input_ids == IGNORED, self.tokenizer.pad_token_id),
            "attention_mask": input_ids.ne(IGNORED).long(),
            "word_embeds": self.word_vectors(queries),
            "char_ids": pad([query.char_ids for query in queries], 0),
        }
        return inputs | self._contextual(queries, contextual_embeds, device)

    def _contextual(self, queries: Sequence[Query], given: Tensor | None, device: Device) -> dict[str, Tensor]:
        """Return `contextual_embeds` as a dict of inputs, which is empty if none are given or can be computed."""
        contexts = [query.context for query in queries]
        if given is None and self.contextual_encoder and any(contexts):
            given = self.contextual_encoder(contexts, [query.span for query in queries], device)
        return {} if given is None else {"contextual_embeds": given}

    def word_vectors(self, queries: Sequence[Query]) -> Tensor:
        """Return a vector for each of `queries`: the one that it was given, or else its word's."""
        return torch.stack([self.word_table.vector(q.word) if q.vector is None else q.vector for q in queries])

    def encode_headwords(self, queries: Sequence[Query], with_lemmas: bool = False) -> dict[str, Tensor]:
        """Return what the constraints of `generate()` need: the forms of `queries`, and the tokens that end a word.

        `with_lemmas` adds the forms of an inflected word's lemma, which a definition must avoid too.
        """
        words = ([query.word, self.inflections.headword(query.word)][: 1 + with_lemmas] for query in queries)
        forms = [[form for word in dict.fromkeys(row) if word for form in self._spellings(word)] for row in words]
        forms = [[*row, *query.avoided] for row, query in zip(forms, queries, strict=True)]
        width = max(1, *map(len, forms))
        ids = self.tokenize([form for row in forms for form in row + [""] * (width - len(row))])
        unknown = self.tokenizer.unk_token_id
        for query, word_ids in zip(queries, ids[::width], strict=True):
            if unknown in word_ids:
                warnings.warn(f"This word-level vocabulary cannot write {query.word!r}.", stacklevel=2)
        ids = [[] if unknown in form else form for form in ids]
        return {
            "headword_ids": pad(ids, IGNORED).unflatten(0, (len(queries), width)),
            "boundary_mask": self.boundary_mask.expand(len(queries), -1),
        }

    def _spellings(self, word: str) -> list[str]:
        forms = self.inflections.forms(word)
        if self.language == ENGLISH:
            return forms
        # Another language's tokenizer keeps the case, and a German noun must keep its capital.
        capitalised = [word, *(form[0].upper() + form[1:] for form in forms)]
        return list(dict.fromkeys(capitalised if word[0].isupper() else [*forms, *capitalised]))

    def encode_labels(self, task: str, texts: Sequence[str | None], queries: Sequence[Query]) -> Tensor:
        """Return the labels of `texts` for `task`. A usage gets a marker before its word, which `queries` gives."""
        is_marked = task == "usage" and self.headword_marker != "none"
        halves = []
        for text, query in zip(texts, queries, strict=True):
            text = text or ""
            span = find_target(query.word, text, self.inflections) if is_marked and query.word else None
            halves += [text[: span[0]], text[span[0] :]] if span else [text, ""]
        ids, marker = self.tokenize(halves), self.tokenizer.convert_tokens_to_ids(HEADWORD_TOKEN)
        rows = [[*start, marker, *rest] if rest else start for start, rest in zip(ids[::2], ids[1::2], strict=True)]
        return pad([[*row, self.tokenizer.eos_token_id] if row else [] for row in rows], IGNORED)

    def decode(self, token_ids: Tokens, **options: Any) -> Any:
        """Return the text of `token_ids`, with an "a" or "an" before the headword corrected to suit it.

        A model writes the article before the headword's marker, and so before it has chosen the word.
        """
        ids = token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids
        if not isinstance(ids, Sequence):
            return self.tokenizer.decode(ids, **options)
        if ids and not isinstance(ids[0], int):
            return self.batch_decode(ids, **options)
        ids = [token for token in ids if token != IGNORED]
        text, marker = self.tokenizer.decode(ids, **options), self.tokenizer.convert_tokens_to_ids(HEADWORD_TOKEN)
        if marker not in ids:
            return text
        before = self.tokenizer.decode(ids[: ids.index(marker)], **options)
        word = self.tokenizer.decode(ids[ids.index(marker) :], skip_special_tokens=True)
        return self.inflections.with_article_for(word, before) + text[len(before) :]

    def batch_decode(self, sequences: Tokens, **options: Any) -> list[str]:
        return [self.decode(ids, **options) for ids in sequences]

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Return the token ids of `texts`, in which a user's "</s>" is text like any other."""
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]

    @cached_property
    def boundary_mask(self) -> Tensor:
        """Return a mask of the tokens that may follow a whole word: a new word, punctuation or the end."""
        pieces = self.tokenizer.convert_ids_to_tokens(list(range(len(self.tokenizer))))
        openers = set("\u0120\u2581" + string.punctuation) - {"_"}  # Byte-level BPE's and SentencePiece's spaces
        mask = torch.tensor([piece[0] in openers for piece in pieces])
        mask[self.tokenizer.all_special_ids] = False
        mask[self.tokenizer.eos_token_id] = True
        return mask

    def to_dict(self) -> Settings:
        # The stock method would copy the whole word table and write it as JSON.
        encoder = self.contextual_encoder
        if isinstance(encoder, CarriedEncoder):
            source: Settings = {"contextual_folder": CARRIED_ENCODER_NAME}
        else:
            source = {"contextual_model": encoder and encoder.name, "contextual_revision": encoder and encoder.revision}
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": f"{type(self).__module__.rpartition('.')[2]}.{type(self).__name__}"},
            **source,
            "language": self.language,
            **{name: getattr(self, name) for name in self._settings},
        }

    def save_pretrained(self, save_directory: str | os.PathLike, *args: Any, **kwargs: Any) -> list[str]:
        folder = Path(save_directory)
        save_inflections(self.inflections, folder)
        self.word_table.save(folder / WORD_TABLE_NAME)
        if isinstance(self.contextual_encoder, CarriedEncoder):
            self.contextual_encoder.save(folder / CARRIED_ENCODER_NAME)
        return super().save_pretrained(str(folder), *args, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, **kwargs: Any) -> Self:
        """Load a processor. `contextual_model=FOLDER` uses a local copy of the encoder."""
        source, hub = str(pretrained_model_name_or_path), hub_arguments(kwargs)
        check_files(source, PROCESSOR_FILES, hub.get("subfolder", ""))
        hub["force_download"] = kwargs.get("force_download", False)
        saved = read_json(source, "processor_config.json", hub)
        given = kwargs.get("contextual_model")
        if "contextual_folder" in saved and given and isinstance(given, str) and not is_sense_encoder(given):
            # Callers give a copy in order to work offline. The model would read its embeddings as noise.
            warnings.warn(f"{source} carries its own sense encoder, so {given!r} is not used.", stacklevel=2)
            del kwargs["contextual_model"]
        if "contextual_model" in kwargs:
            saved["contextual_revision"] = None
        elif "contextual_folder" in saved:
            subfolder = PurePosixPath(hub.get("subfolder", ""), saved["contextual_folder"])
            saved["contextual_model"] = CarriedEncoder(source, hub | {"subfolder": str(subfolder)})
        names = ("contextual_model", "contextual_revision", *cls._settings)
        return cls(
            PreTrainedTokenizerFast.from_pretrained(source, **hub),
            WordTable.load(cached_file(source, WORD_TABLE_NAME, **hub)),
            Inflections(read_json(source, INFLECTIONS_NAME, hub), saved.get("language", ENGLISH)),
            **{name: value for name, value in (saved | kwargs).items() if name in names},
        )


SemGenProcessor.register_for_auto_class()
