"""A table with what it joins: the columns that one fact or one dimension can use, and how they relate."""

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import cache

from sqlglot import exp

from cubemine.sql import Engine, quote
from cubemine.sql.errors import ModelError
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.dependence import Codes, Dependence
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.links import Link
from cubemine.warehouse.sources.parts import folded


def unused_name(wanted: Sequence[str], taken: set[str]) -> str:
    """The first of these names that is free, or else the last with a number. It is then taken."""
    wanted = [name for name in wanted if name] or ["unnamed"]
    numbered = (f"{wanted[-1]}_{number}" for number in itertools.count(2))
    name = next(name for name in itertools.chain(wanted, numbered) if name not in taken)
    taken.add(name)
    return name


class View:
    def __init__(self, engine: Engine, name: str, table: Table, joins: Sequence[Link]) -> None:
        self.name = name
        self.table = table
        self.joins = list(joins)
        self.aliases = {table: name}
        self.fields = list(table.fields)
        self.engine = engine
        self._dependences: dict[tuple[Field, Field, bool], Dependence] = {}
        self._codes = cache(self._fetch_codes)
        taken, rows = {name}, table.sample
        for link in joins:
            title = vocabulary.snake(link.target.title)
            self.aliases[link.target] = unused_name([title.rpartition("_")[2], title, f"{title}_list"], taken)
            is_echo = folded(link.ours.name) == folded(link.key.name)
            self.fields += [each for each in link.target.fields if not (each is link.key and is_echo)]
            once = f"(SELECT DISTINCT ON ({link.key.text}) * EXCLUDE (file) FROM {link.target.sample})"
            rows += f" LEFT JOIN {once} ON {link.ours.text} = {link.key.text}"
        self.sample = f"{table.sample}_joined" if joins else table.sample
        if joins:
            engine.keep(self.sample, f"SELECT * FROM {rows}")
        # A column that only some files have is not a field, but a name could still be taken for it.
        headers = [
            {folded(name) for piece in each.pieces for name in piece.part.columns} for each in self.aliases
        ]
        self._uses = Counter(name for header in headers for name in header)
        self._uses.subtract(folded(each.key.name) for each in joins if each.key not in self.fields)

    def _parts(self, each: Field) -> list[str]:
        return [self.aliases[each.table], each.name] if self._uses[folded(each.name)] > 1 else [each.name]

    def column(self, each: Field) -> str:
        """A field as the model names it outside SQL."""
        return ".".join(self._parts(each))

    def sql(self, each: Field) -> str:
        return ".".join(part if _needs_no_quotes(part) else quote(part) for part in self._parts(each))

    def dependence(self, child: Field, parent: Field, *, count_empty: bool = False) -> Dependence:
        key = (child, parent, count_empty)
        if key not in self._dependences:
            self._dependences[key] = Dependence.between(
                self._codes(child), self._codes(parent), count_empty=count_empty
            )
        return self._dependences[key]

    def _fetch_codes(self, each: Field) -> Codes:
        return Codes.of(self.engine.arrow(f"SELECT {each.text} FROM {self.sample}")[0].combine_chunks())


@cache
def _needs_no_quotes(name: str) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    try:
        found = expressions.parse(f"sum({name} * {name}) + count(distinct {name})").find_all(exp.Column)
    except ModelError:
        return False
    return [column.name for column in found] == [name] * 3
