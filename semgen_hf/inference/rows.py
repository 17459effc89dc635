"""A definer run over the rows of a file, where a bad row fails alone."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.modeling.candidates import Candidate, by_score, distinct
from semgen_hf.modeling.definer import Definer, Texts
from semgen_hf.modeling.queries import Query, UsageRequest

BATCH_SECONDS = 12  # So that progress is saved within 30, also when the next rows are slower
FIRST_ROWS, SAMPLED_ROWS = 4, 16

# The cells of each query's known sense, given its row's part of speech.
LookUp = Callable[[Sequence[Query], Sequence[object]], list[Cells]]


def generate_rows(
    definer: Definer, rows: Iterable[Row], lookup: LookUp | None = None, is_saved: bool = False
) -> Iterator[tuple[Row, Cells]]:
    """Each row in order, with its new cells: the generated text and its score, or an `error`.

    With `is_saved`, rows come every few seconds, and not when that is most efficient.
    """
    settings, most = definer.decoding_settings(), definer.rows_at_once
    wants_several = settings.get("num_return_sequences", 1) > 1
    if not is_saved:
        batches = _batches(rows, most, most)
    elif settings.get("do_sample"):  # A seed gives the same text only in the same batches.
        batches = _batches(rows, *[min(most, SAMPLED_ROWS)] * 2)
    else:
        batches = _batches(rows, 1, most)
    for batch in batches:
        checked = [_query(definer, row) for row in batch]
        queries = [query for query in checked if isinstance(query, Query)]
        results, senses = iter(_generate(definer, queries)), _look_up(lookup, batch, checked)
        for row, query, sense in zip(batch, checked, senses, strict=True):
            found = next(results) if isinstance(query, Query) else query
            # Sampling gives its texts in no order, and may repeat them.
            given = [] if isinstance(found, str) else [Candidate.of_result(result) for result in found]
            texts = distinct(by_score(given))
            text, score = (texts[0].text, texts[0].score) if texts else (None, None)
            cells: Cells = {f"generated_{definer.task}": text, "score": score}
            if definer.gives_confidence:
                cells["confidence"] = texts[0].confidence if texts else None
            cells["unknown_word"] = texts[0].unknown_word if texts else None
            if wants_several:
                cells["candidates"] = [candidate.as_result() for candidate in texts]
            yield row, cells | sense | ({"error": found} if isinstance(found, str) else {})


def _look_up(lookup: LookUp | None, rows: list[Row], checked: list[Query | str]) -> list[Cells]:
    """A row that failed asks for no word."""
    if lookup is None:
        return [{}] * len(rows)
    queries = [query if isinstance(query, Query) else Query() for query in checked]
    return lookup(queries, [None if row.error else row.fields()["pos"] for row in rows])


def _batches(rows: Iterable[Row], least: int, most: int) -> Iterator[list[Row]]:
    """Their size doubles and halves between the bounds, so that the work on each takes about `BATCH_SECONDS`."""
    rows, size = iter(rows), min(most, max(least, FIRST_ROWS))
    while batch := list(islice(rows, size)):
        start = time.monotonic()
        yield batch
        seconds = time.monotonic() - start
        size = size * 2 if seconds < BATCH_SECONDS / 2 else size // 2 if seconds > BATCH_SECONDS else size
        size = min(most, max(least, size))


def _query(definer: Definer, row: Row) -> Query | str:
    """The row's query, or its error."""
    try:
        return row.error or definer.query(UsageRequest(**row.request(), definition=row.fields()["definition"]))
    except ValueError as error:
        return str(error)


def _generate(definer: Definer, queries: list[Query]) -> list[Texts | str]:
    """Each query's candidates, or its error."""
    try:
        return definer(queries)
    except ValueError as error:  # Such as a headword that is too long to write
        if len(queries) == 1:
            return [str(error)]
        half = len(queries) // 2
        return _generate(definer, queries[:half]) + _generate(definer, queries[half:])
