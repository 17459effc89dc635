"""A reader's level, as the Zipf frequency below which a word is hard: the log10 of its uses in a billion words."""

import math

NAMED_LEVELS = {"beginner": 4.5, "intermediate": 3.7, "advanced": 3.0}
# recipes/cefr_levels.py has fitted these to the word lists of CEFR-J (Tono Laboratory) and Octanove Labs.
CEFR_LEVELS = {"A2": 4.3, "B1": 3.9, "B2": 3.5, "C1": 3.0, "C2": 2.6}
DEFAULT_LEVEL = "intermediate"


def zipf_of(level: str | float) -> float:
    """Return the Zipf frequency below which a word is hard, for a level given by name or by number."""
    try:
        zipf = NAMED_LEVELS.get(str(level).lower()) or CEFR_LEVELS.get(str(level).upper()) or float(level)
    except (TypeError, ValueError):
        zipf = math.nan
    if not 1 <= zipf <= 8:
        names = ", ".join([*NAMED_LEVELS, *CEFR_LEVELS])
        raise ValueError(f"There is no level {level!r}. Give {names} or a Zipf frequency from 1 to 8.")
    return zipf


def cefr_of(level: str | float) -> str:
    """Return the nearest level of the Common European Framework of Reference."""
    zipf = zipf_of(level)
    return min(CEFR_LEVELS, key=lambda name: abs(CEFR_LEVELS[name] - zipf))
