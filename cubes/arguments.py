"""Checks of the arguments that the cube and the miners take from Python."""

from collections.abc import Iterable
from numbers import Integral

from cubemine.sql.errors import QueryError

Names = str | Iterable[str]


def whole(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise QueryError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def names_in(*groups: Names | None) -> tuple[str, ...]:
    """Names, given singly or in lists, each once."""
    names: list[object] = []
    for group in groups:
        if isinstance(group, Iterable) and not isinstance(group, str):
            names += group
        elif group is not None:
            names.append(group)
    return tuple(dict.fromkeys(map(str, names)))
