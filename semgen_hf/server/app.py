"""The server's FastAPI app and its routes."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware

from semgen_hf.data.documents.reading import paragraphs_of
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.glossing.glosses import Gloss
from semgen_hf.lookup import answers
from semgen_hf.lookup.loading import answerer_with
from semgen_hf.lookup.sense_finder import SenseFinder, parts_of_speech
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query

from . import schemas
from .guard import REFUSALS, HostGuard, RequestGuard, refusal
from .schemas import Answer
from .worker import Job, QueueFullError, Worker

MAX_WAITING = 64
CLIENT_LEFT = 499  # The status for a client that has disconnected, and so never reads it


def build_app(
    explainer: Explainer,
    finder: SenseFinder,
    origins: Sequence[str] = (),
    hosts: Sequence[str] = (),
    max_waiting: int = MAX_WAITING,
    plain: bool = False,
    translate_to: str | None = None,
) -> FastAPI:
    """Return the app that serves the models as JSON routes.

    `origins` are the web pages that may call it. `hosts` are the names that it answers to, besides localhost and IP
    addresses.
    """
    responses = {status: {"description": text, "model": schemas.Refusal} for status, text in REFUSALS.items()}
    app = FastAPI(title="semgen", version=version("semgen-hf"), responses=responses, redoc_url=None)  # type: ignore[arg-type]
    writer, worker = explainer.of_vectors().writer, Worker(max_waiting)
    answerer = answerer_with(finder, lambda: writer.definer, None, plain, translate_to)
    glosser = Glosser(answerer)

    def route(path: str, summary: str, kind: type[schemas.Asked], answer: type, job: Job) -> None:
        """Add a POST route that takes a body of `kind`, and has the worker run `job` on it."""

        async def respond(asked: kind, request: Request) -> object:  # type: ignore[valid-type]
            # After the body, the only message that can come is that the client has left.
            work, leaving = asyncio.ensure_future(worker.answer(job, asked)), asyncio.ensure_future(request.receive())
            try:
                await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
                return work.result() if work.done() else Response(status_code=CLIENT_LEFT)
            except QueueFullError:
                raise HTTPException(429, REFUSALS[429], {"Retry-After": "1"}) from None
            except ValueError as error:
                raise HTTPException(422, str(error)) from None
            except OSError as error:  # Its message is for whoever runs the server.
                logging.getLogger(__name__).error("%s", error)
                raise HTTPException(503, REFUSALS[503]) from None
            finally:
                work.cancel()
                leaving.cancel()

        app.post(path, summary=summary, operation_id=path[1:], response_model=answer)(respond)

    def gloss(asked: schemas.Read) -> Iterator[list[Gloss]]:
        for step in glosser.in_steps(paragraphs_of(asked.text, asked.format), asked.level, asked.known):
            yield [placed.gloss for placed in step]

    def look_up(requests: list[tuple[Query, str | None, bool]]) -> list[answers.Answer | None]:
        found: dict[int, answers.Answer | None] = {}
        for may_generate, chosen in ((True, answerer), (False, answerer.without_generator())):
            if places := [place for place, request in enumerate(requests) if request[2] == may_generate]:
                queries, parts, _ = zip(*(requests[place] for place in places), strict=True)
                found |= dict(zip(places, chosen.look_up(queries, parts), strict=True))
        return [found[place] for place in range(len(requests))]

    looking_up: Job = Job(
        lambda asked: (finder.query(asked.model_dump()), *parts_of_speech([asked.pos]), asked.generate), look_up
    )
    glossing: Job = Job(gloss, has_steps=True)
    explaining: Job = Job(lambda asked: explainer(**asked.model_dump()))
    route("/define", "Write a definition", schemas.Define, Answer[schemas.Generated], _writing(writer.definer))
    if writer.usage_writer:
        route("/use", "Write an example", schemas.Use, Answer[schemas.Generated], _writing(writer.usage_writer))
    route("/lookup", "Find the dictionary's sense", schemas.LookUp, Answer[schemas.Found | None], looking_up)
    route("/gloss", "Gloss a text's hard words", schemas.Read, Answer[list[schemas.Gloss]], glossing)
    route("/explain", "Say what a vector holds", schemas.Explain, Answer[schemas.Explanation], explaining)
    _guard(app, origins, hosts)
    return app


def _writing(definer: Definer) -> Job:
    """Return the job that gives the definer's best text for each request."""
    return Job(lambda asked: definer.query(asked.model_dump()), lambda queries: [best for best, *_ in definer(queries)])


def _guard(app: FastAPI, origins: Sequence[str], hosts: Sequence[str]) -> None:
    """Add the checks of host, origin and body to the app, and its answer to an invalid request."""

    @app.exception_handler(RequestValidationError)
    def name_the_fault(request: Request, error: RequestValidationError) -> Response:
        """Refuse an invalid request by naming its faults.

        FastAPI's stock answer repeats the input, which may not be valid JSON.
        """
        faults = error.errors()
        if any(fault["type"] == "string_too_long" for fault in faults):
            return refusal(413)
        detail = "; ".join(f"{'.'.join(map(str, fault['loc'][1:])) or 'body'}: {fault['msg']}" for fault in faults[:5])
        return refusal(422, detail.encode(errors="replace").decode())

    # The middleware that is added last sees a request first.
    app.add_middleware(RequestGuard, origins=origins)
    cors: Settings = {"allow_methods": ["POST"], "expose_headers": ["Retry-After"], "allow_private_network": True}
    app.add_middleware(CORSMiddleware, allow_origins=origins, **cors)
    app.add_middleware(HostGuard, hosts=hosts)
