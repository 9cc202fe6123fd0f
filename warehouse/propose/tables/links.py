"""Find each table's keys, and the columns of other tables that refer to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemine.sql import Engine
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.profile import SQL
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.sources.sifting.layout import is_value


@dataclass(frozen=True)
class Link:
    ours: Field
    key: Field
    matched: float
    """Of our distinct values, the share that the other table has."""
    covered: float
    """Of its keys, the share that we use."""

    @property
    def target(self) -> Table:
        return self.key.table


def subject_of(key: Field) -> tuple[str, ...]:
    """What a key identifies. A bare `id` identifies what its table is named for."""
    return key.subject or key.table.words[-1:]


def is_own_key(key: Field) -> bool:
    return not key.subject or set(key.subject) <= set(key.table.words)


def find_keys(engine: Engine, table: Table) -> list[Field]:
    """Columns that tell the table's rows apart, and could be referred to."""

    def different(fields: Sequence[Field]) -> int:
        columns = ", ".join(each.text for each in fields)
        return int(engine.value(SQL["distinct_rows"].fill(columns=columns, table=table.sample)))

    possible = [
        each
        for each in table.fields
        if each.filled == table.rows > 0
        and (each.is_id or each.kind == "text" or (each.is_whole and each is table.fields[0]))
        and (len(table.fields) <= 3 or 2 * each.distinct * len(table.pieces) >= table.rows)
    ]
    rows = different(table.fields) if possible else 0
    # In a sample of a large table, any column with many values looks unique.
    possible = [each for each in possible if not table.partial or is_own_key(each)]
    return [each for each in possible if different([each]) == rows]


def find_links(engine: Engine, tables: Sequence[Table], keys: dict[Table, list[Field]]) -> list[Link]:
    links = []
    for table in tables:
        others = [key for other in tables if other is not table for key in keys[other]]
        for ours in table.fields:
            # Where both are unique, as with two versions of a list, only the name gives a direction.
            possible = [
                key for key in others if ours not in keys[table] or (is_own_key(key) and not is_own_key(ours))
            ]
            found = [link for key in possible if (link := _link(engine, ours, key))]
            if found:
                links.append(max(found, key=_strength))
    return links


def _strength(link: Link) -> tuple[bool, bool, float, int]:
    return _is_named_alike(link.ours, link.key), is_own_key(link.key), link.matched, -len(link.target.words)


def _is_named_alike(ours: Field, key: Field) -> bool:
    if ours.refers_to:
        return ours.refers_to == (folded(key.table.title), folded(key.name))
    mine, theirs = _general(ours.subject), _general(subject_of(key))
    if not (mine and theirs):
        return False
    shorter = min(len(mine), len(theirs))
    if mine[-shorter:] != theirs[-shorter:]:
        return False
    return mine == theirs or (ours.is_id and key.is_id)


def _general(subject: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(vocabulary.family_of([word]) or word for word in subject)


def _link(engine: Engine, ours: Field, key: Field) -> Link | None:
    alike = _is_named_alike(ours, key)
    # Small whole numbers are in every list of ids, so only codes can match by their values alone.
    are_codes = ours.kind == "text" and ours.distinct > 2 and not any(map(is_value, ours.common[:5]))
    are_codes = are_codes and 0.95 * ours.distinct <= key.distinct and abs(ours.length - key.length) < 3
    is_main_key = key.is_id or key is key.table.fields[0]
    if (
        not ours.filled
        or (ours.kind == "date" and not ours.is_id)
        or not (alike or (are_codes and is_main_key))
    ):
        return None
    if not (alike and ours.is_id) and len(key.table.fields) == 1:
        return None
    shared = engine.value(
        SQL["shared_values"].fill(
            ours=ours.text, our_table=ours.table.sample, theirs=key.text, their_table=key.table.sample
        )
    )
    link = Link(ours, key, shared / ours.distinct, shared / key.distinct)
    if alike and key.table.partial and ours.is_id and key.is_id:
        return Link(ours, key, 1, 1)
    if alike and (link.matched >= 0.5 or (link.covered >= 0.9 and ours.words == key.words)):
        return link
    return link if link.matched >= 0.95 else None
