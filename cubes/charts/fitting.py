"""Choose the chart that fits a result: figures, bars, lines over time, small multiples or a heat map."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from cubemine.cubes import spans
from cubemine.cubes.charts.lines import lines_chart
from cubemine.cubes.charts.marks import GREY, MOST_BARS, WIDTH, Spec, bar_panel, first_of, heat_map, spec
from cubemine.cubes.charts.points import Points, labels_of
from cubemine.cubes.filters import loaded_span
from cubemine.cubes.levels import Level, finest
from cubemine.cubes.results import Rows
from cubemine.sql.errors import QueryError
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import Calendar, day_of
from cubemine.warehouse.star import StoredFact

_MOST_ACROSS = 24
_BAR_PANELS_ACROSS, _FIGURES_ACROSS = 3, 4


def view_chart(
    calendar: Calendar, levels: Sequence[Level], rows: Rows, fact: StoredFact | None = None
) -> Spec:
    """`rows` has a column for each of `levels`, and then the measures. Each record names its `row`.

    Given the fact, a chart over time says if its last period is unfinished, lest that look like a fall.
    """
    points, grouped = Points(rows, len(levels)), finest(levels)
    by = f" by {' and '.join(level.field for level in grouped)}" if grouped else ""
    title = ", ".join(rows.columns[len(levels) :]) + by
    if not points.measures:
        return _without_numbers(title, rows.columns[len(levels) :], rows)
    if not grouped:
        return _figures("Totals", points)

    def places(chosen: Sequence[Level]) -> tuple[list[int], list[int]]:
        """The columns that name the members of some levels, and the levels' own places among those."""
        named = [level for level in levels if any(level in each.path for each in chosen)]
        return list(map(levels.index, named)), list(map(named.index, chosen))

    for time in (level for level in reversed(grouped) if level.is_period):
        if periods := _periods(calendar, time, [row[levels.index(time)] for row in rows.values]):
            points.omissions += _unfinished(calendar, time, max(periods), fact)
            others = places([level for level in grouped if level != time])
            return lines_chart(
                title, points, periods, partial(calendar.label, time.name), *others, levels.index(time)
            )
    # A level with a single member tells no rows apart.
    varying = [each for each in grouped if _varies(rows, places([each])[0])] or grouped[-1:]
    if not varying[1:]:
        return _bars(title, points, *places(varying))
    *down, across = varying
    cycle = calendar.cycle_labels(across.name) if across.is_time and not across.is_period else ()
    return _heat_map(f"{points.names[points.measures[0]]}{by}", points, places(down), places([across]), cycle)


def table_chart(rows: Rows) -> Spec:
    """Any table's first rows as bars, named by the columns before its first number."""
    numeric = Points(rows, 0).numeric
    if not numeric:
        return _without_numbers("", rows.columns, rows)
    label_count = max(numeric[0], 1) if numeric[1:] else numeric[0]
    points = Points(rows, label_count)
    points.values = [row for row in rows.values if any(row[place] is not None for place in points.measures)]
    places = [place for place in range(label_count) if _varies(rows, [place])] or [0]
    return _bars(
        ", ".join(points.names[place] for place in points.measures), points, places, range(len(places))
    )


def _without_numbers(title: str, columns: Sequence[str], rows: Rows) -> Spec:
    if any(value is not None for row in rows.values for value in row[-len(columns) :]):
        raise QueryError(
            f"There is nothing to plot: no numbers are in {', '.join(columns)}. Ask for a measure."
        )
    return spec(title, [])


def _periods(calendar: Calendar, level: Level, labels: list[str]) -> list[int] | None:
    """Each row's number. With a single period, or with "Other" among them, time is no axis."""
    numbers = {label: calendar.recognise(level.name, label) for label in set(labels)}
    known = {label: number for label, number in numbers.items() if number is not None}
    return [known[label] for label in labels] if 1 < len(known) == len(numbers) else None


def _unfinished(calendar: Calendar, level: Level, period: int, fact: StoredFact | None) -> list[str]:
    if not (fact and level.role == TIME and (loaded := loaded_span(fact))):
        return []
    last = spans.widened(calendar, fact.grain, loaded)[1]
    first_day, last_day = calendar.span(level.name, period)
    note = f"{calendar.label(level.name, period)} is loaded only up to {day_of(last)}"
    return [note] if first_day <= last < last_day else []


def _varies(rows: Rows, places: Sequence[int]) -> bool:
    return any(row[place] != rows.values[0][place] for row in rows.values for place in places)


