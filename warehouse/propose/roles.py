"""Tell what each table is for: a fact, the header or calendar that a fact joins, or a dimension."""

from collections.abc import Callable, Sequence

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.measures.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.links import Link, is_own_key, subject_of
from cubemine.warehouse.propose.timing import has_time
from cubemine.warehouse.propose.vocabulary import family_of

_DEEPEST_JOIN = 3
_NAMES_OF_FACTS = {
    **{word: word for word in ("inventory", "stock", "budget", "plan")},
    **{word: f"{word}s" for word in ("return", "refund", "target", "payment", "expense")},
}


def has_amounts(table: Table, *more: Meaning) -> bool:
    return any(meaning_of(each) in (Meaning.REVENUE, Meaning.QUANTITY, *more) for each in table.fields)


def usable_keys(table: Table, keys: Sequence[Field]) -> list[Field]:
    """In a short table of dated amounts, a product may be unique by chance. Nothing refers to that."""
    if not (has_amounts(table) and has_time(table.fields)):
        return list(keys)
    if special_name(table):
        return []
    return [key for key in keys if key.is_id and (is_own_key(key) or key.has(*vocabulary.ORDERS))]


class Schema:
    def __init__(
        self, tables: Sequence[Table], keys: dict[Table, list[Field]], links: Sequence[Link]
    ) -> None:
        self._tables = tables
        self._keys = keys
        self._links = links

    def links_from(self, table: Table) -> list[Link]:
        return [link for link in self._links if link.ours.table is table]

    def facts(self) -> list[Table]:
        """The main one first."""
        found = [table for table in self._tables if self._is_fact(table)]
        if not found:
            targets = {link.target for link in self._links}
            found = [max(self._tables, key=lambda each: (each not in targets, has_amounts(each), each.rows))]
        return sorted(
            found,
            key=lambda each: (
                special_name(each) is not None,
                not has_amounts(each, Meaning.PRICE),
                -each.rows,
            ),
        )

    def _is_fact(self, table: Table) -> bool:
        joined = [link.target for link in self.fact_joins(table)]
        if not any(has_time(each.fields) for each in (table, *joined)):
            return False
        if any(self._lists_things(key) for key in self._keys[table]) and not self._is_one_to_one_sales(table):
            return False
        incoming = [link for link in self._links if link.target is table]
        if any(self._are_lines_of(link) for link in incoming):
            return False
        if incoming:
            return has_amounts(table)
        has_numbers = any(meaning_of(each) is not Meaning.LABEL for each in table.fields)
        return has_numbers or (bool(self.links_from(table)) and table.rows > 0)

    def _lists_things(self, key: Field) -> bool:
        """Whether a key is that of a list of products, people or days, and not of events."""
        subject = subject_of(key)
        things = {*vocabulary.OTHER_THINGS, *vocabulary.PLACES, *vocabulary.CALENDAR, *vocabulary.DATES}
        is_thing = bool(family_of(subject) or (subject and subject[-1] in things))
        is_line = not vocabulary.ORDERS.isdisjoint((*subject, *key.table.words))
        return is_thing and not is_line and (key.is_id and (is_own_key(key) or key is key.table.fields[0]))

    def _is_one_to_one_sales(self, table: Table) -> bool:
        """A short export may name each customer only once."""
        return has_amounts(table) and not any(link.target is table for link in self._links)

    def _are_lines_of(self, link: Link) -> bool:
        lines = link.ours.table
        is_complete = link.covered >= 0.8 or lines.partial
        return is_complete and has_amounts(lines, Meaning.PRICE) and special_name(lines) is None

    def is_joined(self, link: Link) -> bool:
        """Whether a fact takes a table's columns as its own, and does not keep it as a dimension."""
        subject = set(subject_of(link.key))
        if subject & (vocabulary.CALENDAR | vocabulary.DATES) or vocabulary.ORDERS.intersection(
            subject_of(link.key)[-1:]
        ):
            return True
        if subject & vocabulary.ORDERS and has_time(link.target.fields):
            return True
        return not (link.ours.is_id or link.key.is_id or family_of(subject_of(link.key)))

    def fact_joins(self, table: Table) -> list[Link]:
        return self.reached(table, self.is_joined)

    def reached(self, table: Table, follows: Callable[[Link], bool]) -> list[Link]:
        """The links to follow from a table, nearest first, so that each table is joined once."""
        found: list[Link] = []
        seen, nearest = {table}, [table]
        for _ in range(_DEEPEST_JOIN):
            links = [link for each in nearest for link in self.links_from(each) if follows(link)]
            nearest = []
            for link in sorted(links, key=lambda link: link.ours.has(*vocabulary.OTHER_DATES)):
                if link.target not in seen:
                    seen.add(link.target)
                    nearest.append(link.target)
                    found.append(link)
        return found


def special_name(table: Table) -> str | None:
    """The name of a fact whose table says that it holds something other than sales."""
    return next((_NAMES_OF_FACTS[word] for word in table.words if word in _NAMES_OF_FACTS), None)
