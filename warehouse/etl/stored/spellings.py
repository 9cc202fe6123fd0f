"""How each file spells each column that has been read as numbers or dates. It is decided only once."""

import json
from collections import defaultdict
from dataclasses import asdict
from functools import cached_property

from cubemine.sql import Engine, steps
from cubemine.warehouse.spelling import Spelling

_SQL = steps("ledger")


class Spellings:
    """A `reading` is a fingerprint of a column and of how the model reads it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._unsaved: dict[tuple[str, Spelling], list[int]] = defaultdict(list)

    @cached_property
    def _by_reading(self) -> dict[str, dict[int, Spelling]]:
        known: dict[str, dict[int, Spelling]] = defaultdict(dict)
        for reading, text, files in self._engine.rows(_SQL["spellings"]):
            known[reading] |= dict.fromkeys(files, Spelling(**json.loads(text)))
        return known

    def of(self, reading: str, files: list[int]) -> dict[Spelling, list[int]]:
        """Those of the files whose spelling is known, by spelling. The one used most lately comes last."""
        known, grouped = self._by_reading[reading], defaultdict(list)
        for file in files:
            if file in known:
                grouped[known[file]].append(file)
        return dict(sorted(grouped.items(), key=lambda group: max(group[1])))

    def add(self, reading: str, decided: dict[int, Spelling]) -> None:
        self._by_reading[reading] |= decided
        for file, spelling in decided.items():
            self._unsaved[reading, spelling].append(file)

    def save(self) -> None:
        records = [
            {"reading": reading, "spelling": json.dumps(asdict(spelling)), "files": files}
            for (reading, spelling), files in self._unsaved.items()
        ]
        if records:
            self._engine.run(_SQL["add_spellings"], spellings=json.dumps(records))
