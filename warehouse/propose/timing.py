"""Choose a fact's time column and its grain."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field
from cubemine.warehouse.propose.tables.profile import SQL
from cubemine.warehouse.propose.tables.view import View

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class Time:
    fields: tuple[Field, ...]
    grain: str
    sql: str = ""
    """Set if the date is put together from several columns."""


def has_time(fields: Sequence[Field]) -> bool:
    return any(each.kind == "date" for each in fields) or _part(fields, "year") is not None


def choose_time(view: View, fields: Sequence[Field]) -> Time | None:
    dates = [each for each in fields if each.kind == "date" and not each.has("birth", "dob")]
    if not dates:
        return _from_parts(view, fields)
    best = min(dates, key=_unlikeliness)
    grain = best.written_grain
    if grain == "day" and not best.doubt and not view.table.partial:
        grain = view.engine.value(SQL["spacing"].fill(value=best.value, table=view.sample))
    return Time((best,), grain)


def _unlikeliness(each: Field) -> tuple[bool, bool, bool, bool]:
    return (
        each.has(*vocabulary.OTHER_DATES),
        each.filled - sum(each.unread.values()) < 0.99 * each.table.rows,
        each.written_grain != "day",
        not (each.has(*vocabulary.ORDERS, "sales") or set(each.words) <= vocabulary.DATES),
    )


def _part(fields: Sequence[Field], word: str) -> Field | None:
    limits = {"year": (1900, 2100), "quarter": (1, 4), "month": (1, 12), "day": (1, 31)}
    least, most = limits[word]

    def fits(text: str) -> bool:
        text = text.lower().removesuffix(".0").removeprefix("q" if word == "quarter" else "")
        return (text.isdecimal() and least <= int(text) <= most) or (word == "month" and text[:3] in _MONTHS)

    named = [
        each for each in fields if each.has(word) and not each.has("birth", "model", "week") and each.filled
    ]
    named = [
        each for each in named if (word == "year" and len(each.words) <= 2) or each.subject[-1:] == (word,)
    ]
    return next((each for each in named if all(map(fits, each.common))), None)


def _from_parts(view: View, fields: Sequence[Field]) -> Time | None:
    year, quarter, month, day = (_part(fields, word) for word in ("year", "quarter", "month", "day"))
    if not year:
        return None

    def number(each: Field) -> str:
        return f"CAST({view.sql(each)} AS INTEGER)"

    if month:
        months = number(month)
        if month.common[0][0].isalpha():
            months = f"month(strptime(left({view.sql(month)}, 3), '%b'))"
        sql = f"make_date({number(year)}, {months}, {number(day) if day else 1})"
        return Time((year, month, day), "day", sql) if day else Time((year, month), "month", sql)
    if quarter:
        digit = f"CAST(replace(upper({view.sql(quarter)}), 'Q', '') AS INTEGER)"
        return Time((year, quarter), "quarter", f"make_date({number(year)}, 3 * {digit} - 2, 1)")
    return Time((year,), "year")
