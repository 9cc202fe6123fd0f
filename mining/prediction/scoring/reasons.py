"""Name, in SQL, the columns that move each row's prediction most."""

from collections.abc import Mapping

from cubemine.mining.features.variables import value_column
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.preparing.examples import MOST_COLUMNS
from cubemine.mining.prediction.reporting import conditions
from cubemine.mining.prediction.scoring.expressions import summed
from cubemine.sql import literal

_WHOLE = 10**9
_SLIGHT = 0.03
"""A share of all effects on a row. One below it is no reason worth giving."""
_SLOTS = 1 << MOST_COLUMNS.bit_length()


def with_reasons(card: Card, rows: str, effects: Mapping[int, str], most: int) -> str:
    """Name the variables, given by position, that push hardest in the direction of all effects together.

    An effect's size and its variable are packed into one integer, so that `greatest` can do the sorting.
    """
    named = ", ".join(f"{sql} AS effect{at}" for at, sql in effects.items())
    total, size = summed([f"effect{at}" for at in effects]), summed([f"abs(effect{at})" for at in effects])
    scale = f"if({total} < 0, -{_WHOLE}, {_WHOLE}) / nullif({size}, 0)"
    query = f"SELECT *, {scale} AS scale FROM (SELECT *, {named} FROM {rows})"
    keys = ", ".join(f"TRY_CAST(effect{at} * scale AS BIGINT) * {_SLOTS} + {at} AS key{at}" for at in effects)
    query = f"SELECT *, {keys} FROM ({query})"
    texts = []
    for rank in range(min(most, len(effects))):
        lower = (f"if(key{at} < top{rank - 1}, key{at}, 0)" if rank else f"key{at}" for at in effects)
        query = f"SELECT *, greatest({', '.join(lower)}) AS top{rank} FROM ({query})"
        cases = " ".join(f"WHEN {at} THEN {_value_text(card, at)}" for at in effects)
        least = _SLOTS * (round(_WHOLE * _SLIGHT) if rank else 1)
        texts.append(f"CASE WHEN top{rank} >= {least} THEN CASE top{rank} % {_SLOTS} {cases} END END")
    start = f"if(scale > 0, {literal(conditions.RAISED)}, {literal(conditions.LOWERED)})"
    joined = f"concat_ws({literal(conditions.SEPARATOR)}, {', '.join(texts)})"
    return f"SELECT *, if(top0 >= {_SLOTS}, {start} || {joined}, '') AS reasons FROM ({query})"


def _value_text(card: Card, position: int) -> str:
    variable, column = card.features.variables[position], value_column(position)
    if variable.is_category:
        value = f"if({column} = '', '(empty)', {column})"
    else:
        rounded = f"if(abs({column}) < 1, printf('%.3g', {column}), CAST(round({column}, 2) AS VARCHAR))"
        whole = f"CAST(TRY_CAST({column} AS BIGINT) AS VARCHAR)"
        value = f"coalesce(if({column} = round({column}), {whole}, {rounded}), 'missing')"
    return f"{literal(f'{variable.name} = ')} || {value}"
