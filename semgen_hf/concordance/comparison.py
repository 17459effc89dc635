"""The two sides that a word's change is measured between, formed from the periods of all the lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .lines import Line
from .periods import in_order, is_order_known, year_of

MAX_NAMED_PERIODS = 12
_YEARS = re.compile(r"(?P<first>\d{4})\s*[-\u2013]\s*(?P<last>\d{4}|\d\d)|(?P<decade>\d{3})0'?s")


@dataclass(frozen=True)
class Comparison:
    """A split of the lines into an earlier and a later side."""

    names: tuple[str, str]  # Of the earlier side and of the later
    side_of_row: dict[int, str]  # A line that is on neither side is missing.
    method: str  # A sentence for the user on how the sides were formed

    def description(self) -> str:
        counts = Counter(self.side_of_row.values())
        earlier, later = (f"{name} ({counts[name]:,} lines)" for name in self.names)
        return f"Compared {earlier} with {later}. {self.method}".strip()


def comparison_of(lines: Sequence[Line], chosen: Sequence[str | int] | None = None) -> Comparison:
    """Return a split of all the dated lines into two sides, or of only the lines in the two `chosen` periods."""
    dated = [line for line in lines if line.period]
    dates = in_order(line.date for line in dated)
    if len(dates) < 2:
        has = f"only the period {dates[0]}" if dates else "no periods"
        raise ValueError(f"The lines have {has}. Give two or more, in a column such as period or year.")
    if chosen is not None:
        return _chosen_sides(dated, list(map(str, chosen)))
    if not is_order_known(dates):
        without_year = [date for date in dates if not year_of(date)] or dates
        raise ValueError(
            f"The order of the periods {_listed(dates)} is not clear. Give {_listed(without_year[:3])} and any like "
            "them a year of four digits, or name all the periods 1, 2 and so on. "
            "Or name the earlier and the later one, with --periods or in Python with periods=."
        )
    cut = _best_cut(dates, Counter(line.date for line in dated))
    names = _name_of(dates[:cut]), _name_of(dates[cut:])
    earlier = set(dates[:cut])
    method = f"The {len(dates):,} periods were split in two where they lie furthest apart." if len(dates) > 2 else ""
    return Comparison(names, {line.row: names[line.date not in earlier] for line in dated}, method)


def _chosen_sides(lines: Sequence[Line], chosen: list[str]) -> Comparison:
    """Return the comparison of two `chosen` sides. Each is a period, a date, or a range of years such as 1900-1949."""
    sides = [{line.row for line in lines if _is_within(line, period)} for period in chosen]
    if len(sides) != 2 or not all(sides) or sides[0] & sides[1]:
        periods = _listed(in_order(line.period for line in lines))
        raise ValueError(
            f"Cannot compare {' and '.join(chosen)}. Give two of the periods {periods}, or two ranges of years, "
            "such as 1900-1949, that have lines and do not overlap."
        )
    side_of_row = {row: period for period, rows in zip(chosen, sides, strict=True) for row in rows}
    others = len(lines) - len(side_of_row)
    method = f"The {others:,} lines of other periods are not used." if others else ""
    if (year_of(chosen[0]) or 0) > (year_of(chosen[1]) or 9999):
        method += " The later period was given first, so a sense counts as gained where it was lost in time."
    return Comparison((chosen[0], chosen[1]), side_of_row, method.strip())


def _is_within(line: Line, period: str) -> bool:
    year = year_of(line.date or "")
    return period in (line.period, line.date, str(year)) or year in _years_in(period)


def _years_in(period: str) -> range:
    """Return the years of 1850-1859, 1850-59 or 1850s. Any other text has none."""
    if not (years := _YEARS.fullmatch(period)):
        return range(0)
    if years["decade"]:
        return range(int(years["decade"]) * 10, int(years["decade"]) * 10 + 10)
    return range(int(years["first"]), int(years["first"][: 4 - len(years["last"])] + years["last"]) + 1)


def _best_cut(dates: Sequence[str], counts: Counter[str | None]) -> int:
    """Return how many of the ordered dates go on the earlier side.

    The cut leaves the least variance within the two sides (Otsu's method).
    """
    years = [year_of(date) or 0 for date in dates]
    times = years if all(years) and years[0] < years[-1] else range(len(dates))
    lines = counts.total()
    total = sum(time * counts[date] for date, time in zip(dates, times, strict=True))
    scores, earlier_lines, earlier_total = {}, 0, 0
    for cut, (date, time) in enumerate(zip(dates[:-1], times, strict=False), 1):
        earlier_lines, earlier_total = earlier_lines + counts[date], earlier_total + time * counts[date]
        gap = (total - earlier_total) / (lines - earlier_lines) - earlier_total / earlier_lines
        if time < times[cut]:  # The dates of one year stay on the same side.
            scores[cut] = earlier_lines * (lines - earlier_lines) * gap**2
    return max(scores, key=scores.__getitem__)


def _name_of(dates: Sequence[str]) -> str:
    """Return a name for the side that has these ordered dates, such as 1900-1949."""
    first, last = dates[0], dates[-1]
    if len(dates) == 1:
        return first
    return f"{first}-{last}" if first.isdigit() and last.isdigit() else f"{first} to {last}"


def _listed(periods: Sequence[str]) -> str:
    return ", ".join(periods[:MAX_NAMED_PERIODS]) + ", ..." * (len(periods) > MAX_NAMED_PERIODS)
