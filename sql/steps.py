"""Named steps, read from the .sql files beside this module.

A step starts at a `-- name:` line. `$name` is a bound value; `{{name}}` is a piece of SQL,
such as a quoted name or a subquery, that `Step.fill` puts in.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_HEADING = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_SLOT = re.compile(r"\{\{(\w+)\}\}")


@dataclass(frozen=True)
class Step:
    name: str
    text: str

    def fill(self, /, **pieces: object) -> "Step":
        """The step with every slot filled. The pieces are SQL, so quote users' text first."""
        return Step(self.name, _SLOT.sub(lambda slot: str(pieces[slot[1]]), self.text))

    def __str__(self) -> str:
        return self.text


@cache
def steps(file: str) -> dict[str, Step]:
    """The steps of `file`.sql, by name."""
    text = Path(__file__).with_name(f"{file}.sql").read_text(encoding="utf-8")
    _, *pieces = _HEADING.split(text)
    return {
        name: Step(f"{file}.{name}", body.strip().removesuffix(";"))
        for name, body in zip(pieces[::2], pieces[1::2], strict=True)
    }
