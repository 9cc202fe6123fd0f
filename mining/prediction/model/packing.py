"""A model as bytes: the estimator in skops's format, which is a zip, with the card beside it as JSON."""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.reporting.summary import overview
from cubemine.mining.prediction.scoring.in_sql import features_sql, scored_in_sql
from cubemine.sql.errors import QueryError

_HEAD = "cubemine.json"


def _release() -> str:
    return ".".join(version("scikit-learn").split(".")[:2])


def pack(card: Card, estimator: Any) -> bytes:
    import skops.io

    content = io.BytesIO(skops.io.dumps(estimator, compression=ZIP_DEFLATED))
    with ZipFile(content, "a", ZIP_DEFLATED) as archive:
        archive.writestr(_HEAD, json.dumps({"scikit-learn": _release(), "card": card.to_json()}))
    return content.getvalue()


@dataclass(frozen=True)
class Packed:
    """The card needs no scikit-learn, so a model with a formula loads quickly and outlives any upgrade."""

    content: bytes = field(repr=False)
    name: str

    def card(self) -> Card:
        with self._reading() as head:
            card = Card.from_json(head["card"])
            # Parts that do not fit together fail here, and not on some later use.
            overview(card)
            features_sql(card)
            if card.has_formula:
                scored_in_sql(card, "rows", 1)
        return card

    def estimator(self, card: Card) -> Any:
        from cubemine.mining.prediction.model.unpacking import checked_estimator

        with self._reading() as head:
            if head["scikit-learn"] != _release():
                raise QueryError(
                    f"{self.name} was trained with scikit-learn {head['scikit-learn']}, and this is "
                    f"{_release()}, which might score rows differently. Train it again."
                )
            return checked_estimator(self.content, card, self.name)

    @contextmanager
    def _reading(self) -> Iterator[dict[str, str]]:
        try:
            with ZipFile(io.BytesIO(self.content)) as archive, warnings.catch_warnings(action="ignore"):
                yield json.loads(archive.read(_HEAD))
        except QueryError:
            raise
        except Exception as error:  # A damaged file can fail in any way.
            raise QueryError(
                f"{self.name} is not a cubemine model, or is damaged. Train it again."
            ) from error
