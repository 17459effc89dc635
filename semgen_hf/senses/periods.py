"""Periods, from a column of labels or of dates."""

import re
import warnings
from collections.abc import Iterable, Sequence

MAX_PERIODS = 12
SPANS = (1, 5, 10, 25, 50, 100, 1000)
YEAR = re.compile(r"(?<!\d)[12]\d{3}(?=(?:\d{4})?(?!\d))")  # Also that of 19010304


def periods_of(labels: Sequence[str | None]) -> list[str | None]:
    """A few labels are periods as they stand. Many dates are gathered into years, decades or longer spans."""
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
    """The first and last year of each period that is not named by a year, as DWUG's 1 and 2 are not."""
    years: dict[str, set[str]] = {}
    for period, date in zip(periods, dates, strict=False):
        if period and date and not YEAR.search(period) and (year := YEAR.search(date)):
            years.setdefault(period, set()).add(year[0])
    return {period: "-".join(sorted({min(own), max(own)})) for period, own in years.items()}


def in_order(periods: Iterable[str | None]) -> list[str]:
    """By year where there is one, and 2 before 10."""

    def key(label: str) -> tuple[list[str], str]:
        return YEAR.findall(label)[:1], re.sub(r"\d+", lambda number: number[0].zfill(12), label)

    return sorted(set(filter(None, periods)), key=key)
