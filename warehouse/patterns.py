"""Match a path that need not exist against a pattern, as a `source` would."""

from fnmatch import fnmatch
from pathlib import PurePath


def is_match(path: PurePath, pattern: PurePath) -> bool:
    """Here `**` stands for any number of folders. To `Path.match` it is exactly one."""
    return _match(path.parts, pattern.parts)


def _match(names: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    if not (names and patterns):
        return names == patterns
    if patterns[0] == "**":
        return any(_match(names[skipped:], patterns[1:]) for skipped in range(len(names) + 1))
    return fnmatch(names[0], patterns[0]) and _match(names[1:], patterns[1:])
