"""The options that name a server of chat models, and the notice of how many requests it will get."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from semgen_hf.chat.endpoint import Endpoint

LONG_JOB = 20  # Requests


def add_endpoint(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a server of chat models, whose key is read from SEMGEN_API_KEY")
    group.add_argument(
        "--endpoint", metavar="URL", help="send the chat model's prompts to this OpenAI-compatible server"
    )
    group.add_argument("--requests-at-once", type=int, default=8, metavar="N", help="(default: 8)")
    group.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for one request (default: 120)")


def endpoint_from(args: argparse.Namespace) -> "Endpoint | None":
    from semgen_hf.chat.endpoint import Endpoint

    if not args.endpoint:
        return None
    if not any(_served_roles(args)):
        options = "--judge or --model" if hasattr(args, "judge") else "--model"
        raise ValueError(f"Nothing would be sent: our own models run here. Name the server's model with {options}.")
    return Endpoint(args.endpoint, args.requests_at_once, args.timeout)


def announce_requests(args: argparse.Namespace, count_words: Callable[[], int | None]) -> None:
    """Say how many requests a long job will make. `count_words` gives None where the input can be read only once."""
    if not args.endpoint:
        return
    serves_judge, serves_model = _served_roles(args)
    if hasattr(args, "task"):  # The command writes for every word.
        each = (1 if serves_judge else 0) + (getattr(args, "top", 1) if serves_model else 0)
    else:  # It looks words up, so the model writes only for those that have no fitting sense.
        each = 2 if args.plain or args.translate_to else 1
    if (words := count_words()) is None or words * each >= LONG_JOB:
        number = f"{each} a row" if words is None else f"{words * each:,}"
        print(f"semgen: Requests to {args.endpoint}: up to about {number}. None is sent twice.", file=sys.stderr)


def _served_roles(args: argparse.Namespace) -> tuple[bool, bool]:
    """Return whether the server has the judge, and whether it has the model."""
    from semgen_hf.inference.chats import is_our_model

    def is_served(name: str | None) -> bool:
        return name is not None and name != "none" and not is_our_model(name)

    judge = getattr(args, "judge", None)
    return judge == "large" or is_served(judge), is_served(args.model)
