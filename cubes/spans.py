"""Sets of days, as sorted runs of ordinals with both ends included."""

from collections.abc import Iterable, Iterator

from cubemine.warehouse.periods import LAST_ORDINAL, Calendar, day_of

Span = tuple[int, int]
Spans = tuple[Span, ...]

ALWAYS: Spans = ((1, LAST_ORDINAL),)


def merged(spans: Iterable[Span]) -> Spans:
    runs: list[Span] = []
    for first, last in sorted(spans):
        if first > last:
            continue
        if runs and first <= runs[-1][1] + 1:
            runs[-1] = runs[-1][0], max(runs[-1][1], last)
        else:
            runs.append((first, last))
    return tuple(runs)


def complement(spans: Spans) -> Spans:
    starts = [1, *(last + 1 for _, last in spans)]
    ends = [*(first - 1 for first, _ in spans), LAST_ORDINAL]
    return merged(zip(starts, ends, strict=True))


def intersection(left: Spans, right: Spans) -> Spans:
    return complement(merged(complement(left) + complement(right)))


def clipped(spans: Spans, first: int, last: int) -> Spans:
    return tuple(
        (max(start, first), min(end, last)) for start, end in spans if start <= last and end >= first
    )


def day_count(spans: Spans) -> int:
    return sum(last - first + 1 for first, last in spans)


def periods(calendar: Calendar, level: str, span: Span) -> range:
    """The numbers of the periods that a span touches."""
    return range(calendar.number(level, day_of(span[0])), calendar.number(level, day_of(span[1])) + 1)


def pieces(calendar: Calendar, level: str, spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    """Cut spans where periods end. Yields each piece after its period's number."""
    for first, last in spans:
        for number in periods(calendar, level, (first, last)):
            start, end = calendar.span(level, number)
            yield number, (max(first, start), min(last, end))


def whole_periods(calendar: Calendar, level: str, span: Span) -> Span:
    """The part of a span that whole periods fill. If there is none, it ends before it starts."""
    touched = periods(calendar, level, span)
    first = touched.start + (calendar.start(level, touched.start) < span[0])
    stop = touched.stop - (calendar.start(level, touched.stop) - 1 > span[1])
    return calendar.start(level, first), calendar.start(level, stop) - 1


def widened(calendar: Calendar, level: str, span: Span) -> Span:
    """From the start of the first period that a span touches to the end of the last."""
    touched = periods(calendar, level, span)
    return calendar.start(level, touched.start), calendar.start(level, touched.stop) - 1
