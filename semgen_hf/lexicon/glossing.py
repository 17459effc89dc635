"""A generator run over the rows of a file, where a bad row fails alone."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from transformers import AutoConfig, pipeline

from ..checkpoints import bundled_inflections, resolve_model
from ..data.row import Row
from ..modeling.configuration_generator import GeneratorConfig
from ..modeling.modeling_semgen_lm import SemGenLMModel
from ..modeling.pipelines import Candidates, SemanticsGenerationPipeline
from ..modeling.queries import Query
from .lookup import SenseLookup


def load_generator(model: str, task: str, **settings: Any) -> SemanticsGenerationPipeline:
    """The pipeline of a bundled name, a folder or a Hub id. `settings` go to the pipeline."""
    source = resolve_model(model)
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if isinstance(config, GeneratorConfig):
        generator = pipeline(f"{config.resolve_task(task)}-generation", model=source, **settings)
        if isinstance(generator.model, SemGenLMModel):
            generator.model.merge_adapter()
        return generator
    if not config.is_encoder_decoder:
        raise ValueError(f"{model} is a model of type {config.model_type!r}. Give a generator or a text-to-text model.")
    settings.pop("constrain", None)  # It has no constraints to lift.
    generator = pipeline(f"{task}-generation", model=source, **settings)
    generator.processor.inflections = bundled_inflections()  # So that every system's circularity is counted alike
    return generator


def gloss_rows(
    generator: SemanticsGenerationPipeline, rows: Iterable[Row], lookup: SenseLookup | None = None
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each row in order, with its new cells: the generated text and its score, or an `error`."""
    rows, wants_several = iter(rows), generator.decoding_settings().get("num_return_sequences", 1) > 1
    while batch := list(islice(rows, generator.rows_at_once)):
        checked = [_query(generator, row) for row in batch]
        queries = [query for query in checked if isinstance(query, Query)]
        results = zip(_generate(generator, queries), lookup(queries) if lookup else [None] * len(queries), strict=True)
        for row, query in zip(batch, checked, strict=True):
            found, sense = next(results) if isinstance(query, Query) else (query, None)
            candidates = [] if isinstance(found, str) else _ranked(found)
            best = candidates[0] if candidates else {}
            cells = {f"generated_{generator.generation_task}": best.get("generated_text"), "score": best.get("score")}
            if wants_several:
                cells["candidates"] = candidates
            if lookup:
                cells |= {f"looked_up_{name}": sense and sense[name] for name in ("definition", "source")}
            yield row, cells | {"error": found} if isinstance(found, str) else cells


def _ranked(candidates: Candidates) -> Candidates:
    """Sampling gives its texts in no order, and may repeat them."""
    distinct = {candidate["generated_text"]: candidate for candidate in candidates}
    return sorted(distinct.values(), key=lambda candidate: -candidate["score"])


def _query(generator: SemanticsGenerationPipeline, row: Row) -> Query | str:
    """The row's query, or its error."""
    try:
        return row.error or generator.preprocess(row.fields())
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
