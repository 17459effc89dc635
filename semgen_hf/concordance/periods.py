"""Periods, from a column of labels or of dates."""

import re
import warnings
from collections.abc import Iterable, Sequence

MAX_PERIODS = 12
YEARS_SHARE = 0.75  # A column holds years if more than this share of its labels have one.
SPANS = (1, 5, 10, 25, 50, 100, 1000)
YEAR = re.compile(r"(?<!\d)[12]\d{3}(?=(?:\d{4})?(?!\d))")  # It also finds the year in 19010304.

_COMPACT_DATE = re.compile(r"(?<!\d)([12]\d{3})(\d\d)(\d\d)(?!\d)")
_NO_DATE = re.compile(
    r"(?i)\W*(n\.? ?[da]|n/a|s\.? ?[da]|o\.? ?j|no[ _-]?(date|year)|(date[ _-])?unknown|unk|undated|uncertain"
    r"|unspecified|not (known|given|dated|available)|missing|none|null|nan|nat|tbd|0000([-/]00)*|9999|x{4}"
    r"|[12]\d(?:\d[?xu]|[?xu]{2}))?\W*"
)
_MONTHS = "january february march april may june july august september october november december"
# Each scale lists words that order periods, from the earliest. Labels are compared on one scale only.
_SCALES = [
    [rank.split("|") for rank in scale.split()]
    for scale in (
        "before|pre during after|post",
        "earliest early|earlier mid|middle late|later latest",
        "oldest ancient old|older|past|then|historical middle new|newer|modern|recent|now|present|today newest",
        "first second third fourth fifth last",
        " ".join(f"{month}|{month[:3]}" for month in _MONTHS.split()),
    )
]


def year_of(label: str) -> int | None:
    return int(match[0]) if (match := YEAR.search(label)) else None


def dates_of(labels: Sequence[str | None]) -> list[str | None]:
    """Return the labels, with None for each that says that the date is missing, such as "n.d.".

    In a column of years, any label without a number counts as missing too.
    """
    with_year = [label for label in labels if label and year_of(label)]
    are_years = len(set(with_year)) > 1 and len(with_year) > YEARS_SHARE * sum(map(bool, labels))

    def is_missing(label: str) -> bool:
        is_number = bool(re.search("[1-9]", label))  # Such as the year 850
        return bool(_NO_DATE.fullmatch(label)) or (are_years and not is_number)

    return [None if not label or is_missing(label) else label for label in labels]


def periods_of(labels: Sequence[str | None]) -> list[str | None]:
    """Return each label's period.

    A few distinct labels are periods as they stand. Many dates are gathered into years, decades or longer spans.
    """
    distinct = set(filter(None, labels))
    years = {label: int(year[0]) for label in distinct if (year := YEAR.search(label))}
    if len(distinct) <= MAX_PERIODS:
        return list(labels)
    if 2 * len(years) < len(distinct):
        message = f"{len(distinct)} periods, such as {min(distinct)!r}, are kept apart. Give dates a four-digit year."
        warnings.warn(message, stacklevel=2)
        return list(labels)
    span = next(span for span in SPANS if len({year // span for year in years.values()}) <= MAX_PERIODS)
    starts = {label: year - year % span for label, year in years.items()}
    names = {label: f"{start}-{start + span - 1}" if span > 1 else str(start) for label, start in starts.items()}
    return [label and names.get(label, label) for label in labels]


def years_of(periods: Sequence[str | None], dates: Sequence[str | None]) -> dict[str, str]:
    """Return the range of years of each period whose name has no year, such as DWUG's periods 1 and 2."""
    years: dict[str, set[str]] = {}
    for period, date in zip(periods, dates, strict=False):
        if period and date and not YEAR.search(period) and (year := YEAR.search(date)):
            years.setdefault(period, set()).add(year[0])
    return {period: "-".join(sorted({min(period_years), max(period_years)})) for period, period_years in years.items()}


def in_order(periods: Iterable[str | None]) -> list[str]:
    """Return the distinct periods from the earliest. Where their names do not tell, they stay as they first came."""
    distinct = list(dict.fromkeys(filter(None, periods)))
    times = _times(distinct) or {period: (year_of(period) or 0,) for period in distinct}
    return sorted(distinct, key=times.__getitem__)


def is_order_known(periods: Sequence[str]) -> bool:
    """Return whether the names of distinct periods tell their order, at least from one year to the next."""
    years = set(map(year_of, periods))
    return bool(_times(periods)) or (None not in years and len(years) > 1)


def _times(periods: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Return a sort key for each period, or an empty dict if no way of reading the names tells them all apart."""
    spelled = {period: _COMPACT_DATE.sub(r"\1-\2-\3", period.lower()) for period in periods}
    numbers = {period: tuple(map(int, re.findall(r"^-\d+$|\d+", text))) for period, text in spelled.items()}
    frames = {re.sub(r"^-\d+$|\d+(?:st|nd|rd|th)?", "#", text) for text in spelled.values()}
    years: dict[str, tuple[int, ...]] = {period: (year_of(period) or 0,) for period in periods}
    is_dated = all(year for (year,) in years.values())
    candidates: list[dict[str, tuple[int, ...]]] = []
    counts_forward = not any(re.search(r"\bb\.?c|ago", frame) for frame in frames)
    # In 1/2/2001 only the year is certain, so several numbers give the order only if the year comes first.
    first_number_orders = all(
        len(period_numbers) == 1 or period_numbers[:1] == years[period] for period, period_numbers in numbers.items()
    )
    if len(frames) == 1 and counts_forward and first_number_orders and not _may_cross_a_century(periods):
        candidates.append(numbers)
    if is_dated:
        candidates.append(years)
    if is_dated or not any(numbers.values()):
        for scale in _SCALES:
            ranks = {period: _rank(period, scale) for period in periods}
            # "Late antiquity" and "early modern" are not ordered by those words, since the rest differs.
            rests = {_without(period, scale) for period in periods}
            if all(ranks.values()) and len(rests) == 1:
                candidates.append({period: years[period] + ranks[period] + numbers[period] for period in periods})
    if all(len(period) == 1 and period.isalpha() for period in periods):
        candidates.append({period: (ord(period.lower()),) for period in periods})
    return next((times for times in candidates if len(set(times.values())) == len(periods)), {})


def _may_cross_a_century(periods: Sequence[str]) -> bool:
    """Return whether years of two digits leave the order open, as "90s" and "00s" do, or "1999" and "05"."""
    short_years = [int(match[1]) for period in periods if (match := re.search(r"(?<!\d)(\d\d)(?!\d)", period))]
    if not short_years or all(map(year_of, periods)):
        return False
    are_years = any(re.search(r"['\u2019]\d\d|\d0'?s\b|(?<!\d)0\d", period) for period in periods)
    return any(map(year_of, periods)) or (are_years and max(short_years) - min(short_years) > 50 and len(periods) < 50)


def _rank(period: str, scale: list[list[str]]) -> tuple[int, ...]:
    """Return the earliest rank on the scale that a word of the period has, in a tuple that is empty if none has one."""
    words = set(re.findall("[a-z]+", period.lower()))
    return tuple(rank for rank, names in enumerate(scale) if words.intersection(names))[:1]


def _without(period: str, scale: list[list[str]]) -> frozenset[str]:
    """Return the words of a period's name that are not on the scale."""
    return frozenset(re.findall("[a-z]+", period.lower())).difference(*scale)
