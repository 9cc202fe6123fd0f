"""A joined source, reduced to one row per key."""

from collections.abc import Callable

from cubemine.sql import Engine, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.rows.columns import InputColumns
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile, in_files
from cubemine.warehouse.etl.stored.raw import SINCE
from cubemine.warehouse.star import FILE

_SQL = steps("lookups")

Sides = Callable[[InputColumns, str, InputColumns, str], tuple[str, str]]
"""Gives SQL for our column and for theirs."""


class Lookup:
    def __init__(
        self,
        engine: Engine,
        ledger: Ledger,
        columns: InputColumns,
        pairs: list[tuple[InputColumns, str, str]],
        *,
        frozen: bool,
    ) -> None:
        """`pairs` holds our input, our column and their column.

        If `frozen`, each of our rows joins what the source held when that row was loaded.
        """
        self.input = columns
        self.pairs = pairs
        self._engine = engine
        self._ledger = ledger
        self._frozen = frozen
        self._table = f"lookup_{columns.name}"
        self._keys = [f"__key_{position}" for position in range(len(pairs))]
        self._needed: list[str] = []
        self._built_with: list[str] | None = None

    def need(self, column: str) -> None:
        if column not in self._needed:
            self._needed.append(column)

    def echoes(self, candidate: tuple[InputColumns, str], others: list[tuple[InputColumns, str]]) -> bool:
        """Whether a column is our side of the match over again."""
        return any(
            candidate == (self.input, theirs) and (origin, ours) in others
            for origin, ours, theirs in self.pairs
        )

    def join(self, sides: Sides, source: InputColumns) -> str:
        matches = [sides(origin, ours, self.input, theirs) for origin, ours, theirs in self.pairs]
        if self._built_with != self._needed:
            self._build([theirs for _, theirs in matches])
        conditions = [
            f"{ours} = {self.input.cell(key)}" for (ours, _), key in zip(matches, self._keys, strict=True)
        ]
        loads = ""
        if self._frozen and len({file.loaded_in for file in self.input.files}) > 1:
            alias = f"__load_for_{self.input.alias}"
            loads = f"JOIN meta.files AS {quote(alias)} ON {quote(alias, 'file')} = {source.cell(FILE)}\n"
            load = f"coalesce({source.cell(SINCE)}, {quote(alias, 'loaded_in')})"
            conditions.append(f"{load} >= {self.input.cell('__from_load')}")
            conditions.append(f"{load} < {self.input.cell('__to_load')}")
        table = f"{quote(self._table)} AS {quote(self.input.alias)}"
        return f"{loads}LEFT JOIN {table} ON {' AND '.join(conditions)}"

    def _build(self, their_keys: list[str]) -> None:
        files = [file for file in self.input.files if self._frozen or file.replaced_in is None]
        distinct = _SQL["distinct_rows"].fill(
            keys=", ".join(f"{sql} AS {key}" for sql, key in zip(their_keys, self._keys, strict=True)),
            values="".join(f"{quote(column)}, " for column in self._needed),
            table=f"{self._ledger.rows(self.input.name, files)} AS {quote(self.input.alias)}",
        )
        self._engine.keep("joined_rows", distinct)
        keys = ", ".join(self._keys)
        # Replaced and overwritten files are past correcting; of their rows, the last wins.
        current = in_files(self._ledger.current(self.input.name))
        has_key = " AND ".join([current, *(f"{key} IS NOT NULL" for key in self._keys)])
        for file, key, first, last in self._engine.rows(
            _SQL["conflict"].fill(rows="joined_rows", keys=keys, has_key=has_key)
        ):
            name = self._ledger.numbered(file).name
            columns = ", ".join(theirs for _, _, theirs in self.pairs)
            raise LoadError(
                f"{name}, lines {first} and {last}: {columns} {', '.join(map(str, key))!r} has two different "
                "rows, so the join would match twice. Keep one of them, or add a column to `match`."
            )
        if not self._frozen:
            self._ledger.drop_superseded(self._engine, self.input.name, "joined_rows", keys)
        step = _SQL["rows_by_load" if self._frozen else "current_rows"]
        first_load = min((file.loaded_in for file in files), default=0)
        rows = self._with_later_columns(files, keys) if self._frozen else "joined_rows"
        self._engine.keep(self._table, step.fill(rows=rows, keys=keys, first_load=first_load))
        self._built_with = list(self._needed)

    def _with_later_columns(self, files: list[StoredFile], keys: str) -> str:
        """Versions from before a column existed take its first value."""
        filled = []
        for column in self._needed:
            if lacking := [file for file in files if column not in file.columns]:
                later = (
                    f"PARTITION BY {keys} ORDER BY {FILE} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
                )
                first = f"first_value({quote(column)} IGNORE NULLS) OVER ({later})"
                filled.append(
                    f"CASE WHEN {in_files(lacking)} THEN {first} ELSE {quote(column)} END AS {quote(column)}"
                )
        return f"(SELECT * REPLACE ({', '.join(filled)}) FROM joined_rows)" if filled else "joined_rows"
