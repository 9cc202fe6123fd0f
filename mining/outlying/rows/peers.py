"""How far each row's values lie from the medians of its peers, or without peers from the middle of all."""

from collections.abc import Sequence

from cubemine.mining.features import Feature, Population
from cubemine.sql import literal, steps

FEWEST_PEERS = 5
"""The row itself included."""
_MOST_FOR_MEDIAN = 10_000
_SQL = steps("outliers")


class Peers:
    """A row's peers are those with the same `carried` values. Keeps the temporary table `peer_medians`."""

    def __init__(self, population: Population, numbers: Sequence[Feature], seed: int) -> None:
        self._scaled = [each.scaled_or_missing for each in numbers]
        columns, engine = list(population.carried.values()), population.engine
        self._same = " AND ".join(f"{column} IS NOT DISTINCT FROM peer_{column}" for column in columns)
        self.judged = population.size
        """How many rows have enough peers."""
        if not columns:
            return
        slots = {
            "rows": population.rows,
            "peers": ", ".join(f"{column} AS peer_{column}" for column in columns),
            "most": _MOST_FOR_MEDIAN,
        }
        engine.keep("large_groups", _SQL["large_groups"].fill(**slots))
        medians = _SQL["peer_medians"].fill(
            medians=", ".join(f"median({sql}) AS median{at}" for at, sql in enumerate(self._scaled)),
            columns=", ".join(columns),
            same=self._same,
            key=population.draw_key,
            seed=literal(str(seed)),
            fewest=FEWEST_PEERS,
            **slots,
        )
        engine.keep("peer_medians", medians)
        self.judged = int(engine.value(_SQL["judged_count"]))

    def departures(self, some: Population) -> str:
        """A relation of those of the rows that can be judged, with each `departureN` and `medianN`."""
        if not self._same:
            columns = (f"{sql} AS departure{at}, 0 AS median{at}" for at, sql in enumerate(self._scaled))
            return f"(SELECT *, {', '.join(columns)} FROM {some.rows})"
        departures = ", ".join(f"{sql} - median{at} AS departure{at}" for at, sql in enumerate(self._scaled))
        return f"({_SQL['departures'].fill(departures=departures, rows=some.rows, same=self._same)})"
