"""The WSGI application factory."""

import secrets
from functools import partial
from importlib.resources import files
from threading import Thread, Timer

import dash_cytoscape
import flask
import fontpkg
from dash import Dash

from lagscope.dashboard import security, shell
from lagscope.dashboard.errors import handle_callback_error
from lagscope.dashboard.jobs.manager import JobManager
from lagscope.dashboard.jobs.warm_up import warm_up_server
from lagscope.dashboard.pages import PAGES
from lagscope.dashboard.storage import cache, saved_analyses, uploads, workspace

WORKER_START_DELAYS_SECONDS = (4, 7)
"""Idle workers start late, so that they do not compete for CPU with the first page load."""
FONT_MAX_AGE_SECONDS = 30 * 86_400


def create_server(local: bool = False) -> flask.Flask:
    """Return the WSGI application. Its job queue is in memory, so serve it from one multi-threaded process.

    If `local` is true, only loopback Host headers are accepted and responses are not compressed.
    """
    cache.reset_cache()
    manager = JobManager()
    for delay_seconds in WORKER_START_DELAYS_SECONDS:
        timer = Timer(delay_seconds, manager.queue.start_worker)
        timer.daemon = True
        timer.start()
    uploads.evict_uploads()

    server = flask.Flask(__name__)
    server.secret_key = secrets.token_bytes()
    security.register_security_hooks(server, local)
    server.after_request(workspace.set_cookie)
    server.after_request(partial(_add_instance_header, secrets.token_hex(8)))
    server.add_url_rule("/download/<key>", view_func=saved_analyses.handle_download)
    server.add_url_rule("/upload", view_func=uploads.handle_upload, methods=["PUT"])
    server.add_url_rule("/fonts/inter.ttf", view_func=_send_font)
    dash_cytoscape.load_extra_layouts()  # This bundle includes the SVG export.
    for page in PAGES:
        page.import_module()  # The import registers the page's callbacks.
    app = Dash(
        __name__,
        server,  # type: ignore[arg-type]
        assets_folder=str(files("lagscope.assets")),
        assets_ignore=r"\.py",
        title="lagscope",
        update_title=None,
        compress=not local,
        suppress_callback_exceptions=True,
        background_callback_manager=manager,
        on_error=handle_callback_error,
        add_log_handler=False,
    )
    icon_link = '<link rel="icon" href="/assets/icon.svg">'
    app.index_string = app.index_string.replace("<html>", '<html lang="en">').replace("{%favicon%}", icon_link)
    app.layout = shell.build_layout()
    Thread(target=warm_up_server, daemon=True).start()
    return server


def _add_instance_header(instance_id: str, response: flask.Response) -> flask.Response:
    """Identify the server process, so that assets/recovery.js can detect a restart."""
    response.headers["X-Lagscope-Instance"] = instance_id
    return response


def _send_font() -> flask.Response:
    return flask.send_file(fontpkg.path("Inter"), "font/ttf", download_name="inter.ttf", max_age=FONT_MAX_AGE_SECONDS)
