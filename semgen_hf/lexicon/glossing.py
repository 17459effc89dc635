"""A generator run over the rows of a file, where a bad row fails alone."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from transformers import pipeline

from ..checkpoints import resolve_model
from ..data.tables import Row
from ..modeling.configuration_semgen import SemGenConfig
from ..modeling.pipelines import DEFAULT_BATCH_SIZE, SemanticsGenerationPipeline


def load_generator(model: str, task: str, **settings: Any) -> SemanticsGenerationPipeline:
    """The pipeline of a bundled name, a folder or a Hub id. `settings` go to `generate()`."""
    source = resolve_model(model, SemGenConfig)
    task = SemGenConfig.from_pretrained(source).resolve_task(task)
    return pipeline(f"{task}-generation", model=source, **settings)


def gloss_rows(generator: SemanticsGenerationPipeline, rows: Iterable[Row]) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each row in order, with its new cells: the generated text and its score, or an `error`."""
    rows = iter(rows)
    while batch := list(islice(rows, DEFAULT_BATCH_SIZE)):
        checked = [_query(generator, row) for row in batch]
        results = iter(_generate(generator, [query for query in checked if not isinstance(query, dict)]))
        column = f"generated_{generator.generation_task}"
        for row, query in zip(batch, checked, strict=True):
            result = query if isinstance(query, dict) else next(results)
            cells = {column: result.pop("generated_text", None), "score": None}
            yield row, cells | result


def _query(generator: SemanticsGenerationPipeline, row: Row) -> Any:
    try:
        return {"error": row.error} if row.error else generator.preprocess(row.fields())
    except ValueError as error:
        return {"error": str(error)}


def _generate(generator: SemanticsGenerationPipeline, queries: list[Any]) -> list[dict[str, Any]]:
    try:
        return [candidates[0] for candidates in generator(queries)]
    except ValueError as error:  # Such as a headword that is too long to write
        if len(queries) == 1:
            return [{"error": str(error)}]
        return [result for query in queries for result in _generate(generator, [query])]
