"""The words with which people label a total."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from cubemine.warehouse.sources import cells

_STEMS = ("tota", "sum", "somm", "gesamt", "ergebnis")
_PLAIN = r"totals?|totale[ns]?|totaal|totalt|totaux|sum|summe|summa|suma|somme|gesamt|insgesamt|ergebnis"
_SURE = (
    r"(?:grand|sub|sous|overall|report|page)[- ]?(?:totals?|totale|totaal)|total g[eé]n[eé]ral|total geral"
    r"|(?:gesamt|zwischen|end)(?:summe|ergebnis)|gesamtbetrag|eindtotaal|totale complessivo"
)
_EITHER = f"(?:{_SURE}|{_PLAIN})"
_STEM = re.compile("|".join(_STEMS), re.IGNORECASE)
_LABEL = re.compile(
    rf"\W*(?P<sure>{_SURE})\W*|\W*(?:{_PLAIN})\W*"
    rf"|\W*{_EITHER}\W+(?:for |of )?(?P<after>.+?)\W*|(?P<before>.+?)\W+{_EITHER}\W*",
    re.IGNORECASE,
)
_FILLER = re.compile(rf"[-*.\u2013\u2014]+|\(?(?:all|alle|tous|todos|{_PLAIN})\)?", re.IGNORECASE)
_LONGEST = 100


@dataclass(frozen=True)
class Label:
    kind: Literal["sure", "plain", "group"]
    """As `Grand Total`, as `Total`, or as `West Total`."""
    group: str = ""


def label_in(cell: str | None) -> Label | None:
    if not cell or len(cell) > _LONGEST or not _STEM.search(cell) or not (found := _LABEL.fullmatch(cell)):
        return None
    if group := found["after"] or found["before"]:
        return Label("group", group)
    return Label("sure" if found["sure"] else "plain")


def is_filler(cell: str) -> bool:
    """Whether a cell is what a total has in place of a name, such as `All` or a dash."""
    return _FILLER.fullmatch(cell) is not None


def may_be_labels(column: pa.Array) -> pa.Array:
    return pc.match_substring_regex(column, rf"^\W*{_EITHER}(?:\W|$)|\W{_EITHER}\W*$", ignore_case=True)


def labelled_positions(columns: Sequence[pa.Array]) -> set[int]:
    """The rows that may have a label. A search of the bytes spares most columns a look at each cell."""
    texts = [cells.text_of(column).lower() for column in columns]
    if not _has_stem(b"".join(texts)):
        return set()
    likely = (column for column, text in zip(columns, texts, strict=True) if _has_stem(text))
    return {position for column in likely for position in cells.positions(may_be_labels(column))}


def _has_stem(text: bytes) -> bool:
    return any(stem.encode() in text for stem in _STEMS)
