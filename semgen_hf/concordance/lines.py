"""A concordance: lines that show a word, each perhaps with a period and a cluster."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import ColumnOptions, Row, column_key, columns_with, has_kwic, label_of
from semgen_hf.language.detection import language_of_text
from semgen_hf.language.language import Language
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import Inflections, fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import Query, TargetNotFoundWarning, locate, within_window

from .periods import dates_of, periods_of, years_of

DATE_COLUMNS = ("date", "year")
PERIOD_COLUMNS = ("period", "grouping", *DATE_COLUMNS, "decade", "century", "era", "epoch", "time")
CLUSTER_COLUMNS = ("cluster", "cluster_id", "cluster id")
NO_CLUSTER = "-1"
SENSE_COLUMN, DEFINITION_COLUMN = "sense", "sense_definition"
DRAFT_COLUMN = "drafted_definition"  # A copy of the definition, which shows whether the user has edited that
WINDOW = 150
MAX_QUOTED_MATCHES = 20  # Each costs a pass over the cell.

Source = str | os.PathLike | Iterable[Mapping[str, object]] | list[Row]  # Or a DataFrame


@dataclass(frozen=True)
class Line:
    """One use of a word in a concordance. `row` is its row's index, and `cell` is its context as the row has it."""

    row: int
    query: Query
    period: str | None
    cluster: str | None
    cell: str
    word: str = ""  # The same for all forms and spellings of one lemma
    place: str = ""  # Its row, as messages name it
    date: str | None = None  # As the row has it. Many dates are gathered into one period.
    pos: str | None = None  # Its Universal part of speech
    sense: str | None = None  # The sense that the user has given it, where other lines may lack one

    def quoted(self) -> Query:
        """Return the query as it should be shown to people, with the markup that the model does not get."""
        word, target = self.query.word, self.query.context[slice(*self.query.span)]
        for match in islice(re.finditer(re.escape(target), self.cell), MAX_QUOTED_MATCHES):
            if locate(word, self.cell, match.span(), Inflections(), WINDOW) == self.query:
                before, after = plain_text(self.cell[: match.start()]), plain_text(self.cell[match.end() :])
                return within_window(word, before, target, after, WINDOW)
        return self.query


@dataclass(frozen=True)
class Concordance:
    """A table's rows, the lines that could be made of them, and the reasons that the other rows gave none."""

    rows: list[Row]
    lines: list[Line]
    errors: dict[int, str]  # Why each row that cannot be used failed
    dates: dict[str, str] = field(default_factory=dict)  # The years of periods whose names do not give them
    skipped: dict[int, str] = field(default_factory=dict)  # Why a row without an error is in no group

    @property
    def failures(self) -> list[str]:
        """Return a message for each row that failed, with its place."""
        return [f"{self.rows[number].place}: {error}" for number, error in self.errors.items()]


def read_concordance(
    source: Source,
    language: Language,
    columns: Mapping[str, str | None],
    clusters: str | os.PathLike | None = None,
    keeps_senses: bool = False,
) -> Concordance:
    """Read a concordance from a table's path, a folder of DWUG, a DataFrame or dicts.

    `clusters` is the path of a table that gives each identifier's cluster. With `keeps_senses`, a line has the sense
    that the column `sense` gives it.
    """
    chosen = ColumnOptions(columns) if isinstance(columns, ColumnOptions) else dict(columns)
    period_column, cluster_column = chosen.pop("period", None), chosen.pop("cluster", None)
    rows = _rows(source, chosen)
    _check_contexts([row for row in rows if not row.error])
    dates = dates_of(_column(rows, period_column, PERIOD_COLUMNS) or [None] * len(rows))
    periods = periods_of(dates)
    cluster_ids = _join(rows, clusters, cluster_column) if clusters else _column(rows, cluster_column, CLUSTER_COLUMNS)
    senses = (keeps_senses and not cluster_ids and _column(rows, None, [SENSE_COLUMN])) or [None] * len(rows)

    concordance = Concordance(rows, [], {}, years_of(periods, _column(rows, None, DATE_COLUMNS) or []))
    for number, row in enumerate(rows):
        cluster = cluster_ids[number] if cluster_ids else None
        try:
            if row.error or cluster_ids is None or cluster not in (None, NO_CLUSTER):
                query = _query(row, language.inflections)
                cell = str(row.fields()["context"])
                pos = universal_tag(label_of(row.fields()["pos"]))
                details = row.place, dates[number], pos, senses[number]
                concordance.lines.append(Line(number, query, periods[number], cluster, cell, "", *details))
            else:
                concordance.skipped[number] = (
                    "The line has no cluster." if cluster is None else "The line's cluster is -1."
                )
        except ValueError as error:
            concordance.errors[number] = str(error)
    if not concordance.lines:
        remedy = "Give rows with a word and a context, and a cluster other than -1 if any."
        raise ValueError(f"No line can be used. {next(iter(concordance.failures), remedy)}")
    if cluster_ids and not clusters:  # A file of clusters has its own message.
        warn_of(
            [row.place for row, label in zip(rows, cluster_ids, strict=True) if label is None],
            "no cluster, and are skipped",
        )
    if cluster_ids:
        warn_of(
            [row.place for row, label in zip(rows, cluster_ids, strict=True) if label == NO_CLUSTER],
            "the cluster -1, and are skipped",
        )
    words = _words(concordance.lines, language)
    return replace(concordance, lines=[replace(line, word=words[fold(line.query.word)]) for line in concordance.lines])


