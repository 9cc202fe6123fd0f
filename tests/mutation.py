"""Damage valid input at random. `CUBEMINE_TEST_FUZZ` multiplies how much of it the tests try."""

import os
import traceback
from contextlib import contextmanager

from cubemine import CubemineError
from cubemine.sql.errors import EngineError

ODD_TEXTS = [
    *"\"'`\\/.,;:=<>!-+*%$#@&|?()[]{}~^_ \t\n\0",
    *("..", "::", "--", "/*", "{{x}}", "{0}", "$1", "%s", "0", "-1", "00", "1e999", "9" * 40, "0.0000001"),
    *("²", "٣", "İ", "ß", "\u00a0", "\u2212", "\u202e", "😀", "null", "NaN", "inf", "true", "x" * 300),
    *("0000", "9999", "10000", "time", "__file", "select", "last", "as", "rows", "code"),
]


def tries(usual):
    return range(usual * int(os.environ.get("CUBEMINE_TEST_FUZZ", 1)))


def mutated(rng, text, others=()):
    """One or two edits: a piece is put in, cut out, replaced or doubled."""
    for _ in range(rng.choice([1, 1, 2])):
        start = rng.randint(0, len(text))
        end = min(start + rng.choice([0, 1, 1, 2, 5, len(text)]), len(text))
        piece = rng.choice(["", text[start:end] * 2, *rng.choices(ODD_TEXTS, k=3), rng.choice(others)])
        text = text[:start] + piece + text[end:]
    return text


class Crashes(dict):
    """One example of each kind of crash, by where it happened."""

    @contextmanager
    def watching(self, given):
        """Input may be refused, but in our own words: neither with a traceback nor in the engine's."""
        try:
            yield
        except Exception as error:
            if isinstance(error, EngineError) or not isinstance(error, CubemineError):
                place = traceback.extract_tb(error.__traceback__)[-1]
                kind = str(error)[:30] if isinstance(error, EngineError) else (place.filename, place.lineno)
                self.setdefault(kind, f"{given!r}: {error!r:.300} at {place.name}")

    def report(self):
        return "\n".join(self.values())
