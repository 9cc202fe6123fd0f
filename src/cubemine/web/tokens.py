"""Who may use the server. The file holds each token's digest and role, and never the token."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import ConfigDict, TypeAdapter, ValidationError

from cubemine.sql.errors import CubemineError, suggest

TOKENS_FILE = "cubemine.tokens"


class TokensError(CubemineError):
    """The file of tokens cannot be read or changed as asked."""


@dataclass(frozen=True)
class Holder:
    __pydantic_config__ = ConfigDict(extra="forbid")

    role: str | None
    """None sees everything. It has no default, so that a slip in the file cannot grant that."""
    sha256: str


_HOLDERS = TypeAdapter(dict[str, Holder])


@dataclass(frozen=True)
class Tokens:
    """The file is read for each request, so a change holds at once."""

    path: Path

    def holders(self) -> dict[str, Holder]:
        try:
            return _HOLDERS.validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise TokensError(f"Cannot read {self.path}: {error.strerror}.") from None
        except ValidationError:
            raise TokensError(
                f"{self.path} is not a file of tokens. Delete it and make them again with --new-token."
            ) from None

    def holder_of(self, token: str) -> tuple[str, Holder] | None:
        digest = _digest(token)
        return next(((name, each) for name, each in self.holders().items() if each.sha256 == digest), None)

    def issue(self, name: str, role: str | None) -> str:
        token = secrets.token_urlsafe(32)
        with self._changing() as holders:
            if name in holders:
                raise TokensError(f"{name!r} has a token already. End it with --revoke, or use another name.")
            holders[name] = Holder(role, _digest(token))
        return token

    def revoke(self, name: str) -> None:
        with self._changing() as holders:
            if not holders.pop(name, None):
                raise TokensError(f"{self.path} has no token for {name!r}. {suggest(name, holders)}")

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Holder]]:
        try:
            with FileLock(f"{self.path}.lock"):
                holders = self.holders()
                yield holders
                # A temporary file is its owner's alone, and a server never reads half of one that is renamed.
                with tempfile.NamedTemporaryFile(dir=self.path.parent, delete=False) as draft:
                    draft.write(_HOLDERS.dump_json(holders, indent=2))
                Path(draft.name).replace(self.path)
        except OSError as error:
            raise TokensError(f"Cannot write {self.path}: {error.strerror}. Name another --tokens.") from None


def _digest(token: str) -> str:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
