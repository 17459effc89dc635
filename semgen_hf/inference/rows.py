"""Running a definer over the rows of a file, so that a bad row fails alone."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.language.codes import language_name
from semgen_hf.language.detection import SAMPLED_CHARACTERS, foreign_language
from semgen_hf.modeling.candidates import Candidate, by_score, distinct
from semgen_hf.modeling.definer import Definer, Texts
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.queries import Query, UsageRequest

BATCH_SECONDS = 12  # This saves progress within 30 seconds, even when the next rows are slower.
FIRST_ROWS = 4  # The size of the first batch, where the size adapts
SAMPLED_ROWS = 16  # The fixed size of a batch, where a saved run samples

Result = TypeVar("Result")

# A look-up takes queries and their rows' parts of speech, and returns the cells of each query's known sense.
LookUp = Callable[[Sequence[Query], Sequence[object]], list[Cells]]


def generate_rows(
    definer: Definer,
    rows: Iterable[Row],
    lookup: LookUp | None = None,
    is_saved: bool = False,
    is_language_given: bool = True,
) -> Iterator[tuple[Row, Cells]]:
    """Yield each row in order, with its new cells: the generated text and its score, or an `error`.

    With `is_saved`, batches are kept short so that rows come every few seconds, at some cost in speed.
    """
    settings, max_rows = definer.decoding_settings(), definer.rows_at_once
    wants_several = settings.get("num_return_sequences", 1) > 1
    if not is_saved:
        batches = timed_batches(rows, max_rows, max_rows)
    elif settings.get("do_sample"):  # A seed gives the same text only in the same batches.
        batches = timed_batches(rows, *[min(max_rows, SAMPLED_ROWS)] * 2)
    else:
        batches = timed_batches(rows, 1, max_rows)
    for batch in batches:
        checked = [query_or_error(partial(query_for, definer, is_language_given), row) for row in batch]
        queries = [query for query in checked if isinstance(query, Query)]
        results, senses = iter(_generate(definer, queries)), _look_up(lookup, batch, checked)
        for row, query, sense in zip(batch, checked, senses, strict=True):
            outcome = next(results) if isinstance(query, Query) else query
            # Sampling gives its texts in no order, and may repeat them.
            candidates = [] if isinstance(outcome, str) else [Candidate.of_result(result) for result in outcome]
            texts = distinct(by_score(candidates))
            text, score = (texts[0].text, texts[0].score) if texts else (None, None)
            cells: Cells = {f"generated_{definer.task}": text, "score": score}
            if definer.gives_confidence:
                cells["confidence"] = texts[0].confidence if texts else None
            cells["unknown_word"] = texts[0].unknown_word if texts else None
            if wants_several:
                cells["candidates"] = [candidate.as_result() for candidate in texts]
            yield row, cells | sense | ({"error": outcome} if isinstance(outcome, str) else {})


def query_for(definer: Definer, is_language_given: bool, request: UsageRequest) -> Query:
    """Return the definer's query. An English generator refuses another language, unless the user names one."""
    context = request.get("context")
    is_checked = not is_language_given and definer.word_table is not None and definer.inflections.language == ENGLISH
    if is_checked and isinstance(context, str) and (code := foreign_language(context[:SAMPLED_CHARACTERS])):
        raise ValueError(
            f"The context seems to be {language_name(code)}, and this model reads only English. Give --language "
            f"{code} and a chat model, such as HuggingFaceTB/SmolLM3-3B. With --language en, it is read as English."
        )
    return definer.query(request)


def _look_up(lookup: LookUp | None, rows: list[Row], checked: list[Query | str]) -> list[Cells]:
    """Return the looked-up cells for each row. A row that failed is looked up as an empty query."""
    if lookup is None:
        return [{}] * len(rows)
    queries = [query if isinstance(query, Query) else Query() for query in checked]
    return lookup(queries, [None if row.error else row.fields()["pos"] for row in rows])


def timed_batches(rows: Iterable[Row], min_rows: int, max_rows: int) -> Iterator[list[Row]]:
    """Yield the rows in batches of `min_rows` to `max_rows`.

    The size doubles or halves, so that the caller's work on each batch takes about `BATCH_SECONDS`.
    """
    rows, size = iter(rows), min(max_rows, max(min_rows, FIRST_ROWS))
    while batch := list(islice(rows, size)):
        start = time.monotonic()
        yield batch
        seconds = time.monotonic() - start
        size = size * 2 if seconds < BATCH_SECONDS / 2 else size // 2 if seconds > BATCH_SECONDS else size
        size = min(max_rows, max(min_rows, size))


def query_or_error(check: Callable[[UsageRequest], Query], row: Row) -> Query | str:
    """Return the row's query, or the message of its error."""
    try:
        fields = {} if row.error else row.fields()
        return row.error or check(UsageRequest(**row.request(), definition=fields["definition"], pos=fields["pos"]))
    except ValueError as error:
        return str(error)


def _generate(definer: Definer, queries: list[Query]) -> list[Texts | str]:
    """Return each query's candidates, or the message of its error. For example, a headword may be too long to write."""
    return results_or_errors(lambda part: [texts[0].get("error", texts) for texts in definer(part)], queries)


def results_or_errors(
    work: Callable[[list[Query]], Sequence[Result]], queries: list[Query], fault: type[ValueError] = ValueError
) -> list[Result | str]:
    """Return each query's result, or the message of its `fault`.

    A batch that fails is halved until the queries at fault stand alone.
    """
    try:
        return [*work(queries)] if queries else []
    except fault as error:
        if len(queries) == 1:
            return [str(error)]
        half = len(queries) // 2
        return results_or_errors(work, queries[:half], fault) + results_or_errors(work, queries[half:], fault)
