"""Checks of the settings that several miners take."""

from collections.abc import Iterable, Sequence
from numbers import Integral

from cubemine.sql.errors import QueryError

Names = str | Sequence[str]


def whole(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise QueryError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def names_in(given: Names | None) -> tuple[str, ...]:
    """One name or several, each once."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(map(str, several)))
