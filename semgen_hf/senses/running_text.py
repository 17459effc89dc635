"""A concordance from running text: each sentence that shows a form of a word."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from semgen_hf.data.files import open_binary, plain_suffix
from semgen_hf.data.tables.row import Row
from semgen_hf.data.text import lines_of, open_text
from semgen_hf.lookup.lemmas import listed_lemmas
from semgen_hf.modeling.inflections import Inflections, fold
from semgen_hf.modeling.markup import without_markup

from .periods import YEAR

TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".html", ".htm")
MAX_PARAGRAPH = 20_000  # Characters. A corpus may have no blank line.
MAX_AROUND = 500  # And no full stop


def find_uses(
    paths: Sequence[str | os.PathLike],
    words: Sequence[str],
    inflections: Inflections,
    period_pattern: str | None = None,
) -> list[Row]:
    """A row for each use. Its period is what the pattern, or its first group, finds in the file's path."""
    from nltk.tokenize import PunktSentenceTokenizer  # Slow to import

    patterns = {lemma: _forms(lemma, inflections) for lemma in (_lemma(word, inflections) for word in words)}
    files, rows, splitter = _periods(paths, period_pattern), [], PunktSentenceTokenizer()
    for file, period in files.items():
        for number, paragraph in _paragraphs(file):
            shown = {word: pattern for word, pattern in patterns.items() if pattern.search(paragraph)}
            for sentence in splitter.tokenize(paragraph) if shown else ():
                for word, found in ((own, use) for own in shown for use in shown[own].finditer(sentence)):
                    start = max(0, found.start() - MAX_AROUND)
                    cells = {"word": word, "context": sentence[start : found.end() + MAX_AROUND]}
                    cells |= {"span": f"{found.start() - start}:{found.end() - start}", "file": str(file)}
                    rows.append(Row(f"{file}, from line {number}", cells | {"period": period}))
    if missing := [word for word in patterns if all(row.cells["word"] != word for row in rows)]:
        message = f"No form of {', '.join(map(repr, missing))} is in the text ({len(files)} files). Check the spelling."
        if not rows:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    return rows


def _lemma(word: str, inflections: Inflections) -> str:
    """A form such as "mice" stands for its lemma, but a headword such as "saw" for itself."""
    if not (word := " ".join(word.split())):
        raise ValueError("A word is empty. Give one, such as --word mouse.")
    lemmas = [] if fold(word) in inflections.table else list(listed_lemmas(fold(word), inflections))
    return lemmas[0] if len(lemmas) == 1 and " " not in word else word


def _forms(lemma: str, inflections: Inflections) -> re.Pattern[str]:
    forms = sorted({*inflections.forms(lemma), *inflections.guesses(fold(lemma))}, key=len, reverse=True)
    spelled = (r"[\s-]".join(map(re.escape, re.split("[ -]", form))).replace("'", "['\u2019]") for form in forms)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(spelled)})(?![^\W_]|['\u2019]t\b)", re.IGNORECASE)


def _periods(paths: Sequence[str | os.PathLike], pattern: str | None) -> dict[Path, str | None]:
    """The file's own name comes first, and then its folders, up to the one that was given."""
    try:
        period = re.compile(pattern or YEAR)
    except re.error as error:
        raise ValueError(f"The period pattern {pattern!r} is no regular expression ({error}).") from None
    files: dict[Path, str | None] = {}
    for path in map(Path, paths):
        for file in _files(path):
            within = file.parts[len((path if path.is_dir() else path.parent).parts[:-1]) :]
            found = period.search(file.name) or period.search("/".join(within))
            files[file] = found and (found[1] if period.groups else found[0])
    undated = [file for file, own in files.items() if not own]
    if pattern and len(undated) == len(files):
        raise ValueError(f"The period pattern {pattern!r} matches no file's name, such as {undated[0]}.")
    if 0 < len(undated) < len(files):
        warnings.warn(f"{len(undated)} of {len(files)} files name no period, such as {undated[0]}.", stacklevel=2)
    return files


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    shown = [f for f in sorted(path.rglob("*")) if not any(part[0] == "." for part in f.relative_to(path).parts)]
    files = [file for file in shown if file.is_file() and plain_suffix(file) in TEXT_SUFFIXES]
    if not files:
        raise FileNotFoundError(f"{path} holds no text files ({', '.join(TEXT_SUFFIXES[1:])}). Name the files.")
    if others := [file for file in shown if file.is_file() and plain_suffix(file) not in TEXT_SUFFIXES]:
        message = f"{len(others)} files in {path} are skipped, such as {others[0].name}. Name any that are text."
        warnings.warn(message, stacklevel=2)
    return files


def _paragraphs(file: Path) -> Iterator[tuple[int, str]]:
    """With the number of the first line. A sentence may run over several."""
    with open_binary(file) as stream, open_text(stream, str(file)) as text:
        first, paragraph = 1, ""
        for number, line in enumerate(lines_of(text, str(file)), 1):
            paragraph += line
            if not line.strip() or len(paragraph) > MAX_PARAGRAPH:
                yield first, without_markup(paragraph)
                first, paragraph = number + 1, ""
        yield first, without_markup(paragraph)
