"""A concordance from running text: each sentence that shows a form of a word."""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import regex

from semgen_hf.data.documents.epub import is_book_folder
from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.data.documents.reading import SUFFIXES, language_of, placed_paragraphs
from semgen_hf.data.documents.sentences import prose_of, sentences_in
from semgen_hf.data.files import plain_suffix
from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.language.language import Language
from semgen_hf.language.library_forms import LibraryForms
from semgen_hf.modeling.inflections import UNSPACED, Inflections, Span, fold
from semgen_hf.modeling.markup import without_markup

from .periods import YEAR

TEXT_SUFFIXES = ("", ".txt", ".text", ".epub", *SUFFIXES)
SAMPLED = 200  # Paragraphs

Search = Callable[[str], Iterator[Span]]


def find_uses(
    paths: Sequence[str | os.PathLike],
    words: Sequence[str],
    language: Language,
    period_pattern: str | None = None,
) -> list[Row]:
    """Return a row for each use of the `words` in these files and folders.

    A row's period is what `period_pattern`, or its first group, finds in the file's path. By default that is a year.
    """
    patterns = {lemma: _search_for(lemma, language.inflections) for lemma in (_lemma(word, language) for word in words)}
    files, rows = _periods(paths, period_pattern), []
    for file, period in files.items():
        for place, paragraph in placed_paragraphs(file):
            for cells in _uses_in(paragraph, patterns, language):
                rows.append(Row(f"{file}, {place}", cells | {"file": str(file), "period": period}))
    if missing := [word for word in patterns if all(row.cells["word"] != word for row in rows)]:
        message = f"No form of {', '.join(map(repr, missing))} is in the text ({len(files)} files). Check the spelling."
        if not rows:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    return rows


def language_of_files(paths: Sequence[str | os.PathLike], given: str | None) -> str:
    """Return the language that is given, or else the one that the first file declares, or else English."""
    with warnings.catch_warnings(action="ignore"):  # Reading the files for their uses will warn.
        opening = () if given or str(paths[0]) == "-" else islice(placed_paragraphs(_files(Path(paths[0]))[0]), SAMPLED)
        return language_of([paragraph for _, paragraph in opening], given)


def _uses_in(paragraph: Paragraph, patterns: Mapping[str, Search], language: Language) -> Iterator[Cells]:
    """Yield the word, context and span of each use in a paragraph."""
    prose = prose_of(paragraph, language)
    shown = {word: search for word, search in patterns.items() if any(search(prose.text))}
    for sentence in sentences_in(prose, language) if shown else ():
        for word, search in shown.items():
            for start, end in search(sentence.text):
                if sentence.place_of(start, end):  # A use within code has no place, and is skipped.
                    # A corpus in plain text may still hold tags, such as <s>.
                    before, after = without_markup(sentence.text[:start]), sentence.text[end:]
                    before, target = before.lstrip(), without_markup(sentence.text[start:end])
                    context = before + target + without_markup(after).rstrip()
                    yield {"word": word, "context": context, "span": f"{len(before)}:{len(before) + len(target)}"}


def _lemma(word: str, language: Language) -> str:
    """Return the word to search for. A form such as "mice" gives its lemma, but a headword such as "saw" stays."""
    if not (word := " ".join(word.split())):
        raise ValueError("A word is empty. Give one, such as mouse.")
    if not language.is_english:
        return language.inflections.headword(word)
    lemmas = [] if fold(word) in language.inflections.table else list(language.lemmas(fold(word)))
    return lemmas[0] if len(lemmas) == 1 and " " not in word else word


def _search_for(lemma: str, inflections: Inflections) -> Search:
    """Return the search for any form of the lemma as a whole word."""
    if regex.match(UNSPACED, lemma):
        return lambda text: (use.span() for use in re.finditer(re.escape(lemma), text))
    if isinstance(inflections, LibraryForms) and " " not in lemma:
        return partial(inflections.uses, lemma)
    forms = sorted({*inflections.forms(lemma), *inflections.guesses(fold(lemma))}, key=len, reverse=True)
    spelled = (r"[\s-]".join(map(re.escape, re.split("[ -]", form))).replace("'", "['\u2019]") for form in forms)
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(spelled)})(?![^\W_]|['\u2019]t\b)", re.IGNORECASE)
    return lambda text: (use.span() for use in pattern.finditer(text))


def _periods(paths: Sequence[str | os.PathLike], pattern: str | None) -> dict[Path, str | None]:
    """Map each text file under `paths` to its period, or to None if its path names none.

    The file's name is searched first, and then its folders, from the one that was given down.
    """
    try:
        period_regex = re.compile(pattern or YEAR)
    except re.error as error:
        raise ValueError(f"The period pattern {pattern!r} is no regular expression ({error}).") from None
    files: dict[Path, str | None] = {}
    for path in map(Path, paths):
        for file in _files(path):
            within = file.parts[len((path if path.is_dir() else path.parent).parts[:-1]) :]
            match = period_regex.search(file.name) or period_regex.search("/".join(within))
            files[file] = match and (match[1] if period_regex.groups else match[0])
    undated = [file for file, file_period in files.items() if not file_period]
    if pattern and len(undated) == len(files):
        raise ValueError(f"The period pattern {pattern!r} matches no file's name, such as {undated[0]}.")
    if 0 < len(undated) < len(files):
        warnings.warn(f"{len(undated)} of {len(files)} files name no period, such as {undated[0]}.", stacklevel=2)
    return files


def _files(path: Path) -> list[Path]:
    """Return the path itself if it is a file or a book, or else the visible text files and books under it."""
    if not path.is_dir() or is_book_folder(path):
        return [path]
    visible = [f for f in sorted(path.rglob("*")) if not any(part[0] == "." for part in f.relative_to(path).parts)]
    books = set(filter(is_book_folder, visible))
    visible = [file for file in visible if books.isdisjoint(file.parents)]
    files = [file for file in visible if file in books or (file.is_file() and plain_suffix(file) in TEXT_SUFFIXES)]
    if not files:
        raise FileNotFoundError(f"{path} holds no text files ({', '.join(TEXT_SUFFIXES[1:])}). Name the files.")
    if others := [file for file in visible if file.is_file() and plain_suffix(file) not in TEXT_SUFFIXES]:
        message = f"{len(others)} files in {path} are skipped, such as {others[0].name}. Name any that are text."
        warnings.warn(message, stacklevel=2)
    return files
