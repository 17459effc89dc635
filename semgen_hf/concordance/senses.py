"""`group_senses`: from a concordance to each word's entry."""

import os
import warnings
from collections.abc import Mapping

from torch.types import Device

from semgen_hf.dictionaries.installed import DictionaryNames
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.inference.writer import Writer
from semgen_hf.lookup.sense_finder import SenseFinder

from .clustering import USUAL, Granularity
from .corrections import given_definitions
from .entries import EntrySense, EntryWriter
from .grouping import each_word
from .labellers import Labeller, load_labeller
from .lines import Concordance, Source, check_english_lines, read_concordance, warn_of
from .periods import in_order


def group_senses(
    lines: Source,
    model: str | os.PathLike | Writer = "base",
    *,
    columns: Mapping[str, str] | None = None,
    clusters: str | os.PathLike | None = None,
    device: Device = None,
    dictionary: DictionaryNames = None,
    encoder: str | os.PathLike = "senses",
    judge: str | os.PathLike | None = None,
    safe: bool = False,
    endpoint: EndpointOrUrl = None,
    language: str | None = None,
    senses: int | None = None,
    fineness: float | None = None,
    regroup: bool = False,
) -> list[EntrySense]:
    """Group a concordance into senses, and label each. A line that cannot be used is left out, with a warning.

    Args:
        lines: A table's path, a folder of DWUG, a DataFrame, or dicts of word and context.
        model: The generator or the chat model that writes a label where no listed sense fits.
        columns: The names of any columns that are not named as usual, such as {"period": "decade"}.
        clusters: A table of identifier and cluster, whose groups are labelled as they stand.
        device: Where the generator runs.
        dictionary: As for `SenseLookup`, or "none" to have every label written.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.
        judge, safe, endpoint: As for `SenseLookup`.
        language: The code of the lines' language. By default it is English, and lines in another are refused.
        senses, fineness: The number of each word's senses, or how fine they are, from 0 to 1. The default is 0.5.
        regroup: Ignore the column `sense`. By default, the lines that have one keep it.

    Returns:
        Each word's senses, the largest first, then its idioms, and last any lines that fit no sense.

    Example:
        >>> lines = [{"word": "bat", "context": "A bat flew out of the cave.", "year": 1900}] * 2
        >>> senses = group_senses(lines, "small", dictionary="none", judge="none")
        >>> [(sense["rows"], sense["periods"]) for sense in senses]
        [([0, 1], {'1900': 2})]
    """
    granularity = Granularity.of(senses, fineness)
    finder = load_finder(dictionary, None, encoder, judge, safe, device, endpoint, language)
    concordance = read_concordance(lines, finder.language, columns or {}, clusters, keeps_senses=not regroup)
    check_english_lines(concordance, language)
    for failure in concordance.failures:
        warnings.warn(failure, stacklevel=2)
    return find_senses(
        concordance, load_labeller(model, finder.language, device, endpoint, finder), finder, granularity
    )


def load_finder(
    dictionary: DictionaryNames,
    wordnet: str | os.PathLike | None,
    encoder: str | os.PathLike,
    judge: str | os.PathLike | None,
    safe: bool,
    device: Device,
    endpoint: EndpointOrUrl,
    language: str | None,
) -> SenseFinder:
    """Load the finder. Grouping can do without a dictionary, so the default ones need not be there."""
    rest = wordnet, encoder, judge, safe, device, None, endpoint, language
    try:
        return SenseFinder.load(dictionary, *rest)
    except FileNotFoundError as error:
        if dictionary is not None or wordnet:
            raise
        finder = SenseFinder.load("none", *rest)
        warnings.warn(f"No listed sense can label a group. {error}", stacklevel=2)
        return finder


def find_senses(
    concordance: Concordance, writer: Labeller, finder: SenseFinder, granularity: Granularity = USUAL
) -> list[EntrySense]:
    """Return the parts of each word's entry."""
    lines, senses = concordance.lines, list[EntrySense]()
    periods = in_order(line.period for line in lines)
    warn_of([line.place for line in lines if periods and line.period is None], "no period, and count in none")
    if lines[0].cluster is not None and granularity != USUAL:
        raise ValueError(
            "The lines come with clusters, so there is nothing to cut. Leave out the senses and the fineness."
        )
    entries = EntryWriter(writer, finder, granularity, periods)
    for word_lines in each_word(lines):
        senses += entries.parts(word_lines, given_definitions(word_lines, concordance.rows))
    return senses
