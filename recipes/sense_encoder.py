"""Train a sense encoder: `python -m semgen_hf.recipes.sense_encoder --semcor FILE --output_dir DIR`."""

import argparse
import json
import shutil
from collections.abc import Sequence

from transformers import HfArgumentParser, TrainingArguments

from semgen_hf.data.files import check_writable
from semgen_hf.evaluation.encoder_files import save_encoder_file
from semgen_hf.training.sense_encoder import SenseArguments, train_sense_encoder

DEFAULTS = {
    "output_dir": "runs/senses",
    "per_device_train_batch_size": 32,  # Sentences of SemCor, or words with their examples
    "per_device_eval_batch_size": 64,
    "learning_rate": 1e-3,
    "warmup_steps": 30,
    "save_steps": 200,
    "save_total_limit": 2,
    "dataloader_pin_memory": False,
    "ddp_find_unused_parameters": False,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = HfArgumentParser((SenseArguments, TrainingArguments), description=__doc__)
    parser.set_defaults(**DEFAULTS)
    args, training = parser.parse_args_into_dataclasses(argv)
    metrics = train_sense_encoder(args, training)
    if training.should_save:
        print(json.dumps(metrics))


def file_parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments of the recipes sense_matcher and sense_space."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("semcor")
    parser.add_argument("file", help="a .safetensors file; with --score also senses, a folder or a Hub id")
    parser.add_argument("--score", choices=["validation", "test"], help="score the file, and do not train it")
    parser.add_argument("--wordnet")
    parser.add_argument("--encoder", default=SenseArguments.encoder_model)
    return parser


def train_to_file(args: argparse.Namespace) -> None:
    """The run is kept beside the file until it ends, so that it can resume."""
    check_writable(args.file)
    run = f"{args.file}.unfinished-run"
    options = {"semcor": args.semcor, "wordnet": args.wordnet, "encoder_model": args.encoder, "output_dir": run}
    main([f"--{name}={value}" for name, value in options.items() if value])
    save_encoder_file(run, args.file)
    shutil.rmtree(run)


if __name__ == "__main__":
    main()
