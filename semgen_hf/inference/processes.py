"""Sharing a definer's work among the processes of `torchrun` or `accelerate launch`.

The first process alone reads, writes and scores. The others only generate the rows that it sends them.
"""

import atexit
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from itertools import islice
from typing import Any

from torch import distributed

from semgen_hf.modeling.definer import Definer, Texts
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query, Vector

PATIENCE = timedelta(days=1)  # The other processes must wait while the first one scores or writes.

Job = tuple[list[Query], Settings]


@cache
def leave_group_at_exit() -> None:
    """Arrange for the process group to be destroyed when Python exits.

    A group that is still up at that point can abort the process, after all its work is done.
    """

    @atexit.register
    def leave() -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()


@contextmanager
def shared(definer: Definer) -> Iterator[Definer | None]:
    """Yield a definer in the first process, and None in the others once they have done its work."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield definer
        return
    if not distributed.is_initialized():  # The group stays up, since a launcher's rendezvous cannot be used twice.
        distributed.init_process_group("gloo", timeout=PATIENCE)  # Only texts travel, so gloo serves GPUs too.
    try:
        if distributed.get_rank() == 0:
            yield SharedDefiner(definer)
        else:
            while (job := _scatter()) is not None:
                distributed.gather_object(_work(definer, *job))
            yield None
    finally:
        if distributed.get_rank() == 0:
            with suppress(RuntimeError):  # Another process has died, and the launcher will say so.
                _scatter([None] * distributed.get_world_size())


class SharedDefiner(Definer):
    """A definer that answers as the local one does, but deals the queries out among all the processes."""

    def __init__(self, local: Definer) -> None:
        self.local, self.size = local, distributed.get_world_size()
        self.task, self.source, self.gives_confidence = local.task, local.source, local.gives_confidence
        self.inflections, self.word_table, self.reads_pos = local.inflections, local.word_table, local.reads_pos
        self.rows_at_once = self.size * local.rows_at_once

    def write(self, queries: Iterable[Query], **settings: Any) -> Iterator[Texts]:
        queries = iter(queries)
        while window := list(islice(queries, self.rows_at_once)):
            jobs: list[Job] = [(window[rank :: self.size], settings) for rank in range(self.size)]
            _scatter([*jobs])
            shares: list[list[Texts]] = [[]] * self.size
            distributed.gather_object(_work(self.local, *jobs[0]), shares)
            for share in shares:
                if isinstance(share, Exception):
                    raise share
            yield from (shares[row % self.size][row // self.size] for row in range(len(window)))

    def locate(
        self,
        word: str | None = None,
        context: str | None = None,
        span: Sequence[int] | None = None,
        vector: Vector | None = None,
    ) -> Query:
        return self.local.locate(word, context, span, vector)

    def is_unknown(self, query: Query) -> bool:
        return self.local.is_unknown(query)

    def decoding_settings(self) -> Settings:
        return self.local.decoding_settings()

    def perplexity(self, queries: Sequence[Query], references: Sequence[str]) -> float | None:
        return self.local.perplexity(queries, references)


def _scatter(jobs: list[Job | None] | None = None) -> Job | None:
    """Send each process its job, and return the job of this one. None tells a process to stop.

    Only the first process passes `jobs`, with one for each process.
    """
    received: list[Job | None] = [None]
    distributed.scatter_object_list(received, jobs)
    return received[0]


def _work(definer: Definer, queries: list[Query], settings: Settings) -> list[Texts] | Exception:
    """Return the definer's texts for the queries, or the exception that it raised."""
    try:
        return definer(queries, **settings)
    except Exception as error:  # The first process raises it, once all have answered.
        return error
