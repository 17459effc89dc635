"""Train and score a set of the paper's systems, and write its tables and figures: `semgen reproduce`."""

import copy
import json
import warnings
from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from transformers import AutoModel, AutoProcessor, set_seed

from semgen_hf.data.files import write_whole
from semgen_hf.data.tables.reading import read_entries
from semgen_hf.data.tables.row import chosen_columns
from semgen_hf.evaluation.controls import constant_answers, nearest_glosses
from semgen_hf.evaluation.metrics import PaperRougeL
from semgen_hf.evaluation.scoring import Scorer
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.training.arguments import BUNDLED_RECIPES, Recipe, read_recipe
from semgen_hf.training.dataset import build_dataset
from semgen_hf.training.generator import train
from semgen_hf.training.starting_point import word_table_for
from semgen_hf.training.trainer import SemGenTrainer

from .comparison import Comparison
from .figures import save_figures
from .systems import FIGURE_4, GROUPS
from .tables import paper_tables
from .token_weights import token_weights

PAPER_RECIPES = {file.stem: file for file in (BUNDLED_RECIPES / "paper").rglob("*.yaml")}
SETTINGS_NAME = "overrides.json"


def reproduce(
    systems: Sequence[str],
    folder: Path,
    test_file: str,
    models: Sequence[str],
    overrides: Sequence[str],
    greedy: bool = False,
) -> str | None:
    """Train and score each system that is not done yet, write the tables and figures, and return the tables.

    In a launch of several processes, all but the first return None.
    """
    names = dict.fromkeys(name for system in systems for name in GROUPS.get(system, [system]))
    recipes = {Path(name).stem: _recipe(name, folder, overrides) for name in names}
    if len(recipes) < len(names):
        raise ValueError("Two recipes have the same file name, and would share a folder. Rename one.")
    first = next(iter(recipes.values()))
    test, training = (
        read_entries(file, chosen_columns(first.args)) for file in (test_file, first.args.train_file or "")
    )
    comparison = Comparison(folder, test, training, protocol=[*models, greedy])

    @cache
    def scorer(task: str) -> Scorer:
        scorer = Scorer(comparison.rows(task), task, bundled_inflections(), models if task == "definition" else ())
        scorer.row_metrics["rouge_package"] = PaperRougeL()
        return scorer

    def save(system: str, outputs: dict[str, list[str]], **facts: Any) -> None:
        if first.training.should_save:
            scores = {task: scorer(task).by_row(texts) for task, texts in outputs.items()}
            comparison.save(system, outputs, scores, **facts)

    for name, recipe in recipes.items():
        if not _is_trained(recipe, overrides):
            train(recipe)
            recipe.training.distributed_state.wait_for_everyone()
        elif comparison.record(name):
            continue
        save(name, **_test(name, recipe, comparison, greedy))
    if not first.training.should_save:
        return None
    if (rows := comparison.rows("definition")) and not comparison.record("nearest_gloss"):
        save("constant", {"definition": constant_answers(rows, "definition")})
        save("nearest_gloss", {"definition": nearest_glosses(rows, training, word_table_for(first.args))})

    tables = paper_tables(comparison)
    with write_whole(folder / "tables.md") as stream:
        stream.write(tables)
    save_figures(comparison)
    return tables


def _recipe(name: str, folder: Path, overrides: Sequence[str]) -> Recipe:
    """Read a system's recipe and check it now, so that a mistake does not show only after hours of training."""
    recipe = read_recipe(PAPER_RECIPES.get(name, name), [*overrides, "--output_dir", str(folder / Path(name).stem)])
    if not (recipe.args.train_file and recipe.args.validation_file):
        raise ValueError("Give the systems a --train_file and a --validation_file.")
    if recipe.args.epochs_of_pretraining and not Path(recipe.args.pretrain_file or "").is_file():
        raise FileNotFoundError(f"There is no file {recipe.args.pretrain_file}. Check the path.")
    config_keys = {key.name for key in fields(recipe.config_class)}  # A baseline ignores Semantics-Generator's sizes.
    recipe.config = {key: value for key, value in recipe.config.items() if key in config_keys}
    return recipe


def _is_trained(recipe: Recipe, overrides: Sequence[str]) -> bool:
    """Return whether the system's training has finished, and warn if it ran with other overrides.

    If it has not finished, save the overrides for that later check.
    """
    folder = Path(recipe.training.output_dir)
    settings = folder / SETTINGS_NAME
    with recipe.training.main_process_first(local=False):
        if not (folder / "training_args.bin").exists():  # Trainer saves this file last.
            if recipe.training.should_save:
                folder.mkdir(parents=True, exist_ok=True)
                settings.write_text(json.dumps(overrides), encoding="utf-8")
            return False
    if settings.exists() and sorted(saved := json.loads(settings.read_bytes())) != sorted(overrides):
        warnings.warn(f"{folder} is kept, though it was trained with other settings: {' '.join(saved)}", stacklevel=2)
    return True


def _test(name: str, recipe: Recipe, comparison: Comparison, greedy: bool) -> dict[str, Any]:
    """Return the system's outputs for the test rows, with its perplexities and the facts of its training run.

    It decodes as the recipe says, unless `greedy` is set, and with no rule on the headword.
    """
    folder, arguments = Path(recipe.training.output_dir), copy.copy(recipe.training)
    arguments.predict_with_generate = True
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    trainer = SemGenTrainer(model=model, args=arguments, processing_class=processor, eval_dataset=[])
    if greedy:
        model.generation_config.update(do_sample=False, num_beams=1, temperature=None, top_k=None)
    outputs, perplexity = {}, {}
    for task in filter(comparison.rows, model.config.tasks):
        with arguments.main_process_first():
            dataset = build_dataset(comparison.rows(task), processor, recipe.args.cache_dir, arguments.device)
        set_seed(arguments.seed)
        with warnings.catch_warnings():  # No headword has to be written.
            warnings.filterwarnings("ignore", "This word-level vocabulary")
            result = trainer.predict(dataset, task=task, constrain=False)
        outputs[task] = [text.strip() for text in processor.batch_decode(result.predictions, skip_special_tokens=True)]
        perplexity[task] = result.metrics[f"test_{task}_perplexity"]

    state = json.loads((folder / "trainer_state.json").read_bytes())
    # The last entry scores the best checkpoint again, and must not replace the last step's own.
    curve = {log["step"]: log["eval_perplexity"] for log in state["log_history"][::-1] if "eval_perplexity" in log}
    facts = {
        "outputs": outputs,
        "perplexity": perplexity,
        "steps": state["global_step"],
        "curve": sorted(curve.items()),
    }
    if name in FIGURE_4 and "definition" in outputs:
        facts["token_weights"] = token_weights(model, processor, comparison.rows("definition"), outputs["definition"])
    return facts
