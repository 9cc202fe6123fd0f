"""The hierarchy of a dimension that has a table of its own, such as a list of products."""

from collections.abc import Sequence

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import Grouping, describes, groupings_of
from cubemine.warehouse.propose.dimensions.nesting import Hierarchy, attributes_among, extended, nested
from cubemine.warehouse.propose.measures.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.links import subject_of
from cubemine.warehouse.propose.tables.view import View
from cubemine.warehouse.propose.vocabulary import family_of

_FEW_VALUES = 12


def name_parts(table: Table) -> list[Field]:
    """The first name and the last name, if a table has both."""
    named = [
        each for each in table.fields if each.kind == "text" and (each.has("name") or len(each.words) == 1)
    ]
    parts = [each for word in ("first", "last") for each in named if each.has(word)]
    return parts if len(parts) == 2 else []


def list_hierarchy(view: View, key: Field, family: str | None) -> Hierarchy:
    subject = subject_of(key)
    leaf = Grouping(key, subject=subject if family_of(subject) == family else (family or "",))
    fields = [each for each in view.fields if _could_describe(view, each, leaf)]
    groupings = [each for each in groupings_of(view, fields) if each.label or not each.key.is_id]
    if key.is_id and (name := _name_among(groupings, leaf)):
        leaf.label = name.key
        groupings.remove(name)
    groupings = [
        each for each in groupings if each.key.table is key.table or _is_worth_joining(each, groupings, leaf)
    ]
    levels = _levels(view, leaf, groupings)
    finest = levels[-2:][0].key
    is_nameless = key.is_id and not (leaf.label or family or name_parts(key.table))
    if is_nameless and finest is not key and finest.table is key.table and finest.distinct == key.distinct:
        # The finest level has one member for each key, so it is the leaf's name.
        groupings.remove(levels[-2])
        levels[-2:] = [Grouping(key, finest, levels[-2].subject)]
    elif leaf.label and not family and 2 * leaf.label.distinct < key.distinct:
        # The leaf has one member for each key, but people mean all the runs of a promotion by its name.
        levels[-1:] = [Grouping(leaf.label, subject=subject), Grouping(key, subject=subject)]
    return Hierarchy(view.name, levels, attributes_among(groupings, levels))


def _could_describe(view: View, each: Field, leaf: Grouping) -> bool:
    is_joining = any(each in (link.key, link.ours) for link in view.joins) and each.is_id
    is_other_key = each.is_id and (not each.subject or family_of(each.subject) == leaf.family is not None)
    if each is leaf.key or is_joining or is_other_key or not describes(each):
        return False
    return each.kind == "text" or (each.distinct <= _FEW_VALUES and meaning_of(each) is Meaning.LABEL)


def _name_among(groupings: Sequence[Grouping], leaf: Grouping) -> Grouping | None:
    def is_name(each: Field) -> bool:
        if each.has("name") and each.has("company", "business"):
            return True
        if name_parts(each.table) and not each.has("name"):
            return False
        is_about_leaf = set(each.subject) <= {*subject_of(leaf.key), *leaf.subject, "full"}
        return is_about_leaf or (leaf.family is not None and family_of(each.subject) == leaf.family)

    names = [each for each in groupings if each.key.table is leaf.key.table and is_name(each.key)]
    return min(names, key=lambda each: (each.key.has("description"), not each.key.has("name")), default=None)


def _is_worth_joining(grouping: Grouping, groupings: Sequence[Grouping], leaf: Grouping) -> bool:
    """From a joined table come its name and its part of the hierarchy, but not a supplier's town."""
    table = grouping.key.table
    if grouping.subject[-1:] == table.words[-1:] or not grouping.key.subject or grouping.key.has("company"):
        return True
    if leaf.family == "product":
        return grouping.word_in(vocabulary.KINDS_OF_PRODUCT) is not None
    own_places = {each.word_in(vocabulary.PLACES) for each in groupings if each.key.table is leaf.key.table}
    return grouping.word_in(vocabulary.PLACES) is not None and "country" not in own_places


def _levels(view: View, leaf: Grouping, groupings: Sequence[Grouping]) -> list[Grouping]:
    if leaf.family == "product":
        # A media type is a type, but not the product's own.
        kinds = [
            each
            for each in groupings
            if len(each.subject) == 1 or each.subject[-1] != "type" or each.key.has(*vocabulary.PRODUCTS)
        ]
        levels = nested(view, [leaf], kinds, vocabulary.KINDS_OF_PRODUCT)
    else:
        levels = nested(view, [leaf], groupings, vocabulary.PLACES)
    if len(levels) > 1:
        return levels
    if leaf.family == "customer":
        return nested(view, [leaf], groupings, vocabulary.KINDS_OF_CUSTOMER)
    joined = [each for each in groupings if each.key.table is not view.table]
    plain = [each for each in groupings if 2 * each.key.distinct <= view.table.rows]
    return extended(view, levels, joined or plain, is_list=True)
