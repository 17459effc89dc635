"""The time and memory of each job through each interface, beside stock peers, as one table.

python benchmarks/speed.py semcor.zip [--only gloss lookup] [--scale 0.1]

The inputs are from SemCor's fiction, which is from some forty books. Each case has a process of its own. It needs
WordNet and the extra `serve`, uses the installed dictionaries, and runs on Linux.
"""

import argparse
import asyncio
import multiprocessing
import random
import resource
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from speed_cases import CASES, Case, server
from tabulate import tabulate

FICTION = tuple(f"br-{letter}" for letter in "klmnpr")
SMALLEST = {"rows": 1, "vectors": 1, "words": 12, "lines": 12}  # The items in what counts as one input
REPEATS = 3
HEADINGS = ["Job", "Interface", "One, cold, s", "One, warm, s", "Large input", "s", "Times a tenth's", "Peak GB"]


class Timing(NamedTuple):
    cold: float
    warm: float | None  # A command starts anew each time, so all its times include the start.
    tenth: float
    large: float
    peak: float

    @property
    def start(self) -> float:
        return 0 if self.warm else self.cold


def inputs_from(semcor: str) -> dict[str, list]:
    """Return each kind of item. No two rows share a sentence, and the lines are of one word after another."""
    from semgen_hf.data.corpora.semcor import read_semcor
    from semgen_hf.language.detection import foreign_language

    sentences = [sentence for sentence in read_semcor(semcor) if sentence.document.startswith(FICTION)]
    sentences = [sentence for sentence in sentences if not foreign_language(sentence.text)]  # Look-up refuses those.
    draw, uses = random.Random(0), []
    for sentence in sentences:
        words = [(key.partition("%")[0], span) for key, span in sentence.senses if key.partition("%")[0].isalpha()]
        uses += [[{"word": word, "context": sentence.text, "span": span} for word, span in words]] if words else []
    rows = [draw.choice(in_sentence) for in_sentence in draw.sample(uses, len(uses))]
    every_use = [use for in_sentence in uses for use in {use["word"]: use for use in in_sentence}.values()]
    frequent = [word for word, count in Counter(use["word"] for use in every_use).most_common() if count >= 100]
    lines = [use for word in frequent[::-1] for use in [use for use in every_use if use["word"] == word][:100]]
    paragraphs = (" ".join(each.text for each in sentences[start : start + 5]) for start in range(0, len(sentences), 5))
    return {
        "rows": rows,
        "words": "\n\n".join(paragraphs).split(" "),
        "lines": [line | {"year": 1900 + 100 * (number % 2)} for number, line in enumerate(lines)],
        "vectors": [{"word": word} for word in frequent],
    }


def seconds(call: Callable[[list], object], items: list) -> float:
    start = time.perf_counter()
    call(items)
    return time.perf_counter() - start


def measure(number: int, items: list, count: int, started: float) -> Timing:
    """Time a case in this new process. Each input has other items, so that no earlier one helps it."""
    case, size = CASES[number], SMALLEST[CASES[number].items]
    large, tenth, rest = items[:count], items[count : count + max(size, count // 10)], items[2 * count :]
    with case.start() as work:
        work(rest[:size])
        cold = time.time() - started
        again = statistics.median(seconds(work, rest[size * n : size * n + size]) for n in range(1, REPEATS + 1))
        cold, warm = (again, None) if case.interface == "Command" else (cold, again)
        times = [seconds(work, part) if count else 0 for part in (tenth, large)]
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Timing(cold, warm, *times, peak * 1024 / 1e9)


def fill_caches(inputs: dict[str, list], counts: dict[str, int]) -> None:
    """Encode the dictionaries' senses for all the inputs, and build the graphs, as any earlier use would have."""
    import semgen_hf

    used = {kind: inputs[kind][: 2 * count + (REPEATS + 1) * SMALLEST[kind]] for kind, count in counts.items()}
    for model in ("small", "base"):
        semgen_hf.explain("owl", model=model)
    semgen_hf.SenseLookup()({"word": "bank", "context": "It was a bank."})
    semgen_hf.SenseLookup(judge="none")(used.get("rows", []) + used.get("lines", []))
    semgen_hf.gloss(" ".join(used.get("words", ["owl"])), judge="none")


async def lookup_waits(rows: list[dict], text: str) -> tuple[list[float], list[float]]:
    """Return the seconds that some look-ups take alone, and then while another client's text is glossed."""

    async def timed(row: dict) -> float:
        start = time.perf_counter()
        (await http.post("/lookup", json=row)).raise_for_status()
        return time.perf_counter() - start

    with server() as client:
        async with client() as http:
            await http.post("/gloss", json={"text": text[:2000]})  # The models load.
            alone, beside = [await timed(row) for row in rows], []
            glossing = asyncio.ensure_future(http.post("/gloss", json={"text": text}))
            for row in rows:
                await asyncio.sleep(0.3)
                beside += [] if glossing.done() else [await timed(row)]
            glossing.cancel()
    return alone[: len(beside)], beside


def speed_ratio(count: int, timing: Timing, peer_count: int, peer: Timing) -> float:
    """Return how many times as long the peer takes for as many items. Beside a command, it too must start."""
    return (peer.large * count / peer_count + (0 if timing.warm else peer.cold)) / timing.large


def table_row(case: Case, count: int, timing: Timing, peer: tuple[int, Timing] | None) -> list[object]:
    name = case.job if case.interface == "Stock" else f"`{case.job}`"
    tenth = timing.tenth - timing.start
    growth = f"{(timing.large - timing.start) / tenth:.0f}" if tenth > 0.2 * timing.start else ""  # Else it is noise.
    ones = f"{timing.cold:.1f}", timing.warm and f"{timing.warm:.2f}"
    large = (f"{count:,} {case.items}", f"{timing.large:.1f}", growth) if count else ("", "", "")
    ratio = peer and f"{speed_ratio(count, timing, *peer):.2g}"
    return [name, case.interface, *ones, *large, f"{timing.peak:.1f}", ratio]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("semcor")
    parser.add_argument("--only", nargs="+", metavar="JOB", help="such as define or gloss")
    parser.add_argument("--scale", type=float, default=1, help="of the large inputs")
    args = parser.parse_args()
    jobs = [case for case in CASES if case.interface != "Stock" and (not args.only or case.job.split()[0] in args.only)]
    peers = {(case.peer, case.items) for case in jobs}
    chosen = [case for case in CASES if case in jobs or (case.job, case.items) in peers]
    counts = {case: case.count and max(SMALLEST[case.items], round(case.count * args.scale)) for case in chosen}
    timings, table = {}, []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        inputs = pool.apply(inputs_from, [args.semcor])
        pool.apply(fill_caches, [inputs, {case.items: counts[case] for case in sorted(chosen, key=counts.get)}])
        for case, count in counts.items():
            timing = pool.apply(measure, [CASES.index(case), inputs[case.items], count, time.time()])
            timings[case.job, case.items] = count, timing
            table.append(table_row(case, count, timing, timings.get((case.peer, case.items))))
            print(*table[-1], file=sys.stderr)  # The whole run takes long.
    print(tabulate(table, [*HEADINGS, "Times the peer's speed"], "github", disable_numparse=True))
    if any(case.job == "lookup" for case in chosen):
        alone, beside = asyncio.run(lookup_waits(inputs["rows"][:30], " ".join(inputs["words"][:3000])))
        medians = statistics.median(alone), statistics.median(beside)
        print("/lookup takes {:.2f} s alone, and {:.2f} s during a /gloss".format(*medians), end=", ")
        print(f"where the longest of {len(beside)} took {max(beside):.2f} s.")
