"""The routes, and the guards before them."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse

from semgen_hf.data.documents.reading import paragraphs_of
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.lookup.sense_finder import SenseFinder, parts_of_speech
from semgen_hf.modeling.pipelines import SemanticsGenerationPipeline

from . import schemas
from .schemas import MAX_TEXT, Answer
from .worker import Job, QueueFullError, Worker

MAX_BODY, MAX_WAITING = 256_000, 64
REFUSALS = {
    403: "The request came from a page whose origin is not allowed.",
    411: "The request does not give its Content-Length.",
    413: f"The request is over {MAX_BODY:,} bytes, or has a text of over {MAX_TEXT:,} characters. Split it.",
    422: "The request cannot be used.",
    429: "Too many requests are waiting. Try again shortly.",
}


def build_app(
    explainer: Explainer,
    finder: SenseFinder,
    origins: Sequence[str] = (),
    hosts: Sequence[str] = ("*",),
    max_waiting: int = MAX_WAITING,
) -> FastAPI:
    """`origins` are the web pages that may call it, and `hosts` the names that it answers to."""
    responses = {status: {"description": text, "model": schemas.Refusal} for status, text in REFUSALS.items()}
    app = FastAPI(title="semgen", version=version("semgen-hf"), responses=responses, redoc_url=None)  # type: ignore[arg-type]
    writer, worker = explainer.writer, Worker(max_waiting)
    glosser = Glosser(finder, lambda: writer.definer)

    def route(path: str, summary: str, kind: type[schemas.Asked], answer: type, job: Job) -> None:
        async def respond(asked: kind) -> object:  # type: ignore[valid-type]
            try:
                return await worker.answer(job, asked)
            except QueueFullError:
                raise HTTPException(429, REFUSALS[429], {"Retry-After": "1"}) from None
            except ValueError as error:
                raise HTTPException(422, str(error)) from None

        app.post(path, summary=summary, operation_id=path[1:], response_model=answer)(respond)

    looking_up: Job = Job(
        lambda asked: (finder.query(asked.model_dump()), *parts_of_speech([asked.pos])),
        lambda pairs: finder.look_up(*zip(*pairs, strict=True)),
    )
    glossing: Job = Job(lambda a: [own.gloss for own in glosser(paragraphs_of(a.text, a.format), a.level, a.known)])
    explaining: Job = Job(lambda asked: explainer(**asked.model_dump()))
    route("/define", "Write a definition", schemas.Define, Answer[schemas.Generated], _writing(writer.definer))
    if writer.user:
        route("/use", "Write an example", schemas.Use, Answer[schemas.Generated], _writing(writer.user))
    route("/lookup", "Find the dictionary's sense", schemas.LookUp, Answer[schemas.Found | None], looking_up)
    route("/gloss", "Gloss a text's hard words", schemas.Read, Answer[list[schemas.Gloss]], glossing)
    route("/explain", "Say what a vector holds", schemas.Explain, Answer[schemas.Explanation], explaining)
    _guard(app, origins, hosts)
    return app


def _writing(pipeline: SemanticsGenerationPipeline) -> Job:
    return Job(lambda asked: pipeline.preprocess(asked.model_dump()), lambda rows: [own[0] for own in pipeline(rows)])


def _guard(app: FastAPI, origins: Sequence[str], hosts: Sequence[str]) -> None:
    @app.exception_handler(RequestValidationError)
    def name_the_fault(request: Request, error: RequestValidationError) -> Response:
        """The stock answer repeats the input, which may not be valid JSON."""
        faults = error.errors()
        if any(fault["type"] == "string_too_long" for fault in faults):
            return _refusal(413)
        detail = "; ".join(f"{'.'.join(map(str, own['loc'][1:])) or 'body'}: {own['msg']}" for own in faults[:5])
        return _refusal(422, detail.encode(errors="replace").decode())

    @app.middleware("http")
    async def refuse_early(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        """CORS only hides the answer from a page. This keeps the work from being done, and the body from being read."""
        headers, own = request.headers, f"{request.url.scheme}://{request.url.netloc}"
        if "*" not in origins and headers.get("origin", own) not in (own, *origins):
            return _refusal(403)
        if "transfer-encoding" in headers:
            return _refusal(411)
        return _refusal(413) if int(headers.get("content-length", 0)) > MAX_BODY else await respond(request)

    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["POST"], expose_headers=["Retry-After"])
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)


def _refusal(status: int, detail: str | None = None) -> Response:
    return JSONResponse({"detail": detail or REFUSALS[status]}, status)
