"""Answers as the cells of a table, whose rows all have the same columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from semgen_hf.data.tables.row import USUAL_COLUMNS, Cells, Row
from semgen_hf.inference.rows import query_or_error, timed_batches
from semgen_hf.language.codes import language_code, language_name
from semgen_hf.language.levels import DEFAULT_LEVEL
from semgen_hf.modeling.queries import Query

from .answerer import Answerer
from .answers import Answer, FullAnswer, ListedSense, is_known, key_of_column, listed_senses
from .sense_finder import QUERIES_AT_ONCE, SenseFinder

ALTERNATIVES_IN_A_CELL = 3


def answer_rows(
    answerer: Answerer, rows: Iterable[Row], level: str | float = DEFAULT_LEVEL
) -> Iterator[tuple[Row, Cells]]:
    """Yield each row in order with the cells of its answer, and with an `error` if it cannot be used."""
    finder = answerer.finder
    for batch in timed_batches(rows, 1, QUERIES_AT_ONCE):
        checked = [_other_language(row, finder) or query_or_error(finder.query, row) for row in batch]
        usable = [(query, row) for query, row in zip(checked, batch, strict=True) if isinstance(query, Query)]
        tags = [row.fields()["pos"] for _, row in usable]
        answers = iter(answerer.look_up([query for query, _ in usable], tags, level))
        for row, query in zip(batch, checked, strict=True):
            cells = answer_cells(next(answers) if isinstance(query, Query) else None, answerer)
            # A dictionary's own column, such as its `context`, must not displace the input's.
            taken = {*row.cells, *USUAL_COLUMNS} - FullAnswer.__annotations__.keys()
            cells = {key_of_column(key, taken): value for key, value in cells.items()}
            yield row, cells if isinstance(query, Query) else cells | {"error": query}


def _other_language(row: Row, finder: SenseFinder) -> str | None:
    """Return the error for a row whose file says that it is in another language. One word is too short to show that."""
    with suppress(ValueError):  # The device's name for the language may be no code.
        if row.language and (code := language_code(row.language)) != finder.language.code:
            return f"The word is {language_name(code)}. Look it up in a run with `--language {code}`."
    return None


def answer_cells(answer: Answer | None, answerer: Answerer) -> Cells:
    """Return an answer's cells. Where we do not know the meaning, the nearest senses are only alternatives."""
    values: Cells = dict(answer or {}) if is_known(answer) else {"alternatives": listed_senses(answer)}
    keys = [key for key in ListedSense.__annotations__ if key != "probability"]
    keys += ["listed_definition", "listed_source"] if answerer.rewording else []
    cells = {key: values.get(key) for key in (*keys, *map(key_of_column, answerer.finder.dictionary.columns))}
    alternatives = values["alternatives"][:ALTERNATIVES_IN_A_CELL]
    return (
        cells
        | {
            "labels": cells["labels"] or [],
            "is_close": bool(values.get("is_close")),
            "alternatives": alternatives,
            "in_phrase": answer and answer.get("in_phrase"),
        }
        | _error_cell(answer)
    )


def looked_up_cells(finder: SenseFinder, queries: Sequence[Query], tags: Sequence[object]) -> list[Cells]:
    """Return each query's best listed sense as the cells that `semgen define` adds to its own."""
    senses: list[Cells] = [dict(sense or {}) for sense in finder.look_up(queries, tags)]
    for sense in filter(None, senses):
        del sense["alternatives"][ALTERNATIVES_IN_A_CELL:]
    keys = [*Answer.__annotations__, *map(key_of_column, finder.dictionary.columns)]
    return [{f"looked_up_{key}": sense.get(key) for key in keys} | _error_cell(sense) for sense in senses]


def _error_cell(answer: Mapping | None) -> Cells:
    return {"error": answer["error"]} if answer and "error" in answer else {}
