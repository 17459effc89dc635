"""Many clients against `semgen serve`, which it starts on this computer. Each checks that its answers are its own.

python benchmarks/many_clients.py [--clients 32] [--seconds 60] [--model base]
"""

import argparse
import asyncio
import random
import statistics
import time
from collections import Counter

import httpx
from speed_cases import server

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet

ROWS = 8


def essence(answer: httpx.Response) -> object:
    """Return the part of an answer that must not vary. Scores differ in their last digits from batch to batch."""
    result = answer.json()["result"]
    if isinstance(result, list):
        return [(gloss["span"], gloss["definition"]) for gloss in result]
    return result.get("generated_text") or result["id"]


async def run(http: httpx.AsyncClient, requests: list[tuple[str, dict]], clients: int, seconds: float) -> None:
    """Send random requests from many clients at once, and print how many answers match those of a lone request."""
    outcomes, waits = Counter(), []
    async with http:
        expected = [essence(await http.post(route, json=body)) for route, body in requests]  # One at a time
        end = time.perf_counter() + seconds

        async def client(draw: random.Random) -> None:
            while (start := time.perf_counter()) < end:
                route, body = requests[number := draw.randrange(len(requests))]
                answer = await http.post(route, json=body)
                waits.append(time.perf_counter() - start)
                is_expected = answer.is_success and essence(answer) == expected[number]
                outcomes["its own" if is_expected else "another" if answer.is_success else answer.status_code] += 1

        await asyncio.gather(*(client(random.Random(seed)) for seed in range(clients)))
    print(f"Answers: {dict(outcomes)}. Median wait: {statistics.median(waits):.1f} s. Longest: {max(waits):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--model", default="base")
    args = parser.parse_args()
    entries = random.Random(0).sample(OpenData(WordNet()).benchmark("validation"), ROWS)
    words = [{"word": entry.word, "context": entry.context} for entry in entries]
    requests = [(route, word) for route in ("/define", "/use", "/lookup") for word in words]
    requests += [("/gloss", {"text": entry.context}) for entry in entries]
    with server("--model", args.model) as client:
        asyncio.run(run(client(), requests, args.clients, args.seconds))
