"""Find the members that a text could mean: by name, by key, or as a path."""

import re
from collections import defaultdict
from dataclasses import dataclass

PATH_MARK = " > "
KEY, NAME = "key:", "name:"
"""Before a member, these say which of the two it is."""
_MOST_READINGS = 100


@dataclass(frozen=True)
class Member:
    """Each field runs along the level's path."""

    codes: tuple[int, ...]
    ids: tuple[str, ...]
    names: tuple[str, ...]

    def is_under(self, ancestors: str) -> bool:
        """Whether the text is the names or ids just before its own, each followed by the mark."""
        left = {ancestors}
        for key, name in reversed(list(zip(self.ids, self.names, strict=True))[:-1]):
            ends = [text + PATH_MARK for text in (key, name, KEY + key, NAME + name)]
            if "" not in left:
                left = {each.removesuffix(end) for each in left for end in ends if each.endswith(end)}
        return "" in left

    def __str__(self) -> str:
        key = f" ({self.ids[-1]})" if self.ids[-1] != self.names[-1] else ""
        return PATH_MARK.join(self.names) + key


class MemberIndex:
    def __init__(self, members: list[Member]) -> None:
        self._members: dict[tuple[str, str], list[Member]] = defaultdict(list)
        for member in members:
            self._members[KEY, member.ids[-1]].append(member)
            self._members[NAME, member.names[-1]].append(member)

    def find(self, text: str, *, keys_first: bool = False) -> list[Member]:
        """Every member that fits. With `keys_first`, a name counts only where no key does."""
        found: list[Member] = []
        for ancestors, own, kinds in readings(text):
            fitting = [
                [each for each in self._members.get((kind, own), ()) if each.is_under(ancestors)]
                for kind in kinds
            ]
            for members in fitting[:1] if keys_first and fitting[0] else fitting:
                found += members
        return list(dict.fromkeys(found))


def readings(text: str) -> list[tuple[str, str, tuple[str, ...]]]:
    """Each way to cut the text into ancestors and a key or a name. Names may hold the marks themselves."""
    cuts = [0, *(mark.start() + len(PATH_MARK) for mark in re.finditer(f"(?={PATH_MARK})", text))]
    found: list[tuple[str, str, tuple[str, ...]]] = []
    for cut in cuts[:_MOST_READINGS]:
        ancestors, own = text[:cut], text[cut:]
        found.append((ancestors, own, (KEY, NAME)))
        found += [
            (ancestors, own.removeprefix(kind), (kind,)) for kind in (KEY, NAME) if own.startswith(kind)
        ]
    return found
