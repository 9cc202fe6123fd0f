"""Turn a fact's text into a dimension's surrogate keys.

Rows first get a provisional number for each distinct combination of text. Only the combinations of rows
that end up loaded become members, and the slow work on text is done once per combination.
"""

from cubemine.sql import quote, steps
from cubemine.sql.errors import ModelError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions import sourced
from cubemine.warehouse.etl.dimensions.members import Members, names_in_facts, seen_column
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.rows.values import Problem
from cubemine.warehouse.model import Role
from cubemine.warehouse.spelling import as_id
from cubemine.warehouse.star import NATURAL_KEY, StoredFact

_SQL = steps("dimensions")


class RoleKeys:
    def __init__(self, role: Role, members: Members, scope: Scope) -> None:
        self.column = quote(star.key_column(role.name))
        self._members = members
        self._engine = members.engine
        self._seen = f"seen__{role.name}"
        self._keys = f"keys__{role.name}"
        self.targets = self._target_columns(role)
        try:
            self.texts = [scope.unspelled(column) for column in self.targets.values()]
        except ModelError as error:
            feed = members.dimension.feed
            if feed and role.columns is feed.key:
                raise ModelError(
                    f"{error} Name the fact's own column, as in `{role.name}: COLUMN`."
                ) from None
            raise

    def _target_columns(self, role: Role) -> dict[str, str]:
        """The fact's column for each thing that identifies a row of the dimension."""
        if self._members.dimension.feed:
            return {f"part_{number}": column for number, column in enumerate(role.columns)}
        levels = self._members.levels
        if role.level:
            levels = levels[: [level.name for level in levels].index(role.level) + 1]
        targets = {}
        for depth, level in enumerate(levels):
            targets[star.id_column(level.name)] = role.columns[depth] if role.columns else level.key or ""
            if level.label and not role.level:
                targets[seen_column(level.name)] = level.label
        return targets

    def unknown_columns(self) -> list[str]:
        """What a fact at a coarser level does not say about a member is empty."""
        members = self._members
        columns = [star.id_column(level.name) for level in members.levels]
        columns += [seen_column(level.name) for level in members.labelled]
        return [name for name in columns if name not in self.targets]

    @property
    def problems(self) -> list[Problem]:
        return [problem for text in self.texts for problem in text.problems]

    def number(self, cells: str) -> tuple[str, str]:
        """Number the combinations in `cells`. Returns a column and a join that give each row its number."""
        pairs = [(text.sql, f"text__{position}") for position, text in enumerate(self.texts)]
        distinct = f"SELECT DISTINCT {', '.join(f'{sql} AS {name}' for sql, name in pairs)} FROM {cells}"
        self._engine.keep(
            self._seen, f"SELECT CAST(row_number() OVER () AS INTEGER) AS n, * FROM ({distinct})"
        )
        same = " AND ".join(f"({sql}) IS NOT DISTINCT FROM {quote(self._seen, name)}" for sql, name in pairs)
        return f"{quote(self._seen, 'n')} AS {self.column}", f"JOIN {quote(self._seen)} ON {same}"

    def resolve(self, loaded: str | None) -> tuple[str, str]:
        """Add the members that `loaded` rows need, or all. Returns a column and a join for rows' keys."""
        ids = [as_id(f"text__{position}") for position in range(len(self.texts))]
        used = f"FROM {quote(self._seen)}"
        if loaded:
            used += f" WHERE n IN (SELECT DISTINCT {self.column} FROM {loaded})"
        condition = f"{quote(self._keys, 'n')} = incoming.{self.column}"
        if self._members.dimension.feed:
            self._engine.keep("needed", f"SELECT n, {sourced.natural_key(ids)} AS {NATURAL_KEY} {used}")
            self._find_by_key()
            if self._members.dimension.history:
                moment = sourced.fact_moment()
                since, until = quote(self._keys, "since"), quote(self._keys, "until")
                condition += f" AND {moment} >= {since} AND {moment} < {until}"
        else:
            columns = [
                f"coalesce({sql}, '') AS {quote(name)}" for sql, name in zip(ids, self.targets, strict=True)
            ]
            columns += [f"'' AS {quote(name)}" for name in self.unknown_columns()]
            self._engine.keep("needed", f"SELECT n, {', '.join(columns)} {used}")
            self._find_by_path()
        return f"{quote(self._keys, 'key')} AS {self.column}", f"JOIN {quote(self._keys)} ON {condition}"

    def _find_by_key(self) -> None:
        extra = sourced.placeholder_columns(self._members)
        if self._members.dimension.history:
            extra += ", NULL::TIMESTAMP AS valid__from, NULL::TIMESTAMP AS valid__to, true AS is__current"
        self._add_missing(NATURAL_KEY, f", {extra}")
        spans = sourced.spans(self._members)
        self._engine.keep(
            self._keys, f"SELECT * EXCLUDE ({NATURAL_KEY}) FROM needed JOIN ({spans}) USING ({NATURAL_KEY})"
        )

    def _find_by_path(self) -> None:
        columns = ", ".join(map(quote, [*self.targets, *self.unknown_columns()]))
        self._add_missing(columns, "")
        members = self._members
        self._engine.keep(
            self._keys,
            f"SELECT needed.n, {members.key} AS key FROM needed JOIN {members.table} USING ({columns})",
        )

    def _add_missing(self, identity: str, extra_columns: str) -> None:
        members = self._members
        missing = f"SELECT DISTINCT {identity} FROM needed ANTI JOIN {members.table} USING ({identity})"
        if self._engine.keep(
            "members", f"SELECT {members.next_key()} AS {members.key}, *{extra_columns} FROM ({missing})"
        ):
            members.insert("members")


def name_from_facts(members: Members, users: list[tuple[StoredFact, str]]) -> None:
    for level in members.labelled:
        members.rename(level, names_in_facts(members.engine, members.dimension.name, level.name, users))