def _figures(title: str, points: Points) -> Spec:
    points.measures = points.numeric[:MOST_BARS]
    records = [
        {"row": 0, "label": points.names[place], "text": points.text(0, place)}
        | dict(zip(("down", "across"), divmod(position, _FIGURES_ACROSS), strict=True))
        for position, place in enumerate(points.measures)
    ]
    layers = [
        {
            "mark": {"type": "text", "limit": 170, **look},
            "encoding": {"text": {"field": field, "type": "nominal"}},
        }
        for field, look in (("text", {"fontSize": 22, "dy": 8}), ("label", {"color": GREY, "dy": -16}))
    ]
    encoding = {
        axis: {"field": field, "type": "ordinal", "axis": None}
        for axis, field in (("x", "across"), ("y", "down"))
    }
    size = {"width": {"step": 180}, "height": {"step": 70}}
    return spec(title, records, subtitle=points.subtitle(), encoding=encoding, layer=layers, **size)


def _leading_rows(points: Points) -> list[int]:
    """Rows that are few, or sorted by a measure, keep their order. Otherwise the largest are drawn."""
    rows = range(len(points.values))
    if len(rows) <= MOST_BARS:
        return list(rows)
    if any(_is_sorted(points, place) for place in points.measures):
        points.omissions.append(first_of(MOST_BARS, len(rows)))
        return list(rows[:MOST_BARS])
    return points.largest(rows, MOST_BARS, "rows")


def _is_sorted(points: Points, place: int) -> bool:
    ranked = (points.number(row, place) for row in range(len(points.values)) if not points.is_other(row))
    values = (value for value in ranked if value is not None)
    rises = (left < right for left, right in pairwise(values) if left != right)
    first = next(rises, None)
    return first is not None and all(each == first for each in rises)


def _bars(title: str, points: Points, places: Sequence[int], own: Sequence[int]) -> Spec:
    rows = _leading_rows(points)
    labels = labels_of(([points.values[row][place] for place in places] for row in rows), own)
    records = [
        {"row": row, "label": label, "is_other": points.is_other(row), "tip": points.tip(row)}
        | {f"value_{place}": points.number(row, place) for place in points.measures}
        | {f"value_{place}_text": points.text(row, place) for place in points.measures}
        for row, label in zip(rows, labels, strict=True)
    ]
    if not points.measures[1:]:
        (place,) = points.measures
        return spec(
            title,
            records,
            subtitle=points.subtitle(),
            **bar_panel(records, f"value_{place}", None, points.styles[place]),
        )
    across = 2 if len(points.measures) in (2, 4) else _BAR_PANELS_ACROSS
    panels = []
    for position, place in enumerate(points.measures):
        panel = bar_panel(
            records, f"value_{place}", points.names[place], points.styles[place], WIDTH // across - 30
        )
        panel["encoding"]["y"]["axis"]["labels"] = position % across == 0
        panels.append(panel)
    return spec(title, records, subtitle=points.subtitle(), concat=panels, columns=across)


def _heat_map(
    title: str,
    points: Points,
    down: tuple[list[int], list[int]],
    across: tuple[list[int], list[int]],
    cycle: Sequence[str],
) -> Spec:
    """`cycle` gives the order of the columns, if they are weekdays or the like."""
    del points.measures[1:]
    (place,) = points.measures
    row_keys = points.keys(down[0], across[0])
    column_keys = [(1, *(row[at] for at in across[0])) for row in points.values]
    rows = points.largest(row_keys, MOST_BARS, "rows")
    columns = points.largest(column_keys, _MOST_ACROSS, "columns")
    columns.sort(key=lambda key: (cycle.index(key[-1]) if key[-1] in cycle else -1, list(map(str, key))))
    row_labels = dict(zip(rows, labels_of((key[1:] for key in rows), down[1]), strict=True))
    column_labels = dict(zip(columns, labels_of((key[1:] for key in columns), across[1]), strict=True))
    records = [
        {"row": row, "down": row_labels[row_key], "across": column_labels[column_key], "tip": points.tip(row)}
        | {
            "value": points.number(row, place),
            "text": points.text(row, place),
            "is_other": points.is_other(row),
        }
        for row, (row_key, column_key) in enumerate(zip(row_keys, column_keys, strict=True))
        if row_key in row_labels and column_key in column_labels
    ]
    return heat_map(
        title,
        records,
        down=list(row_labels.values()),
        across=list(column_labels.values()),
        style=points.styles[place],
        subtitle=points.subtitle(),
    )
