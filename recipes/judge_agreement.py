"""How well the metrics agree with the model-judged definitions: `python -m semgen_hf.recipes.judge_agreement`.

Each metric's threshold is fitted to the definitions of `small`, and scored on those of `base` and `large`.
"""

import argparse
import csv
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from semgen_hf.data.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.evaluation import BertScore, Meaning, RougeL, SameSense, SentenceBleu
from semgen_hf.hub.bundled import folder_of
from semgen_hf.reports.tables import score_table


def judged_rows(*names: str) -> list[dict[str, str]]:
    texts = ((folder_of("recipes") / name).read_text(encoding="utf-8") for name in names)
    return [row for text in texts for row in csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)]


def best_threshold(values: np.ndarray, are_right: np.ndarray) -> float:
    """Return the threshold with the best balanced accuracy, which does not depend on how many definitions are right."""
    accepted = values >= values[:, None]
    return float(values[(accepted[:, are_right].mean(1) - accepted[:, ~are_right].mean(1)).argmax()])


def agreement(values: np.ndarray, threshold: float, are_right: np.ndarray, words: Sequence[str]) -> Scores:
    accepted = values >= threshold
    return {
        f"Agrees, % of {len(words)}": mean_with_interval((100.0 * (accepted == are_right)).tolist(), words),
        "Kappa": Score(value=cohen_kappa_score(accepted, are_right)),
        "AUC": Score(value=roc_auc_score(are_right, values)),
        f"Accepts, % (judged: {100 * are_right.mean():.0f})": Score(value=100 * accepted.mean()),
        "Threshold": Score(value=threshold),
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--judge", nargs="*", default=["small"])
    parser.add_argument("--bertscore", metavar="MODEL")
    args = parser.parse_args(argv)
    fitted, scored = judged_rows("judged_definitions.tsv"), judged_rows("judged_base.tsv", "judged_large.tsv")
    rows, count, scores = [*fitted, *scored], len(fitted), {}
    predictions, references, words = ([row[key] for row in rows] for key in ("generated", "definition", "word"))
    are_right = np.array([row["model_judged_right"] == "yes" for row in rows])
    for metric in (SentenceBleu(), RougeL(), Meaning(), *([BertScore(args.bertscore)] if args.bertscore else [])):
        columns = {"predictions": predictions, "references": references, "words": words}
        values = np.array(metric.compute(**columns, per_row=True)[metric.key])
        threshold = best_threshold(values[:count], are_right[:count])
        scores[metric.key] = agreement(values[count:], threshold, are_right[count:], words[count:])
    for name in args.judge:
        judge = SameSense(name)
        if name == "small":  # A chat model's answer is taken as it is.
            leads = np.array(judge.leads(predictions[:count], references[:count], words[:count]))
            print(f"The best lead for the small judge: {best_threshold(leads, are_right[:count]):.1f}")
        leads = np.array(judge.leads(predictions[count:], references[count:], words[count:]))
        scores[f"same_sense, {name}"] = agreement(leads, judge.least_lead, are_right[count:], words[count:])
    print(score_table("Metric", scores))


if __name__ == "__main__":
    main()
