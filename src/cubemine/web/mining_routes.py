"""Mine a slice. Closing the connection cancels the work."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response
from typing_extensions import TypedDict

from cubemine import mining
from cubemine.cubes.results import Result, Rows, shown_rows
from cubemine.sql.errors import QueryError
from cubemine.web import questions
from cubemine.web.questions import MOST_ROWS, known_measures
from cubemine.web.replies import Format, Table, download, table
from cubemine.web.visits import Visit, Visiting

_RULE_FORMATS = {
    "antecedent": None,
    "consequent": None,
    "count": None,
    "support": "0.00%",
    "confidence": "0.0%",
    "lift": "0.00",
}

router = APIRouter(tags=["mining"])


class Finding(TypedDict):
    """`chart` is a Vega-Lite specification. A download holds the rows that the command line gives."""

    words: list[str]
    table: Table
    chart: dict[str, Any] | None
    notes: list[str]


@dataclass(frozen=True)
class _Mined:
    result: Result
    readable: Rows
    words: Sequence[str] = ()


async def _answer(visit: Visit, name: str, format: Format, mine: Callable[[], _Mined]) -> Response:
    def work() -> Finding | Response:
        mined, most = mine(), visit.site.settings.download_rows
        if format != "json":
            return download(mined.result.fetch(most), format, name, most)
        chart = None
        # Some results have nothing to draw.
        with suppress(QueryError):
            chart = mined.result.chart() if mined.readable.values else None
        notes = list(mined.result.fetch(0).notes)
        return Finding(words=list(mined.words), table=table(mined.readable), chart=chart, notes=notes)

    return await visit.answer(work, slow=True)


@router.post("/forecast", response_model=Finding)
async def forecast(visit: Visiting, asked: questions.Forecast, format: Format = "json") -> Response:
    """What is likely to happen to a measure, with its range and reasons."""

    def mine() -> _Mined:
        cube = visit.cube(asked)
        (measure,) = known_measures(cube, [asked.measure])
        found = mining.forecast(
            cube, measure, by=asked.by, every=asked.every, horizon=asked.horizon, interval=asked.interval
        )
        return _Mined(found, found.readable(MOST_ROWS), found.paragraphs)

    return await _answer(visit, "forecast", format, mine)


@router.post("/why", response_model=Finding)
async def why(visit: Visiting, asked: questions.Why, format: Format = "json") -> Response:
    """The segments that account for a change."""

    def mine() -> _Mined:
        cube = visit.cube(asked)
        (measure,) = known_measures(cube, [asked.measure])
        found = mining.why(cube, measure, asked.before, asked.after, top=asked.top)
        return _Mined(found, found.readable(MOST_ROWS), found.paragraphs)

    return await _answer(visit, "why", format, mine)


@router.post("/rules", response_model=Finding)
async def rules(visit: Visiting, asked: questions.Rules, format: Format = "json") -> Response:
    """What is bought together. With no thresholds, a short list worth acting on."""

    def mine() -> _Mined:
        found = mining.rules(
            visit.cube(asked),
            asked.level,
            antecedent=asked.antecedent,
            min_support=asked.min_support,
            min_confidence=asked.min_confidence,
            top=asked.top,
            progress=visit.progress,
        )
        rows = _chosen(found.fetch(MOST_ROWS), _RULE_FORMATS)
        return _Mined(found, rows, [_rule_in_words(*first) for first in shown_rows(rows)[:1]])

    return await _answer(visit, "rules", format, mine)


def _rule_in_words(
    antecedent: str, consequent: str, _count: str, _support: str, share: str, lift: str
) -> str:
    return (
        f"{share} of baskets with {antecedent} also hold {consequent}: {lift} times the share of all baskets."
    )


def _chosen(rows: Rows, formats: Mapping[str, str | None]) -> Rows:
    places = [rows.columns.index(name) for name in formats]
    values = [tuple(row[place] for place in places) for row in rows.values]
    return Rows(tuple(formats), values, rows.count, formats=tuple(formats.values()))


@router.post("/clusters", response_model=Finding)
async def clusters(visit: Visiting, asked: questions.Clusters, format: Format = "json") -> Response:
    """Group a level's members by their measures. A download gives each member's cluster."""

    def mine() -> _Mined:
        cube = visit.cube(asked)
        found = mining.cluster(cube, asked.level, on=known_measures(cube, asked.on) or None, k=asked.k)
        summary = found.summary.fetch()
        return _Mined(
            found,
            _chosen(summary, dict.fromkeys(["cluster", "description", *summary.columns])),
            found.verdict()[::-1],
        )

    return await _answer(visit, "clusters", format, mine)
