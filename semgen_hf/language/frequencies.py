"""How frequent a language's words are, on the Zipf scale: the log10 of their uses in a billion words."""

import math
from functools import cache

_LISTED_AS = {"no": "nb", "tl": "fil", "hr": "sh", "sr": "sh", "bs": "sh"}
_NOT_TOKENIZED = ("ja", "ko", "zh")  # wordfreq needs further packages to split these into words.


@cache
def has_frequencies(code: str) -> bool:
    from wordfreq import available_languages

    return _LISTED_AS.get(code, code) in available_languages()


def zipf(word: str, code: str) -> float:
    """Return the frequency of this very form, or 0 if it has never been counted."""
    from wordfreq import get_frequency_dict, zipf_frequency

    if code in _NOT_TOKENIZED:
        return math.log10(get_frequency_dict(code).get(word, 1e-9)) + 9
    return zipf_frequency(word, _LISTED_AS.get(code, code)) if has_frequencies(code) else 0.0
