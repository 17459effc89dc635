"""The one thread that runs the models.

Requests for the same job go through it as a batch, and a long request takes turns with the others.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from semgen_hf.data.notes import collected_notes

Asked = TypeVar("Asked")
Checked = TypeVar("Checked")
Result = TypeVar("Result")

MAX_BATCH = 32


class QueueFullError(Exception):
    """Too many requests wait."""


@dataclass(frozen=True)
class Job(Generic[Asked, Checked, Result]):
    """The work behind one route.

    `each` is called for one request, and its errors and warnings belong to that request alone. `together`, if given, is
    then called with what `each` returned for a batch of requests.

    With `has_steps`, `each` returns an iterator of lists, which are joined. Other requests run between its steps.
    """

    each: Callable[[Asked], Checked]
    together: Callable[[list[Checked]], Sequence[Result]] | None = None
    has_steps: bool = False


@dataclass(eq=False)
class _Request:
    job: Job
    asked: object
    answer: asyncio.Future
    result: Any = None
    warnings: list[str] = field(default_factory=list)
    error: Exception | None = None
    steps: Iterator[list] | None = None  # The steps that remain


class Worker:
    """A queue of requests, and the thread that works through it.

    Only the event loop touches the queue, so it needs no lock.
    """

    def __init__(self, max_waiting: int) -> None:
        self.max_waiting, self._thread = max_waiting, ThreadPoolExecutor(1)
        self._waiting: list[_Request] = []
        self._task: asyncio.Task | None = None

    async def answer(self, job: Job, asked: object) -> dict[str, object]:
        """Return the result and the warnings. If the caller is cancelled, no more work is done for it."""
        if len(self._waiting) >= self.max_waiting:
            raise QueueFullError
        request = _Request(job, asked, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        try:
            return await request.answer
        finally:
            self._waiting = [other for other in self._waiting if other is not request]

    async def _drain(self) -> None:
        """Work until no request waits. Each round runs all the short requests, and one step of one long request."""
        while waiting := [request for request in self._waiting if not request.answer.done()]:
            # A short request may pass the long ones, but only once between two steps, or they would never end.
            short = [request for request in waiting if not request.job.has_steps]
            for batch in [*_batches(short), *[[request] for request in waiting if request.job.has_steps][:1]]:
                await self._work_on([request for request in batch if not request.answer.done()])

    async def _work_on(self, batch: list[_Request]) -> None:
        """Run a batch in the thread, then answer each request, or queue it again if it has steps left."""
        self._waiting = [request for request in self._waiting if request not in batch]
        await asyncio.wrap_future(self._thread.submit(_run, batch))
        for request in batch:
            if request.answer.done():  # It was cancelled.
                continue
            if request.error:
                request.answer.set_exception(request.error)
            elif request.steps:
                self._waiting.append(request)
            else:
                request.answer.set_result({"result": request.result, "warnings": request.warnings})


def _batches(requests: list[_Request]) -> Iterator[list[_Request]]:
    """Yield the requests in batches of one job each. A job without `together` gets batches of one."""
    for job in dict.fromkeys(request.job for request in requests):
        alike, size = [request for request in requests if request.job is job], MAX_BATCH if job.together else 1
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _run(batch: list[_Request]) -> None:
    """Run the job's `each` for every request of a batch, and then its `together` for those that did not fail."""
    for request in batch:
        with collected_notes(request.warnings):
            try:
                _advance(request)
            except Exception as error:  # The request's own task raises it.
                request.error = error
    passed = [request for request in batch if not request.error]
    if passed and (together := passed[0].job.together):
        _run_together(together, passed)


def _advance(request: _Request) -> None:
    """Run the job's `each` for a request, or only its next step if it has steps."""
    if not request.job.has_steps:
        request.result = request.job.each(request.asked)
        return
    if request.steps is None:
        request.result, request.steps = [], request.job.each(request.asked)
    if (step := next(request.steps, None)) is None:
        request.steps = None
    else:
        request.result += step


def _run_together(together: Callable[[list], Sequence], batch: list[_Request]) -> None:
    """Run `together` on a batch. If that fails, run it on each request alone."""
    try:
        results = together([request.result for request in batch])
    except Exception as error:  # One request must not fail the others.
        if len(batch) == 1:
            batch[0].error = error
        else:
            for request in batch:
                _run_together(together, [request])
    else:
        for request, result in zip(batch, results, strict=True):
            request.result = result
