"""A generator run over the rows of a file, where a bad row fails alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from semgen_hf.data.tables.row import Cells, Row
from semgen_hf.modeling.pipelines import Candidates, SemanticsGenerationPipeline
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.search import Candidate, by_score, distinct

# The known sense of each query, if it has one.
LookUp = Callable[[list[Query]], Sequence[Mapping[str, object] | None]]


def gloss_rows(
    generator: SemanticsGenerationPipeline, rows: Iterable[Row], lookup: LookUp | None = None
) -> Iterator[tuple[Row, Cells]]:
    """Each row in order, with its new cells: the generated text and its score, or an `error`."""
    rows, wants_several = iter(rows), generator.decoding_settings().get("num_return_sequences", 1) > 1
    while batch := list(islice(rows, generator.rows_at_once)):
        checked = [_query(generator, row) for row in batch]
        queries = [query for query in checked if isinstance(query, Query)]
        results = zip(_generate(generator, queries), lookup(queries) if lookup else [None] * len(queries), strict=True)
        for row, query in zip(batch, checked, strict=True):
            found, sense = next(results) if isinstance(query, Query) else (query, None)
            # Sampling gives its texts in no order, and may repeat them.
            given = [] if isinstance(found, str) else [Candidate(c["generated_text"], c["score"]) for c in found]
            texts = distinct(by_score(given))
            text, score = (texts[0].text, texts[0].score) if texts else (None, None)
            cells: Cells = {f"generated_{generator.generation_task}": text, "score": score}
            if wants_several:
                cells["candidates"] = [candidate.as_result() for candidate in texts]
            if lookup:
                cells |= {f"looked_up_{name}": sense and sense[name] for name in ("definition", "source")}
            yield row, cells | {"error": found} if isinstance(found, str) else cells


def _query(generator: SemanticsGenerationPipeline, row: Row) -> Query | str:
    """The row's query, or its error."""
    try:
        return row.error or generator.preprocess(row.request())
    except ValueError as error:
        return str(error)


def _generate(generator: SemanticsGenerationPipeline, queries: list[Query]) -> list[Candidates | str]:
    """Each query's candidates, or its error."""
    try:
        return generator(queries)
    except ValueError as error:  # Such as a headword that is too long to write
        if len(queries) == 1:
            return [str(error)]
        half = len(queries) // 2
        return _generate(generator, queries[:half]) + _generate(generator, queries[half:])
