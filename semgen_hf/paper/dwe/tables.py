"""Tables 1 to 6 of the DWE paper."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from semgen_hf.data.attributes import LabelledWords, label_words, wordnet_attributes
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.probes import ProbeTable, probe_summary, probe_table
from semgen_hf.explaining.areas import AreaIndex
from semgen_hf.modeling.modeling_dwe import DWEModel
from semgen_hf.modeling.word_table import WordTable
from semgen_hf.reports.tables import markdown_table, probe_report

from . import benchmarks as read
from .downstream import SentimentTask, tagging_score
from .figures import plot_areas, plot_probes
from .intrinsic import analogy_score, qvec_cca, similarity_score
from .rotations import densray, principal_components, random_rotation

QUERIES = {
    "turkey": ("animal", "location"),
    "mouse": ("animal", "artifact"),
    "japan": ("location", "unseen"),
    "apple": ("artifact", "unseen"),
}
COMPACT_SIZE = 50
SENTIMENT_AREAS = ("adjective", "adverb")


def quality_tables(table: WordTable, model: DWEModel, folder: Path) -> Iterator[tuple[str, str]]:
    """Yield Tables 1 to 3 with their titles. They compare the original and the rotated vectors on benchmarks."""
    spaces = {"Original": table, "DWE": WordTable(table.words, model.layer()(table.rows()))}

    def compare(tasks: dict[str, Callable[[WordTable], float]]) -> str:
        rows = [[name, *(f"{score(space):#.3g}" for score in tasks.values())] for name, space in spaces.items()]
        return markdown_table(["Vectors", *tasks], rows)

    similarity = {
        "MEN": partial(similarity_score, pairs=read.read_similarities(folder / "men.txt", 2)),
        "SimLex": partial(similarity_score, pairs=read.read_similarities(folder / "SimLex-999.txt", 3)),
        "BATS": partial(analogy_score, analogies=read.read_bats(folder / "bats")),
        "Google": partial(analogy_score, analogies=read.read_google_analogies(folder / "questions-words.txt")),
    }
    yield "Table 1: similarity and analogy", compare({**similarity})
    train, test = (read.read_conll(folder / "conll2003" / name) for name in ("eng.train", "eng.testb"))
    tagging = {
        task: partial(tagging_score, train=train, test=test, column=column)
        for column, task in enumerate(read.CONLL_TASKS, 1)
    }
    yield "Table 2: tagging", compare({**tagging})
    oracles = {"Semantic": "semcor_noun_verb.supersenses.en", "Syntactic": "ptb.pos_tags"}
    qvec = {name: partial(qvec_cca, oracle=read.read_oracle(folder / "qvec" / file)) for name, file in oracles.items()}
    yield "Table 3: QVEC-CCA", compare({**qvec})


def probe_tables(words: LabelledWords, model: DWEModel) -> dict[str, ProbeTable]:
    """Return Table 4: the probes' accuracies under DWE, DensRay and a random rotation."""
    fitted, held_out = words.split()
    areas = model.areas()
    return {
        "DWE": probe_table(held_out, model.rotation, areas),
        "DensRay": probe_table(held_out, *densray(fitted, {name: len(area) for name, area in areas.items()})),
        "Random rotation": probe_table(held_out, random_rotation(model.config.hidden_size), areas),
    }


def neighbor_table(table: WordTable, model: DWEModel) -> str:
    """Return Table 5: the nearest words to each of the `QUERIES` within two areas."""
    index = AreaIndex(model, table)
    rows = [
        [word, area, ", ".join(neighbor for neighbor, _ in index.neighbors(word, area, 5))]
        for word, areas in QUERIES.items()
        for area in areas
        if word in table.index
    ]
    return markdown_table(["Query", "Area", "Nearby words"], rows)


def sentiment_table(table: WordTable, model: DWEModel, folder: Path) -> str:
    """Return Table 6: the accuracy on IMDB of four kinds of features, before and after they are tuned."""
    train, test = (list(read.read_reviews(folder / "imdb" / f"{split}.jsonl.gz")) for split in ("train", "test"))
    task, layer = SentimentTask(table, train, test), model.layer()
    x = table.rows(task.rows)
    rates = model.dropout_rates[[model.config.attributes.index(name) for name in SENTIMENT_AREAS]]
    features = {
        "PCA-50": x @ principal_components(x, COMPACT_SIZE),
        "Adjective and adverb, 50": layer(x)[:, rates.amin(0).argsort()[:COMPACT_SIZE]],
        "Original": x,
        "DWE": layer(x),
    }
    rows = []
    for name, vectors in features.items():
        tuned = layer.dimensions(SENTIMENT_AREAS) if name == "DWE" else list(range(vectors.shape[1]))
        rows.append([name, f"{task.accuracy(vectors):.2f}", f"{task.accuracy(vectors, tuned):.2f}", f"{len(tuned)}"])
    return markdown_table(["Features", "Without tuning", "After tuning", "Dimensions tuned"], rows)


def all_tables(
    model: DWEModel, table: WordTable, wordnet: WordNet, benchmarks: Path, output: Path
) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each table, and save the pictures into `output`."""
    words = label_words([table], wordnet_attributes(wordnet, model.config.attributes))
    yield from quality_tables(table, model, benchmarks)
    probes, areas = probe_tables(words, model), model.areas()
    plot_areas(areas, output / "areas.png")
    plot_probes(probes, output / "probes.png")
    for method, accuracies in probes.items():
        means = ", ".join(f"{name} {mean:.1f}" for name, mean in probe_summary(accuracies).items())
        sizes = {name: len(area) for name, area in areas.items()}
        yield f"Table 4: probes, {method}", f"{probe_report(accuracies, sizes)}\n\nMeans: {means}."
    yield "Table 5: neighbours", neighbor_table(table, model)
    yield "Table 6: IMDB", sentiment_table(table, model, benchmarks)
