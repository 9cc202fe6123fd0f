"""How a server is set up."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cubemine.warehouse.access import Warehouse
from cubemine.web.tokens import TOKENS_FILE, Tokens


@dataclass(frozen=True)
class Settings:
    warehouse: Warehouse
    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    """Further names by which browsers reach the server."""
    tokens_file: Path | None = None
    query_seconds: float = 30
    mining_seconds: float = 300
    """For downloads too."""
    download_rows: int = 100_000

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.tokens_file or self.warehouse.path.with_name(TOKENS_FILE))

    @property
    def is_local(self) -> bool:
        """Whether only this machine is meant to reach the server."""
        return all(map(is_loopback, (self.host, *self.allowed_hosts)))


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
