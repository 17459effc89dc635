"""The server's FastAPI app and its routes."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware

from semgen_hf.data.documents.reading import language_of, paragraphs_of
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.glossing.glosses import Gloss
from semgen_hf.inference.rows import query_for
from semgen_hf.language.codes import language_code
from semgen_hf.lookup import answers
from semgen_hf.lookup.answerer import Answerer
from semgen_hf.lookup.loading import Answerers
from semgen_hf.lookup.sense_finder import SenseFinder, parts_of_speech
from semgen_hf.modeling.definer import Definer, check_language
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query

from . import schemas
from .guard import REFUSALS, HostGuard, RequestGuard, refusal
from .schemas import Answer
from .worker import Job, QueueFullError, Worker

MAX_WAITING = 64
CLIENT_LEFT = 499  # The status for a client that has disconnected, and so never reads it


class _LookUp(NamedTuple):
    query: Query
    pos: str | None
    answerer: Answerer
    may_generate: bool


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
    answerers = Answerers(finder, writer.definer, plain, translate_to)
    language = finder.language.code if finder.is_language_given else None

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

    def answerer_for(tag: str | None) -> Answerer:
        try:
            return answerers(tag)
        except FileNotFoundError:
            raise ValueError(f"This server has no dictionary for the language {tag!r}.") from None

    def gloss(asked: schemas.Read) -> Iterator[list[Gloss]]:
        paragraphs = paragraphs_of(asked.text, asked.format)
        glosser = Glosser(answerer_for(language_of(paragraphs, asked.language or language)))
        for step in glosser.in_steps(paragraphs, asked.level, asked.known):
            yield [placed.gloss for placed in step]

    def checked(asked: schemas.LookUp) -> _LookUp:
        answerer, [pos] = answerer_for(asked.language), parts_of_speech([asked.pos])
        query = answerer.finder.query({"word": asked.word, "context": asked.context, "span": asked.span})
        return _LookUp(query, pos, answerer, asked.generate)

    looking_up: Job = Job(checked, _look_up)
    glossing: Job = Job(gloss, has_steps=True)
    explaining: Job = Job(lambda asked: explainer(**asked.model_dump()))
    route(
        "/define", "Write a definition", schemas.Define, Answer[schemas.Generated], _writing(writer.definer, language)
    )
    if writer.usage_writer:
        route(
            "/use", "Write an example", schemas.Use, Answer[schemas.Generated], _writing(writer.usage_writer, language)
        )
    route("/lookup", "Find the dictionary's sense", schemas.LookUp, Answer[schemas.Found | None], looking_up)
    route("/gloss", "Gloss a text's hard words", schemas.Read, Answer[list[schemas.Gloss]], glossing)
    route("/explain", "Say what a vector holds", schemas.Explain, Answer[schemas.Explanation], explaining)
    _guard(app, origins, hosts)
    return app


def _look_up(requests: list[_LookUp]) -> list[answers.Answer | None]:
    """Answer together the requests that share a language, and that may or may not generate."""
    found: dict[int, answers.Answer | None] = {}
    for answerer, may_generate in dict.fromkeys(request[2:] for request in requests):
        places = [place for place, request in enumerate(requests) if request[2:] == (answerer, may_generate)]
        queries, parts, *_ = zip(*(requests[place] for place in places), strict=True)
        chosen = answerer if may_generate else answerer.without_generator()
        found |= dict(zip(places, chosen.look_up(queries, parts), strict=True))
    return [found[place] for place in range(len(requests))]


def _writing(definer: Definer, language: str | None) -> Job:
    """Return the job that gives the definer's best text for each request."""

    def checked(asked: schemas.Define) -> Query:
        given = asked.language or language
        check_language("This server's model", definer.inflections.language, given and language_code(given))
        return query_for(definer, bool(given), asked.model_dump())  # type: ignore[arg-type]

    return Job(checked, lambda queries: [best for best, *_ in definer(queries)])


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
