"""The columns that rows can be grouped by, with each id beside its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.tables.fields import Field
from cubemine.warehouse.propose.tables.view import View
from cubemine.warehouse.propose.vocabulary import family_of

_NAMED_ENOUGH = 0.6
"""The share of an id's rows that must have its usual name, as products are renamed."""
_LONGEST_MEMBER = 80
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?$")
_ADDRESSES = ("billing", "shipping")
_PARTS_OF_DATES = vocabulary.CALENDAR | vocabulary.DATES | {"of", "the", "order", "invoice"}

Ranks = Mapping[str, float]


@dataclass(eq=False)
class Grouping:
    """What becomes one level: a column, or an id with its name."""

    key: Field
    label: Field | None = None
    subject: tuple[str, ...] = ()

    @property
    def family(self) -> str | None:
        """`product`, `customer` or `store`, if it is one itself."""
        if self.subject == ("stock",) and self.key.is_id:
            return "product"
        return family_of(self.subject)

    def word_in(self, ranks: Ranks) -> str | None:
        """`Country/Region` is a country, but a `Category Group` is a group."""
        found = [word for word in self.subject if word in ranks]
        if not found or [word for word in self.subject if word not in _ADDRESSES][-1] not in ranks:
            return None
        return found[0] if "/" in self.key.name or found[-1] == "province" else found[-1]


def describes(each: Field) -> bool:
    """Whether a column is one to group by, and not contact details, free text or a part of a date."""
    if not each.filled or each.kind == "date" or each.length > _LONGEST_MEMBER:
        return False
    is_calendar = _CLOCK.match(each.common[0]) or (each.subject and set(each.subject) <= _PARTS_OF_DATES)
    is_contact = each.has(*vocabulary.CONTACTS) and (
        each.distinct > 10 or each.words[-1] in {*vocabulary.CONTACTS, "line"}
    )
    return not (is_contact or each.has(*vocabulary.PERSONAL) or is_calendar)


def groupings_of(view: View, fields: Sequence[Field]) -> list[Grouping]:
    """Pair each id with its name."""
    groupings = [Grouping(each, subject=each.subject or _table_subject(each)) for each in fields]
    for grouping in [each for each in groupings if each.key.is_id]:
        names = [each for each in groupings if grouping in groupings and _could_name(each, grouping)]
        names.sort(key=lambda each: (each.key.is_id, each.key.has("description"), -each.key.distinct))
        for name in names:
            if view.dependence(grouping.key, name.key).strength >= _NAMED_ENOUGH:
                grouping.label = name.key
                groupings.remove(name)
                break
    return groupings


def _table_subject(each: Field) -> tuple[str, ...]:
    """A bare `Name` is that of what its table lists."""
    ids = [other for other in each.table.fields[:1] if other.is_id and other.distinct == each.table.rows]
    return (ids[0].subject or each.table.words[-1:]) if ids else ()


def _could_name(name: Grouping, grouping: Grouping) -> bool:
    if name.key.kind != "text" or name.key.table is not grouping.key.table:
        return False
    if name.key.is_id:
        is_readable = name.key.has("code") and not any(map(str.isdigit, "".join(name.key.common)))
        return (
            is_readable and name is not grouping and name.subject == grouping.subject and not grouping.family
        )
    if name.subject == grouping.subject or (grouping.family and name.family == grouping.family):
        return True
    return grouping.family == "product" and not name.key.subject
