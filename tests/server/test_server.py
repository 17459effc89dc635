"""The JSON routes, called within this process, on the bundled `small`."""

import asyncio
import threading

import httpx
import pytest
from conftest import ENTRIES

from semgen_hf import Explainer
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.lookup.dictionary import Sense
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.server.app import MAX_BODY, build_app
from semgen_hf.server.schemas import MAX_TEXT
from semgen_hf.server.worker import Job, QueueFullError, Worker

PAGE = "https://reader.example"
WORDS = [{"word": entry["word"], "context": entry["context"]} for entry in ENTRIES]


@pytest.fixture(scope="module")
def parts():
    senses = [
        Sense("heron", "a wading bird", "birds.csv", id="1"),
        Sense("bank", "a river's side", "birds.csv", id="2"),
    ]
    return Explainer("small"), SenseFinder(senses, SenseEncoder.load(engine="onnx"))


@pytest.fixture
def post(parts):
    """Send requests at the same time. Each is a route and the arguments of `httpx`."""

    async def send(requests, settings):
        transport = httpx.ASGITransport(build_app(*parts, [PAGE], ["localhost"], **settings))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post(route, **options) for route, options in requests))

    return lambda *requests, **settings: asyncio.run(send(requests, settings))


def test_requests_that_come_together_each_get_their_own_answer(post, parts):
    bodies = [*WORDS, {"word": ""}, {"word": "owl", "context": "It hooted."}]
    *answers, failed, warned = post(*(("/define", {"json": body}) for body in bodies))
    expected = [pytest.approx(best, abs=1e-3) for best, *_ in parts[0].writer.definer(WORDS)]
    assert [own.json()["result"] for own in answers] == expected and not any(own.json()["warnings"] for own in answers)
    assert failed.status_code == 422 and "The word is empty" in failed.json()["detail"]
    assert "'owl' is not in its context" in warned.json()["warnings"][0]


def test_every_route_answers_and_is_documented(post, parts):
    bodies = {"/use": WORDS[2], "/lookup": WORDS[0], "/gloss": {"text": "A heron."}, "/explain": {"query": "turkey"}}
    answers = post(*((route, {"json": body}) for route, body in [*bodies.items(), ("/lookup", {"word": "owl"})]))
    use, sense, [gloss], explanation, unlisted = (answer.json()["result"] for answer in answers)
    assert parts[1].encoder.processor.inflections.find("mouse", use["generated_text"]) and unlisted is None
    assert (sense["id"], gloss["span"]) == ("2", [2, 7]) and "chicken" in explanation["areas"]["animal"]["neighbors"]
    paths = build_app(*parts).openapi()["paths"]
    assert paths.keys() == {"/define", *bodies} and all("429" in own["post"]["responses"] for own in paths.values())


async def in_chunks():
    yield b'{"word": "owl"}'


@pytest.mark.parametrize(
    ("route", "options", "status"),
    [
        ("/define", {"json": {"word": "owl", "model": "base"}}, 422),
        ("/gloss", {"json": {"text": "An owl.", "known": "words.txt"}}, 422),
        ("/gloss", {"json": {"text": "An owl.", "level": 99}}, 422),
        ("/define", {"content": b'{"vector": [NaN]}', "headers": {"content-type": "application/json"}}, 422),
        ("/define", {"content": b"{", "headers": {"content-type": "application/json"}}, 422),
        ("/gloss", {"json": {"text": "a" * (MAX_TEXT + 1)}}, 413),
        ("/define", {"content": b" " * (MAX_BODY + 1)}, 413),
        ("/define", {"content": in_chunks()}, 411),
        ("/define", {"json": WORDS[0], "headers": {"origin": "https://other.example"}}, 403),
        ("/define", {"json": WORDS[0], "headers": {"host": "other.example"}}, 400),
    ],
)
def test_a_request_past_a_limit_is_refused(post, route, options, status):
    [answer] = post((route, options))
    assert answer.status_code == status and "access-control-allow-origin" not in answer.headers


def test_an_allowed_page_may_read_the_answer_and_a_full_queue_gives_429(post):
    answers = post(*[("/define", {"json": WORDS[0], "headers": {"origin": PAGE}})] * 8, max_waiting=1)
    assert {own.status_code for own in answers} == {200, 429}
    assert {own.headers["access-control-allow-origin"] for own in answers} == {PAGE}


def test_the_worker_batches_what_waits_refuses_the_rest_at_once_and_fails_one_alone():
    batches, free = [], threading.Event()

    def invert(numbers):
        free.wait(10)
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def ask():
        worker, job = Worker(max_waiting=3), Job(float, invert)
        *waiting, last = (asyncio.create_task(worker.answer(job, number)) for number in (1, 0, 4, 5))
        with pytest.raises(QueueFullError):
            await last
        free.set()
        return await asyncio.gather(*waiting, return_exceptions=True)

    one, failed, four = asyncio.run(ask())
    assert batches[0] == [1, 0, 4] and (one["result"], type(failed), four["result"]) == (1, ZeroDivisionError, 0.25)


def test_the_command_listens_on_this_computer_alone(semgen, monkeypatch, wordnet_folder):
    started = {}
    monkeypatch.setattr("uvicorn.run", lambda app, **options: started.update(options))
    assert semgen("serve", "--model", "small", "--wordnet", wordnet_folder)[0] == 0 and started["host"] == "127.0.0.1"
