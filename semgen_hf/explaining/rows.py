"""Explaining the states that the rows of a table or of a matrix stand for."""

from collections.abc import Iterable, Iterator

from torch import Tensor

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.inference.rows import query_or_error, results_or_errors, timed_batches
from semgen_hf.modeling.queries import Query

from .explanation import Asked, Explanation
from .language_model import TEXTS_AT_ONCE, TooLongError
from .states import StateExplainer

ROW_COLUMN = "row"


def matrix_rows(matrix: Tensor, source: str) -> Iterator[Row]:
    """Yield a row with each number of a matrix's rows. The vectors stay out of the cells, and so of the output."""
    return (Row(f"{source}, row {number}", {ROW_COLUMN: number}) for number in range(len(matrix)))


def explain_rows(
    explainer: StateExplainer, layer: int, asked: Asked, matrix: Tensor | None, rows: Iterable[Row]
) -> Iterator[tuple[Row, Cells]]:
    """Yield each row in order with the cells of its reading, or with an `error`."""

    def query_of(row: Row) -> Query | str:
        if matrix is None:
            return query_or_error(explainer.query, row)
        return query_or_error(lambda _: explainer.query({"vector": matrix[row.cells[ROW_COLUMN]]}), row)

    for batch in timed_batches(rows, 1, TEXTS_AT_ONCE):
        checked = list(map(query_of, batch))
        queries = [query for query in checked if isinstance(query, Query)]
        results = iter(results_or_errors(lambda part: explainer.explain(part, [layer], asked), queries, TooLongError))
        for row, query in zip(batch, checked, strict=True):
            outcome = next(results) if isinstance(query, Query) else query
            yield row, _cells(outcome, layer, asked)


def _cells(outcome: Explanation | str, layer: int, asked: Asked) -> Cells:
    result: Cells = {"error": outcome} if isinstance(outcome, str) else dict(outcome)
    keys = ["definition", *["usage"] * asked.with_usages, "support", *(result.keys() & {"error"})]
    strengths = {f"strength_{name}": area["strength"] for name, area in result.get("areas", {}).items()}
    return {key: result.get(key) for key in keys} | {"layer": layer} | strengths
