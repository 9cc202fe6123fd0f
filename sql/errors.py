"""Every error that cubemine raises on purpose. They live in the lowest layer so that all can use them."""

from collections.abc import Iterable


class CubemineError(Exception):
    """Something that the user can put right; the message names the cause and the remedy."""


class ModelError(CubemineError):
    """The model file is malformed, or does not fit its sources."""


class LoadError(CubemineError):
    """Source data was refused. The warehouse is as it was."""


class WarehouseError(CubemineError):
    """The warehouse file cannot be opened or written."""


class QueryError(CubemineError):
    """A question cannot be answered as it was asked."""


class RoleError(QueryError):
    """The role may not see this, or cannot be applied."""


class EngineError(CubemineError):
    """The database failed to run a statement."""


class StoppedError(CubemineError):
    """The work was cancelled, or ran out of time."""


class UnsupportedError(QueryError):
    """The chosen engine cannot do this."""


class FileBusyError(WarehouseError):
    """Another connection holds the file."""


def suggest(wrong: str, known: Iterable[str], most: int = 20) -> str:
    """A sentence offering the nearest known name, or else listing them."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    if near := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean {str(by_folded[near[0]])!r}?"
    names = list(by_folded.values())
    if not names:
        return "There are none."
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"Choose from: {', '.join(names[:most])}{more}."
