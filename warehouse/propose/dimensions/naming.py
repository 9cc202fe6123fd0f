"""Name levels as people would type them in a query."""

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import Grouping

_CLEAR_ALONE = ("category", "subcategory", "department", "family", "brand")
_SPECIFIC_PRODUCTS = ("track", "book")


def level_names(grouping: Grouping, owner: str, *, in_levels: bool = True) -> list[str]:
    """The names that a level could have, best first. `owner` is what its dimension is about."""
    is_named_by_label = grouping.label and grouping.label.subject and grouping.key.subject != grouping.subject
    written = vocabulary.written_words(
        (grouping.label if grouping.label and is_named_by_label else grouping.key).name
    )
    own = _without_suffix(written) or "_".join(grouping.subject or written)
    if grouping.key.has(*vocabulary.POSTAL):
        own = "_".join(written)
    if grouping.family and in_levels:
        return [own if own in _SPECIFIC_PRODUCTS else grouping.family, own, "_".join(written)]
    kind = grouping.word_in(vocabulary.KINDS_OF_PRODUCT)
    short = grouping.word_in(vocabulary.PLACES) or (kind if kind in _CLEAR_ALONE else None)
    if short and short in written:
        says_whose = not set(grouping.subject) <= {*vocabulary.PLACES, short}
        return [short, own if says_whose else "", f"{owner}_{short}"]
    return [own, f"{owner}_{own}" if owner and owner != own else "_".join(written)]


def _without_suffix(written: tuple[str, ...]) -> str:
    """`Category Name` and `id_category` both name the level `category`."""
    if written and set(vocabulary.words(written[-1])) <= vocabulary.SUFFIXES:
        return "_".join(written[:-1])
    return "_".join(written[1:] if written[:1] == ("id",) else written)
