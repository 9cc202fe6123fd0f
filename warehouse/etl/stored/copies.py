"""Tell which files began as copies of others, since people correct the copy as often as the original."""

import re

from cubemine.sql import Engine, steps

_SQL = steps("ledger")
_COPY_MARK = r"\(\d+\)|(?<![a-z])(copy( of| \d+)?|backup|bak|old)(?![a-z])"
_REVISION_MARK = r"(?<![a-z])(new|final|fixed|corrected|revised|updated|edited|v\d+)(?![a-z])"


def is_named_as_copy(path: str) -> bool:
    return bool(re.search(_COPY_MARK, path.lower()))


def plain_name(path: str) -> str:
    """What `orders.csv`, `orders (1).csv` and `orders_corrected.csv` have in common."""
    unmarked = re.sub(f"{_COPY_MARK}|{_REVISION_MARK}", "", path.lower())
    return " ".join(re.findall(r"[^\W_]+", unmarked))


def read_copies(engine: Engine) -> dict[str, str]:
    """The content that each path had when it was last seen to be a copy."""
    return dict(engine.rows("FROM meta.copies")) if engine.value(_SQL["has_copies"]) else {}


def write_copies(engine: Engine, copies: dict[str, str]) -> None:
    engine.run(_SQL["write_copies"], paths=list(copies), contents=list(copies.values()))
