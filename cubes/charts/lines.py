"""Measures over periods: a panel for each measure with a line for each member, or a panel for each member."""

from collections.abc import Callable, Sequence

from cubemine.cubes.charts.axes import number_axis, period_axis
from cubemine.cubes.charts.marks import BLUE, HEIGHT, PALETTE, TIP, WIDTH, Record, Spec, spec
from cubemine.cubes.charts.points import Points, labels_of

_MOST_PANELS, _PANELS_ACROSS = 24, 4
_MOST_POINTS = 6_000
_MOST_DOTS = 40
_OVERLAID = (".last_year", ".previous")


def lines_chart(
    title: str,
    points: Points,
    periods: Sequence[int],
    label: Callable[[int], str],
    places: Sequence[int],
    own: Sequence[int],
    time_place: int,
) -> Spec:
    """`periods` has each row's number. The columns at `places` name its line, and `own` are their finest."""
    kept = sorted(set(periods))
    if len(kept) > _MOST_POINTS:
        points.omissions.append(f"The last {_MOST_POINTS:,} of {len(kept):,} periods")
        kept = kept[-_MOST_POINTS:]
    keys = points.keys(places, [time_place])
    chosen = points.largest(keys, min(_MOST_PANELS, _MOST_POINTS // len(kept)), "series")
    series = dict(zip(chosen, labels_of((key[1:] for key in chosen), own), strict=True))
    is_faceted = len(series) > len(PALETTE)
    if is_faceted:
        del points.measures[1:]
    records: list[Record] = [
        {"row": row, "period": period, "series": series[key], "tip": points.tip(row)}
        | {f"value_{place}": points.number(row, place) for place in points.measures}
        for row, (period, key) in enumerate(zip(periods, keys, strict=True))
        if key in series and period >= kept[0]
    ]
    x = period_axis("period", kept[0], kept[-1], label, most=2 if is_faceted else 8)
    # A dot shows where periods without facts lie between, and a lone value at all.
    is_sparse = len(kept) <= _MOST_DOTS and not is_faceted
    dots = {"size": 24 if is_sparse else 6, "opacity": 1 if is_sparse or is_faceted else 0}
    mark = {
        "type": "line",
        "color": BLUE,
        "strokeWidth": 1.6 if len(kept) < WIDTH / 2 else 0.8,
        "point": {"color": BLUE, **dots},
    }
    line = {"mark": mark, "encoding": {"x": x, **TIP}}
    names = list(series.values())
    parts = (
        _member_panels(points, records, line, names) if is_faceted else _panels(points, records, line, names)
    )
    return spec(title, records, subtitle=points.subtitle(), **parts)


def _y(points: Points, records: Sequence[Record], place: int, title: str | None) -> Spec:
    field = f"value_{place}"
    return number_axis(field, (record[field] for record in records), title, points.styles[place])


def _with(line: Spec, **encoding: Spec) -> Spec:
    return {**line, "encoding": line["encoding"] | encoding}


def _colours(names: Sequence[str], **source: str) -> Spec:
    scale = {"domain": list(names), "range": PALETTE[: len(names)]}
    return {**source, "type": "nominal", "scale": scale, "legend": {"title": None, "labelLimit": 240}}


def _member_panels(points: Points, records: list[Record], line: Spec, names: list[str]) -> Spec:
    order = {name: place for place, name in enumerate(names)}
    for record in records:
        record["order"] = order[record["series"]]
    header = {"title": None, "labelLimit": 160, "labelAnchor": "start", "labelPadding": 2}
    panel = _with(line, y=_y(points, records, points.measures[0], None))
    return {
        "facet": {"field": "series", "type": "nominal", "sort": {"field": "order"}, "header": header},
        "columns": _PANELS_ACROSS,
        "spec": {**panel, "width": 160, "height": 80},
    }


def _panels(points: Points, records: list[Record], line: Spec, names: list[str]) -> Spec:
    """With one line, a measure shares its panel with its own earlier values."""
    groups: dict[str, list[int]] = {}
    for place in points.measures:
        name = points.names[place]
        is_overlaid = not names[1:] and name.endswith(_OVERLAID)
        groups.setdefault(name.rpartition(".")[0] if is_overlaid else name, []).append(place)
    size = {"width": WIDTH, "height": HEIGHT if len(groups) == 1 else HEIGHT // 2}
    panels = []
    for name, places in groups.items():
        title = name if places[1:] else points.names[places[0]]
        y = _y(points, records, places[0], title if len(groups) > 1 else None)
        if places[1:]:
            titles = [points.names[place] for place in places]
            fields = [f"value_{place}" for place in places]
            lookup = [{"key": field, "measure": text} for field, text in zip(fields, titles, strict=True)]
            transform = [
                {"fold": fields},
                {"lookup": "key", "from": {"data": {"values": lookup}, "key": "key", "fields": ["measure"]}},
            ]
            panel = _with(line, y={**y, "field": "value"}, color=_colours(titles, field="measure"))
            panels.append({**panel, "transform": transform, **size})
        else:
            colour = {"color": _colours(names, field="series")} if names[1:] else {}
            panels.append({**_with(line, y=y, **colour), **size})
    if not panels[1:]:
        return panels[0]
    return {"vconcat": panels, "resolve": {"scale": {"color": "shared" if names[1:] else "independent"}}}
