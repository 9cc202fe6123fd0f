"""`cubemine serve`."""

import argparse
import gc
import os
import socket
import ssl
import sys
import webbrowser
from pathlib import Path

import uvicorn

from cubemine.cli.options import add_warehouse, positive_int, warehouse_path
from cubemine.cubes.opening import open_cubes
from cubemine.sql.errors import CubemineError
from cubemine.warehouse.locate import locate_warehouse
from cubemine.web import Settings, create_app
from cubemine.web.page import vega_script
from cubemine.web.tokens import TOKENS_FILE

_COLLECT_OFTEN = 5_000, 2, 2


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_warehouse(parser)
    parser.add_argument("--port", type=port_number, default=8000, help="default: 8000; 0 takes a free one")
    parser.add_argument("--open", action="store_true", help="open the page in a browser")
    limits = parser.add_argument_group("limits")
    for option, unit, default, what in (
        ("--time-limit", "SECONDS", Settings.query_seconds, "a query"),
        ("--mining-time-limit", "SECONDS", Settings.mining_seconds, "mining or a download"),
        ("--row-limit", "N", Settings.download_rows, "a download"),
    ):
        help = f"for {what}; default: {default}"
        limits.add_argument(option, type=positive_int, default=default, metavar=unit, help=help)
    sharing = parser.add_argument_group("sharing, which needs tokens")
    sharing.add_argument("--host", default=Settings.host, help=f"listen here; default: {Settings.host}")
    sharing.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a name that browsers will use"
    )
    sharing.add_argument("--certificate", type=Path, metavar="FILE", help="serve HTTPS with this PEM file")
    sharing.add_argument("--key", type=Path, metavar="FILE", help="its key, if that is in another file")
    tokens = parser.add_argument_group("tokens")
    tokens.add_argument(
        "--tokens", type=Path, metavar="FILE", help=f"default: {TOKENS_FILE} by the warehouse"
    )
    change = tokens.add_mutually_exclusive_group()
    change.add_argument("--new-token", metavar="NAME", help="print a token for this person, and exit")
    change.add_argument("--revoke", metavar="NAME", help="end this person's token, and exit")
    tokens.add_argument("--role", help="limit the new token to this role of the model")


def run(arguments: argparse.Namespace) -> None:
    if arguments.role is not None and not (arguments.role and arguments.new_token):
        arguments.usage_error("--role takes a role's name, and goes with --new-token")
    if "" in (arguments.new_token, arguments.revoke, arguments.host):
        arguments.usage_error("a name cannot be empty")
    if arguments.key and not arguments.certificate:
        arguments.usage_error("--key goes with --certificate")
    settings = Settings(
        locate_warehouse(warehouse_path(arguments)),
        arguments.host,
        tuple(arguments.allow_host),
        arguments.tokens,
        arguments.time_limit,
        arguments.mining_time_limit,
        arguments.row_limit,
    )
    open_cubes(settings.warehouse, arguments.role)
    if arguments.new_token:
        print(settings.tokens.issue(arguments.new_token, arguments.role))
        sees = f"what the role {arguments.role} does" if arguments.role else "everything"
        _say(f"This token sees {sees}. It cannot be shown again: {settings.tokens.path} has only its digest.")
    elif arguments.revoke:
        settings.tokens.revoke(arguments.revoke)
        _say(f"Revoked the token of {arguments.revoke}.")
    else:
        _serve(settings, arguments)


def _serve(settings: Settings, arguments: argparse.Namespace) -> None:
    config = uvicorn.Config(
        create_app(settings),
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=1,
        ssl_certfile=arguments.certificate,
        ssl_keyfile=arguments.key,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise CubemineError(f"Cannot use {arguments.certificate} and its key: {error.strerror}.") from None
    vega_script()
    # Clicks leave cycles of SQL trees. Collected rarely, with all the modules, they stall a later click.
    gc.freeze()
    gc.set_threshold(*_COLLECT_OFTEN)
    with _listen(settings.host, arguments.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"{'https' if arguments.certificate else 'http'}://{host}:{listener.getsockname()[1]}/"
        _say(f"The explorer is at {url} until Ctrl-C.")
        if not (settings.is_local or arguments.certificate):
            _say("Without --certificate or an HTTPS proxy, tokens and data cross the network unencrypted.")
        if arguments.open:
            webbrowser.open(url)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CubemineError(
            f"Cannot listen on {host}:{port}: {reason}. Try another --port or --host."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
