"""A result's rows as a chart reads them: the members that place each row, and its numbers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from cubemine.cubes.charts.axes import distinct_labels, number
from cubemine.cubes.compiler.ranking import OTHER
from cubemine.cubes.results import Rows, formatted, shown

MOST_MEASURES = 6

Key = tuple[object, ...]
_Key = TypeVar("_Key")


class Points:
    def __init__(self, rows: Rows, label_count: int) -> None:
        self.values, self.names = rows.values, rows.columns
        self.styles = rows.formats or (None,) * len(rows.columns)
        self.numeric = [place for place, is_so in enumerate(rows.numeric()) if is_so and place >= label_count]
        self.measures = self.numeric[:MOST_MEASURES]
        """The places of the columns that are drawn."""
        self.omissions: list[str] = []
        if rows.count > len(rows.values):
            self.omissions.append(f"From the first {len(rows.values):,} of {rows.count:,} rows")
        self._label_count = label_count
        self._ranked = rows.ranked_column
        is_taken = self._ranked is not None and f"({OTHER})" in rows.column(self._ranked)
        self._other = f"({OTHER})" if is_taken else OTHER

    def is_other(self, row: int) -> bool:
        """Whether it totals the rows left out of the top, and is not just a member of that name."""
        return self._ranked is not None and self.values[row][self._ranked] == self._other

    def subtitle(self) -> str:
        left = [self.names[place] for place in self.numeric if place not in self.measures]
        return ". ".join([*self.omissions, *([f"Not drawn: {', '.join(left)}"] if left else [])])

    def number(self, row: int, place: int) -> float | None:
        return number(self.values[row][place])

    def text(self, row: int, place: int) -> str:
        return formatted(self.values[row][place], self.styles[place])

    def tip(self, row: int) -> str:
        members = ", ".join(shown(each) for each in self.values[row][: self._label_count] if each is not None)
        figures = [
            f"{self.names[place]} {text}" for place in self.measures if (text := self.text(row, place))
        ]
        return " · ".join(filter(None, [members, *figures]))

    def keys(self, places: Sequence[int], others: Sequence[int]) -> list[Key]:
        """Each row's members in some columns. Namesakes, which meet the same `others` twice, stay apart."""
        met: Counter[tuple[Key, Key]] = Counter()
        keys: list[Key] = []
        for row in self.values:
            cell = tuple(row[place] for place in places), tuple(row[place] for place in others)
            met[cell] += 1
            keys.append((met[cell], *cell[0]))
        return keys

    def largest(self, keys: Sequence[_Key], most: int, noun: str) -> list[_Key]:
        """The keys in the order of their rows; or if there are too many, those of the largest values."""
        sizes: dict[_Key, float] = defaultdict(float)
        for row, key in enumerate(keys):
            sizes[key] += abs(self.number(row, self.measures[0]) or 0)
        if len(sizes) <= most:
            return list(sizes)
        self.omissions.append(f"The {most} largest of {len(sizes):,} {noun}")
        return heapq.nlargest(most, sizes, key=sizes.__getitem__)


def labels_of(paths: Iterable[Sequence[object]], own: Sequence[int]) -> list[str]:
    """The names at the `own` places of each path. Where those recur, the others follow."""
    names = [[shown(each) for each in path] for path in paths]
    short = [" / ".join(dict.fromkeys(path[place] for place in own if path[place])) for path in names]
    ancestors = [[name for place, name in enumerate(path) if place not in own] for path in names]
    uses = Counter(short)
    return distinct_labels(
        f"{label} ({' / '.join(above)})" if uses[label] > 1 and above else label
        for label, above in zip(short, ancestors, strict=True)
    )