def check_english_lines(concordance: Concordance, language: str | None) -> None:
    """Refuse lines that are plainly not English, unless the user has given their language."""
    language_of_text(language, None, [line.query.context for line in concordance.lines], "The concordance")


def dwug_tables(folder: str | os.PathLike) -> list[Path]:
    """Return the path of every uses.csv under a folder of DWUG, or an empty list if it is not a folder."""
    return sorted(Path(folder).rglob("uses.csv")) if Path(folder).is_dir() else []


def warn_of(places: Sequence[str], lack: str) -> None:
    """Warn that the lines at `places`, if there are any, have a `lack` such as "no period"."""
    if places:
        warnings.warn(f"Some lines have {lack}: {len(places)} in all. The first is {places[0]}.", stacklevel=3)


def _words(lines: Sequence[Line], language: Language) -> dict[str, str]:
    """Map each folded word of the lines to the word that it is grouped under.

    A form joins its lemma if that lemma, or another of its forms, is among the words. But "ground" stays apart from
    "grind" if any of its lines shows it inflected itself, as "grounds".
    """
    spellings = {fold(line.query.word): line.query.word for line in lines[::-1]}
    targets = {(fold(line.query.word), fold(line.query.context[slice(*line.query.span)])) for line in lines}
    inflections = language.inflections
    inflected = {
        word for word, form in targets if form in inflections.forms(word)[1:] or word in inflections.lemmas(form)
    }
    lemmas = {word: [] if word in inflected else _lemmas_of(word, language) for word in spellings}
    shared = Counter([*spellings, *(lemma for candidates in lemmas.values() for lemma in candidates)])
    chosen = {
        word: next((lemma for lemma in candidates if shared[lemma] > 1), word) for word, candidates in lemmas.items()
    }
    return {word: spellings.get(lemma, lemma) for word, lemma in chosen.items()}


def _lemmas_of(word: str, language: Language) -> list[str]:
    if language.is_english:
        return list(language.lemmas(word))
    return [lemma for lemma, parts in language.lemmas(word).items() if not parts]  # The others are only guesses.


def _rows(source: Source, columns: Mapping[str, str | None]) -> list[Row]:
    """Return the rows of any kind of `Source`."""
    if isinstance(source, str | os.PathLike):
        return [
            row
            for table in [*map(str, dwug_tables(source))] or [str(source)]
            for row in read_table(table, columns, used=())
        ]
    records: list[Mapping | Row] = source.to_dict("records") if hasattr(source, "to_dict") else list(source)
    if not all(isinstance(record, Mapping | Row) for record in records):
        raise ValueError('A line is no dict. Give each as {"word": ..., "context": ...}.')
    names = columns_with(columns)
    return [
        record if isinstance(record, Row) else Row(f"Row {i}", dict(record), columns=names)
        for i, record in enumerate(records)
    ]


def _check_contexts(rows: Sequence[Row]) -> None:
    """Raise ValueError if the table has no column that can give a context."""
    names = dict.fromkeys(column_key(name) for row in rows for name in row.cells)
    if rows and names.keys().isdisjoint([*rows[0].columns["context"], "stem"]) and not has_kwic(names):
        raise ValueError(f"The table has no column named context. It has: {', '.join(islice(names, 20))}.")


def _query(row: Row, inflections: Inflections) -> Query:
    """Return the query for a row, or raise ValueError if the row is broken or its context does not show its word."""
    if row.error:
        raise ValueError(row.error)
    fields = row.fields()
    with warnings.catch_warnings(action="ignore", category=TargetNotFoundWarning):
        query = locate(fields["word"], fields["context"], fields["span"], inflections, WINDOW)
    if not query.has_context:
        raise ValueError(f"There is no context that shows {query.word!r}. Give a sentence with it. A span can mark it.")
    return query


def _column(rows: Sequence[Row], named: str | None, usual: Sequence[str] = ()) -> list[str | None] | None:
    """Return each row's label in the `named` column, or else in the first of the `usual` ones that holds any.

    Return None if no usual column holds a label. A named column that holds none is an error.
    """
    cells = [{column_key(name): value for name, value in row.cells.items()} for row in rows]
    for name in [column_key(named)] if named else usual:
        if any(labels := [_label(row.get(name)) for row in cells]):
            return labels
    if named:
        raise ValueError(f"The table has no column named {named}, or it is empty. Check the name.")
    return None


def _label(value: object) -> str | None:
    """Return a cell as a label, or None if it is blank. 1, 1.0 and "1" give the same, as programs save any of them."""
    text = label_of(value).replace("\u2212", "-")
    return re.sub(r"^'?(-?\d+)(?:[.,]0+)?$", r"\1", text) or None


def _join(rows: Sequence[Row], path: str | os.PathLike, column: str | None) -> list[str | None]:
    """Return each row's cluster, looked up by its identifier in a separate file, as DWUG keeps them."""
    listed = list(read_table(path, {"word": "identifier"}))
    for row in listed:
        row.checked()
    cluster_ids = _column(listed, column, CLUSTER_COLUMNS)
    if cluster_ids is None:
        raise ValueError(f"{path} gives no clusters. It needs the columns identifier and cluster.")
    cluster_of = dict(zip(_column(listed, "identifier") or (), cluster_ids, strict=True))
    identifiers = _column(rows, "identifier") or []
    if missing := [identifier for identifier in identifiers if identifier not in cluster_of]:
        message = (
            f"{len(missing)} of {len(identifiers)} lines are not in {path}, and are skipped. The first: {missing[0]}"
        )
        warnings.warn(message, stacklevel=2)
    return [identifier and cluster_of.get(identifier) for identifier in identifiers]
