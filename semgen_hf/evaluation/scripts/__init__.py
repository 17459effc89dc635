"""A script for each metric, which is what `evaluate.load` takes."""

from pathlib import Path


def metric(name: str) -> str:
    """Find one of our metrics for `evaluate.load` and `evaluate.combine`, which then need no network.

    Args:
        name: "bleu", "rouge_l", "meaning", "bertscore", "same_sense", "contains_headword", "copies_context", "loops",
            "distinct_bigrams" or "fluency".

    Returns:
        The path of its script.

    Example:
        >>> import evaluate
        >>> evaluate.load(metric("rouge_l")).compute(predictions=["a small dog"], references=["a dog"])
        {'rouge_l': 80.0}
    """
    scripts = {file.stem: file for file in sorted(Path(__file__).parent.glob("[!_]*.py"))}
    if name not in scripts:
        raise ValueError(f"There is no metric {name!r}. Choose from {', '.join(scripts)}.")
    return str(scripts[name])
