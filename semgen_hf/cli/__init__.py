"""The `semgen` command.

Importing `semgen_hf` loads torch, which `semgen --help` must not wait for. So setup.py also installs this
folder as the top-level package `_semgen_cli`, and each command imports the library only when it runs.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial

from . import (
    demo,
    dictionary,
    disentangle,
    evaluate,
    explain,
    export,
    generate,
    gloss,
    lookup,
    push,
    ratings,
    reproduce,
    senses,
    serve,
    train,
)
from .options import SOME_ROWS_FAILED
from .waiting import waiting

UNUSABLE_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
# Left alone, the Hub's client reports on its environment, and `datasets` and Gradio count their uses.
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "GRADIO_ANALYTICS_ENABLED": "False"}
# By default PyTorch's idle threads spin for milliseconds, on the cores that the engine needs next.
SHORT_SPIN = "10000"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return its exit status."""
    parser = argparse.ArgumentParser(prog="semgen", description="Make word embeddings readable.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for_readers = lookup, gloss, dictionary, generate, explain, senses, demo, serve
    for module in (*for_readers, train, evaluate, reproduce, ratings, disentangle, push, export):
        module.add_commands(commands)
    args, unknown = parser.parse_known_args(argv)
    if getattr(args, "takes_overrides", False):
        args.overrides = unknown
    elif unknown:
        quotes = "" if unknown[0].startswith("-") else ". Put a sentence in quotes."
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{quotes}")
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, redirected output would be in a legacy code page.
        sys.stdout.reconfigure(encoding="utf-8")
    if "torch" not in sys.modules:
        os.environ.setdefault("GOMP_SPINCOUNT", SHORT_SPIN)
    try:
        with warnings.catch_warnings():
            topics: set[object] = set()
            warnings.showwarning = partial(_show_warning, topics)
            with waiting("Starting"):
                _quieten_libraries()
            if "WORLD_SIZE" in os.environ:  # A Trainer joins a launcher's group, and never leaves it.
                from semgen_hf.inference.processes import leave_group_at_exit

                leave_group_at_exit()
            return args.run(args) or (SOME_ROWS_FAILED if "failed requests" in topics else 0)
    except BrokenPipeError:  # The reader has left, as in `semgen ... | head`. Python must not flush to it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError) as error:
        # An error may advise an option, which is shown only if this command has that option.
        option, advice = getattr(error, "option_advice", ("", ""))
        words = f"{error} {advice if hasattr(args, option) else ''}".split()
        print(f"semgen: error: {' '.join(words)}", file=sys.stderr)
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _show_warning(shown: set[object], message: Warning | str, *details: object, **more: object) -> None:
    """Print a warning, unless one like it is among those `shown`."""
    key = getattr(message, "topic", str(message))
    if key not in shown:
        shown.add(key)
        print(f"semgen: warning: {message}", file=sys.stderr)


def _quieten_libraries() -> None:
    """Turn off the libraries' telemetry, and those of their messages and progress bars that a user does not need."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    from huggingface_hub import constants
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    if os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1":  # Under `python -m`, the library has read the variable already.
        constants.HF_HUB_DISABLE_TELEMETRY = True
    hub_logging.set_verbosity_error()  # Its retries would bury a one-line error.
    # Loading weights is too quick to need a progress bar. Downloads keep theirs.
    logging.set_tqdm_hook(lambda make_bar, args, kwargs: make_bar(*args, **kwargs | {"disable": True}))
