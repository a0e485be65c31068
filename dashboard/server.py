"""Open the dashboard."""

import logging
import os
import secrets
import socket
import sys
import webbrowser
from argparse import ArgumentParser, Namespace
from pathlib import Path
from threading import Thread

from lagscope.errors import InputError

DEFAULT_PORT = 8050


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options of the default command to `parser`, except `--scheduler`, which all commands share."""
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="Data to open.")
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"Default: {DEFAULT_PORT}, or a free one if that is taken."
    )
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="Default: %(default)s, this machine only.")
    parser.add_argument("--no-browser", action="store_true", help="Do not open a browser.")


def run_command(arguments: Namespace) -> None:
    """Serve the dashboard until interrupted. `arguments.files` are exposed only at a random, unguessable path."""
    host = arguments.host
    for file in arguments.files:
        if not file.is_file():
            raise InputError(f"{file} is neither a file nor a command. `lagscope --help` lists the commands.")
    if arguments.scheduler:
        os.environ["LAGSCOPE_SCHEDULER"] = arguments.scheduler
    server_socket = _bind_socket(host, arguments.port)
    port = server_socket.getsockname()[1]
    path = f"/open/{secrets.token_urlsafe(16)}" if arguments.files else "/"
    url = f"http://{_format_url_host(host)}:{port}{path}"
    print(f"lagscope is at {url}  (Ctrl+C stops it)", file=sys.stderr, flush=True)
    if not arguments.no_browser:
        # The listen backlog holds the browser's request until the app is ready, so both start concurrently.
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    _serve_forever(server_socket, host, arguments.files, path)


def _serve_forever(server_socket: socket.socket, host: str, files: list[Path], files_url_path: str) -> None:
    # Deferred, so that `lagscope --help` and the browser launch do not wait for Dash and the numerical libraries.
    from werkzeug.serving import make_server

    from lagscope.dashboard.app import create_server
    from lagscope.dashboard.security import LOOPBACK_HOSTS
    from lagscope.dashboard.study_urls import redirect_to_local_files

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    server = create_server(local=host in LOOPBACK_HOSTS)
    if files:
        server.add_url_rule(files_url_path, "open_local_files", lambda: redirect_to_local_files(files))
    port = server_socket.getsockname()[1]
    make_server(host, port, server, threaded=True, fd=server_socket.fileno()).serve_forever()


def _format_url_host(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return "127.0.0.1"
    return f"[{host}]" if ":" in host else host


def _bind_socket(host: str, port: int | None) -> socket.socket:
    """Return a listening socket. If `port` is None, try DEFAULT_PORT and then an ephemeral port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family, backlog=256)
    except (OSError, OverflowError) as error:
        if port is None:
            return _bind_socket(host, 0)
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from None
