"""Decide spellings from whole columns, and read text by them."""

from collections.abc import Collection

from cubemine.sql import Engine, listed, steps
from cubemine.warehouse.spelling.date_forms import are_iso, date_reading, form_of
from cubemine.warehouse.spelling.dates import DateCensus
from cubemine.warehouse.spelling.number_forms import number_reading
from cubemine.warehouse.spelling.numbers import NumberCensus
from cubemine.warehouse.spelling.spelling import Column, Kind, Spelling

_SQL = steps("spelling")


def decide(
    engine: Engine, column: Column, kinds: tuple[Kind, ...], remembered: Collection[Spelling]
) -> dict[int, Spelling]:
    """A spelling for each file, all of one kind.

    The kind is that of the `remembered` spellings of earlier files; or else the one of `kinds` that
    most values fit, or failing that the last. Values that do not fit are left to become bad rows.
    While the kind is open, a column with no values decides nothing, and the result is empty.
    """
    if remembered:
        kinds = (next(iter(remembered)).kind,)
    sample = engine.column(_SQL["first_values"].fill(rows=column.rows))
    if not sample and len(kinds) > 1:
        return {}
    # The first values only choose which census to take first.
    dates_first = bool(sample) and form_of(sample[0], numbers_too=False) is not None and "." not in sample[0]
    censuses: dict[Kind, NumberCensus | DateCensus] = {}
    for kind in ("date", "number") if dates_first else ("number", "date"):
        if kind not in kinds:
            continue
        census: NumberCensus | DateCensus
        if kind == "date":
            census = DateCensus(engine, column, sample, numbers_too=len(kinds) == 1)
        else:
            # Even a few repeats in a sample show that the distinct values are far fewer than the rows.
            census = NumberCensus(engine, column, few_values=len(set(sample)) < 0.98 * len(sample))
            if census.has_codes and "text" in kinds:
                break
        if census.share > 0.5:
            return census.spellings(remembered)
        censuses[kind] = census
    if kinds[-1] == "text":
        return dict.fromkeys(column.files, Spelling("text"))
    return censuses[kinds[-1]].spellings(remembered)


def as_id(text: str) -> str:
    """SQL for a key or a member: `18287.0` and `18287` are one id, while `012` and `12` are two."""
    stripped = rf"regexp_replace({text}, '^(-?\d+)(\.0+|,00?)$', '\1')"
    may_have_zeros = f"suffix({text}, '0') AND (contains({text}, '.0') OR contains({text}, ',0'))"
    return f"CASE WHEN {may_have_zeros} THEN {stripped} ELSE {text} END"


def reading(spelling: Spelling, text: str, sql_type: str, time_zone: str | None) -> str:
    """SQL that reads `text` as `sql_type`, which for dates is TIMESTAMP, in local time.

    It gives null for text that does not fit the spelling, and never fails.
    """
    if spelling.kind == "number":
        return number_reading(spelling, text, sql_type)
    forms = spelling.pattern.splitlines()
    if spelling.clean and are_iso(forms):
        return f"TRY_CAST({text} AS TIMESTAMP)"
    return date_reading(forms, text, time_zone, checked=not spelling.clean)


def read_by_file(
    spellings: dict[Spelling, list[int]], text: str, file: str, sql_type: str, zone: str | None
) -> str:
    """SQL that reads each file's cells by that file's own spelling."""
    files_by_sql: dict[str, list[int]] = {}
    for spelling, files in spellings.items():
        files_by_sql.setdefault(reading(spelling, text, sql_type, zone), []).extend(files)
    *rarer, commonest = sorted(files_by_sql, key=lambda sql: len(files_by_sql[sql]))
    cases = [f"WHEN {file} IN {listed(files_by_sql[sql])} THEN {sql}" for sql in rarer]
    return f"CASE {' '.join(cases)} ELSE {commonest} END" if cases else commonest
