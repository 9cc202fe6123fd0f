"""A dimension's table and its level tables: give members their codes, and keep their names up to date."""

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse import star
from cubemine.warehouse.access import CATALOG
from cubemine.warehouse.model import TIME, Dimension, Level

_SQL = steps("dimensions")


def seen_column(level: str) -> str:
    """The name that one row gave a member, which need not be the member's latest."""
    return f"{level}__seen"


def _path_columns(path: tuple[Level, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for level in path:
        columns |= {
            level.name: "TEXT",
            star.id_column(level.name): "TEXT",
            star.code_column(level.name): "INTEGER",
        }
    return columns


def _ids(path: tuple[Level, ...]) -> str:
    return ", ".join(quote(star.id_column(level.name)) for level in path)


class Members:
    def __init__(self, engine: Engine, dimension: Dimension) -> None:
        self.engine = engine
        self.dimension = dimension
        self.table = quote(star.dimension_table(dimension.name))
        self.key = quote(star.key_column(dimension.name))
        self.levels = tuple(path[-1] for path in dimension.paths)
        self.labelled = [level for level in self.levels if level.label]

    def _level_table(self, level: Level) -> str:
        return quote(star.level_table(self.dimension.name, level.name))

    def _own_columns(self) -> dict[str, str]:
        """The columns of the dimension's table that no level table holds."""
        columns = {star.key_column(self.dimension.name): "INTEGER"}
        if self.dimension.feed:
            columns |= {star.NATURAL_KEY: "TEXT", star.IS_PLACEHOLDER: "BOOLEAN"}
        if self.dimension.history:
            columns |= {star.VALID_FROM: "TIMESTAMP", star.VALID_TO: "TIMESTAMP", star.IS_CURRENT: "BOOLEAN"}
        return columns | {seen_column(level.name): "TEXT" for level in self.labelled}

    def _by_key(self) -> dict[str, str]:
        """With history, the column for the code of each key's current version, and its SQL."""
        leaf = self.dimension.levels[-1].name
        code = quote(star.code_column(leaf))
        current = f"arg_max({code}, {star.IS_CURRENT}) OVER (PARTITION BY {star.NATURAL_KEY})"
        return {star.code_column(star.by_key(leaf)): current} if self.dimension.history else {}

    def sizes(self) -> dict[str, int]:
        counts = ", ".join(f"(SELECT count(*) FROM {self._level_table(level)})" for level in self.levels)
        return dict(
            zip((level.name for level in self.levels), self.engine.row(f"SELECT {counts}"), strict=True)
        )

    def create_tables(self) -> None:
        """Start the dimension's table afresh. Level tables that exist keep their codes."""
        columns = self._own_columns() | _path_columns(self.levels) | dict.fromkeys(self._by_key(), "INTEGER")
        self._create(f"OR REPLACE TABLE {self.table}", columns)
        for path in self.dimension.paths:
            self._create(f"TABLE IF NOT EXISTS {self._level_table(path[-1])}", _path_columns(path))

    def _create(self, table: str, columns: dict[str, str]) -> None:
        self.engine.run(
            f"CREATE {table} ({', '.join(f'{quote(name)} {kind}' for name, kind in columns.items())})"
        )

    def insert(self, rows: str) -> None:
        """Add rows, which hold the table's own columns and each level's id."""
        for path in self.dimension.paths:
            level = path[-1]
            member_id = quote(star.id_column(level.name))
            seen = f"max(nullif({quote(seen_column(level.name))}, ''))" if level.label else "NULL"
            parent = f"JOIN {self._level_table(path[-2])} USING ({_ids(path[:-1])})" if path[1:] else ""
            step = _SQL["new_members"].fill(
                level_table=self._level_table(level),
                code=quote(star.code_column(level.name)),
                name=quote(level.name),
                first_name=f"coalesce({seen}, {member_id})",
                ids=_ids(path),
                rows=rows,
                join_parent=parent,
            )
            self.engine.run(step)
        columns = ", ".join(
            [*map(quote, self._own_columns() | _path_columns(self.levels)), *self._by_key().values()]
        )
        self.engine.run(
            f"INSERT INTO {self.table} SELECT {columns} FROM {self.with_codes(rows)} ORDER BY {self.key}"
        )

    def with_codes(self, rows: str) -> str:
        """A FROM clause that gives rows with ids their codes and names."""
        leaves = self.dimension.chains
        return rows + "".join(f" JOIN {self._level_table(path[-1])} USING ({_ids(path)})" for path in leaves)

    def rename(self, level: Level, latest: str) -> None:
        """Apply a query of (code, name). A member without a name goes by its id."""
        code, name = quote(star.code_column(level.name)), quote(level.name)
        changed = _SQL["changed_names"].fill(
            latest=latest,
            level_table=self._level_table(level),
            code=code,
            name=name,
            id=quote(star.id_column(level.name)),
        )
        if self.engine.keep("changed_names", changed):
            below = [self._level_table(path[-1]) for path in self.dimension.paths if level in path]
            for table in (self.table, *below):
                self.engine.run(
                    f"UPDATE {table} SET {name} = changed.name FROM changed_names AS changed "
                    f"WHERE {code} = changed.code"
                )

    def next_key(self) -> str:
        """SQL that numbers new rows."""
        return f"(SELECT coalesce(max({self.key}), -1) FROM {self.table}) + row_number() OVER ()"

    def drop_unused(self, users: list[tuple[str, str]]) -> None:
        """Drop rows that only facts brought in, once none of the (table, key column) users refers to them."""
        candidates = star.IS_PLACEHOLDER if self.dimension.feed else "true"
        unused = f"SELECT {self.key} AS key FROM {self.table} WHERE {candidates}"
        if not self.engine.keep("unused_keys", unused):
            return
        for table, key in users:
            self.engine.run(f"DELETE FROM unused_keys WHERE key IN (SELECT DISTINCT {key} FROM {table})")
        self.engine.run(f"DELETE FROM {self.table} WHERE {self.key} IN (SELECT key FROM unused_keys)")


def names_in_facts(
    engine: Engine, dimension: str, level: str, users: list[tuple[star.StoredFact, str]]
) -> str:
    """For a dimension without a source, a query of each code and the name in its latest (fact, role) row."""
    pieces = {
        "dimension": quote(star.dimension_table(dimension)),
        "code": quote(star.code_column(level)),
        "seen": quote(seen_column(level)),
    }
    key = quote(star.key_column(dimension))
    contested = engine.keep("contested_rows", _SQL["contested_rows"].fill(key=key, **pieces))
    namings = " UNION ALL ".join(f"({_last_namings(fact, role)})" for fact, role in users if contested)
    return str(
        _SQL["latest_names_in_facts"].fill(namings=namings or "SELECT 0 AS key, 0 AS recency", **pieces)
    )


def _last_namings(fact: star.StoredFact, role: str) -> str:
    day, second = "DATE '0001-01-01'", "0"
    if fact.has_time:
        day, second = quote(star.key_column(TIME)), quote(star.second_column(TIME))
    step = _SQL["last_namings"].fill(
        fact=quote(fact.table), key=quote(star.key_column(role)), day=day, second=second, catalog=CATALOG
    )
    return str(step)


def drop_dimension(engine: Engine, stored: star.StoredDimension) -> None:
    tables = [star.level_table(stored.name, level) for chain in stored.chains for level in chain]
    for table in (star.dimension_table(stored.name), *tables):
        engine.run(f"DROP TABLE {quote(table)}")
